"""The components of Classic McEliece's key generation."""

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

FAMILIES = (
    power_sequence,
    pivots,
    table_product,
    matrix,
    exchange,
    transposer,
    joiner,
    control_bits,
)
