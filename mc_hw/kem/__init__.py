"""The KEM cores, and the ports that they all have."""

from ..gates.prim.streams import frame_layout
from ..spec import FrameSizes
from .hqc import HQC, HQCConfig, MaskedConfig
from .mceliece import McEliece, McElieceConfig
from .shell.commands import KEM
from .shell.ports import KEMSignature, Op, Status, frame_sizes

__all__ = [
    "HQC",
    "KEM",
    "FrameSizes",
    "HQCConfig",
    "KEMSignature",
    "MaskedConfig",
    "McEliece",
    "McElieceConfig",
    "Op",
    "Status",
    "frame_layout",
    "frame_sizes",
]
