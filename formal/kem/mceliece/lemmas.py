"""Pipelines that never stall, compared with the specification's arithmetic without a solver."""

from collections.abc import Sequence

from mc_hw.spec import Field
from mc_hw.spec.mceliece import vectors

from ...logic.cases import Cases, NotAsGiven
from ...logic.word import Word, join
from ..monitor import Monitor
from ..verdicts import Refuted
from .field import mapped

Given = Sequence[tuple[Word, Sequence[int]]]


def _check(
    p: Monitor,
    claim: str,
    cases: Cases,
    result: Word,
    cycles: int,
    expected: Sequence[int],
    **given: Given,
) -> None:
    p.close()
    try:
        if cases.later(p, result, cycles, **given) != list(expected):
            raise NotAsGiven("it differs")
    except NotAsGiven as error:
        raise Refuted(f"it is not so that {claim}: {error}") from None


def check_inverse(p: Monitor, field: Field, value: Word, inverse: Word, cycles: int) -> None:
    cases = Cases(tried=field.bits)
    expected = vectors.invert(field, cases.tried)
    _check(
        p, "the inverter inverts", cases, inverse, cycles, expected, tried=[(value, cases.tried)]
    )


def check_powers(
    p: Monitor, field: Field, point: Word, weight: Word, column: Sequence[Word], cycles: int
) -> None:
    """Element j of the ``column`` is weight · point^j."""
    cases = Cases(tried=field.bits, linear=field.bits)
    expected, power = list[int](), cases.linear
    for _ in column:
        expected, power = expected + power, vectors.multiply(field, power, cases.tried)
    given = {"tried": [(point, cases.tried)], "linear": [(weight, cases.linear)]}
    claim = "the column has the powers of the point"
    _check(p, claim, cases, join(column, field.bits), cycles, expected, **given)


def check_lanes(
    p: Monitor,
    field: Field,
    terms: Sequence[Word],
    values: Sequence[Word],
    cycles: int,
    *,
    factors: Sequence[int],
    basis: Sequence[int],
) -> None:
    """Value l is the sum of the terms, of which the j-th is times ``factors[l]`` to the power j.

    Both are held in coordinates, of which ``basis`` has those of each bit.
    """
    m, cases = field.bits, Cases(linear=len(terms) * field.bits)
    if len({mapped(basis, element) for element in range(1 << m)}) != 1 << m:
        raise Refuted("the evaluator's basis is none")

    def entered(planes: vectors.Planes) -> vectors.Planes:
        total = [0] * m
        for plane, image in zip(planes, basis, strict=True):
            total = vectors.add(total, [plane * (image >> bit & 1) for bit in range(m)])
        return total

    plain = [cases.linear[start : start + m] for start in range(0, len(cases.linear), m)]
    expected = list[int]()
    for factor in factors:
        total = [0] * m
        for term in reversed(plain):
            total = vectors.add(vectors.scale(field, factor, total), term)
        expected += entered(total)
    linear = [(term, entered(planes)) for term, planes in zip(terms, plain, strict=True)]
    claim = "each lane has the polynomial's value"
    _check(p, claim, cases, join(values, m), cycles, expected, linear=linear)
