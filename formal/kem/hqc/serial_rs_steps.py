"""The serial decoder's sums of two products, and that they are the specification's steps."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from mc_hw.spec import Field
from mc_hw.spec.hqc import ReedSolomonCode, inversionless
from mc_hw.spec.hqc.inversionless import Sums, Vector

from ...logic.word import Word
from ..verdicts import Refuted
from .rs_arithmetic import HornerField, check_identity, reduced, unknowns, unreduced


class Operands(NamedTuple):
    scale: Any
    cell: Any
    weight: Any
    other: Any

    def result(self, field: Field) -> Any:
        products = unreduced(field, self.scale, self.cell), unreduced(field, *self[2:])
        return reduced(field, products[0] ^ products[1])


def gathering(code: ReedSolomonCode, cells: Vector, symbol: Any) -> list[Operands]:
    """``syndrome_step``, on the cells from 1 up."""
    power, alpha = code.field.power, code.alpha
    return [
        Operands(power(alpha, -c), cell, power(alpha, c * (code.dimension - 1)), symbol)
        for c, cell in enumerate(cells[: code.parity + 1])
    ]


def copying(cells: Vector) -> list[Operands]:
    return [Operands(1, cell, 1, 0) for cell in cells]


def combining(scalars: Vector, vectors: Sequence[Vector]) -> list[Operands]:
    """``Field.combine``."""
    return [Operands(scalars[0], a, scalars[1], b) for a, b in zip(*vectors, strict=True)]


def searching(code: ReedSolomonCode, cells: Vector, any_weight: Any) -> list[Operands]:
    """``chien_step``, on terms of which the locator's are held divided by the twist."""
    ahead = [0] * code.errors + [3 * code.errors + 1] * (code.errors + 1)
    return [
        Operands(code.field.power(code.alpha, ahead[c] - c), cell, any_weight, 0)
        for c, cell in enumerate(inversionless.first_terms(code, cells))
    ]


def check_steps(code: ReedSolomonCode) -> None:
    field = code.field
    x, y, *cells = unknowns(field, code.parity + 3)

    def results(operands: Sequence[Operands]) -> Vector:
        return [each.result(field) for each in operands]

    def terms(held: Vector, twist: Any) -> Vector:
        return [*held[: code.errors], *(field.multiply(t, twist) for t in held[code.errors :])]

    syndromes = inversionless.syndrome_step(code, cells[1:], x)
    check_identity("it gathers syndromes", results(gathering(code, cells, x))[1:], syndromes)
    check_identity("it copies", results(copying([x])), [x])
    pair = [x, y], [cells[:1], cells[1:2]]
    check_identity("it combines", results(combining(*pair)), field.combine(*pair))
    check_identity(
        "it takes Chien's step",
        terms(results(searching(code, cells, y)), inversionless.twist_step(code, x)),
        inversionless.chien_step(code, terms(cells, x)),
    )
    evaluator, *locator = inversionless.chien_sums(code, cells)
    check_identity(
        "the locator's sums are held divided by the twist",
        [evaluator, *(field.multiply(total, x) for total in locator)],
        inversionless.chien_sums(code, terms(cells, x)),
    )
    _check_twist_cancels(code)
    _check_division(field)


def _check_twist_cancels(code: ReedSolomonCode) -> None:
    """Sums of the locator that are divided by the twist give the error value with a twist of 1."""
    field, twist = code.field, 1
    multiply, elements = field.multiply, range(1 << field.bits)
    a, b, c = unknowns(field, 3)
    # So an evaluator of 1 stands for all.
    check_identity("it associates", [multiply(multiply(a, b), c)], [multiply(a, multiply(b, c))])

    def at_root(odd: int, twist: int) -> Any:
        return inversionless.error_value(field, Sums(1, odd, odd), twist)

    plain = [at_root(odd, 1) for odd in elements]
    for _ in range(code.dimension):
        twisted = [multiply(odd, twist) for odd in elements]
        if len(set(twisted)) < len(elements) or [at_root(odd, twist) for odd in twisted] != plain:
            raise Refuted(f"the twist {twist:#x} does not cancel in Forney's formula")
        twist = inversionless.twist_step(code, twist)


def _check_division(field: Field) -> None:
    evaluator, odd, any_scale = unknowns(field, 3)
    one, powers = Word.of(odd.logic, 1), [field.multiply(odd, odd)]
    while len(powers) < field.bits - 1:
        powers.append(field.multiply(powers[-1], powers[-1]))
    check_identity(
        "the powers of the divisor make Forney's quotient",
        [
            reduce(
                lambda q, power: Operands(any_scale, 0, q, power).result(field), powers, evaluator
            )
        ],
        [inversionless.error_value(HornerField(field, 1), Sums(evaluator, odd, odd), one)],
    )
