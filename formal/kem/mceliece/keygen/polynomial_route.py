"""The core's way to g, as plain software. ``THEOREM`` says that it is the specification's.

A vector is the t coefficients of an element of GF(q)[y] / F(y). The steps also run on Words.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import xor
from typing import Any

from mc_hw.spec import McElieceParameters

from ..field import scaled, squared
from ..route import recurrence

THEOREM = (
    "The traces of β's powers have β's minimal polynomial as their shortest recurrence if that has "
    'degree t, and a shorter one if not (V. Shoup, "Efficient computation of minimal polynomials '
    'in algebraic extensions of finite fields", ISSAC, 1999). So '
    "`formal.kem.mceliece.keygen.polynomial_route.goppa_polynomial` is "
    "`spec.mceliece.minimal_polynomial`"
)


def times_y(params: McElieceParameters, vector: Sequence[Any], top: Any) -> list[Any]:
    """``top`` is the highest coefficient, which F brings back."""
    moved = [0, *vector[:-1]]
    for degree, coefficient in params.extension:
        moved[degree] ^= scaled(params.field, top, coefficient)
    return moved


@cache
def _traces_of_y(params: McElieceParameters) -> list[int]:
    """That of y^k is the sum of the diagonal of the product with it."""
    powers = [[1] + [0] * (params.t - 1)]
    for _ in range(2 * params.t - 2):
        powers.append(times_y(params, powers[-1], powers[-1][-1]))
    return [reduce(xor, (powers[k + i][i] for i in range(params.t))) for k in range(params.t)]


def trace(params: McElieceParameters, vector: Sequence[Any]) -> Any:
    pairs = zip(vector, _traces_of_y(params), strict=True)
    return reduce(xor, (scaled(params.field, each, factor) for each, factor in pairs if factor))


def _product(params: McElieceParameters, factor: Sequence[int], power: Sequence[int]) -> list[int]:
    product = [0] * params.t
    for scalar in reversed(factor):
        raised = times_y(params, product, product[-1])
        product = params.field.combine([1, scalar], [raised, power])
    return product


def traces(params: McElieceParameters, beta: Sequence[int]) -> list[int]:
    """Of β^j for j < 2t. An odd power is β² times the one before, and an even one a square."""
    power, square, found = list(beta), _product(params, beta, beta), list[int]()
    for half in range(params.t):
        found.append(squared(params.field, found[half]) if half else params.t % 2)
        found.append(trace(params, power))
        power = _product(params, square, power)
    return found


def goppa_polynomial(params: McElieceParameters, beta: Sequence[int]) -> list[int] | None:
    g, is_exact = recurrence(params.field, traces(params, beta))
    return g if is_exact else None
