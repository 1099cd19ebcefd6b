"""The segment multiplier's control: which row of which pass is where, and what is leaving."""

from dataclasses import dataclass
from itertools import pairwise

from mc_hw.gates.hqc.segment_lane import SegmentLayout
from mc_hw.gates.hqc.segment_multiplier import DIRECT_LANES

from ...logic.word import Word, choose
from ..contract import Watches
from ..contracts.shapes import counter, delay_line
from ..monitor import Monitor, Scope
from ..watch import TURN_BITS
from .design import HQCDesign
from .multiplier_schedule import Schedule, Stage
from .multiplier_term import Term, lengths_of

ROTATED = 3
"""Cycles from a lane's address to its output."""


class Segments:
    """``count`` segments of ``size`` bytes make a product."""

    def __init__(self, design: HQCDesign) -> None:
        self.layout = layout = SegmentLayout(lengths_of(design))
        self.size, self.count = layout.segment_bytes, layout.segments.values[design.level]
        self._final_rows = layout.final_rows.values[design.level]

    def is_final(self, segment: Word) -> Word:
        return segment == self.count - 1

    def rows(self, segment: Word) -> Word:
        return choose(self.is_final(segment), self._final_rows, self.layout.rows)

    def after(self, segment: Word) -> Word:
        return choose(self.is_final(segment), 0, segment + 1)


@dataclass(frozen=True)
class SegmentStage(Stage):
    segment: Word

    @property
    def closes(self) -> Word:
        return self.reading & self.last


class SegmentPasses(Schedule):
    """The next pass is of ``next_segment``. A row is added ``added`` cycles after its read.

    The byte to enter ``o``'s register next is ``out_byte`` of ``out_segment`` of job ``out_turn``.
    """

    stages: list[SegmentStage]

    def __init__(
        self, p: Monitor, hw: Scope, ports: Watches, design: HQCDesign, term: Term
    ) -> None:
        super().__init__(p, hw, ports, design)
        self.segments = segments = Segments(design)
        self.added = ROTATED + (self.lanes > DIRECT_LANES)
        self.is_buffered = self.lanes > 1
        self.tracked_segment = term.place // (8 * segments.size)

        row = p.ghost("row", segments.layout.row_bits + 1)
        row.set(choose(hw.reading & ~hw.row_final, row + 1, 0))
        segment = p.ghost("segment", (segments.count - 1).bit_length())
        segment.set(segments.after(segment), hw.row_final & hw.last_pass)
        now = (self._turn, self._first, hw.reading, row, hw.last_pass, segment)
        delayed = ([p.past(value, cycles) for value in now] for cycles in range(self.added + 2))
        self.stages = [SegmentStage(self.is_tracked(each[0], each[-1]), *each) for each in delayed]

        closes = self.stages[0].closes
        self.preparing = hw.busy & ~self._job.ready & ~(closes & segments.is_final(segment))
        self.next_first = choose(closes, 0, self._first + choose(hw.reading, self.lanes, 0))
        self.next_segment = choose(closes, segments.after(segment), segment)
        is_next, number = self._o.ahead(self._o.valid)
        self.out_turn = (self._o.turn + is_next)[:TURN_BITS]
        self.out_segment, self.out_byte = divmod(number[:], segments.size)

        self._hold_job()
        self._read()
        self._fetch()
        self._flow()
        self._deliver()

    def is_tracked(self, turn: Word, segment: Word) -> Word:
        return (turn == self._job.tracked_turn) & (segment == self.tracked_segment)

    def is_ahead(self, stage: SegmentStage) -> Word:
        """That it has come to the segment after the output's."""
        turn = (self.out_turn + self.segments.is_final(self.out_segment))[:TURN_BITS]
        return (stage.turn == turn) & (stage.segment == self.segments.after(self.out_segment))

    def _ends(self, stage: SegmentStage) -> Word:
        return stage.row == self.segments.rows(stage.segment)

    def _ends_job(self, stage: SegmentStage) -> Word:
        return self._ends(stage) & stage.last & self.segments.is_final(stage.segment)

    def _read(self) -> None:
        p, hw, now, segments = self._p, self._hw, self.stages[0], self.segments
        p.invariant(now.segment == 0, when=~hw.busy | self._job.ready)
        p.invariant(
            counter(p, hw, "segment", segments.count) == self.next_segment,
            hw.row_final == self._ends(now),
        )
        p.invariant(
            hw.row == now.row % segments.layout.rows,
            hw.continues == (now.first != 0),
            hw.last_segment == segments.is_final(now.segment),
            when=now.reading,
        )
        for behind, stage in enumerate(self.stages[:ROTATED]):
            begins = stage.reading & ~stage.makes_word
            p.invariant(hw[f"loaded{behind + 1}"] == begins, ~begins | (self.age <= behind))

    def _flow(self) -> None:
        p, hw, stages, segments = self._p, self._hw, self.stages, self.segments
        for stage in stages:
            p.invariant(
                stage.row <= choose(stage.reading, segments.rows(stage.segment), 0),
                stage.first < self._heaviest,
                stage.segment < segments.count,
            )
        for later, earlier in pairwise(stages):
            ends, segment = self._ends(earlier), earlier.segment
            self._follows(later, earlier, ends=ends, ends_job=self._ends_job(earlier))
            p.invariant(
                later.segment == choose(ends & earlier.last, segments.after(segment), segment)
            )
        p.invariant(self._job.ready == self._ends_job(stages[1]))
        for behind, (adding, continues, closing) in delay_line(hw, "tags", self.added):
            stage = stages[behind]
            p.invariant(adding == stage.makes_word, closing == stage.makes_word & stage.last)
            p.invariant(continues == (stage.first != 0), when=adding)
        p.invariant(hw["sums.closed"] == stages[-1].makes_word & stages[-1].last)

    def _deliver(self) -> None:
        """A pass is at most a segment ahead of the output, and then spares what is to leave."""
        p, hw, sums = self._p, self._hw, self._hw / "sums"
        now, adding, added = self.stages[0], self.stages[-2], self.stages[-1]
        for stage in self.stages[:-1]:
            is_level = (stage.turn == self.out_turn) & (stage.segment == self.out_segment)
            overwrites = stage.closes if self.is_buffered else stage.reading
            p.invariant(is_level | self.is_ahead(stage) & ~overwrites)
        p.invariant(hw.delivering == self.is_ahead(now) | now.closes)
        p.invariant(~hw.delivering | self.is_buffered & ~hw.exhausted, when=hw.load)
        p.invariant(sums.final == self.segments.is_final(self.out_segment), when=hw.delivering)
        p.invariant(self.is_ahead(adding) == sums.draining + (self._ends(added) & added.last))

        out_row = sums["finished_row" if self.is_buffered else "running_row"]
        p.invariant(self.out_byte == choose(sums.draining, sums.byte | out_row << 4, 0))
        p.invariant(sums.running_row + 1 == adding.row, when=adding.makes_word)
        p.invariant(out_row + 1 == adding.row, when=adding.makes_word & adding.last)
