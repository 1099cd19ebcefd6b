"""The sums of a segment in LUT-RAM, and their way out as bytes."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, pinned, select, xor_all
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable
from .segment_lane import WIDTH, SegmentLayout


class SegmentSums(Wipeable):
    """Adds up ``terms``, a row in each cycle of ``adding``, and with ``continues`` the sum so far.

    ``closing`` is ``adding`` in a segment's last pass. After that the segment leaves on ``o``, and
    ``drained`` comes with its end. It is the product's last if ``final``. Meanwhile nothing may be
    added, unless it is ``buffered``: then only the next last pass has to wait.

    The inputs must be zero during a wipe.
    """

    def __init__(self, layout: SegmentLayout, terms: int, *, buffered: bool) -> None:
        self._layout, self._buffered = layout, buffered
        super().__init__(
            {
                "terms": In(WIDTH).array(terms),
                "adding": In(1),
                "continues": In(1),
                "closing": In(1),
                "final": In(1),
                "drained": Out(1),
                "o": Out(stream.Signature(data.StructLayout({"data": 8, "last": 1}))),
            },
            deepest_memory=layout.rows,
        )

    def _build(self, m: Module) -> None:
        total = Signal(WIDTH)
        draining = Signal()
        next_row = Signal()
        wipe_begins = ~delay(m, self.wipe, "was_wiping")

        def ram(name: str, writes: Value, *, is_drained: bool) -> tuple[Value, Value]:
            """Returns its row and its word. One address for both ports saves a quarter of it."""
            row = Signal(self._layout.row_bits, name=f"{name}_row", reset_less=True)
            write, read = asynchronous_ram(m, name, shape=WIDTH, depth=self._layout.rows)
            m.d.comb += [write.addr.eq(row), write.data.eq(total), write.en.eq(writes | self.wipe)]
            m.d.comb += read.addr.eq(row)
            in_use = writes | draining if is_drained else writes
            with m.If(write.en | next_row if is_drained else 1):
                m.d.sync += row.eq(row + 1)
            with m.If(Mux(self.wipe, wipe_begins, ~in_use)):
                m.d.sync += row.eq(0)
            return row, read.data

        row, word = ram("running", self.adding, is_drained=not self._buffered)
        m.d.comb += total.eq(xor_all([*self.terms, gate(self.continues, word)]))
        if self._buffered:
            row, word = ram("finished", self.closing, is_drained=True)
        m.d.comb += next_row.eq(self._drain(m, draining, row, word))

    def _drain(self, m: Module, draining: Signal, row: Value, word: Value) -> Value:
        """Returns when it takes the last byte of ``word``."""
        layout = self._layout
        advance = ~self.o.valid | self.o.ready
        byte = Signal(range(WIDTH // 8))
        with m.If(advance):
            m.d.sync += byte.eq(byte + 1)
        with m.If(~draining):
            m.d.sync += byte.eq(0)
        final_byte = layout.final_bytes.now(lambda size: size - 1)
        at_end = Cat(byte, row) == Mux(self.final, final_byte, layout.segment_bytes - 1)
        m.d.comb += self.drained.eq(draining & advance & at_end)
        with m.If(delay(m, self.closing, "closed", reset=True) & ~self.closing):
            m.d.sync += draining.eq(1)
        with m.If(self.drained):
            m.d.sync += draining.eq(0)

        quarter = pinned(m, _quarter(word, byte[2:]), "quarter")
        value = _quarter(quarter, byte[:2])
        last, in_ring = at_end & self.final, layout.tail_bits.now(lambda bits: (1 << bits) - 1)
        with m.If(advance):
            m.d.sync += [
                self.o.valid.eq(draining),
                self.o.p.data.eq(Mux(last, value & in_ring, value)),
                self.o.p.last.eq(last),
            ]
        return advance & byte.all()


def _quarter(word: Value, index: Value) -> Value:
    return select(index, [word.word_select(each, len(word) // 4) for each in range(4)])
