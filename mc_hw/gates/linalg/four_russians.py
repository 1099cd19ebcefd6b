"""Vectors times matrices over GF(2), from tables of sums."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.logic import ceil_div, clear_on, count_up, delay, gate, or_all, xor_all
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable

_BITS = 5  # a LUT-RAM of 32 entries does the most work for its area
TABLE_DEPTH = 1 << _BITS
_FAN_IN = 6


class _Turn(NamedTuple):
    """A cycle of a fill, for the tables that share a register of sums."""

    entry: Value  # to be written
    enables: Value  # a bit for each of the tables
    restart: Value  # the next sum is zero, and `rows` has the first row
    repeats: Value  # the next sum adds the first row


class TableProduct(Wipeable):
    """Multiplies ``tiles`` vectors of ``size`` bits in each cycle, each by its own square matrix.

    ``products`` follows ``vectors`` by two cycles, and their sum ``total`` by four.

    A pulse on ``fill`` loads the matrices: the component names a ``row`` in each cycle, and takes
    that row of all tiles from ``rows`` ``fetch_cycles`` later. ``filled`` pulses at the end. Each
    five rows become a table of their 32 sums, made in the order of a Gray code with one XOR each.

    With ``folds``, a tile has that many matrices, in tables of fewer rows. ``chunk`` says which a
    vector is for, and ``row_chunk`` which a row is of. ``total`` adds up from chunk 0 on.

    Every other step of the code adds the table's first row. If ``paired``, that row is held, and
    two tables take turns at ``rows``: a fill takes half the time.
    """

    def __init__(
        self, *, size: int, tiles: int, fetch_cycles: int, folds: int = 1, paired: bool = False
    ) -> None:
        self._ways = 2 if paired else 1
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
        turns = self._sequence(m)
        chunk = delay(m, self.chunk, "read_chunk")
        products = []
        for tile in range(self._tiles):
            sums = [self._sum(m, tile, way, turn) for way, turn in enumerate(turns)]
            vector = delay(m, self.vectors.word_select(tile, size), f"vector{tile}")
            terms = []
            for index in range(ceil_div(size, rows)):
                group, way = divmod(index, self._ways)
                entry = turns[way].entry
                bits = vector[rows * index :][:rows]
                address = Cat(bits, chunk)
                name = f"tile{tile}_table{index}"
                write, read = asynchronous_ram(m, name, shape=size, depth=1 << len(address))
                m.d.comb += [
                    write.addr.eq(Cat(entry[: len(bits)], entry[rows:])),
                    write.data.eq(sums[way]),
                    write.en.eq(turns[way].enables[group]),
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

    def _sum(self, m: Module, tile: int, way: int, turn: _Turn) -> Value:
        row = self.rows.word_select(tile, self._size)
        if self._ways > 1:
            first = Signal(self._size, name=f"first{tile}_{way}", reset_less=True)
            with m.If(turn.restart):
                m.d.sync += first.eq(row)
            row = Mux(turn.repeats, first, row)
        written = Signal(self._size, name=f"written{tile}_{way}", reset_less=True)
        m.d.sync += written.eq(written ^ row)
        clear_on(m, turn.restart, [written])
        return written

    def _sequence(self, m: Module) -> list[_Turn]:
        """The second of two ways runs a cycle behind the first."""
        rows, ways = self._rows, self._ways
        entries = [1 << min(rows, self._size - start) for start in range(0, self._size, rows)]
        groups = entries[::ways]
        filling = Signal()
        count = Signal(rows)
        ends = Signal()
        group, final_group = count_up(m, len(groups), ends, "group")
        chunk, final_chunk = count_up(m, self._folds, ends & final_group, "chunk")
        chunk, done = chunk[: len(self.chunk)], ends & final_group & final_chunk
        m.d.comb += ends.eq(filling & (count == Mux(final_group, groups[-1] - 1, groups[0] - 1)))
        with m.If(filling):
            m.d.sync += count.eq(Mux(ends, 0, count + 1))
        with m.If(self.fill | done):
            m.d.sync += filling.eq(self.fill)
        table, step = (group, count) if ways == 1 else (Cat(count[0], group), Cat(0, count[1:]))
        changed = or_all(gate(step[: bit + 1] == 1 << bit, bit) for bit in range(rows))
        m.d.comb += self.row.eq(delay(m, (rows * table + changed)[: len(self.row)], "wanted"))
        m.d.comb += self.row_chunk.eq(delay(m, chunk, "wanted_chunk"))

        sweep = Signal(_BITS, reset_less=True)
        m.d.sync += sweep.eq(gate(self.wipe, sweep + 1))
        turns = []
        for way in range(ways):
            lag = self._fetch_cycles + 1 + way
            entry = delay(m, Cat(count ^ count >> 1, chunk), f"gray{way}", lag)
            due = [filling & (group == at) & (count < n) for at, n in enumerate(entries[way::ways])]
            enables = delay(m, Cat(due), f"chosen{way}", lag, reset=True)
            starts = delay(m, count == 0, f"starts{way}", lag - 1, reset=True)
            turns.append(
                _Turn(
                    delay(m, Mux(self.wipe, sweep, entry), f"entry{way}"),
                    delay(m, Mux(self.wipe, (1 << len(due)) - 1, enables), f"enables{way}"),
                    delay(m, starts | self.wipe, f"restart{way}"),
                    delay(m, count[0], f"repeats{way}", lag),
                )
            )
        m.d.comb += self.filled.eq(delay(m, done, "written", lag + 1, reset=True))
        return turns
