"""The core's way to Decode, as plain software. ``THEOREM`` says that it is the specification's.

The first functions are what the units' contracts claim. A probe is a position of the support, with
bit m set if it is real; one that is not adds nothing, and stands for all such.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_, xor

from mc_hw.spec import Field, McElieceParameters
from mc_hw.spec.mceliece.decoding import double_syndrome, evaluate
from mc_hw.spec.mceliece.kem import _vector

THEOREM = (
    "If 2t elements have a recurrence of length t or less, as the syndromes of up to t positions "
    "do, the shortest is unique, and the Berlekamp-Massey algorithm finds it, with or without "
    'divisions (J. L. Massey, "Shift-register synthesis and BCH decoding", IEEE Trans. Inf. '
    'Theory 15(1), 1969; H. O. Burton, "Inversionless decoding of binary BCH codes", the same, '
    "17(4), 1971). So `formal.kem.mceliece.route.decode` is `spec.mceliece.decode`"
)


def has_more_ones(params: McElieceParameters, c0: int) -> int:
    return int(c0.bit_count() > params.rows // 2)


def set_bits(params: McElieceParameters, word: int) -> list[int]:
    """Always mt / 2 probes, for a word that has no more bits set."""
    real = [x | params.q for x in range(params.rows) if word >> x & 1]
    return real + [0] * (params.rows // 2 - len(real))


def sums(
    params: McElieceParameters, g: Sequence[int], support: Sequence[int], probes: Sequence[int]
) -> list[int]:
    word = reduce(xor, ((probe >> params.m) << probe % params.q for probe in probes))
    return double_syndrome(params.field, g, support, word)


def recurrence(field: Field, sequence: Sequence[int]) -> tuple[list[int], bool]:
    """Its polynomial, and that its length is just t.

    One row has the discrepancies to come, and above them the connection polynomial.
    """
    t = len(sequence) // 2
    cells, thetas, gamma, slack = [*sequence, 1], [*sequence, 1], 1, 0
    for spent in reversed(range(2 * t)):
        thetas[spent], discrepancy, above = 0, cells[0], [*cells[1:], 0]
        cells = field.combine([gamma, discrepancy], [above, thetas])
        if discrepancy and slack >= 0:
            thetas, gamma, slack = above, discrepancy, -1 - slack
        else:
            slack += 1
    factor = field.inverse(cells[0])
    return [field.multiply(cells[t - degree], factor) for degree in range(t)], slack == 0


def locator(field: Field, sequence: Sequence[int]) -> list[int]:
    return recurrence(field, sequence)[0]


def errors(params: McElieceParameters, support: Sequence[int], sigma: Sequence[int]) -> list[int]:
    """t probes, of which the real ones are σ's roots in the support. The core has another order."""
    values = evaluate(params.field, sigma, support)
    real = [x | params.q for x, value in enumerate(values) if value == 0]
    return real + [0] * (params.t - len(real))


def decode(
    params: McElieceParameters, g: Sequence[int], support: Sequence[int], c0: int, *, halves: bool
) -> int | None:
    """With ``halves``, the syndrome of C0's zeros and that of all ones make up C0's."""
    rows, m = params.rows, params.m
    if halves:
        flip = has_more_ones(params, c0)
        terms = sums(params, g, support, set_bits(params, c0 ^ (1 << rows) - 1 & -flip))
        ones = sums(params, g, support, [x | 1 << m for x in range(rows)])
        syndrome = [term ^ one & -flip for term, one in zip(terms, ones, strict=True)]
    else:
        probes = [(x | 1 << m) & -(c0 >> x & 1) for x in range(rows)]
        syndrome = sums(params, g, support, probes)
    found = errors(params, support, locator(params.field, syndrome))
    differences = map(xor, syndrome, sums(params, g, support, found))
    is_wrong = reduce(or_, [*differences, *(probe >> m ^ 1 for probe in found)])
    return None if is_wrong else _vector([probe % params.q for probe in found])
