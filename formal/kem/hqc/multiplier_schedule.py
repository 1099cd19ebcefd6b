"""The control that both multipliers have: a job's passes, and the fetching of their positions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...logic.word import Number, Word, choose, join, lookup
from ..contract import Watches
from ..contracts.shapes import counter, delay_line
from ..monitor import Monitor, Scope
from ..ports import JOB
from ..watch import TURN_BITS
from .design import HQCDesign
from .multiplier_term import index_bits


@dataclass(frozen=True)
class Stage:
    """A pass of job ``turn``, over the positions from index ``first`` on.

    Unless it is ``reading``, that is the pass to come. Row r + 1 makes its word r.
    If it is ``tracked``, one of those words has the tracked bit.
    """

    tracked: Word
    turn: Word
    first: Word
    reading: Word
    row: Word
    last: Word

    @property
    def makes_word(self) -> Word:
        return self.row != 0


class Schedule:
    """``stages[d]`` is what the lanes were reading ``d`` cycles ago.

    While it is ``preparing``, it has been at the next pass for ``age`` cycles. That begins at
    index ``next_first``.
    """

    stages: Sequence[Stage]
    preparing: Word
    next_first: Word

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, design: HQCDesign) -> None:
        self._p, self._hw, self._job, self._o = p, hw, ports[JOB], ports["o"]
        self.lanes, self.slots = design.config.lanes, self._job.split(hw.slots)
        self._weight = lookup(self.slots["sparse"], design.weights)
        self._heaviest = max(design.weights)
        self._turn = (self._job.turn + self._job.ready)[:TURN_BITS]
        self._first = p.ghost("first", index_bits(design))
        self._first.set(choose(hw.last_pass, 0, self._first + self.lanes), hw.row_final)
        self.age = p.ghost("age", (self.lanes + 2).bit_length())
        self.age.set(self.age + 1, self.age < self.lanes + 2)
        self.age.set(0, ~hw.busy | hw.load)

    def rank(self, *outer_counts: Word) -> Word:
        """Falls in each cycle of a job, unless a pass waits for the output."""
        now = self.stages[0]
        elapsed = [self.age, self._hw.load, now.reading, now.row, now.first, *outer_counts]
        return join([~bit for count in elapsed for bit in count])

    def shifted_in(self, lane: int) -> tuple[Word, Word]:
        """Whether a lane's job register is filled for the next pass, and from which index."""
        count = self.age - 2 - lane
        return self.preparing & (count > 0), self.next_first + count - 1

    def being_fetched(self, behind: Number) -> tuple[Word, Word]:
        """Whether a position was asked for ``behind`` cycles ago, and its index."""
        count = self.age - behind
        return self.preparing & (count >= 0) & (count < self.lanes), self.next_first + count

    def _hold_job(self) -> None:
        p, hw, job, now = self._p, self._hw, self._job, self.stages[0]
        p.invariant(hw.busy == job.waited)
        p.invariant(
            hw.slots == p.past(job.payload),
            job.is_listed(self.slots),
            now.first < self._weight,
            when=hw.busy,
        )
        p.invariant(hw.busy, when=job.ready)
        p.invariant(~now.reading, now.first == 0, when=~hw.busy | job.ready)
        p.invariant(now.last == (now.first + self.lanes >= self._weight), when=now.reading)
        p.invariant(hw.fresh == (self.next_first == 0), when=self.preparing)
        p.invariant(hw.ready, ~now.reading | hw.row_final, when=hw.load)

    def _fetch(self) -> None:
        """A position a cycle, until there is one for each lane. Each takes three to get there."""
        p, hw, age, lanes = self._p, self._hw, self.age, self.lanes
        index = self.next_first + choose(age < lanes, age, lanes)
        p.invariant(
            age <= lanes + 2,
            hw.fetching == self.preparing & (age < lanes),
            hw.ready == self.preparing & (age == lanes + 2),
            counter(p, hw, "fetched", lanes) == choose(hw.fetching, age, 0),
        )
        p.invariant(hw.exhausted == (index >= self._weight), when=self.preparing)
        p.invariant(hw["index#2"] == index, when=self.preparing & ~hw.exhausted)
        for behind, (shift, complete, live) in delay_line(hw, "fetch_tags", 2):
            carries, carried = self.being_fetched(behind)
            p.invariant(shift == carries, complete == carries & (age - behind == lanes - 1))
            p.invariant(live == (carried < self._weight), when=carries)

    def _follows(self, later: Stage, earlier: Stage, *, ends: Word, ends_job: Word) -> None:
        """That ``later`` can come in the cycle after ``earlier``, which perhaps ``ends`` a pass."""
        goes_on = earlier.reading & ~ends
        next_first = choose(earlier.last, 0, earlier.first + self.lanes)
        self._p.invariant(
            later.turn == (earlier.turn + ends_job)[:TURN_BITS],
            later.first == choose(ends, next_first, earlier.first),
            later.row == choose(goes_on, earlier.row + 1, 0),
        )
        self._p.invariant(later.reading, later.last == earlier.last, when=goes_on)
