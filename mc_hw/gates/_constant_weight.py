"""The constant-weight-word sampler."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .._checks import check_range
from ._history import History
from ._logic import count_up, delay, gate, named
from ._scatter import position_stream
from ._streams import Queue, transfer
from ._wipe import Wipeable, WipedMemory

_DRAW_BITS = 32


def scale_step(partial: Value, draw: Value, bit: Value) -> Value:
    """Add one row of a product and drop the low bit, which no later row can change."""
    return (partial + gate(bit, draw))[1 : len(draw) + 1]


class ConstantWeightSampler(Wipeable):
    """Turns each ``weight`` 32-bit draws into as many distinct positions below ``length``.

    Draw i becomes ``i + (draw * (length - i) >> 32)``, or i if a later position equals that. The
    positions come out last to first, one a cycle, from about 25 cycles after the final draw. The
    next vector's draws are taken, one a cycle, while this one waits on ``o``.
    """

    def __init__(self, *, length: int, weight: int) -> None:
        check_range("length", length, 2, 1 << 24)
        check_range("weight", weight, 2, length)
        self._length, self._weight = length, weight
        super().__init__(
            {"i": In(stream.Signature(_DRAW_BITS)), "o": Out(position_stream(length))},
            deepest_memory=weight + 1,
        )

    def _build(self, m: Module) -> None:
        stack = self._add(m, "stack", WipedMemory(shape=range(self._length), depth=self._weight))
        drawing = Signal(init=1)
        stacked = Signal()
        popping = Signal()
        delivering = Signal()
        m.d.comb += self.i.ready.eq(drawing)

        drawn, final_draw = count_up(m, self._weight, transfer(self.i), "drawn")
        with m.If(transfer(self.i) & final_draw):
            m.d.sync += drawing.eq(0)
        offset, scaled = self._scale(m, drawn)
        pushed, final_push = count_up(m, self._weight, scaled, "pushed")
        m.d.comb += [
            stack.write.addr.eq(pushed),
            stack.write.data.eq(pushed + offset),
            stack.write.en.eq(scaled),
        ]
        with m.If(scaled & final_push):
            m.d.sync += stacked.eq(1)

        index = Signal(range(self._weight), init=self._weight - 1)
        m.d.comb += stack.read.addr.eq(index)
        with m.If(stacked & ~delivering):
            m.d.sync += [stacked.eq(0), popping.eq(1), delivering.eq(1)]
        with m.If(popping):
            m.d.sync += index.eq(index - 1)
            with m.If(index == 0):
                m.d.sync += [index.eq(index.init), popping.eq(0), drawing.eq(1)]
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += delivering.eq(0)
        self._repair(
            m,
            candidate=delay(m, stack.read.data, "candidate"),
            index=delay(m, index, "repair_index", 3),
            valid=delay(m, popping, "repairing", 3, reset=True),
        )

    def _scale(self, m: Module, index: Value) -> tuple[Value, Value]:
        """``draw * (length - index) >> 32``, a row a cycle, and when it is valid."""
        rows = self._length.bit_length()
        draw = delay(m, self.i.payload, "draw", reset=True)
        factor = delay(m, (self._length - index)[:rows], "factor")
        partial: Value = Cat()
        for row in range(rows):
            partial = delay(m, scale_step(partial, draw, factor[0]), f"partial{row}")
            if row < rows - 1:
                draw, factor = delay(m, draw, f"draw{row}"), delay(m, factor[1:], f"factor{row}")
        valid = delay(m, transfer(self.i), "scaled", rows + 1, reset=True)
        return partial[_DRAW_BITS - rows :], valid

    def _repair(self, m: Module, *, candidate: Value, index: Value, valid: Value) -> None:
        """Replace duplicates. ``index`` and ``valid`` run one cycle behind ``candidate``."""
        history = self._add(m, "history", History(width=len(candidate), depth=self._weight - 1))
        queue = self._add(m, "queue", Queue(self.o.payload.shape(), self._weight))
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        drawn = delay(m, candidate, "unrepaired")
        repeats_previous = Signal()
        duplicate = named(m, history.seen | repeats_previous, "duplicate")
        position = Mux(duplicate, index, drawn)
        # The position being decided reaches the history too late for the candidate behind it.
        m.d.sync += repeats_previous.eq(
            valid & Mux(duplicate, candidate == index, candidate == drawn)
        )
        m.d.comb += [
            history.probe.eq(candidate),
            history.push.eq(valid),
            history.value.eq(position),
            history.live.eq(1),
            history.forget.eq(~valid),
            queue.i.valid.eq(valid),
            queue.i.p.position.eq(position),
            queue.i.p.last.eq(index == 0),
        ]
