"""The components that the cores are made of, each usable alone.

All are constant-time: no ``valid`` or ``ready`` depends on data, but for a bit that one
passes through ``declassify``. Each has a ``wipe`` input that
resets it and, when held for its ``wipe_cycles``, erases every register and memory.
"""

from .gf.units import FieldInverter, FieldMultiplier
from .goppa.berlekamp_massey import BerlekampMassey
from .goppa.double_syndrome import DoubleSyndrome
from .goppa.evaluator import PolynomialEvaluator
from .goppa.syndrome_encoder import SyndromeEncoder
from .hqc.multiplier import SparseMultiplier
from .hqc.reed_muller import ReedMullerDecoder, ReedMullerEncoder
from .hqc.rs_decoder import ReedSolomonDecoder
from .hqc.rs_encoder import ReedSolomonEncoder
from .keccak.permutation import Keccak
from .keccak.sponge import HashFunction, Sponge
from .linalg.systemizer import Systemizer
from .masked.gadgets import Shared, conceal, masked_product, unmask
from .masked.redundancy import doubled, voted
from .masked.trivium import Trivium
from .permute.benes import BenesNetwork
from .permute.control_bits import BenesControlBits
from .permute.sorter import Sorter
from .prim.declassify import declassify
from .random.generator import RandomGenerator
from .sampling.constant_weight import ConstantWeightSampler
from .sampling.fixed_weight import FixedWeight
from .sampling.rejection import RejectionSampler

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
    "RandomGenerator",
    "ReedMullerDecoder",
    "ReedMullerEncoder",
    "ReedSolomonDecoder",
    "ReedSolomonEncoder",
    "RejectionSampler",
    "Shared",
    "Sorter",
    "SparseMultiplier",
    "Sponge",
    "SyndromeEncoder",
    "Systemizer",
    "Trivium",
    "conceal",
    "declassify",
    "doubled",
    "masked_product",
    "unmask",
    "voted",
]
