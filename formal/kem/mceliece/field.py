"""Arithmetic in GF(2^m) on integers or on Words, in the forms that the hardware has.

A solver stalls on two multipliers of different forms. Tests compare these with ``spec.Field``.
"""

from collections.abc import Iterable
from functools import reduce
from operator import xor
from typing import Any

from mc_hw.spec import Field


def mapped(images: Iterable[Any], value: Any) -> Any:
    """Under the linear map that has these images of the bits."""
    return reduce(xor, (image & -(value >> bit & 1) for bit, image in enumerate(images)))


def scaled(field: Field, value: Any, constant: int) -> Any:
    return mapped((field.multiply(constant, 1 << bit) for bit in range(field.bits)), value)


def squared(field: Field, value: Any, times: int = 1) -> Any:
    return mapped((field.power(1 << bit, 1 << times) for bit in range(field.bits)), value)


def product(field: Field, a: Any, b: Any) -> Any:
    unreduced = reduce(xor, (a << bit & -(b >> bit & 1) for bit in range(field.bits)))
    return mapped((field.power(0b10, bit) for bit in range(2 * field.bits - 1)), unreduced)


def with_digits(field: Field, total: Any, pairs: Iterable[tuple[Any, Any]], bits: int) -> Any:
    """A step of Horner's rule: ``total`` moves up, and each digit adds its multiple of a factor."""
    pairs = list(pairs)
    for bit in reversed(range(bits)):
        terms = (factor & -(digit >> bit & 1) for digit, factor in pairs)
        total = reduce(xor, terms, scaled(field, total, 0b10))
    return total
