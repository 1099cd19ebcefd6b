"""The fixed-weight samplers of ``spec.hqc.samplers``, with a draw in each lane."""

from ...checks import check_range
from ...gates.masked.operation import LANES
from ...spec import HQCParameters
from .arithmetic import add, at_least, remainder, scaled
from .assembler import Assembler
from .compaction import compacted, gaps_so_far
from .duplicates import MOST_POSITIONS, equals_earlier, repaired
from .expressions import ZERO, Words
from .planes import (
    FIELD_BITS,
    Positions,
    cut,
    lane_numbers,
    lanes_below,
    planes_of,
    widened,
    window,
)

KEY_DRAW_BITS = 24


def _holding(draws: Words, count: int, bits: int) -> Words:
    """The words that hold the first ``count`` draws."""
    check_range("the words of draws", len(draws), words := -(-count * bits // LANES))
    return draws[:words]


def constant_weight(m: Assembler, params: HQCParameters, draws: Words) -> Positions:
    """The positions of r2, e or r1, from 4 · wr bytes."""
    check_range("wr", params.wr, 2, MOST_POSITIONS)
    draws, groups = _holding(draws, params.wr, FIELD_BITS), []
    with m.routine("constant_weight", draws) as outputs:
        for first in range(0, params.wr, LANES):
            draw = planes_of(m, draws[first // LANES * FIELD_BITS :][:FIELD_BITS])
            groups.append(scaled(m, draw, params.n, range(first, params.wr)[:LANES]))
            cut(m, "scaled", groups[-1])
        positions = repaired(m, Positions(groups, params.wr))
        outputs += positions.groups
    return positions


def spare_draws(params: HQCParameters) -> int:
    """How many draws y and x may reject together."""
    return params.draws - 2 * params.w


def _key_vector(
    m: Assembler, params: HQCParameters, draws: Words, start: int, unused: Words
) -> tuple[Positions, list[Words]]:
    """A vector from draw ``start`` on, and the count of rejected draws up to each lane.

    Among the first lanes, which has all that the other vector may have used, ``unused`` count.
    """
    n, spare, count = params.n, spare_draws(params), params.draws - params.w
    check_range("draws - 2 w", spare, 0, LANES - 1)
    check_range("draws - w", count, 2, MOST_POSITIONS)
    groups, eligible = [], []
    for first in range(0, count, LANES):
        wide = widened(m, draws, start + first, min(count - first, LANES))
        draw = planes_of(m, wide)[:KEY_DRAW_BITS]
        biased = at_least(m, draw, (1 << KEY_DRAW_BITS) // n * n)
        groups.append(remainder(m, draw, n))
        cut(m, "judged", groups[-1], biased)
        lanes = m.let(lanes_below(m, count - first) & ~biased)
        eligible.append(lanes if first or unused == ~ZERO else m.let(lanes & unused))
    positions = Positions(groups, count)
    repeats = equals_earlier(m, positions, eligible)
    accepted = [m.let(lanes & ~again) for lanes, again in zip(eligible, repeats, strict=True)]
    cut(m, "accepted", *accepted)
    rejected = list(gaps_so_far(m, accepted, count, max(spare.bit_length(), 1)))
    cut(m, "rejected", *rejected)
    return compacted(m, positions, accepted, rejected, params.w), rejected


def first_key_vector(m: Assembler, params: HQCParameters, draws: Words) -> tuple[Positions, Words]:
    """The positions of y, and a word whose lane t says that y did not use draw w + t.

    It reads only the draws that y can use if they are to suffice for x too.
    """
    draws = _holding(draws, params.draws - params.w, KEY_DRAW_BITS)
    with m.routine("first_key_vector", draws) as outputs:
        positions, rejected = _key_vector(m, params, draws, 0, ~ZERO)
        # Draw w + t is used if more than t of those before it were rejected.
        before = m.let(window(rejected, params.w - 1))
        bits = len(before)
        used = add(m, before, ~lane_numbers(m, bits), range(bits, bits + 1))
        unused = m.let(~(used & lanes_below(m, spare_draws(params))))
        outputs += [*positions.groups, unused]
    return positions, unused


def second_key_vector(
    m: Assembler, params: HQCParameters, draws: Words, unused: Words
) -> Positions:
    """The positions of x, from the draws that ``first_key_vector`` left ``unused``."""
    draws = _holding(draws, params.draws, KEY_DRAW_BITS)
    with m.routine("second_key_vector", draws, unused) as outputs:
        positions, _ = _key_vector(m, params, draws, params.w, unused)
        outputs += positions.groups
    return positions
