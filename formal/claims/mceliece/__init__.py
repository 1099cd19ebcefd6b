"""The components of Classic McEliece."""

from . import (
    benes,
    berlekamp_massey,
    columns,
    double_syndrome,
    evaluator,
    field,
    fixed_weight,
    links,
    sorter,
)

FAMILIES = (field, fixed_weight, berlekamp_massey, evaluator, benes, sorter, links)
# Their hardware differs in a core where the decoder lends its multipliers to key generation.
LENDING_FAMILIES = (columns, double_syndrome)
