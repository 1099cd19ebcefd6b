"""The HQC core."""

from .config import HQCConfig
from .core import HQC

__all__ = ["HQC", "HQCConfig"]
