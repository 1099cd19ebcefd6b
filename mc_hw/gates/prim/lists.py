"""Two small memories: a list that is filled and then played back, and a long shift register."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from .logic import Pipeline, clear_on, count_up
from .ram import WipedMemory
from .wipe import Wipeable, address_bits

_SHORT_LINE = 4


class ReplayBuffer(Wipeable):
    """Keeps the first ``length`` values pushed. ``play`` gives that many, however few came.

    ``full`` is secret if ``push`` is. ``play`` and ``clear`` both empty the list; ``play`` must
    come two cycles or more after the last push.
    """

    def __init__(self, *, width: int, length: int) -> None:
        self._length = length
        entry = data.StructLayout({"value": width, "last": 1})
        controls = {"push": In(1), "full": Out(1), "clear": In(1), "play": In(1)}
        super().__init__(
            {"value": In(width), **controls, "o": Out(stream.Signature(entry))},
            deepest_memory=length,
        )

    def _build(self, m: Module) -> None:
        entries = self._add(m, "entries", WipedMemory(shape=len(self.value), depth=self._length))
        count = Signal(address_bits(self._length))
        with m.If(self.clear | self.play):
            m.d.sync += [count.eq(0), self.full.eq(0)]
        with m.Elif(entries.write.en):
            m.d.sync += [count.eq(count + 1), self.full.eq(count == self._length - 1)]

        pipe, playing = Pipeline(m, self.o), Signal()
        address, final = count_up(m, self._length, playing & pipe.advance, "played")
        with m.If(self.play):
            m.d.sync += playing.eq(1)
        with m.Elif(pipe.advance & final):
            m.d.sync += playing.eq(0)
        m.d.comb += [
            entries.write.addr.eq(count),
            entries.write.data.eq(self.value),
            entries.write.en.eq(self.push & ~self.full),
            entries.read.addr.eq(address),
            entries.read.en.eq(pipe.advance),
            self.o.valid.eq(pipe.control(playing, "valid")),
            self.o.payload.eq(Cat(entries.read.data, pipe.control(final, "last"))),
        ]


class DelayLine(Wipeable):
    """``o`` is what ``i`` was ``depth`` steps ago: a shift register that moves on ``step``."""

    def __init__(self, *, width: int, depth: int) -> None:
        self._depth = depth
        super().__init__({"i": In(width), "step": In(1), "o": Out(width)}, deepest_memory=depth)

    def _build(self, m: Module) -> None:
        if self._depth <= _SHORT_LINE:
            stages = [
                Signal.like(self.i, name=f"stage{n}", reset_less=True) for n in range(self._depth)
            ]
            with m.If(self.step):
                m.d.sync += Cat(stages).eq(Cat(self.i, *stages))
            clear_on(m, self.wipe, stages)
            m.d.comb += self.o.eq(stages[-1])
            return
        ring = self._add(m, "ring", WipedMemory(shape=len(self.i), depth=self._depth - 1))
        tail = Signal.like(ring.read.addr, name="tail")
        with m.If(self.step):
            m.d.sync += tail.eq(tail + 1)
        m.d.comb += [
            ring.write.addr.eq(tail + self._depth - 1),
            ring.write.data.eq(self.i),
            ring.write.en.eq(self.step),
            ring.read.addr.eq(tail),
            ring.read.en.eq(self.step),
            self.o.eq(ring.read.data),
        ]
