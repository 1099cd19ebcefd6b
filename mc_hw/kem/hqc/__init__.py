"""The HQC core."""

from ._config import HQCConfig
from ._core import HQC

__all__ = ["HQC", "HQCConfig"]
