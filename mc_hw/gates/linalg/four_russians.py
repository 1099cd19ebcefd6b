"""Vectors times matrices over GF(2), from tables of sums."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.logic import ceil_div, count_up, delay, gate, or_all, xor_all
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable

_BITS = 5  # a LUT-RAM of 32 entries does the most work for its area
TABLE_DEPTH = 1 << _BITS
_FAN_IN = 6


class TableProduct(Wipeable):
    """Multiplies ``tiles`` vectors of ``size`` bits in each cycle, each by its own square matrix.

    ``products`` follows ``vectors`` by two cycles, and their sum ``total`` by four.

    A pulse on ``fill`` loads the matrices: the component names a ``row`` in each cycle, and takes
    that row of all tiles from ``rows`` ``fetch_cycles`` later. ``filled`` pulses at the end. Each
    five rows become a table of their 32 sums, made in the order of a Gray code with one XOR each.

    With ``folds``, a tile has that many matrices, in tables of fewer rows. ``chunk`` says which a
    vector is for, and ``row_chunk`` which a row is of. ``total`` adds up from chunk 0 on.
    """

    def __init__(self, *, size: int, tiles: int, fetch_cycles: int, folds: int = 1) -> None:
        self._folds, self._rows = folds, _BITS - exact_log2(folds)
        self._size, self._tiles, self._fetch_cycles = size, tiles, fetch_cycles
        super().__init__(
            {
                "fill": In(1),
                "row": Out(range(size)),
                "row_chunk": Out(range(folds)),
                "rows": In(size * tiles),
                "filled": Out(1),
                "vectors": In(size * tiles),
                "chunk": In(range(folds)),
                "products": Out(size * tiles),
                "total": Out(size),
            },
            deepest_memory=TABLE_DEPTH,
        )

    def _build(self, m: Module) -> None:
        size, rows = self._size, self._rows
        entry, enables, restart = self._sequence(m)
        chunk = delay(m, self.chunk, "read_chunk")
        products = []
        for tile in range(self._tiles):
            written = Signal(size, name=f"written{tile}", reset_less=True)
            m.d.sync += written.eq(gate(~restart, written) ^ self.rows.word_select(tile, size))
            with m.If(self.wipe):
                m.d.sync += written.eq(0)
            vector = delay(m, self.vectors.word_select(tile, size), f"vector{tile}")
            terms = []
            for index, enable in enumerate(enables):
                bits = vector[rows * index :][:rows]
                address = Cat(bits, chunk)
                name = f"tile{tile}_table{index}"
                write, read = asynchronous_ram(m, name, shape=size, depth=1 << len(address))
                m.d.comb += [
                    write.addr.eq(Cat(entry[: len(bits)], entry[rows:])),
                    write.data.eq(written),
                    write.en.eq(enable),
                    read.addr.eq(address),
                ]
                terms.append(read.data)
            products.append(delay(m, xor_all(terms), f"product{tile}"))
        partials = [
            delay(m, xor_all(products[start : start + _FAN_IN]), f"partial{start // _FAN_IN}")
            for start in range(0, self._tiles, _FAN_IN)
        ]
        continues = delay(m, chunk != 0, "continues", 2, reset=True)
        m.d.comb += [
            self.products.eq(Cat(products)),
            self.total.eq(delay(m, xor_all(partials) ^ gate(continues, self.total), "sum")),
        ]

    def _sequence(self, m: Module) -> tuple[Value, Value, Value]:
        """Returns the entry to write, each table's enable, and that the next sum starts afresh."""
        rows = self._rows
        tables = ceil_div(self._size, rows)
        filling = Signal()
        count = Signal(rows, init=1)  # entry 0 stays zero
        ends = Signal()
        table, final_table = count_up(m, tables, ends, "table")
        chunk, final_chunk = count_up(m, self._folds, ends & final_table, "chunk")
        done = ends & final_table & final_chunk
        final_count = (1 << self._size - rows * (tables - 1)) - 1
        m.d.comb += ends.eq(filling & (count == Mux(final_table, final_count, (1 << rows) - 1)))
        with m.If(filling):
            m.d.sync += count.eq(Mux(ends, 1, count + 1))
        with m.If(self.fill | done):
            m.d.sync += filling.eq(self.fill)
        changed = or_all(gate(count[: bit + 1] == 1 << bit, bit) for bit in range(rows))
        m.d.comb += self.row.eq(delay(m, (rows * table + changed)[: len(self.row)], "wanted"))
        m.d.comb += self.row_chunk.eq(delay(m, chunk[: len(self.chunk)], "wanted_chunk"))

        lag = self._fetch_cycles + 1
        sweep = Signal(_BITS, reset_less=True)
        m.d.sync += sweep.eq(gate(self.wipe, sweep + 1))
        entry = delay(m, Cat(count ^ count >> 1, chunk[: len(self.chunk)]), "gray", lag)
        enables = Cat(filling & (table == index) for index in range(tables))
        enables = delay(m, enables, "chosen", lag, reset=True)
        m.d.comb += self.filled.eq(delay(m, done, "written", lag + 1, reset=True))
        return (
            delay(m, Mux(self.wipe, sweep, entry), "entry"),
            delay(m, Mux(self.wipe, (1 << tables) - 1, enables), "enables"),
            delay(m, count == 1, "restart", lag),
        )
