"""The HQC core."""

from .config import HQCConfig, MaskedConfig
from .core import HQC

__all__ = ["HQC", "HQCConfig", "MaskedConfig"]
