"""Where the blocks are in the Reed-Muller decoder."""

from dataclasses import dataclass
from itertools import pairwise

from mc_hw.spec.hqc import ReedMullerCode

from ...logic.word import Word, choose, join
from ..contract import Watches
from ..contracts.shapes import Queue, counter, delay_line
from ..monitor import Monitor, Scope
from ..watch import TURN_BITS

_QUEUE_DEPTH = 15


@dataclass(frozen=True)
class Stage:
    """If ``running``, it has a ``phase`` of the block that ``ahead`` others will leave before.

    It is ``live`` if that is the tracked frame, and that frame is the block of the claim.
    """

    running: Word
    phase: Word
    final: Word
    ahead: Word
    live: Word

    def has(self, phase: Word) -> Word:
        return self.live & (self.phase == phase)


class Pipeline:
    """``stages`` go from the held counts to the best symbol so far, a cycle apart."""

    def __init__(
        self,
        p: Monitor,
        hw: Scope,
        ports: Watches,
        code: ReedMullerCode,
        points: int,
        is_block: Word,
    ) -> None:
        self._p, self._hw, self._o = p, hw, ports["o"]
        self._phases = code.length // points
        i = ports["i"]
        self.copy = counter(p, hw, "copy", code.copies)
        p.invariant(self.copy == i.word, hw.first == (i.word == 0))
        p.invariant(hw.first, when=hw.counted)
        p.invariant(i.lead(self._o) == hw.in_flight + hw.counted)
        p.invariant(hw.in_flight < _QUEUE_DEPTH, when=hw.free & hw.room)
        p.invariant(hw.free == ~hw.running | hw.phase_final)
        self.is_counting = (
            is_block & (i.turns_since_tracked == hw.counted) & (hw.counted | ~hw.first)
        )

        self.queue = Queue(p, hw / "queue")
        self.stages = self._stages(code.order + points.bit_length(), is_block)
        p.invariant(hw.in_flight == self.stages[0].ahead + hw.running)
        p.invariant(self.queue.count == self.stages[-1].ahead)
        for newer, older in pairwise(self.stages):
            self._follows(newer, older)
        for stage in self.stages:
            self._is_consistent(stage, is_block)

    def is_tracked(self, ahead: Word) -> Word:
        return self._o.turns_since_tracked + ahead == 0

    @property
    def work_left(self) -> Word:
        """A number that falls for as long as a block is on its way to the queue."""
        hw, (first, *later) = self._hw, self.stages
        phases = choose(first.running, self._phases - first.phase, 0)[: self._phases.bit_length()]
        return join([*(stage.running for stage in reversed(later)), *phases, hw.counted])

    def _stages(self, delays: int, is_block: Word) -> list[Stage]:
        p, hw = self._p, self._hw
        tags = [tag for _, tag in delay_line(hw, "tags", delays)]
        phases = [
            counter(p, hw, "phase", self._phases),
            *(tag[: len(tag.bits) - 1] for tag in tags),
        ]
        finals = [hw.phase_final, *(tag[len(tag.bits) - 1] for tag in tags)]
        turn = p.ghost("transformed", TURN_BITS)
        turn.set((turn + 1)[:TURN_BITS], hw.phase_final)

        def ahead(age: int) -> Word:
            return (p.past(turn, age) - self._o.turn)[:TURN_BITS]

        live = hw.running & self.is_tracked(ahead(0)) & is_block
        marks = zip([*phases, p.past(phases[-1])], [*finals, hw.decided], strict=True)
        return [
            Stage(p.past(hw.running, age), phase, final, ahead(age), p.past(live, age))
            for age, (phase, final) in enumerate(marks)
        ]

    def _follows(self, newer: Stage, older: Stage) -> None:
        p, goes_on = self._p, older.running & ~older.final
        p.invariant(
            newer.phase == choose(goes_on, older.phase + 1, 0),
            newer.ahead == older.ahead + older.final,
        )
        p.invariant(newer.live == older.live, when=goes_on)

    def _is_consistent(self, stage: Stage, is_block: Word) -> None:
        self._p.invariant(
            stage.final == (stage.phase == self._phases - 1),
            stage.running | (stage.phase == 0),
            stage.ahead >= self.queue.count,
            stage.ahead + stage.running <= self._hw.in_flight,
            stage.live == stage.running & self.is_tracked(stage.ahead) & is_block,
        )
