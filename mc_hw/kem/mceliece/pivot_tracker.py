"""The bookkeeping of the inversion: which words are pivots, and what to add to each."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...gates.linalg.pivots import PivotFinder
from ...gates.prim.lists import DelayLine
from ...gates.prim.logic import ceil_div, count_up, delay, gate
from ...gates.prim.ram import WipedMemory
from ...gates.prim.wipe import Wipeable, address_bits
from ...spec import McElieceParameters


class PivotTracker(Wipeable):
    """Finds each panel's pivots among the words that have not been pivots yet.

    ``begin`` starts at the first ``panel`` and ``advance`` goes to the next. ``i`` takes the
    panel's bits of each word, the candidates first and in order. ``close`` then inverts the pivots'
    own bits, and ends with ``closed``. After the final panel, ``failed`` and ``pivots`` (c) hold.

    While ``walk`` is high, ``word`` runs through all words, one for each ``step``, the candidates
    first. Otherwise it is the pivot of ``column``. It comes two cycles later, and a cycle after it
    ``terms``: the panel's pivots that the word needs added. How many candidates are left is public;
    which they are is not.
    """

    def __init__(self, params: McElieceParameters, block: int) -> None:
        self._params, self._block = params, block
        self._panels = ceil_div(params.rows, block)
        self._words = params.rows + params.spare_columns
        self._bits = address_bits(max(self._words, self._panels * block))
        entry = data.StructLayout({"bits": block, "word": self._bits, "candidate": 1})
        super().__init__(
            {
                **dict.fromkeys(("begin", "advance", "close", "walk", "step"), In(1)),
                **dict.fromkeys(("closed", "final_panel", "failed", "walks_candidate"), Out(1)),
                "panel": Out(range(self._panels)),
                "pivots": Out(64),
                "i": In(stream.Signature(entry, always_ready=True)),
                "column": In(self._bits),
                "word": Out(self._bits),
                "terms": Out(block),
            },
            deepest_memory=2 << self._bits,
        )

    def _build(self, m: Module) -> None:
        block, bits = self._block, self._bits
        finder = self._add(m, "finder", PivotFinder(block))
        # The candidates in its lower half, and each column's pivot in its upper one.
        order = self._add(m, "order", WipedMemory(shape=bits, depth=2 << bits))
        terms = self._add(m, "terms_of", WipedMemory(shape=block, depth=self._words))
        with m.If(self.advance):
            m.d.sync += self.panel.eq(self.panel + 1)
        with m.If(self.begin):
            m.d.sync += self.panel.eq(0)
        m.d.sync += self.final_panel.eq(self.panel == self._panels - 1)
        width = Mux(self.final_panel, self._params.rows - block * (self._panels - 1), block)

        # A unit vector comes out as a row of the inverse of the pivots' bits.
        closing = Signal()
        unit, final_unit = count_up(m, block, closing, "unit")
        with m.If(self.close | final_unit):
            m.d.sync += closing.eq(self.close)
        is_unit = closing & (unit < width)
        tags = Cat(Mux(closing, unit, self.i.p.word), self.i.p.candidate, self.i.valid, is_unit)
        line = self._add(m, "tags", DelayLine(width=len(tags) + 1, depth=finder.latency + 1))
        m.d.comb += [
            finder.row.eq(delay(m, Mux(closing, 1 << unit, self.i.p.bits)[:block], "entering")),
            finder.candidate.eq(delay(m, self.i.valid & self.i.p.candidate, "entering_candidate")),
            finder.clear.eq(self.begin | self.advance),
            line.i.eq(Cat(tags, final_unit)),
            line.step.eq(1),
        ]
        word = line.o[:bits]
        candidate, valid, unit_out, ends = line.o[bits:]
        m.d.comb += self.closed.eq(delay(m, ends, "settled", 3, reset=True))

        survives = valid & candidate & ~finder.kept
        survivors = Signal(bits)
        m.d.sync += survivors.eq(gate(~finder.clear, survivors + survives))
        pivot_place = Cat(finder.column, self.panel, Const(0, bits))[:bits]
        unit_place = Cat(word[: len(finder.column)], self.panel, Const(0, bits))[:bits]
        looked_up = delay(m, unit_out, "looked_up", reset=True)
        own = gate(unit_out, 1 << word[: len(finder.column)])
        m.d.comb += [
            order.write.addr.eq(Cat(Mux(finder.kept, pivot_place, survivors), finder.kept)),
            order.write.data.eq(word),
            order.write.en.eq(valid & candidate),
            order.read.addr.eq(Mux(unit_out, Cat(unit_place, 1), self._cursor(m))),
            self.word.eq(delay(m, order.read.data, "chosen")),
            terms.write.addr.eq(Mux(looked_up, order.read.data, delay(m, word, "found"))),
            terms.write.data.eq(delay(m, finder.terms ^ own, "found_terms")),
            terms.write.en.eq(looked_up | delay(m, valid, "found_valid", reset=True)),
            terms.read.addr.eq(self.word),
            self.terms.eq(terms.read.data),
        ]
        self._judge(m, finder, word, survives & self.final_panel, ends)

    def _cursor(self, m: Module) -> Value:
        """The address in the order that a walk is at, or else that of ``column``."""
        left = Signal(range(self._words + 1))  # candidates
        cursor = Signal(self._bits + 1)
        remaining = Mux(self.final_panel, self._params.spare_columns, left - self._block)
        with m.If(self.walk & self.step):
            turns = ~cursor[-1] & (cursor + 1 == left)
            m.d.sync += cursor.eq(Mux(turns, 1 << self._bits, cursor + 1))
        with m.If(self.advance):
            m.d.sync += [left.eq(remaining), cursor.eq((remaining == 0) << self._bits)]
        with m.If(self.begin):
            m.d.sync += left.eq(self._words)
        m.d.comb += self.walks_candidate.eq(self.walk & ~cursor[-1])
        return Mux(self.walk, cursor, Cat(self.column, 1))

    def _judge(
        self, m: Module, finder: PivotFinder, word: Value, spare: Value, ends: Value
    ) -> None:
        """Each column needs a pivot, and the ``spare`` words must all lie in the window."""
        params = self._params
        unused = (1 << self._block) - (1 << (params.rows - 1) % self._block + 1)
        complete = delay(m, (finder.filled | gate(self.final_panel, unused)).all(), "complete")
        with m.If(delay(m, ends, "judging", reset=True) & ~complete):
            m.d.sync += self.failed.eq(1)
        if params.semi_systematic:
            offset = delay(m, word - (params.rows - params.mu), "offset")
            spare = delay(m, spare, "spare", reset=True)
            skipped = Signal(params.nu)
            with m.If(spare):
                m.d.sync += skipped.eq(skipped | Cat(offset == j for j in range(params.nu)))
                with m.If(offset < 0):
                    m.d.sync += self.failed.eq(1)
            with m.If(self.begin):
                m.d.sync += skipped.eq(0)
            m.d.comb += self.pivots.eq(~skipped)
        else:
            m.d.comb += self.pivots.eq((1 << params.mu) - 1)
        with m.If(self.begin):
            m.d.sync += self.failed.eq(0)
