"""The components of Classic McEliece's key generation."""

from collections.abc import Iterator

from mc_hw.kem import McElieceConfig
from mc_hw.spec import McElieceParameters

from ..._proof import Proof
from . import (
    control_bits,
    exchange,
    joiner,
    matrix,
    pivots,
    power_sequence,
    table_product,
    transposer,
)

_FAMILIES = (
    power_sequence,
    pivots,
    table_product,
    matrix,
    exchange,
    transposer,
    joiner,
    control_bits,
)


def proofs() -> Iterator[Proof]:
    for family in _FAMILIES:
        yield from family.proofs()


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    for family in _FAMILIES:
        yield from family.proofs_for(params, config)
