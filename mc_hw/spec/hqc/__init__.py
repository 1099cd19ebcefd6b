"""HQC, in the revisions v5.1 and 2023-04-30 (round 4).

A ring element is an integer whose bit i is its coefficient of X^i.
"""

from .codes import decode, encode, rm_decode, rm_encode, rs_decode, rs_encode
from .kem import decap, encap, keygen
from .parameters import (
    HQC_1,
    HQC_3,
    HQC_5,
    HQC_128,
    HQC_192,
    HQC_256,
    HQCParameters,
    ReedMullerCode,
    ReedSolomonCode,
)
from .ring import multiply
from .samplers import sample_constant_weight, sample_rejection

__all__ = [
    "HQC_1",
    "HQC_3",
    "HQC_5",
    "HQC_128",
    "HQC_192",
    "HQC_256",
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
