"""The exchanges of the pivot columns, in the decoder's tables."""

from typing import NamedTuple

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose
from ..contracts.shapes import counter, falling
from ..monitor import Monitor, Scope
from ..task import Task
from ..watch import Watch

_PHASES = 8
_READS = (1, 2)  # the phases in which the two entries are read; each is written in the next


class Exchanges(NamedTuple):
    """While it ``writes``, what was at ``source`` before this exchange goes to ``target``."""

    writes: Word
    source: Word
    target: Word
    phase: Word
    rank: list[Word]

    def moves(self, p: Monitor, address: Word, value: Word, known: Word, read: Word) -> None:
        """Claim that about the entry at ``address``, which has a ``value`` if it is ``known``."""
        before, was_known = p.ghost("unexchanged", len(value.bits)), p.ghost("was_known", 1)
        before.set(value, self.phase == 0)
        was_known.set(known, self.phase == 0)
        p.invariant(before == value, was_known == known, when=(self.phase > 0) & (self.phase < 3))
        is_ours = was_known & (self.source == address)
        is_read = (self.phase > _READS[0]) & (self.phase <= _READS[1] + 1)
        p.promise("an exchange moves the entry", ~is_ours | (read == before), when=is_read)


def exchanges(
    p: Monitor, hw: Scope, params: McElieceParameters, task: Task, frame: Watch
) -> Exchanges:
    """The steps of ``spec.exchange``: each set bit's column, with the next to fill."""
    busy, pivots = p.ghost("exchanging", 1), p.ghost("pivots", params.nu)
    phase, column, filled = (
        p.ghost(name, limit.bit_length())
        for name, limit in (
            ("phase", _PHASES - 1),
            ("column", params.nu - 1),
            ("filled", params.nu),
        )
    )
    is_pivot, ends = pivots.pick(column), phase == _PHASES - 1
    final = column == params.nu - 1
    phase.set((phase + 1) % _PHASES, busy)
    column.set(choose(final, 0, column + 1), ends)
    filled.set(filled + is_pivot, ends)
    busy.set(0, ends & final)
    for ghost, value in ((busy, 1), (pivots, frame.data[: params.nu]), (filled, 0)):
        ghost.set(value, frame.moves)
    p.invariant(
        hw.busy == busy,
        busy == task.fed,
        counter(p, hw, "phase", _PHASES) == phase,
        counter(p, hw, "column", params.nu) == column,
    )
    p.invariant(phase == 0, column == 0, when=~busy)
    p.invariant(hw.pivots == pivots >> column, hw.filled == filled, filled <= column, when=busy)

    left, right = ((params.rows - params.mu + each)[: params.m] for each in (filled, column))
    source, target = choose(phase[0], right, left), choose(phase[0], left, right)
    p.invariant(hw.exchange_place == target, hw.other_place_in1 == source, when=phase)
    p.invariant(hw.other_place == target, when=phase > 1)
    writes = is_pivot & (phase > _READS[0]) & (phase <= _READS[1] + 1)
    p.invariant(~hw.placing, when=busy & (phase != 3) & (phase != 4))
    p.invariant(~p.past(hw.placing), when=busy & (phase != 4) & (phase != 5))
    return Exchanges(writes, source, target, phase, [*falling(phase), *falling(column), busy])
