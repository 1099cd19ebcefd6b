"""The check of an input frame."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...gates.prim.declassify import declassify
from ...gates.prim.logic import ceil_div, delay, gate, or_all
from ...gates.prim.streams import final_keep, frame_stream, transfer
from ...gates.prim.wipe import Wipeable


@dataclass(frozen=True)
class Frame:
    """``size`` bytes. The ``padding`` high bits of byte ``padded`` must be zero.

    With a ``period``, which is longer than a word, so must those of each byte so much further on.
    """

    size: int
    padding: int = 0
    padded: int = 0
    period: int | None = None

    @property
    def mask(self) -> int:
        return 0xFF00 >> self.padding & 0xFF


class FrameCheck(Wipeable):
    """Consumes one frame from ``i``, and gives ``o`` one of the expected size whatever came.

    A short frame is filled up and a long one is cut. The engine behind thus always runs to its
    end and needs no way to abort; the shell discards what it makes of a bad frame.

    ``start`` has a bit for each of ``frames``; ``skip`` consumes a frame and gives none. The two
    verdicts hold from the fall of ``busy`` until ``clear``.
    """

    def __init__(self, width: int, frames: Sequence[Frame]) -> None:
        self._width, self._frames = width, frames
        super().__init__(
            {
                "i": In(frame_stream(width)),
                "o": Out(frame_stream(width)),
                "start": In(len(frames)),
                "skip": In(1),
                "clear": In(1),
                "busy": Out(1),
                "bad_length": Out(1),
                "bad_padding": Out(1),
            }
        )

    def _build(self, m: Module) -> None:
        i, o = self.i, self.o
        taking = Signal()
        feeding = Signal()
        m.d.comb += i.ready.eq(taking & (o.ready | ~feeding))
        with m.If(transfer(i) & i.p.last):
            m.d.sync += taking.eq(0)
        with m.If(self.start.any() | self.skip):
            m.d.sync += taking.eq(1)
        m.d.comb += self.busy.eq(taking | feeding | o.valid)
        if not self._frames:
            return

        size = self._width // 8
        words = [ceil_div(frame.size, size) for frame in self._frames]
        chosen = Signal.like(self.start, name="chosen")
        remaining = Signal(range(max(words) + 1))
        final = Signal()

        def of_frame(choice: Signal, values: Sequence[int]) -> Signal:
            return or_all(gate(bit, value) for bit, value in zip(choice, values, strict=True))

        with m.If(self.start.any()):
            m.d.sync += [
                feeding.eq(1),
                chosen.eq(self.start),
                remaining.eq(of_frame(self.start, words)),
                final.eq(of_frame(self.start, [count == 1 for count in words])),
            ]
        keeps = [final_keep(frame.size, self._width) for frame in self._frames]
        keep = Mux(final, of_frame(chosen, keeps), (1 << size) - 1)
        step = feeding & (i.valid | ~taking)
        with m.If(o.ready):
            m.d.sync += [o.valid.eq(step), o.p.keep.eq(keep), o.p.last.eq(final)]
            with m.If(step):
                m.d.sync += [remaining.eq(remaining - 1), final.eq(remaining == 2)]
                m.d.sync += feeding.eq(~final)
        with m.If(transfer(i) & feeding):
            m.d.sync += o.p.data.eq(i.p.data)
            with m.If((i.p.last != final) | (i.p.keep != keep)):
                m.d.sync += self.bad_length.eq(1)

        padded = [
            active & self._padding(m, frame, start, transfer(i), remaining)
            for frame, start, active in zip(self._frames, self.start, chosen, strict=True)
            if frame.padding
        ]
        if padded:
            found = delay(m, transfer(i) & feeding & or_all(padded), "padded", reset=True)
            with m.If(declassify(m, found, "public_in had non-zero padding")):
                m.d.sync += self.bad_padding.eq(1)
        with m.If(self.clear):
            m.d.sync += [self.bad_length.eq(0), self.bad_padding.eq(0)]

    def _padding(
        self, m: Module, frame: Frame, start: Value, step: Value, remaining: Value
    ) -> Value:
        """Whether the word on ``i`` has padding bits of this ``frame`` set."""
        size = self._width // 8
        if frame.period is None:
            word, lane = divmod(frame.padded, size)
            here = (remaining == ceil_div(frame.size, size) - word) << lane
        else:
            ahead = Signal(range(frame.period))  # bytes up to the next padded one
            with m.If(start):
                m.d.sync += ahead.eq(frame.padded)
            with m.Elif(step):
                m.d.sync += ahead.eq(ahead - size + gate(ahead < size, frame.period))
            here = Cat(ahead == lane for lane in range(size))
        bytes_ = (self.i.p.data.word_select(lane, 8) for lane in range(size))
        return (here & Cat((byte & frame.mask).any() for byte in bytes_)).any()
