"""What the constant-weight-word samplers share: the repair of duplicate positions."""

from abc import abstractmethod
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.fifo import Fifo
from ..prim.logic import delay, named
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .duplicate_check import DuplicateCheck
from .scatter import position_stream

DRAW_BITS = 32


class DistinctSampler(Wipeable):
    """Stacks up a position for each draw. Gives them last to first, with i for a duplicate i."""

    def __init__(self, draws: stream.Signature, *, length: int, weight: int) -> None:
        check_range("length", length, 2, 1 << 24)
        check_range("weight", weight, 2, length)
        self._length, self._weight = length, weight
        super().__init__(
            {"i": In(draws), "o": Out(position_stream(length))}, deepest_memory=weight + 1
        )

    @abstractmethod
    def _push(self, m: Module, write: Any, top: Signal) -> tuple[Value, Value]:
        """Write draw i's position to address i. Returns that the draw, and the write, is the last.

        The stack is read down from ``top``, which rests at ``weight - 1``.
        """

    def _build(self, m: Module) -> None:
        stack = self._add(m, "stack", WipedMemory(shape=range(self._length), depth=self._weight))
        drawing = Signal(init=1)
        stacked = Signal()
        popping = Signal()
        delivering = Signal()
        m.d.comb += self.i.ready.eq(drawing)

        index = Signal(range(self._weight), init=self._weight - 1)
        final_draw, final_push = self._push(m, stack.write, index)
        with m.If(transfer(self.i) & final_draw):
            m.d.sync += drawing.eq(0)
        with m.If(stack.write.en & final_push):
            m.d.sync += stacked.eq(1)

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

    def _repair(self, m: Module, *, candidate: Value, index: Value, valid: Value) -> None:
        """Replace duplicates. ``index`` and ``valid`` run one cycle behind ``candidate``."""
        history = self._add(
            m, "history", DuplicateCheck(width=len(candidate), depth=self._weight - 1)
        )
        queue = self._add(m, "queue", Fifo(self.o.payload.shape(), self._weight))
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
