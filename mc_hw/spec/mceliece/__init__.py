"""Classic McEliece, round 4, with and without plaintext confirmation.

A bit vector is an integer, and a polynomial is a list of coefficients from the constant one up.
"""

from .benes import control_bits, permutation
from .decoding import berlekamp_massey, decode, double_syndrome, evaluate
from .kem import decap, encap, encode, fixed_weight
from .key_generation import field_ordering, keygen, minimal_polynomial
from .parameters import SETS, McElieceParameters

__all__ = [
    "SETS",
    "McElieceParameters",
    "berlekamp_massey",
    "control_bits",
    "decap",
    "decode",
    "double_syndrome",
    "encap",
    "encode",
    "evaluate",
    "field_ordering",
    "fixed_weight",
    "keygen",
    "minimal_polynomial",
    "permutation",
]
