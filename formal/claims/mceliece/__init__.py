"""The components of Classic McEliece."""

from collections.abc import Iterator

from mc_hw.kem import McElieceConfig
from mc_hw.spec import McElieceParameters

from ..._proof import Proof
from . import (
    benes,
    berlekamp_massey,
    double_syndrome,
    evaluator,
    field,
    fixed_weight,
    sorter,
    syndrome_encoder,
)

_FAMILIES = (
    field,
    fixed_weight,
    syndrome_encoder,
    double_syndrome,
    berlekamp_massey,
    evaluator,
    benes,
    sorter,
)


def proofs() -> Iterator[Proof]:
    for family in _FAMILIES:
        yield from family.proofs()


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    for family in _FAMILIES:
        yield from family.proofs_for(params, config)
