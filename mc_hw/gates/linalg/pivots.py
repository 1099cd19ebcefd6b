"""The search for a panel's pivots."""

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate
from ..prim.wipe import Wipeable


class PivotFinder(Wipeable):
    """Picks the first independent rows among the candidates, and writes all others in their terms.

    Rows of ``width`` bits pass a stage for each column, one a cycle. A stage keeps the first
    ``candidate`` that still has its bit set; that row comes out with ``kept`` and its ``column``.
    A later row has the stage's pivot added if it has the bit, and keeps the bit as the record of
    that. So a row that the kept ones span comes out as the set of them whose sum it is.

    ``filled`` has a bit for each stage that holds a pivot, until ``clear``.
    """

    def __init__(self, width: int) -> None:
        self.latency = width
        super().__init__(
            {
                "row": In(width),
                "candidate": In(1),
                "clear": In(1),
                "terms": Out(width),
                "kept": Out(1),
                "column": Out(range(width)),
                "filled": Out(width),
            }
        )
        self.wipe_cycles += width

    def _build(self, m: Module) -> None:
        row, candidate = self.row, self.candidate
        kept, column = Signal(name="none_kept"), Signal.like(self.column, name="no_column")
        for stage in range(len(row)):
            empty = Signal(name=f"empty{stage}", init=1)
            pivot = Signal.like(row, name=f"pivot{stage}", reset_less=True)
            keeps = candidate & row[stage] & empty
            m.d.sync += empty.eq(self.clear | (empty & ~keeps))
            with m.If(empty):
                m.d.sync += pivot.eq(row)
            m.d.comb += self.filled[stage].eq(~empty)
            others = (1 << len(row)) - 1 ^ 1 << stage
            row = delay(m, row ^ gate(row[stage], pivot & others), f"row{stage}")
            candidate = delay(m, candidate & ~keeps, f"candidate{stage}")
            kept = delay(m, kept | keeps, f"kept{stage}")
            column = delay(m, column | gate(keeps, stage), f"column{stage}")
        m.d.comb += [self.terms.eq(row), self.kept.eq(kept), self.column.eq(column)]
