"""A matrix that comes by columns and leaves by rows."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.lists import DelayLine
from ..prim.logic import Pipeline, ceil_div, clear_on, count_up, delay, gate, named
from ..prim.ram import WipedMemory
from ..prim.streams import final_keep, frame_stream
from ..prim.wipe import Wipeable


class Transposer(Wipeable):
    """Takes a matrix in bands of ``size`` rows, a column a cycle, and gives it row by row.

    ``o`` is one frame, in which each row is whole bytes and ends its last word, so that ``keep``
    may be short in any word. A band may begin when there is ``room``; with ``overlap``, the one
    before leaves meanwhile.

    Proofs: ``transposer/*``.
    """

    def __init__(self, *, rows: int, columns: int, size: int, overlap: bool = True) -> None:
        self._overlap = int(overlap)
        self._rows, self._columns, self._size = rows, columns, size
        self._chunks = ceil_div(columns, size)
        self._depth = (size << overlap) * max(2, self._chunks)
        super().__init__(
            {
                "i": In(stream.Signature(size, always_ready=True)),
                "room": Out(1),
                "o": Out(frame_stream(size)),
            },
            deepest_memory=self._depth,
        )

    def _build(self, m: Module) -> None:
        size = self._size
        bands = self._add(m, "bands", WipedMemory(shape=size, depth=self._depth, trimmed=True))
        latency = size - 1 + exact_log2(size)
        flushing = Signal()  # zeros push the last square out
        step = delay(m, self.i.valid | flushing, "step", reset=True)
        taken, final = count_up(m, size * self._chunks + latency, self.i.valid | flushing, "taken")
        with m.If(self.i.valid & (taken == self._columns - 1)):
            m.d.sync += flushing.eq(1)
        with m.If(final):
            m.d.sync += flushing.eq(0)
        count = delay(m, taken, "count")
        word = self._squares(m, delay(m, gate(self.i.valid, self.i.payload), "column"), step, count)

        half = Signal(self._overlap)
        place = named(m, count - latency, "place")
        row_bits = exact_log2(size)
        m.d.comb += [
            bands.write.addr.eq(Cat(place[:row_bits], half, place[row_bits:])),
            bands.write.data.eq(word),
            bands.write.en.eq(step & (place >= 0)),
        ]
        stored = delay(m, final, "stored", 2, reset=True)
        waiting = Signal(range(3))
        with m.If(stored):
            m.d.sync += half.eq(~half)
        m.d.sync += waiting.eq(waiting + stored - self._send(m, bands, waiting != 0))
        m.d.comb += self.room.eq((waiting <= self._overlap) & (taken == 0) & ~step & ~stored)

    def _squares(self, m: Module, word: Value, step: Value, count: Value) -> Value:
        """Transpose each ``size`` words. A stage swaps a bit of the time with that of the lane."""
        size, lag = self._size, 0
        for level in range(exact_log2(size)):
            distance = 1 << level
            low = sum(1 << lane for lane in range(size) if not lane & distance)
            line = self._add(m, f"line{level}", DelayLine(width=size, depth=distance))
            second = (count - lag)[level]
            earlier = (line.o & low) | (word & low) << distance
            later = (line.o >> distance & low) | (word & low << distance)
            result = Signal(size, name=f"square{level}", reset_less=True)
            m.d.comb += [line.i.eq(Mux(second, later, word)), line.step.eq(step)]
            with m.If(step):
                m.d.sync += result.eq(Mux(second, earlier, line.o))
            clear_on(m, self.wipe, [result])
            word, lag = result, lag + distance + 1
        return word

    def _send(self, m: Module, bands: WipedMemory, waiting: Value) -> Value:
        """Returns that a band has been read."""
        pipe, row_bits = Pipeline(m, self.o), exact_log2(self._size)
        step = waiting & pipe.advance
        chunk, final_chunk = count_up(m, self._chunks, step, "chunk")
        row, final_row = count_up(m, self._rows, step & final_chunk, "row")
        row_in_band = Cat(row, [0] * row_bits)[:row_bits]
        band_ends = step & final_chunk & (row_in_band.all() | final_row)
        half = Signal(self._overlap, name="read_half")
        with m.If(band_ends):
            m.d.sync += half.eq(~half)
        tail = final_keep(ceil_div(self._columns, 8), self._size)
        m.d.comb += [
            bands.read.addr.eq(Cat(row_in_band, half, chunk)),
            bands.read.en.eq(pipe.advance),
            self.o.valid.eq(pipe.control(waiting, "valid", 2)),
            self.o.p.data.eq(pipe.data(bands.read.data, "data")),
            self.o.p.keep.eq(Mux(pipe.control(final_chunk, "row_ends", 2), tail, -1)),
            self.o.p.last.eq(pipe.control(final_chunk & final_row, "last", 2)),
        ]
        return band_ends
