"""The proof of the tables of sums: a vector times the matrix whose rows the latest fill took."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import xor

from mc_hw.gates.linalg import four_russians
from mc_hw.mutants import Mutant

from ....logic.word import Word, choose
from ...contract import Helper
from ...contracts.shapes import counted
from ...monitor import Monitor, Scope

TABLES = "matrix.tables"
FETCH = 5
"""Cycles from the number of a row to the row."""

_HARDWARE = four_russians.TableProduct
_FILLS = "A fill writes each entry of each table, as the sum of the rows that its bits name"


@dataclass(frozen=True)
class Shape:
    """A word is ``folds`` chunks of ``tiles`` panels of ``block`` bits. ``ways`` fill at once."""

    block: int
    tiles: int
    folds: int
    ways: int

    @property
    def table_rows(self) -> int:
        return 5 - (self.folds - 1).bit_length()

    @property
    def widths(self) -> list[int]:
        """The rows in each of a tile's tables."""
        starts = range(0, self.block, self.table_rows)
        return [min(self.table_rows, self.block - start) for start in starts]

    @property
    def asking_cycles(self) -> int:
        return self.folds * sum(1 << width for width in self.widths[:: self.ways])

    @property
    def fill_cycles(self) -> int:
        return self.asking_cycles + FETCH + self.ways + 1


class Fill:
    """The rules between the matrix and its tables, which are ``ours`` or not.

    A fill is ``under_way`` from the cycle after its pulse, and ``asks`` for a row in some cycles.
    """

    def __init__(self, p: Monitor, shape: Shape, *, ours: bool) -> None:
        hw = p.scope(f"engine.{TABLES}")
        self.under_way = under_way = p.ghost("filling", 1)
        self.clock = clock = p.ghost("fill_clock", shape.fill_cycles.bit_length())
        ends = clock == shape.fill_cycles - 1
        clock.set(choose(ends, 0, clock + 1), under_way)
        under_way.set(hw.fill | under_way & ~ends)
        self.asks = (clock != 0) & (clock <= shape.asking_cycles)
        p.invariant(clock < shape.fill_cycles, under_way | (clock == 0))
        (p.assume if ours else p.promise)("One fill at a time", ~under_way, when=hw.fill)
        (p.promise if ours else p.assume)("A fill takes a fixed time", hw.filled == ends)


class TableProduct(Helper):
    claim = "A product is the sum of the entries that the vector's bits name, and a total of those"
    mutants = (
        Mutant(
            _HARDWARE._sequence, "count ^ count >> 1", "count ^ count >> 1 & 0b11011 ^ count >> 4"
        ),
        Mutant(_HARDWARE._sequence, "& (count < n)", "& (count < n - 1)"),
        Mutant(_HARDWARE._build, "gate(continues, self.total)", "gate(~continues, self.total)"),
    )

    def __init__(self, shape: Shape) -> None:
        super().__init__("table_product", [TABLES])
        self._shape = shape

    def watch(self, p: Monitor) -> None:
        hw, shape = p.scope(f"engine.{TABLES}"), self._shape
        with p.looking_back(FETCH + shape.ways + 3):
            entries = list(self._entries(p, hw, Fill(p, shape, ours=True)))
            p.promise(self.claim, hw.continues == (p.past(hw.chunk, 3) != 0))
        chunk = hw.read_chunk
        p.becomes(self.claim, chunk, hw.chunk)
        address = p.constant("tracked_entry", 5)
        for tile in range(shape.tiles):
            sums = [self._sum(p, hw, tile, way) for way in range(shape.ways)]
            vector, terms = hw[f"vector{tile}"], []
            p.becomes(self.claim, vector, hw.vectors.pick(tile, shape.block))
            for table, width in enumerate(shape.widths):
                name, (is_due, entry) = f"tile{tile}_table{table}", entries[table]
                ours = address[: width + (shape.folds - 1).bit_length()]
                value = choose(is_due & (entry == ours), sums[table % shape.ways], hw(name, ours))
                p.becomes(_FILLS, hw(name, ours), value)
                bits = (vector >> table * shape.table_rows)[:width]
                terms.append(hw(name, bits | chunk << width))
            p.becomes(self.claim, hw.products.pick(tile, shape.block), reduce(xor, terms))
        partials = [hw[f"partial{n}"] for n in range(shape.tiles) if f"partial{n}" in hw]
        p.becomes(self.claim, reduce(xor, partials), reduce(xor, hw.products.pieces(shape.block)))
        earlier = choose(hw.continues, hw.total, 0)
        p.becomes(self.claim, hw.total, reduce(xor, partials) ^ earlier)

    def _sum(self, p: Monitor, hw: Scope, tile: int, way: int) -> Word:
        """Its steps are those of the masks in ``_entries``."""
        row, total = hw.rows.pick(tile, self._shape.block), hw[f"written{tile}_{way}"]
        restarts = hw[f"restart{way}"]
        if self._shape.ways > 1 and f"first{tile}_{way}" in hw:
            first = hw[f"first{tile}_{way}"]
            p.becomes(_FILLS, first, choose(restarts, row, first))
            row = choose(hw[f"repeats{way}"], first, row)
        p.becomes(_FILLS, total, choose(restarts, 0, total ^ row))
        return total

    def _entries(self, p: Monitor, hw: Scope, fill: Fill) -> Iterator[tuple[Word, Word]]:
        """For each table, that an entry is written and which. A Gray code comes to each once."""
        shape, rows = self._shape, self._shape.table_rows
        sizes = [1 << width for width in shape.widths[:: shape.ways]]
        counts = fill.under_way & (fill.clock < shape.asking_cycles)
        count, is_last = p.ghost("count", rows), hw.group_final if len(sizes) > 1 else 1
        ends = counts & (count + 1 == choose(is_last, sizes[-1], sizes[0]))
        count.set(choose(ends, 0, count + 1), counts)
        group, wraps = counted(p, hw, "group", len(sizes), ends)
        chunk, _ = counted(p, hw, "chunk#1", shape.folds, wraps)
        elapsed = chunk * sum(sizes) + group * sizes[0] + count
        p.invariant(
            hw.filling == counts, hw["count"] == count, elapsed == choose(counts, fill.clock, 0)
        )
        p.invariant(count < sizes[-1], when=group == len(sizes) - 1)

        chunk_asked = p.past(hw.row_chunk, FETCH)
        # A mask has a bit for each row in a sum. One that is `stray` has what was not asked for.
        asked = p.word(1) << (p.past(hw.row, FETCH) | chunk_asked * shape.block)
        masks = [
            self._mask(p, hw, way, asked, ~p.past(fill.asks, FETCH)) for way in range(shape.ways)
        ]
        for table, width in enumerate(shape.widths):
            number, way = divmod(table, shape.ways)
            (mask, stray, first), lag = masks[way], FETCH + 2 + way
            is_due = p.past(counts & (group == number) & (count < 1 << width), lag)
            bits, ours = p.past(count ^ count >> 1, lag), p.past(chunk, lag)
            lowest = ours * shape.block + table * rows
            p.promise(_FILLS, mask == bits << lowest, ~stray, fill.under_way, when=is_due)
            if first is not None:
                p.invariant(first == p.word(1) << lowest, when=is_due)
            enable, entry = hw[f"enables{way}"][number], hw[f"entry{way}"]
            p.invariant(enable == is_due, ~is_due | (entry == bits | ours << rows))
            yield enable, entry[:width] | entry >> rows << width

    def _mask(
        self, p: Monitor, hw: Scope, way: int, asked: Word, is_stray: Word
    ) -> tuple[Word, Word, Word | None]:
        """The rows in the sum of a way, that it has a stray one, and the row that it holds."""
        bits, restarts, first = self._shape.block * self._shape.folds, hw[f"restart{way}"], None
        mask, stray, asked = p.ghost("mask", bits), p.ghost("stray", 1), asked[:bits]
        if self._shape.ways > 1:
            first = p.ghost("first", bits)
            first.set(choose(is_stray, 0, asked), restarts)
            asked = choose(hw[f"repeats{way}"], first, asked)
            is_stray = choose(hw[f"repeats{way}"], first == 0, is_stray)
        mask.set(choose(restarts, 0, mask ^ asked))
        stray.set(~restarts & (stray | is_stray))
        return mask, stray, first
