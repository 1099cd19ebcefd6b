"""Parameter sets and the reference model: plain Python that reads like the specifications.

The model is for checking the hardware. It is not constant-time: keep real keys away from it.
"""

from . import hqc, keccak, mceliece, randomness, trivium
from .catalog import PARAMETER_SETS, parameter_set
from .field import Field
from .hqc import HQCParameters
from .mceliece import McElieceParameters
from .sizes import FrameSizes

__all__ = [
    "PARAMETER_SETS",
    "Field",
    "FrameSizes",
    "HQCParameters",
    "McElieceParameters",
    "hqc",
    "keccak",
    "mceliece",
    "parameter_set",
    "randomness",
    "trivium",
]
