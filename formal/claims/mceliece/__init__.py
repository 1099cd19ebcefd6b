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
    roots,
    sorter,
    stored_key,
    syndrome_terms,
    wide_evaluator,
)

FAMILIES = (
    field,
    fixed_weight,
    berlekamp_massey,
    evaluator,
    wide_evaluator,
    roots,
    syndrome_terms,
    benes,
    sorter,
    stored_key,
    links,
)
# Their hardware differs in a core where the decoder lends its multipliers to key generation.
LENDING_FAMILIES = (columns, double_syndrome)
