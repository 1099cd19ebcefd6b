"""Vectors times matrices, from tables of sums."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Value
from amaranth.lib.memory import Memory
from amaranth.utils import exact_log2

from mc_hw.gates.linalg.four_russians import TableProduct
from mc_hw.gates.prim.logic import ceil_div, gate, select, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.key_matrix import _FETCH
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..mceliece.shared import counts, cut_memories, folded, split

_ADDRESS_BITS = 5
_UNORDERED = Mutant(TableProduct._sequence, "count ^ count >> 1", "count")


def _memory(s: Scope) -> Memory:
    return next(origin for origin in s._fragment.origins if isinstance(origin, Memory))


def _schedule(h: Harness, s: Scope, size: int, rows: int, folds: int) -> tuple[Value, Value, Value]:
    """Returns, as the write ports see them: the table, that it is written, and that it begins."""
    tables = ceil_div(size, rows)
    most = Mux(s.table == tables - 1, (1 << (size - 1) % rows + 1) - 1, (1 << rows) - 1)
    ends = h.let(s.filling & (s.count == most))
    chunk = counts(h, s, "chunk", folds, ends & (s.table == tables - 1))
    done = h.let(ends & (s.table == tables - 1) & (chunk == folds - 1))
    counts(h, s, "table", tables, ends)
    h.invariant(s.count >= 1, s.count <= most)
    h.invariant(s.count == 1, s.table == 0, chunk == 0, when=~s.filling)
    h.require(s.count == h.past(Mux(ends, 1, s.count + s.filling)))
    h.require(s.filling == h.past(s.port.fill | (s.filling & ~done)))
    lag = _FETCH + 2
    h.require(s.port.filled == h.past(done, lag))
    # A Gray code names each entry once.
    h.require(Cat(s.entry[bit:rows].xor() for bit in range(rows)) == h.past(s.count, lag))
    h.require(s.entry[rows:] == h.past(chunk, lag), s.port.row_chunk == h.past(chunk))
    return h.past(s.table, lag), h.past(s.filling, lag), h.past(s.count == 1, lag)


def _carried(h: Harness, dut: TableProduct) -> Value:
    """What the total keeps of the chunks before."""
    return gate(h.past(dut.chunk != 0, 4), h.past(dut.total))


def _steps(h: Harness, size: int, tiles: int, folds: int) -> None:
    dut, s = h.add(TableProduct(size=size, tiles=tiles, fetch_cycles=_FETCH, folds=folds))
    rows = _ADDRESS_BITS - exact_log2(folds)
    h.free(dut.fill, dut.rows, dut.vectors, dut.chunk)
    cut_memories(h)
    table, writing, begins = _schedule(h, s, size, rows, folds)
    changed = h.let(s.entry ^ gate(~begins, h.past(s.entry)), rows)
    row = h.past(dut.row, _FETCH + 1)
    h.require(changed == Cat(row == rows * table + bit for bit in range(rows)), when=writing)
    h.require(changed != 0, when=writing)

    enables = [h.let(writing & (table == index)) for index in range(ceil_div(size, rows))]
    products, chunk = split(dut.products, size), h.past(dut.chunk)
    for tile, product in enumerate(products):
        written, terms, wired = s[f"written{tile}"], [], []
        fetched = h.past(dut.rows.word_select(tile, size))
        h.require(written == gate(~begins, h.past(written)) ^ fetched)
        vector = h.past(dut.vectors.word_select(tile, size))
        for index, address in enumerate(split(vector, rows)):
            memory = _memory(s[f"tile{tile}_table{index}"])
            (read,), (write,) = memory.read_ports, memory.write_ports
            wired += [read.addr == Cat(address, chunk), write.en == enables[index]]
            wired += [write.addr == Cat(s.entry[: len(address)], s.entry[rows:])]
            wired += [write.data == written]
            terms.append(read.data)
        h.require(Cat(wired).all(), product == h.past(xor_all(terms)))
    h.require(dut.total == h.past(xor_all(products), 2) ^ _carried(h, dut))
    h.cover(dut.filled)


def _whole(h: Harness, size: int, folds: int) -> None:
    tiles, fetch = 2, 1
    dut, _ = h.add(TableProduct(size=size, tiles=tiles, fetch_cycles=fetch, folds=folds))
    fills = h.count(dut.filled, 2)
    earlier, matrices = (
        [[h.constant(size * tiles) for _ in range(folds)] for _ in range(size)] for _ in range(2)
    )
    row, row_chunk = h.past(dut.row, fetch), h.past(dut.row_chunk, fetch)
    fetched = (select(row, [select(row_chunk, r) for r in rows]) for rows in (earlier, matrices))
    h.m.d.comb += [
        dut.fill.eq(h.first | (dut.filled & (fills == 0))),
        dut.rows.eq(Mux(fills == 0, *fetched)),
    ]
    h.free(dut.vectors, dut.chunk)
    matrix = [h.let(select(dut.chunk, row)) for row in matrices]
    products = [
        h.let(xor_all(map(gate, vector, (row.word_select(tile, size) for row in matrix))))
        for tile, vector in enumerate(split(dut.vectors, size))
    ]
    ready = h.let(dut.filled & (fills == 1) | (fills == 2))
    h.require(dut.products == h.past(Cat(products), 2), when=h.past(ready, 2))
    h.require(dut.total == h.past(xor_all(products), 4) ^ _carried(h, dut), when=h.past(ready, 4))
    h.cover(h.past(ready, 4) & dut.total.any())


def proofs() -> Iterator[Proof]:
    mixed_up = Mutant(TableProduct._build, "Cat(bits, chunk)", "Cat(bits, self.chunk)")
    for name, size, folds, mutant in (
        ("whole", 7, 1, _UNORDERED),
        ("whole-folded", 4, 4, mixed_up),
    ):
        yield Proof(
            name=f"table-product/{name}",
            claim="From `filled` on, any vectors give their products with any matrices and the sum "
            "of those, whatever matrices the tables held before",
            config=folded(f"2 tiles of {size} x {size}", folds),
            size="reduced",
            build=partial(_whole, size=size, folds=folds),
            method=Bounded(80),
            assumptions=("two fills, the one right after the other",),
            sweep=True,
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    block, folds = config.block, config.folds
    tiles = ceil_div(params.rows, block * folds)
    yield Proof(
        name=f"table-product/steps/{params.name}",
        claim="A fill writes each entry but 0 once, as the entry before plus the row of the one "
        "bit in which they differ; a product is the sum of the entries that its vector names, and "
        "the total is the sum of the products since chunk 0",
        config=folded(f"{tiles} tiles of {block} x {block}", folds),
        build=partial(_steps, size=block, tiles=tiles, folds=folds),
        shallow=partial(_steps, size=8, tiles=2, folds=folds),
        method=Induction(_FETCH + 3),
        sweep=True,
        mutants=(_UNORDERED, Mutant(TableProduct._build, "gate(~restart, written)", "written")),
    )
