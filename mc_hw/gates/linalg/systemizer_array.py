"""The systemizer's processor array: Gauss-Jordan elimination of ``width`` columns."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, named
from ..prim.wipe import Wipeable


class ProcessorArray(Wipeable):
    """A line of ``width`` stages, each of which holds a pivot. It never stalls.

    A word enters at ``row`` in each cycle, and ``width`` cycles later its slot is at ``reduced``.
    ``start`` marks the first word of a column block. Stage j takes the block's word j as its
    pivot, and puts the pivot of the block before in that slot, where later stages reduce it.

    A slot also has a bit for each stage, which says whether the stage acts on it. In a block that
    comes with ``search``, stage j uses bit j of the word as it finds it; in any other, bit j of
    ``replay``. The bits used come out at ``record``. A stage's first set bit in a block makes that
    word its pivot, by a swap, and the later ones add the pivot. So one bit tells all three
    operations apart, and no list of swaps is kept.

    ``full_rank`` says that every stage had met a set bit once this slot had passed it.
    """

    def __init__(self, width: int) -> None:
        inputs = {"row": In(width), "replay": In(width), "start": In(1), "search": In(1)}
        outputs = {"reduced": Out(width), "record": Out(width), "full_rank": Out(1)}
        super().__init__({**inputs, **outputs})
        self.wipe_cycles += 2 * width

    def _build(self, m: Module) -> None:
        width = len(self.row)
        # Word j meets stage j after 2j cycles, so these go at half the speed of the words.
        # A wipe makes all stages swap, which flushes the pivots.
        starts = Signal(2 * width - 2, init=-1)
        searches = Signal(2 * width - 2)
        start_line, search_line = Cat(self.start, starts), Cat(self.search, searches)
        m.d.sync += [starts.eq(start_line), searches.eq(search_line)]
        loading = named(m, Cat(self.start | self.wipe, starts[1::2]), "loading")
        searching = named(m, Cat(self.search, searches[1::2]), "searching")

        row, bits, full_rank = self.row, self.replay, Const(1)
        for j in range(width):
            pivot = Signal(width, name=f"pivot{j}", reset_less=True)
            found = Signal(name=f"found{j}")
            acts = named(m, Mux(searching[j], row[j], bits[j]), f"acts{j}")
            swaps = named(m, loading[j] | acts & ~found, f"swaps{j}")
            has_pivot = acts | found & ~loading[j]
            m.d.sync += [pivot.eq(Mux(swaps, row, pivot)), found.eq(has_pivot)]
            row = delay(m, Mux(swaps, pivot, row ^ gate(acts, pivot)), f"row{j}")
            bits = delay(m, Cat(bits[:j], acts, bits[j + 1 :]), f"bits{j}")
            full_rank = delay(m, full_rank & has_pivot, f"full_rank{j}")
        m.d.comb += [self.reduced.eq(row), self.record.eq(bits), self.full_rank.eq(full_rank)]
