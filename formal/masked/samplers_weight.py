"""``constant_weight`` gives the positions of ``sample_constant_weight``, distinct and below n."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mc_hw.gates.masked.operation import LANES, ROWS
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import scale_draw

from ..kem.hqc.repair import repaired
from ..kem.verdicts import Refuted
from ..logic.word import Word, choose, every, join, some
from .cuts import CutRun, all_lanes, lanes
from .sums import sums_to_zero

_DRAW_BITS = 32


@dataclass(frozen=True)
class _Line:
    """``factor * draw + offset >> shift``: what the specification's own code makes of a draw."""

    factor: int = 1
    offset: int = 0
    shift: int = 0

    def __mul__(self, other: int) -> "_Line":
        if self.shift or other < 0:
            return NotImplemented
        return _Line(self.factor * other, self.offset * other)

    def __rshift__(self, amount: int) -> "_Line":
        return replace(self, shift=self.shift + amount)

    def __radd__(self, other: int) -> "_Line":
        return replace(self, offset=self.offset + (other << self.shift))

    def at(self, draw: int) -> int:
        return self.factor * draw + self.offset >> self.shift


def _scaled(run: CutRun, n: int, draws: Sequence[Word], first: int) -> list[Word]:
    """A group's positions as they are drawn. Each is from its index to n - 1."""
    planes = [plane for (plane,) in run.until("addends")]
    bits = len(planes) // 2
    addends = zip(draws, lanes(planes[:bits]), lanes(planes[bits:]), strict=False)
    for index, (draw, one, other) in enumerate(addends, first):
        line: Any = scale_draw(_Line(), n, index)  # type: ignore[arg-type]
        fits = line.shift == _DRAW_BITS and n <= 1 << bits - line.shift
        if not (fits and index <= line.at(0) <= line.at((1 << _DRAW_BITS) - 1) < n):
            raise Refuted(f"position {index} may leave its range")
        terms = [(line.factor, draw), (-1, one), (-1, other)]
        if not sums_to_zero(run.circuit, terms, line.offset, bits):
            raise Refuted(f"the addends of position {index} do not sum to the scaled draw")

    planes = [plane for (plane,) in run.forget()]
    (positions,) = run.until("scaled")
    sums = zip(
        lanes(positions, len(draws)), lanes(planes[:bits]), lanes(planes[bits:]), strict=False
    )
    run.require(
        "a position is not the top of its addends' sum",
        (position == (one + other)[_DRAW_BITS:bits] for position, one, other in sums),
    )
    return lanes(run.forget()[0], len(draws))


def _prove_loop(run: CutRun, params: HQCParameters) -> None:
    """A turn of the specification's repair, which goes from the last position to the first.

    Its invariant: the later positions are those drawn later and the indices that gave way, and they
    are above the index and below n. It is shown for any ``value``, given it for the one ``drawn``.
    """
    n, bits = params.n, params.n.bit_length()
    index, drawn, value = (Word.unknown(run.circuit, bits) for _ in range(3))
    is_taken, is_drawn, gave_way = Word.unknown(run.circuit, 3)
    meets_taken, meets_drawn, meets_index = Word.unknown(run.circuit, 3)

    def invariant(value: Word, index: Word, taken: Word, drawn: Word, gave_way: Word) -> Word:
        return (taken == drawn | gave_way) & (~taken | (index < value) & (value < n))

    given = (index <= drawn) & (drawn < n) & ((value != drawn) | (is_taken == meets_taken))
    given &= invariant(value, index, is_taken, is_drawn, gave_way)
    given &= invariant(drawn, index, meets_taken, meets_drawn, meets_index)
    position, gives_way = repaired(drawn, index, meets_taken), meets_drawn | meets_index
    after = is_taken | (value == position), is_drawn | (value == drawn)
    claims = (
        position == choose(gives_way, index, drawn),
        (value != position) | ~is_taken,
        invariant(value, index - 1, *after, gave_way | gives_way & (value == index)),
    )
    run.require("the rule of giving way is not the specification's", [~given | every(claims)])


def prove(run: CutRun, params: HQCParameters) -> None:
    count, (words,) = params.wr, run.inputs
    if len(words) * LANES < count * _DRAW_BITS:
        raise Refuted("constant_weight has too few draws")
    draws, drawn = join(words, LANES).pieces(_DRAW_BITS)[:count], list[Word]()
    for first in range(0, count, LANES):
        drawn += _scaled(run, params.n, draws[first : first + LANES], first)

    found = all_lanes(run.until("repeated"), count)
    run.require(
        "a lane is wrong about whether its position comes again",
        (found[i] == some(drawn[i] == later for later in drawn[i + 1 :]) for i in range(count)),
    )
    repeated, gave_way = all_lanes(run.forget(), count), dict[int, Word]()

    def gives_way(i: int) -> Word:
        return repeated[i] | some((drawn[i] == j) & gave_way[j] for j in range(i + 1, count))

    for first in reversed(range(0, count, ROWS)):
        block = range(first, min(first + ROWS, count))
        ((settled,),) = run.until("settled")
        gave_way |= {i: settled[i % LANES] for i in block}
        in_range = every(drawn[i] >= i for i in block)
        run.require(
            f"the lanes from {first} on do not give way by the rule",
            [~in_range | every(gave_way[i] == gives_way(i) for i in block)],
        )
        ((settled,),) = run.forget()
        gave_way |= {i: settled[i % LANES] for i in block}

    positions = enumerate(all_lanes(run.finish(), count))
    run.require(
        "a position is not repaired by the rule",
        ((drawn[i] < i) | (final == choose(gives_way(i), i, drawn[i])) for i, final in positions),
    )
    _prove_loop(run, params)
