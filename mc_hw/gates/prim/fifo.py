"""A FIFO in RAM."""

from amaranth import Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from .logic import delay
from .ram import WipedMemory
from .wipe import Wipeable, address_bits


class Fifo(Wipeable):
    """The buffer behind a pipeline that cannot stall. Three cycles of latency.

    The input is always ready: the writer sees to it that at most ``depth`` words are waiting.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._shape, self._depth = shape, depth + 1  # a full ring would look empty
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),
                "o": Out(stream.Signature(shape)),
            },
            deepest_memory=self._depth,
        )

    def _build(self, m: Module) -> None:
        ring = self._add(m, "ring", WipedMemory(shape=self._shape, depth=self._depth))
        head = Signal(address_bits(self._depth))
        tail = Signal.like(head)
        with m.If(self.i.valid):
            m.d.sync += head.eq(head + 1)
        waiting = tail != delay(m, head, "stored", reset=True)
        advance = ~self.o.valid | self.o.ready
        with m.If(advance):
            m.d.sync += self.o.valid.eq(waiting)
            with m.If(waiting):
                m.d.sync += tail.eq(tail + 1)
        m.d.comb += [
            ring.write.addr.eq(head),
            ring.write.data.eq(self.i.payload),
            ring.write.en.eq(self.i.valid),
            ring.read.addr.eq(tail),
            ring.read.en.eq(advance),
            self.o.payload.eq(ring.read.data),
        ]
