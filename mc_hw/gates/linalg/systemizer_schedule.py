"""The systemizer's three schedules, and the counters that walk through them.

The matrix is cut into square tiles: ``bands`` of rows, by ``blocks`` of columns. A schedule is a
list of passes. A pass has a phase for each tile on the diagonal. A phase takes column blocks
through the array, one in each step: first the diagonal tile's own, the lead, which gives the row
operations, and then those to which it applies them. Every step begins at the diagonal tile's band,
its head, and a last step of only a head pushes the pivots out of the array.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..prim.logic import ceil_div, count_up, gate, named, select
from ..prim.wipe import Wipeable


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One sweep along the diagonal.

    ``clears`` names the rows that each phase reduces; a pass that clears those above runs upwards.
    With ``search`` it finds the pivots, and leaves the row operations in the columns that they
    clear. Without, it reads them from there, and changes only the right part. With ``scratch`` it
    spares the left square, and works in the room of the right part, which has not come yet.
    """

    clears: Literal["below", "above", "all"]
    search: bool = False
    scratch: bool = False


# The first pass is the check, on the left square. The others finish.
SCHEDULES = {
    "hea": (Pass(clears="below", search=True, scratch=True), Pass(clears="all", search=True)),
    "spea": (Pass(clears="all", search=True), Pass(clears="all")),
    "dpea": (Pass(clears="below", search=True), Pass(clears="below"), Pass(clears="above")),
}


class Plan:
    """A schedule at one size. The left square is ``bands`` blocks wide, the rest ``right``."""

    def __init__(self, *, rows: int, columns: int, width: int, schedule: str) -> None:
        self.width = width
        self.bands, self.right = ceil_div(rows, width), ceil_div(columns - rows, width)
        self.height = self.bands * width
        self.passes = [p for p in SCHEDULES[schedule] if p.clears != "above" or self.bands > 1]
        self.blocks = self.bands + max(self.right, self.bands if self.passes[0].scratch else 0)
        band, block = range(max(2, self.bands)), range(max(2, self.blocks))
        self.tile = data.StructLayout(
            {
                "band": band,
                "source": block,
                "target": block,  # a head pushes out the head of the step before
                "active": 1,  # not a pause
                "head": 1,
                "search": 1,  # the array works out the row operations
                "recall": 1,  # the tile is row operations
                "keep": 1,  # and they are to leave its rows as they are
                "write": 1,
                "record": 1,  # write the row operations, not the rows
                "decides": 1,  # the last rows that may become pivots
            }
        )


class Sequencer(Wipeable):
    """After a pulse on ``check`` or ``finish``, gives a ``tile`` every ``width`` cycles.

    ``lane`` counts its rows. ``done`` is high in the last cycle. A word can be read again
    ``latency`` cycles after it was read, and the sequencer pauses where that is too late.
    """

    def __init__(self, plan: Plan, *, latency: int) -> None:
        self._plan, self._settling = plan, ceil_div(latency, plan.width)
        pulses = {"check": In(1), "finish": In(1), "done": Out(1)}
        lanes = {"lane": Out(range(plan.width)), "final_lane": Out(1)}
        super().__init__({**pulses, **lanes, "tile": Out(plan.tile)})

    def _build(self, m: Module) -> None:
        plan, passes = self._plan, self._plan.passes
        running, index = Signal(), Signal(range(len(passes)))
        lane, final_lane = count_up(m, plan.width, running, "row")

        def pass_is(name: str, test: Callable[[Pass], bool]) -> Value:
            options: Sequence[Value] = [Const(test(p), 1) for p in passes]
            return named(m, select(index, options), name)

        searching = pass_is("searching", lambda p: p.search)
        downwards = pass_is("downwards", lambda p: p.clears == "below")
        upwards = pass_is("upwards", lambda p: p.clears == "above")
        scratch = pass_is("scratch", lambda p: p.scratch)

        bottom = plan.bands - 1
        phase = Signal.like(self.tile.band, name="phase")
        band = Signal.like(self.tile.band, name="band")
        block = Signal.like(self.tile.source, name="block")
        earlier_block = Signal.like(block)
        lead, head, after_lead = Signal(init=1), Signal(init=1), Signal()
        flushing, pausing = Signal(), Signal()
        age = Signal(range(self._settling))

        final_band = band == Mux(downwards | (phase == 0), bottom, phase - 1)
        final_block = block == Mux(index == 0, bottom, bottom + plan.right)
        final_phase = phase == Mux(upwards, 1, bottom)
        final_pass = (index == 0) | (index == len(passes) - 1)
        settled = age == self._settling - 1
        # Only these steps write what the very next one may read.
        must_settle = lead | searching | flushing

        with m.If(final_lane):
            m.d.sync += [head.eq(0), age.eq(age + ~settled)]
            with m.If(~(final_band | flushing | pausing)):
                m.d.sync += band.eq(Mux((band == bottom) | upwards & head, 0, band + 1))
            with m.Elif(must_settle & ~settled):
                m.d.sync += pausing.eq(1)
            with m.Else():
                m.d.sync += [head.eq(1), age.eq(0), pausing.eq(0), lead.eq(flushing)]
                m.d.sync += [earlier_block.eq(block), after_lead.eq(lead)]
                with m.If(~flushing):
                    following = Mux(lead & ~searching, plan.bands, block + 1)
                    m.d.sync += [band.eq(phase), block.eq(following), flushing.eq(final_block)]
                with m.Else():
                    # A pass that follows another runs upwards, from where that one ended.
                    onward = Mux(upwards, phase - 1, phase + 1)
                    following = Mux(final_phase, gate(~final_pass, phase), onward)
                    m.d.sync += [counter.eq(following) for counter in (phase, band, block)]
                    m.d.sync += flushing.eq(0)
                    with m.If(final_phase):
                        m.d.sync += [index.eq(index + 1), running.eq(~final_pass)]
                        m.d.comb += self.done.eq(final_pass)
        with m.If(self.check | self.finish):
            m.d.sync += [index.eq(self.finish), running.eq(1)]

        tile, active = self.tile, running & ~pausing
        m.d.comb += [
            self.lane.eq(lane),
            self.final_lane.eq(final_lane),
            tile.band.eq(band),
            tile.source.eq(block + gate(scratch & (phase != 0), plan.bands)),
            tile.target.eq(Mux(head, earlier_block, block) + gate(scratch, plan.bands)),
            tile.active.eq(active),
            tile.head.eq(running & head),
            tile.search.eq(running & lead & searching),
            tile.recall.eq(lead & ~searching),
            tile.keep.eq(lead & head & upwards),
            tile.write.eq(active & ~(lead & head)),
            tile.record.eq(Mux(head, after_lead, lead)),
            tile.decides.eq(active & lead & searching & (band == bottom)),
        ]
