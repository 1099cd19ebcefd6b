"""The KEM cores, and the ports that they all have."""

from ..gates._streams import frame_layout
from ..spec import FrameSizes
from ._ports import KEMSignature, Op, Status, frame_sizes
from ._shell import KEM
from .hqc import HQC, HQCConfig
from .mceliece import McEliece, McElieceConfig

__all__ = [
    "HQC",
    "KEM",
    "FrameSizes",
    "HQCConfig",
    "KEMSignature",
    "McEliece",
    "McElieceConfig",
    "Op",
    "Status",
    "frame_layout",
    "frame_sizes",
]
