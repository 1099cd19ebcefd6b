"""The multiplier's control: which row of which pass is where in its pipeline."""

from dataclasses import dataclass
from itertools import pairwise

from ...logic.word import Number, Word, choose, join, lookup
from ..contract import Watches
from ..design import Design
from ..monitor import Monitor, Scope
from ..ports import JOB
from ..watch import TURN_BITS
from .shapes import counter, delay_line

# Cycles since the lanes gave their addresses.
READ, ROTATED, ADDED, WRITTEN = 1, 5, 6, 7


@dataclass(frozen=True)
class Stage:
    """A pass of job ``turn``, over the positions from index ``first`` on.

    Unless it is ``reading``, that is the pass to come. Row r + 1 makes word r of the product.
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


class Passes:
    """``stages[d]`` is what the lanes were reading ``d`` cycles ago.

    The next pass is being prepared for ``age`` cycles now, and begins at index ``next_first``.
    """

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, design: Design) -> None:
        self._p, self._hw, self._job, self._o = p, hw, ports[JOB], ports["o"]
        self.lanes, self.words = design.config.lanes, design.ring_words
        self.index_bits = (max(design.weights) + self.lanes).bit_length()
        self.slots = self._job.split(hw.slots)
        self._weight, self._heaviest = (
            lookup(self.slots["sparse"], design.weights),
            max(design.weights),
        )

        first = p.ghost("first", self.index_bits)
        first.set(choose(hw.last_pass, 0, first + self.lanes), hw.row_final)
        turn = (self._job.turn + self._job.ready)[:TURN_BITS]
        row = counter(p, hw, "row", self.words + 1)
        now = (turn, first, hw.reading, row, hw.last_pass)
        delayed = ([p.past(value, cycles) for value in now] for cycles in range(WRITTEN + 1))
        self.stages = [Stage(each[0] == self._job.tracked_turn, *each) for each in delayed]

        self.preparing = hw.busy & ~self._job.ready & ~(hw.reading & hw.last_pass)
        self.next_first = first + choose(hw.reading, self.lanes, 0)
        self.age = p.ghost("age", (self.lanes + 2).bit_length())
        self.age.set(self.age + 1, self.age < self.lanes + 2)
        self.age.set(0, ~hw.busy | hw.load)

        self._read()
        self._fetch()
        self._flow()

    @property
    def rank(self) -> Word:
        """Falls in each cycle of a job, unless its last pass waits for the product before."""
        now = self.stages[0]
        elapsed = [*self.age, self._hw.load, now.reading, *now.row, *now.first]
        return join([~bit for bit in elapsed])

    def behind_output(self, stage: Stage) -> Word:
        """The products that have passed ``stage`` and not yet left."""
        return (stage.turn - self._o.turn)[:TURN_BITS]

    def shifted_in(self, lane: int) -> tuple[Word, Word]:
        """Whether a lane's job register is filled for the next pass, and from which index."""
        count = self.age - 2 - lane
        return self.preparing & (count > 0), self.next_first + count - 1

    def _read(self) -> None:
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
        p.invariant(
            hw.first_pass == (now.first == 0),
            now.last == (self.next_first >= self._weight),
            when=now.reading,
        )
        p.invariant(hw.fresh == (self.next_first == 0), when=self.preparing)
        p.invariant(
            hw.ready, ~now.reading | hw.row_final, ~hw.exhausted | ~hw.delivering, when=hw.load
        )
        p.invariant(self.behind_output(now) + (now.reading & now.last) == hw.delivering)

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

    def being_fetched(self, behind: Number) -> tuple[Word, Word]:
        """Whether a position was asked for ``behind`` cycles ago, and its index."""
        count = self.age - behind
        return self.preparing & (count >= 0) & (count < self.lanes), self.next_first + count

    def _flow(self) -> None:
        p, hw, stages = self._p, self._hw, self.stages
        for stage in stages:
            p.invariant(
                stage.row <= choose(stage.reading, self.words, 0), stage.first < self._heaviest
            )
        for later, earlier in pairwise(stages):
            self._follows(later, earlier)
        p.invariant(self._job.ready == (stages[1].row == self.words) & stages[1].last)
        for behind, tags in [*delay_line(hw, "tags", ROTATED), (ADDED, hw.sum_tags)]:
            stage, (valid, first_pass, last_pass, final) = stages[behind], tags
            p.invariant(valid == stage.makes_word)
            p.invariant(
                first_pass == (stage.first == 0),
                last_pass == stage.last,
                final == (stage.row == self.words),
                when=valid,
            )
        p.invariant(hw["sums.enable"] == stages[WRITTEN].makes_word)
        rows = {ROTATED: hw.sum_row, ADDED: hw.written_row, WRITTEN: hw["sums.address"]}
        for behind, row in rows.items():
            p.invariant(row + 1 == stages[behind].row, when=stages[behind].makes_word)

    def _follows(self, later: Stage, earlier: Stage) -> None:
        """That ``later`` can come in the cycle after ``earlier``."""
        ends = earlier.row == self.words
        goes_on = earlier.reading & ~ends
        next_first = choose(earlier.last, 0, earlier.first + self.lanes)
        self._p.invariant(
            later.turn == (earlier.turn + (ends & earlier.last))[:TURN_BITS],
            later.first == choose(ends, next_first, earlier.first),
            later.row == choose(goes_on, earlier.row + 1, 0),
        )
        self._p.invariant(later.reading, later.last == earlier.last, when=goes_on)
