"""The core's way to the public key, as plain software. ``THEOREM`` says it is the specification's.

A word is a column of the matrix. The left ones are inverted in place, a panel of ``block`` bits in
each sweep, and the key is that inverse times the others.

``passed`` and ``is_skipped`` also run on Words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mc_hw.spec import McElieceParameters
from mc_hw.spec.mceliece.decoding import evaluate

from ....logic.word import choose
from ..field import mapped

THEOREM = (
    "Gauss-Jordan elimination that takes the first column that will do as each pivot finds the "
    'column rank profile (J.-G. Dumas, C. Pernet and Z. Sultan, "Simultaneous computation of the '
    'row and column rank profiles", ISSAC, 2013), and the reduced row echelon form is unique '
    '(T. Yuster, "The reduced row echelon form of a matrix is unique: a simple proof", Math. '
    "Magazine 57(2), 1984). So `formal.kem.mceliece.keygen.matrix_route` fails when MatGen does, "
    "and else gives its c and T; each of its sweeps takes each word once"
)


@dataclass(frozen=True)
class Inverse:
    """``order`` has, for each bit of the ``words``, the word that is its pivot. ``pivots`` is c."""

    words: list[int]
    order: list[int]
    pivots: int


def columns(params: McElieceParameters, g: Sequence[int], support: Sequence[int]) -> list[int]:
    """Bit b of α^j / g(α) is bit b·t + j of a column."""
    field, found = params.field, []
    for point, value in zip(support, evaluate(field, g, support), strict=True):
        terms = (field.multiply(field.inverse(value), field.power(point, j)) for j in range(len(g)))
        bits = (
            (term >> b & 1) << b * len(g) + j
            for j, term in enumerate(terms)
            for b in range(field.bits)
        )
        found.append(sum(bits))
    return found


def passed(stage: int, pivot: Any, row: Any) -> Any:
    """A row after a stage that has a pivot. Its bit stays, as the record that this was added."""
    return choose(row >> stage & 1, row ^ pivot ^ pivot & 1 << stage, row)


def _search(
    held: dict[int, int], row: int, block: int, *, is_candidate: bool
) -> tuple[int, int | None]:
    """A row in terms of the pivots ``held``, or else the stage that keeps it as one."""
    for stage in range(block):
        if stage in held:
            row = passed(stage, held[stage], row)
        elif row >> stage & 1 and is_candidate:
            held[stage] = row
            return row, stage
    return row, None


def _sweep(words: list[int], listed: list[int], rows: list[int], terms: dict[int, int]) -> None:
    for word in listed:
        words[word] ^= mapped(rows, terms[word])


def invert(params: McElieceParameters, left: Sequence[int], block: int) -> Inverse | None:
    """Of the first mt columns and the spare ones."""
    words, candidates, order = list(left), list(range(len(left))), list[int]()
    for start in range(0, params.rows, block):
        width, held, kept, terms = min(block, params.rows - start), dict[int, int](), {}, {}
        for word in candidates + order:
            bits = words[word] >> start & (1 << block) - 1
            terms[word], stage = _search(held, bits, block, is_candidate=word in candidates)
            kept[stage] = word
        if len(held) < width:
            return None
        pivots = [kept[stage] for stage in range(width)]
        for stage, word in enumerate(pivots):
            terms[word] = _search(held, 1 << stage, block, is_candidate=False)[0] ^ 1 << stage
        rows = [words[word] ^ 1 << bit for bit, word in enumerate(pivots, start)]
        candidates, order = [word for word in candidates if word not in pivots], order + pivots
        _sweep(words, candidates + order, rows, terms)
    if not params.semi_systematic:
        return Inverse(words, order, (1 << params.mu) - 1)
    offsets = [word - (params.rows - params.mu) for word in candidates]
    if min(offsets, default=0) < 0:
        return None
    return Inverse(words, order, (1 << params.nu) - 1 - sum(1 << offset for offset in offsets))


def is_skipped(params: McElieceParameters, pivots: Any, word: Any) -> list[Any]:
    """For each column of the window, that it has no pivot and comes before ``word``."""
    first = params.rows - params.mu
    return [(pivots >> j & 1 ^ 1) & (word > first + j) for j in range(params.nu)]


def rank(params: McElieceParameters, pivots: int, word: int) -> int:
    """A pivot's row of the key."""
    return word - sum(is_skipped(params, pivots, word)) * params.semi_systematic


def multiply(
    params: McElieceParameters, inverse: Inverse, right: Sequence[int], block: int
) -> list[int]:
    """The key's rows, a band of ``block`` at a time."""
    places = [divmod(rank(params, inverse.pivots, word), block) for word in inverse.order]
    rows = []
    for band in range(-(-params.rows // block)):
        selection = [(where == band) << bit for where, bit in places]
        gathered = [mapped(selection, inverse.words[word]) for word in inverse.order]
        products = [mapped(gathered, column) for column in right]
        rows += [
            sum((each >> bit & 1) << x for x, each in enumerate(products)) for bit in range(block)
        ]
    return rows[: params.rows]
