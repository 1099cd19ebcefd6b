"""The multiplier's control: which row of which pass is where in its pipeline."""

from itertools import pairwise

from ...logic.word import Word, choose
from ..contract import Watches
from ..contracts.shapes import counter, delay_line
from ..monitor import Monitor, Scope
from ..watch import TURN_BITS
from .design import HQCDesign
from .multiplier_schedule import Schedule, Stage

# Cycles since the lanes gave their addresses.
READ, ROTATED, ADDED, WRITTEN = 1, 5, 6, 7


class Passes(Schedule):
    """Each pass goes over all ``words`` of the product."""

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, design: HQCDesign) -> None:
        super().__init__(p, hw, ports, design)
        self.words = design.ring_words
        row = counter(p, hw, "row", self.words + 1)
        now = (self._turn, self._first, hw.reading, row, hw.last_pass)
        delayed = ([p.past(value, cycles) for value in now] for cycles in range(WRITTEN + 1))
        self.stages = [Stage(each[0] == self._job.tracked_turn, *each) for each in delayed]
        self.preparing = hw.busy & ~self._job.ready & ~(hw.reading & hw.last_pass)
        self.next_first = self._first + choose(hw.reading, self.lanes, 0)

        self._hold_job()
        self._read()
        self._fetch()
        self._flow()

    def behind_output(self, stage: Stage) -> Word:
        """The products that have passed ``stage`` and not yet left."""
        return (stage.turn - self._o.turn)[:TURN_BITS]

    def _read(self) -> None:
        p, hw, now = self._p, self._hw, self.stages[0]
        p.invariant(hw.first_pass == (now.first == 0), when=now.reading)
        p.invariant(~hw.exhausted | ~hw.delivering, when=hw.load)
        p.invariant(self.behind_output(now) + (now.reading & now.last) == hw.delivering)

    def _flow(self) -> None:
        p, hw, stages = self._p, self._hw, self.stages
        for stage in stages:
            p.invariant(
                stage.row <= choose(stage.reading, self.words, 0), stage.first < self._heaviest
            )
        for later, earlier in pairwise(stages):
            ends = earlier.row == self.words
            self._follows(later, earlier, ends=ends, ends_job=ends & earlier.last)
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
