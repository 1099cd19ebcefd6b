"""The Classic McEliece core."""

from .config import McElieceConfig
from .core import McEliece

__all__ = ["McEliece", "McElieceConfig"]
