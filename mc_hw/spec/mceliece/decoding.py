"""Decoding of the Goppa code."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from ..field import Field
from . import vectors as vectors
from .parameters import McElieceParameters, mceliece_set


def evaluate(field: Field, monic: Sequence[int], points: Sequence[int]) -> list[int]:
    """The values of a polynomial whose leading 1 is left out."""
    values = vectors.horner(field, monic, vectors.planes_of(field, points), len(points))
    return [vectors.element(values, index) for index in range(len(points))]


def double_syndrome(field: Field, g: Sequence[int], support: Sequence[int], word: int) -> list[int]:
    """For each j < 2t, the sum of α^j / g(α)² over the set bits of ``word``."""
    points = vectors.planes_of(field, support)
    terms = vectors.invert(field, vectors.horner(field, g, points, len(support)))
    terms = [plane & word for plane in vectors.multiply(field, terms, terms)]
    syndrome = []
    for _ in range(2 * len(g)):
        syndrome.append(sum(plane.bit_count() % 2 << bit for bit, plane in enumerate(terms)))
        terms = vectors.multiply(field, terms, points)
    return syndrome


def berlekamp_massey(field: Field, sequence: Sequence[int]) -> tuple[list[int], int]:
    """σ, the reverse over t of the shortest recurrence of 2t elements, and that one's length.

    σ is monic, and its leading 1 is left out.
    """
    t = len(sequence) // 2
    backwards = vectors.planes_of(field, sequence[::-1])
    connection = vectors.planes_of(field, [1])
    shifted, length, previous = vectors.planes_of(field, [0, 1]), 0, 1
    for j in range(2 * t):
        terms = vectors.multiply(field, connection, [p >> 2 * t - 1 - j for p in backwards])
        discrepancy = sum(plane.bit_count() % 2 << bit for bit, plane in enumerate(terms))
        factor = field.multiply(discrepancy, field.inverse(previous))
        corrected = vectors.add(connection, vectors.scale(field, factor, shifted))
        if discrepancy and 2 * length <= j:
            shifted, length, previous = connection, j + 1 - length, discrepancy
        connection, shifted = corrected, [plane << 1 for plane in shifted]
    return [vectors.element(connection, t - degree) for degree in range(t)], length


def decode(
    params: str | McElieceParameters, g: Sequence[int], support: Sequence[int], c0: int
) -> int | None:
    """The error of weight exactly t whose syndrome is ``c0``, if there is one."""
    params = mceliece_set.if_named(params)
    field = params.field
    syndrome = double_syndrome(field, g, support, c0)
    sigma, _ = berlekamp_massey(field, syndrome)
    values = vectors.horner(field, sigma, vectors.planes_of(field, support), params.n)
    e = ~reduce(or_, values) & (1 << params.n) - 1
    good = e.bit_count() == params.t and double_syndrome(field, g, support, e) == syndrome
    return e if good else None
