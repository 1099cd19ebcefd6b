"""HQC, revision v5.1. A ring element is an integer whose bit i is its coefficient of X^i."""

from ._codes import decode, encode, rm_decode, rm_encode, rs_decode, rs_encode
from ._kem import decap, encap, keygen, multiply
from ._parameters import HQC_1, HQC_3, HQC_5, HQCParameters, ReedMullerCode, ReedSolomonCode
from ._samplers import sample_constant_weight, sample_rejection

__all__ = [
    "HQC_1",
    "HQC_3",
    "HQC_5",
    "HQCParameters",
    "ReedMullerCode",
    "ReedSolomonCode",
    "decap",
    "decode",
    "encap",
    "encode",
    "keygen",
    "multiply",
    "rm_decode",
    "rm_encode",
    "rs_decode",
    "rs_encode",
    "sample_constant_weight",
    "sample_rejection",
]
