"""Reed-Solomon decoding by the reformulated inversionless Berlekamp-Massey algorithm.

It is that of D. V. Sarwate and N. R. Shanbhag, "High-speed architectures for Reed-Solomon
decoders", IEEE Trans. VLSI Systems 9(5), 2001. With up to δ errors it agrees with ``rs_decode``;
with more, the two may give different wrong messages.

Symbol j has the locator α^(j - 2δ), so that the search of the message starts at 1. No step branches
on its data, so the steps run on symbolic values too.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import xor
from typing import Any, NamedTuple

from ..field import Field
from .parameters import ReedSolomonCode

Vector = Sequence[Any]


class State(NamedTuple):
    """The paper's δ, θ, γ and k. After i iterations ``slack`` is between -i and i."""

    cells: Vector
    theta: Vector
    gamma: Any
    slack: Any


class Sums(NamedTuple):
    """At a point z: the evaluator, and the even and the odd terms of the locator times z^δ."""

    evaluator: Any
    even: Any
    odd: Any


@cache
def _alpha_to(code: ReedSolomonCode, exponent: int) -> int:
    return code.field.power(code.alpha, exponent)


def _times_alpha(code: ReedSolomonCode, exponent: int, element: Any) -> Any:
    return code.field.multiply(_alpha_to(code, exponent), element)


def _either(condition: Any, yes: Any, no: Any) -> Any:
    return yes & -condition | no & -(condition ^ 1)


def syndrome_step(code: ReedSolomonCode, syndromes: Vector, symbol: Any) -> Vector:
    """Horner's rule from the lowest symbol up. It leaves S_c = Σ r_j·α^(c·(j - 2δ)), from c = 1."""
    return [
        _times_alpha(code, -c, syndrome) ^ _times_alpha(code, c * (code.dimension - 1), symbol)
        for c, syndrome in enumerate(syndromes, 1)
    ]


def first_state(code: ReedSolomonCode, syndromes: Vector) -> State:
    cells = [*syndromes, *[0] * code.errors, 1]
    return State(cells, theta=cells, gamma=1, slack=0)


def iterate(state: State, combine: Callable[[Vector, Sequence[Vector]], Vector]) -> State:
    """One of the 2δ iterations. ``combine`` is the field's."""
    discrepancy, above = state.cells[0], [*state.cells[1:], 0]
    lengthen = (discrepancy != 0) & (state.slack >= 0)
    return State(
        cells=combine([state.gamma, discrepancy], [above, state.theta]),
        theta=[_either(lengthen, new, old) for new, old in zip(above, state.theta, strict=True)],
        gamma=_either(lengthen, discrepancy, state.gamma),
        slack=_either(lengthen, -state.slack - 1, state.slack + 1),
    )


def first_terms(code: ReedSolomonCode, cells: Vector) -> Vector:
    """The δ terms of the evaluator and the δ + 1 of the locator, at the point 1."""
    return cells[: 2 * code.errors + 1]


def chien_step(code: ReedSolomonCode, terms: Vector) -> Vector:
    """From the terms at a point z to those at z/α."""
    return [_times_alpha(code, -c, term) for c, term in enumerate(terms)]


def twist_step(code: ReedSolomonCode, twist: Any) -> Any:
    """The same for z^(3δ + 1): 2δ + 1 from Forney's formula, and δ from the locator's place."""
    return _times_alpha(code, -3 * code.errors - 1, twist)


def chien_sums(code: ReedSolomonCode, terms: Vector) -> Sums:
    evaluator, locator = terms[: code.errors], terms[code.errors :]
    return Sums(*(reduce(xor, part) for part in (evaluator, locator[::2], locator[1::2])))


def error_value(field: Field, sums: Sums, twist: Any) -> Any:
    """Forney's formula at a root of the locator, and zero elsewhere."""
    quotient = field.multiply(field.multiply(sums.evaluator, twist), field.inverse(sums.odd))
    return quotient & -(sums.even == sums.odd)


def decode(code: ReedSolomonCode, received: Sequence[int]) -> bytes:
    """The message, if at most δ symbols are wrong. Failure is not reported."""
    syndromes: Vector = [0] * code.parity
    for symbol in received:
        syndromes = syndrome_step(code, syndromes, symbol)
    state = first_state(code, syndromes)
    for _ in range(code.parity):
        state = iterate(state, code.field.combine)
    terms, twist, message = first_terms(code, state.cells), 1, []
    for symbol in received[code.parity :]:
        message.append(symbol ^ error_value(code.field, chien_sums(code, terms), twist))
        terms, twist = chien_step(code, terms), twist_step(code, twist)
    return bytes(message)
