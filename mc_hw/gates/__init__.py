"""The components that the cores are made of, each usable alone.

All are constant-time: no ``valid`` or ``ready`` depends on data, but for a bit that one
passes through ``declassify``. Each has a ``wipe`` input that
resets it and, when held for its ``wipe_cycles``, erases every register and memory.
"""

from ._benes import BenesNetwork
from ._berlekamp_massey import BerlekampMassey
from ._constant_weight import ConstantWeightSampler
from ._control_bits import BenesControlBits
from ._declassify import declassify
from ._double_syndrome import DoubleSyndrome
from ._evaluator import PolynomialEvaluator
from ._field_units import FieldInverter, FieldMultiplier
from ._fixed_weight import FixedWeight
from ._keccak import Keccak
from ._multiplier import SparseMultiplier
from ._reed_muller import ReedMullerDecoder, ReedMullerEncoder
from ._rejection import RejectionSampler
from ._rs_decoder import ReedSolomonDecoder
from ._rs_encoder import ReedSolomonEncoder
from ._sorter import Sorter
from ._sponge import HashFunction, Sponge
from ._syndrome_encoder import SyndromeEncoder
from ._systemizer import Systemizer

__all__ = [
    "BenesControlBits",
    "BenesNetwork",
    "BerlekampMassey",
    "ConstantWeightSampler",
    "DoubleSyndrome",
    "FieldInverter",
    "FieldMultiplier",
    "FixedWeight",
    "HashFunction",
    "Keccak",
    "PolynomialEvaluator",
    "ReedMullerDecoder",
    "ReedMullerEncoder",
    "ReedSolomonDecoder",
    "ReedSolomonEncoder",
    "RejectionSampler",
    "Sorter",
    "SparseMultiplier",
    "Sponge",
    "SyndromeEncoder",
    "Systemizer",
    "declassify",
]
