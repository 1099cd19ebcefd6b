"""The components that the cores are made of, each usable alone.

All are constant-time: no ``valid`` or ``ready`` depends on data. Each has a ``wipe`` input that
resets it and, when held for its ``wipe_cycles``, erases every register and memory.
"""

from ._constant_weight import ConstantWeightSampler
from ._declassify import declassify
from ._keccak import Keccak
from ._multiplier import SparseMultiplier
from ._reed_muller import ReedMullerDecoder, ReedMullerEncoder
from ._rejection import RejectionSampler
from ._rs_decoder import ReedSolomonDecoder
from ._rs_encoder import ReedSolomonEncoder
from ._sponge import HashFunction, Sponge

__all__ = [
    "ConstantWeightSampler",
    "HashFunction",
    "Keccak",
    "ReedMullerDecoder",
    "ReedMullerEncoder",
    "ReedSolomonDecoder",
    "ReedSolomonEncoder",
    "RejectionSampler",
    "SparseMultiplier",
    "Sponge",
    "declassify",
]
