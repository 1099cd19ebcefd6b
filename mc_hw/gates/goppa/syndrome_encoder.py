"""Classic McEliece's Encode, on a public key that only passes through."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ..prim.fifo import Fifo
from ..prim.lists import DelayLine
from ..prim.logic import ceil_div, clear_on, count_up, delay, gate, named
from ..prim.streams import drive, frame_stream, transfer
from ..prim.wipe import Wipeable


class SyndromeEncoder(Wipeable):
    """Classic McEliece's Encode: (I | T) e, for a matrix T that is streamed and never stored.

    Model: ``spec.mceliece.encode``.
    Proofs: ``syndrome-encoder/*``.
    Latency, last word of T to last output: ``8`` cycles.
    Throughput: a word a cycle on both inputs.

    Parameters
    ----------
    rows : int
        Rows of T, at least 1.
    columns : int
        Columns of T. A row must be longer than a word.
    width : int
        Bits in a word of both inputs: a power of two from 8 to 1024.

    Attributes
    ----------
    e : In(stream), secret
        The ``rows + columns`` bits of e, in words of ``width`` bits. Not ready again until the last
        byte of the result is on its way.
    key : In(stream), public
        T, in words of ``width`` bits. Each row is whole bytes, and follows the one before it
        without a gap; padding bits are ignored. Ready from the end of e to the end of T.
    o : Out(stream), secret
        The ``rows`` bits of the result as a frame of bytes, each valid when its rows have passed.
        May stall without holding up ``key``.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The part of e that meets T goes round a ring as long as a row, so each word of the key finds its
    bits of e at the same taps, wherever in a row it starts.

    The phases are ``loading`` e and ``streaming`` T.
    """

    def __init__(self, *, rows: int, columns: int, width: int = 64) -> None:
        check_choice("width", width, [8 << shift for shift in range(8)])
        check_range("rows", rows, 1)
        check_range(f"columns, at width {width},", columns, width + 1)
        self._rows, self._columns, self._width = rows, columns, width
        self._row_bytes = ceil_div(columns, 8)
        words = In(stream.Signature(width))
        super().__init__(
            {"e": words, "key": words, "o": Out(frame_stream(8))},
            deepest_memory=max(ceil_div(rows, 8), ceil_div(columns, width)) + 1,
        )

    def _build(self, m: Module) -> None:
        loading = Signal(init=1)
        streaming = Signal()
        m.d.comb += self.key.ready.eq(streaming)
        head = self._add(m, "head", Fifo(self._width, ceil_div(self._rows, self._width)))
        tail, loaded = self._ring(m, head, loading)
        key_words = ceil_div(8 * self._row_bytes * self._rows, self._width)
        _, final_word = count_up(m, key_words, transfer(self.key), "key_word")
        with m.If(loaded):
            m.d.sync += [loading.eq(0), streaming.eq(1)]
        with m.If(transfer(self.key) & final_word):
            m.d.sync += streaming.eq(0)
        with m.If(self._send(m, head, self._parities(m, tail, restart=loading))):
            m.d.sync += loading.eq(1)

    def _ring(self, m: Module, head: Fifo, loading: Value) -> tuple[Value, Value]:
        """Returns the bits of e for the key's next word, and that e's last word has come."""
        width, length = self._width, 8 * self._row_bytes
        e_words, steps = (ceil_div(self._rows + n, width) for n in (self._columns, length))
        step = Signal()
        loaded, final = count_up(m, steps, step, "loaded")
        wanted = loaded < e_words
        m.d.comb += [
            self.e.ready.eq(loading & wanted),
            step.eq(loading & (self.e.valid | ~wanted)),
            head.i.valid.eq(step & (loaded < ceil_div(self._rows, width))),
            head.i.payload.eq(self.e.payload),
        ]
        # Shifted so that e's part, padded like a row, ends with a word.
        shift = -(self._rows + length) % width
        previous = Signal(width, reset_less=True)
        with m.If(step):
            m.d.sync += previous.eq(self.e.payload)
        padding = gate(final, Const(-1 << width - (length - self._columns), width))
        aligned = Cat(previous, self.e.payload)[width - shift :][:width] & ~padding

        depth = ceil_div(length, width)
        line = self._add(m, "line", DelayLine(width=width, depth=depth - 1))
        oldest = Signal(width, reset_less=True)
        tail = named(m, Cat(oldest, line.o)[depth * width - length :][:width], "tail")
        m.d.comb += [
            line.i.eq(Mux(loading, aligned, tail)),
            line.step.eq(step | transfer(self.key)),
        ]
        with m.If(line.step):
            m.d.sync += oldest.eq(line.o)
        clear_on(m, self.wipe, [previous, oldest])
        return tail, step & final

    def _parities(self, m: Module, tail: Value, *, restart: Value) -> Fifo:
        """The bytes of T e."""
        size, step = self._width // 8, transfer(self.key)
        left = Signal(range(self._row_bytes + 1))  # bytes of the row, from this word's first on
        ends = left <= size
        with m.If(restart):
            m.d.sync += left.eq(self._row_bytes)
        with m.Elif(step):
            m.d.sync += left.eq(left - size + gate(ends, self._row_bytes))
        products = delay(m, self.key.payload & tail, "products")
        own = delay(m, Cat(left > byte for byte in range(size)), "own", 2)
        sums = delay(m, Cat(products.word_select(byte, 8).xor() for byte in range(size)), "sums")
        this_row = delay(m, (sums & own).xor(), "this_row")
        next_row = delay(m, (sums & ~own).xor(), "next_row")
        adding = delay(m, step, "adding", 3, reset=True)
        ending = delay(m, step & ends, "ending", 3, reset=True)

        parity = Signal()
        byte = Signal(8)
        row, final_row = count_up(m, self._rows, ending, "row")
        with m.If(restart):
            m.d.sync += parity.eq(0)
        with m.Elif(adding):
            m.d.sync += parity.eq(Mux(ending, next_row, parity ^ this_row))
        with m.If(ending):
            m.d.sync += byte.bit_select(row[:3], 1).eq(parity ^ this_row)
        queue = self._add(m, "queue", Fifo(8, ceil_div(self._rows, 8)))
        complete = delay(m, ending & ((row[:3] == 7) | final_row), "complete", reset=True)
        m.d.comb += [queue.i.valid.eq(complete), queue.i.payload.eq(byte)]
        return queue

    def _send(self, m: Module, head: Fifo, parities: Fifo) -> Value:
        """Add the head of e. Returns that the last byte is on its way."""
        sent, final = count_up(m, ceil_div(self._rows, 8), transfer(parities.o), "sent")
        lane = sent[: (self._width // 8).bit_length() - 1]
        byte = parities.o.payload ^ head.o.payload.word_select(lane, 8)
        byte &= Mux(final, 0xFF >> -self._rows % 8, 0xFF)
        advance = drive(m, self.o, parities.o.valid, Cat(byte, 1, final))
        m.d.comb += [
            parities.o.ready.eq(advance),
            head.o.ready.eq(transfer(parities.o) & ((lane == self._width // 8 - 1) | final)),
        ]
        return transfer(parities.o) & final
