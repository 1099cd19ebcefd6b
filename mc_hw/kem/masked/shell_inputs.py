"""The way into the masked core: the check of a frame, and its words at the engine's width."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.masked.redundancy import voted
from ...gates.prim.declassify import declassify
from ...gates.prim.logic import ceil_div, clear_on, delay, gate, or_all, select
from ...gates.prim.streams import final_keep, transfer
from ...gates.prim.wipe import Wipeable
from ..shell.framing import Frame

ENGINE_WIDTH = 128


def marks(width: int) -> stream.Signature:
    """A frame stream without its data."""
    return stream.Signature(data.StructLayout({"keep": width // 8, "last": 1}))


def join_marks(m: Module, source: Any, sink: Any) -> None:
    m.d.comb += [
        sink.valid.eq(source.valid),
        source.ready.eq(sink.ready),
        sink.p.keep.eq(source.p.keep),
        sink.p.last.eq(source.p.last),
    ]


def of_frame(choice: Value, values: Sequence[int]) -> Value:
    """The value that a one-hot ``choice`` picks."""
    return or_all(gate(bit, value) for bit, value in zip(choice, values, strict=True))


class Inlet(wiring.Component):
    """``FrameCheck`` without a register for the data, which goes its own way while ``passing``.

    On ``consume`` it takes a frame from ``i``. On a bit of ``start``, in the same cycle, ``o`` gets
    that one of ``frames``, filled up or cut. ``wipe`` stops the giving, but not the taking.
    ``clear`` comes between commands, and the two verdicts hold until then.
    ``padded`` says for each frame that the word on ``i``, were it the final one, has padding set.
    """

    def __init__(self, width: int, frames: Sequence[Frame]) -> None:
        self._width, self._frames = width, frames
        super().__init__(
            {
                "i": In(marks(width)),
                "o": Out(marks(width)),
                **dict.fromkeys(("start", "padded"), In(len(frames))),
                **dict.fromkeys(("consume", "clear", "wipe"), In(1)),
                **dict.fromkeys(("taking", "passing", "bad_length", "bad_padding"), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, taking = self.i, self.o, self.taking
        feeding = Signal()
        final = Signal()
        m.d.comb += [
            i.ready.eq(taking & (o.ready | ~feeding)),
            o.valid.eq(feeding & (i.valid | ~taking)),
            self.passing.eq(taking & feeding),
        ]
        m.d.sync += taking.eq(self.consume | (taking & ~(transfer(i) & i.p.last)))
        if not self._frames:
            return m

        words = [ceil_div(frame.size, self._width // 8) for frame in self._frames]
        keeps = [final_keep(frame.size, self._width) for frame in self._frames]
        chosen = Signal.like(self.start, name="chosen")
        remaining = Signal(range(max(words) + 1))
        m.d.comb += [o.p.keep.eq(Mux(final, of_frame(chosen, keeps), -1)), o.p.last.eq(final)]
        with m.If(transfer(o)):
            m.d.sync += [remaining.eq(remaining - 1), final.eq(remaining == 2), feeding.eq(~final)]
        with m.If(self.start.any()):
            m.d.sync += [
                feeding.eq(1),
                chosen.eq(self.start),
                remaining.eq(of_frame(self.start, words)),
                final.eq(of_frame(self.start, [count == 1 for count in words])),
            ]
        clear_on(m, self.wipe | self.clear, [feeding, chosen, remaining, final])

        passes = transfer(i) & feeding
        with m.If(passes & (i.payload != o.payload)):
            m.d.sync += self.bad_length.eq(1)
        if any(frame.padding for frame in self._frames):
            found = delay(m, passes & final & (chosen & self.padded).any(), "found", reset=True)
            with m.If(declassify(m, found, "public_in had non-zero padding")):
                m.d.sync += self.bad_padding.eq(1)
        clear_on(m, self.clear, [self.bad_length, self.bad_padding])
        return m


class _Gears(Wipeable):
    """Fills a register and empties it, in turns. On the narrower side a word is its ``slot``."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.slots = max(width, ENGINE_WIDTH) // min(width, ENGINE_WIDTH)
        super().__init__(
            {"i": In(marks(width)), "o": Out(stream.Signature(0)), "slot": Out(range(self.slots))}
        )

    def _build(self, m: Module) -> None:
        i, o, slot = self.i, self.o, self.slot
        m.d.comb += i.ready.eq(~o.valid)
        if self._width <= ENGINE_WIDTH:
            completes = i.p.last | (slot == self.slots - 1)
            with m.If(transfer(i)):
                m.d.sync += [o.valid.eq(completes), slot.eq(gate(~completes, slot + 1))]
            with m.If(transfer(o)):
                m.d.sync += o.valid.eq(0)
        else:
            ahead = Signal(self.slots - 1)  # the later slots that have bytes of the frame
            with m.If(transfer(i)):
                m.d.sync += [o.valid.eq(1), ahead.eq(i.p.keep[:: ENGINE_WIDTH // 8][1:])]
            with m.If(transfer(o)):
                m.d.sync += [o.valid.eq(ahead[0]), ahead.eq(ahead[1:])]
                m.d.sync += slot.eq(gate(ahead[0], slot + 1))


def check_frames(m: Module, name: str, port: Any, frames: Sequence[Frame]) -> Inlet:
    """Adds the check of a port's ``frames``, whose padding lies in their final byte."""
    size = len(port.p.keep)
    m.submodules[name] = voted(inlet := Inlet(8 * size, frames))
    join_marks(m, port, inlet.i)
    for padded, frame in zip(inlet.padded, frames, strict=True):
        if frame.padding:
            final_byte = port.p.data.word_select(frame.padded % size, 8)
            m.d.comb += padded.eq((final_byte & frame.mask).any())
    return inlet


def feed_public(m: Module, port: Any, inlet: Inlet, sink: Any) -> None:
    """From ``public_in`` to the engine through one register, which takes a cycle to empty."""
    width = len(port.p.data)
    m.submodules.gears = voted(gears := _Gears(width))
    wiring.connect(m, inlet.o, gears.i)
    m.d.comb += [
        gears.wipe.eq(inlet.wipe | inlet.clear),
        sink.valid.eq(gears.o.valid),
        gears.o.ready.eq(sink.ready),
    ]
    gathered = Signal(max(width, ENGINE_WIDTH), reset_less=True)
    loads = port.valid & inlet.passing & gears.i.ready
    if width < ENGINE_WIDTH:
        for slot in range(gears.slots):
            with m.If(loads & (gears.slot == slot)):
                m.d.sync += gathered.word_select(slot, width).eq(port.p.data)
        m.d.comb += sink.payload.eq(gathered)
    else:
        with m.If(loads):
            m.d.sync += gathered.eq(port.p.data)
        words = [gathered.word_select(slot, ENGINE_WIDTH) for slot in range(gears.slots)]
        m.d.comb += sink.payload.eq(select(gears.slot, words))
    clear_on(m, inlet.wipe, [gathered])


def feed_secret(m: Module, core: Any, drawing: Value, inlet: Inlet, sink: Any) -> None:
    """From ``random`` or ``secret_in`` to the engine, through no register at all."""
    drawn, given = Value.cast(core.random.payload), Value.cast(core.secret_in.p.data)
    m.d.comb += [
        sink.valid.eq((drawing & core.random.valid) | inlet.o.valid),
        sink.payload.eq(gate(drawing, drawn) | gate(inlet.passing, given)),
        core.random.ready.eq(drawing & sink.ready),
        inlet.o.ready.eq(sink.ready),
    ]
