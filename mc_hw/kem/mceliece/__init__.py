"""The Classic McEliece core."""

from ._config import McElieceConfig
from ._core import McEliece

__all__ = ["McEliece", "McElieceConfig"]
