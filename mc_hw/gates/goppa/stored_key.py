"""Classic McEliece's Encode, on a public key that is kept."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.logic import ceil_div, clear_on, count_up, delay, gate, named, select
from ..prim.ram import WipedMemory
from ..prim.streams import drive, final_keep, frame_stream
from ..prim.wipe import Wipeable

_REWRITE_CYCLES = 3  # from the read of a word until its changed value can be read
_FETCH = 3  # cycles from the index of a position to the address of its column
_ROTATE = 3  # and from there to the sum


class StoredKey(Wipeable):
    """Keeps a matrix T that came by rows, and adds up columns of (I | T).

    Model: ``spec.mceliece.encode``.
    Proofs: ``stored-key/*``.

    Parameters
    ----------
    rows : int
        Rows of T.
    columns : int
        Columns of T, at least 17.
    weight : int
        Columns in a sum.
    slab : int
        Rows that are added in a cycle: a power of two, at least 32.

    Attributes
    ----------
    key : In(stream), public
        T, each row in whole bytes, in words of ``banks`` bits. Not during a sum.
    stored : Out(1), public
        A pulse when all of T is in place.
    positions : In(stream), secret
        The ``weight`` positions of e, each below ``rows + columns``. None until the sum has left.
    o : Out(stream), secret
        (I | T) e as a frame, in words of ``banks`` bits. May stall.
    banks : int
        32, 16 or 8: the most that divides a row.

    Notes
    -----
    A slab's rows form ``banks`` groups. Bank (c + g) mod ``banks`` has the bits of column c in
    group g, at the address of c. So a word of a row goes to all banks, one bit to each, and a
    column comes from all banks and needs just a rotation. A sum takes ``weight`` cycles a slab.
    """

    def __init__(self, *, rows: int, columns: int, weight: int, slab: int = 256) -> None:
        self._rows, self._columns, self._weight, self._slab = rows, columns, weight, slab
        row_bits = columns + -columns % 8
        self.banks = banks = next(
            count
            for count in (32, 16, 8)
            if row_bits % count == 0 and row_bits >= _REWRITE_CYCLES * count
        )
        self._row_words, self._group = row_bits // banks, ceil_div(min(rows, slab), banks)
        self._slabs = ceil_div(rows, slab)
        self._depth = self._slabs * row_bits
        super().__init__(
            {
                "key": In(stream.Signature(banks)),
                "stored": Out(1),
                "positions": In(stream.Signature(range(rows + columns), always_ready=True)),
                "o": Out(frame_stream(banks)),
            },
            deepest_memory=max(self._depth, weight),
        )

    def _build(self, m: Module) -> None:
        self._banks = [
            self._add(
                m, f"bank{n}", WipedMemory(shape=self._group, depth=self._depth, trimmed=True)
            )
            for n in range(self.banks)
        ]
        listed = WipedMemory(shape=len(self.positions.payload), depth=self._weight)
        self._add(m, "listed", listed)
        step = Signal()
        due = Signal()  # the sum of a slab is under way or has not left
        arrived = Signal(range(self._weight + 1))
        index, final_index = count_up(m, self._weight, step, "index")
        ends = step & final_index
        slab, final_slab = count_up(m, self._slabs, ends, "slab")
        readable = Signal.like(arrived, name="readable")
        m.d.sync += [arrived.eq(arrived + self.positions.valid), readable.eq(arrived)]
        with m.If(ends & final_slab):
            m.d.sync += [arrived.eq(0), readable.eq(0)]
        m.d.comb += [
            listed.write.addr.eq(arrived),
            listed.write.data.eq(self.positions.payload),
            listed.write.en.eq(self.positions.valid),
            listed.read.addr.eq(index),
            step.eq((index != readable) & ~(final_index & due)),
        ]
        total = self._sum(m, listed.read.data, delay(m, slab, "read_slab"), step, ends)
        with m.If(self._send(m, total, delay(m, ends, "summed", _FETCH + _ROTATE + 1, reset=True))):
            m.d.sync += due.eq(0)
        with m.If(ends):
            m.d.sync += due.eq(1)

    def _access(self, m: Module, word: Value, lane: Value) -> None:
        """Store ``key``, or else read the column in this ``lane`` of this ``word``."""
        key, banks, group = self.key, self.banks, self._group
        at, row_ends = count_up(m, self._row_words, key.valid, "row_word")
        _, final_row = count_up(m, self._rows, key.valid & row_ends, "row")
        bit = Signal(group, init=1)
        turn = Signal(range(banks))
        first = Signal(range(self._slabs * self._row_words))  # word of the slab
        with m.If(key.valid & row_ends):
            m.d.sync += [bit.eq(bit.rotate_left(1)), turn.eq(turn + bit[-1])]
            m.d.sync += first.eq(first + gate(bit[-1] & turn.all(), self._row_words))
            with m.If(final_row):
                m.d.sync += [bit.eq(1), turn.eq(0), first.eq(0)]
        ends = key.valid & row_ends & final_row
        m.d.comb += [key.ready.eq(1), self.stored.eq(delay(m, ends, "written", 3, reset=True))]

        word = delay(m, Mux(key.valid, first + at, word)[: len(first)], "word")
        bits = delay(m, key.payload.replicate(2).bit_select((-turn)[: len(turn)], banks), "bits", 2)
        bit, writing = (
            delay(m, bit, "written_bit", 2),
            delay(m, key.valid, "writing", 2, reset=True),
        )
        written_word = delay(m, word, "written_word")
        for n, bank in enumerate(self._banks):
            low = delay(m, Mux(key.valid, n - turn, lane)[: len(turn)], f"lane{n}")
            m.d.comb += [
                bank.read.addr.eq(Cat(low, word)),
                bank.write.addr.eq(Cat(delay(m, low, f"written_lane{n}"), written_word)),
                bank.write.data.eq((bank.read.data & ~bit) | gate(bits[n], bit)),
                bank.write.en.eq(writing),
            ]

    def _sum(self, m: Module, position: Value, slab: Value, step: Value, ends: Value) -> Value:
        """Returns the sum of a slab, which holds until that of the next."""
        lane_bits, size, lag = exact_log2(self.banks), self.banks * self._group, _FETCH + _ROTATE
        fetched, in_key = delay(m, step, "fetched", reset=True), position >= self._rows
        column = delay(m, gate(fetched & in_key, position - self._rows)[: len(position)], "column")
        first = delay(m, select(slab, range(0, self._depth >> lane_bits, self._row_words)), "base")
        self._access(m, first + column[lane_bits:], column[:lane_bits])

        def rotated(word: Value, low: int, count: int) -> Value:
            amount = delay(m, column[:lane_bits][low : low + 2], f"amount{low}", 2 + count)
            turns = [word.rotate_right(self._group * n << low) for n in range(1 << len(amount))]
            return select(amount, turns)

        word = delay(m, rotated(Cat(bank.read.data for bank in self._banks), 0, 0), "coarse")
        word = delay(m, rotated(word, 2, 1), "fine")
        clear_on(m, ~delay(m, fetched & in_key, "in_key", lag - 2, reset=True), [word])

        # A position before T stands for a column of I.
        slab_bits = exact_log2(self._slab)
        here = fetched & ~in_key & (position[slab_bits:] == slab)
        here = delay(m, here, "in_identity", lag - 2, reset=True)
        row = delay(m, Cat(position, Const(0, slab_bits))[:slab_bits], "unit_row", lag - 2)
        low = delay(m, Const(1) << row[:4], "unit_low")
        high = delay(m, here << row[4:], "unit_high", reset=True)
        unit = Cat(gate(chosen, low) for chosen in high)[:size]

        partial, total = (Signal(size, name=n, reset_less=True) for n in ("partial", "total"))
        added = named(m, partial ^ rotated(word, 4, 2) ^ unit, "added")
        closing = Signal(init=1)  # so that a wipe flushes both
        m.d.sync += [closing.eq(delay(m, ends, "ending", lag - 1, reset=True)), partial.eq(added)]
        with m.If(closing):
            m.d.sync += [total.eq(added), partial.eq(0)]
        return total

    def _send(self, m: Module, total: Value, summed: Value) -> Value:
        """Returns that the last word of a slab is on its way."""
        width = self.banks
        sending = Signal()
        gives = Signal()
        part = Signal(range(self._group))
        _, final = count_up(m, ceil_div(self._rows, width), gives, "sent")
        word = total.word_select(part, width) & Mux(final, (2 << (self._rows - 1) % width) - 1, -1)
        keep = Mux(final, final_keep(ceil_div(self._rows, 8), width), -1)
        payload = Cat(word[:width], keep[: width // 8], final)
        m.d.comb += gives.eq(sending & drive(m, self.o, sending, payload))
        ends = gives & (final | (part == self._group - 1))
        with m.If(gives):
            m.d.sync += [part.eq(gate(~ends, part + 1)), sending.eq(~ends)]
        with m.If(summed):
            m.d.sync += sending.eq(1)
        return ends
