"""Vectors times matrices, from tables of sums."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Value
from amaranth.lib.memory import Memory

from mc_hw._mutants import Mutant
from mc_hw.gates._four_russians import TableProduct
from mc_hw.gates._logic import ceil_div, gate, select, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece._matrix import _FETCH
from mc_hw.spec import McElieceParameters

from ..._harness import Harness, Scope
from ..._proof import Bounded, Induction, Proof
from ..mceliece._shared import counts, cut_memories, split

_ROWS = 5  # in a table
_UNORDERED = Mutant(TableProduct._sequence, "count ^ count >> 1", "count")


def _memory(s: Scope) -> Memory:
    return next(origin for origin in s._fragment.origins if isinstance(origin, Memory))


def _schedule(h: Harness, s: Scope, size: int) -> tuple[Value, Value, Value]:
    """Returns, as the write ports see them: the table, that it is written, and that it begins."""
    tables = ceil_div(size, _ROWS)
    most = Mux(s.table == tables - 1, (1 << (size - 1) % _ROWS + 1) - 1, (1 << _ROWS) - 1)
    ends = h.let(s.filling & (s.count == most))
    done = h.let(ends & (s.table == tables - 1))
    counts(h, s, "table", tables, ends)
    h.invariant(s.count >= 1, s.count <= most)
    h.invariant(s.count == 1, s.table == 0, when=~s.filling)
    h.require(s.count == h.past(Mux(ends, 1, s.count + s.filling)))
    h.require(s.filling == h.past(s.port.fill | (s.filling & ~done)))
    lag = _FETCH + 2
    h.require(s.port.filled == h.past(done, lag))
    # A Gray code names each entry once.
    h.require(Cat(s.entry[bit:].xor() for bit in range(_ROWS)) == h.past(s.count, lag))
    return h.past(s.table, lag), h.past(s.filling, lag), h.past(s.count == 1, lag)


def _steps(h: Harness, size: int, tiles: int) -> None:
    dut, s = h.add(TableProduct(size=size, tiles=tiles, fetch_cycles=_FETCH))
    h.free(dut.fill, dut.rows, dut.vectors)
    cut_memories(h)
    table, writing, begins = _schedule(h, s, size)
    changed = h.let(s.entry ^ gate(~begins, h.past(s.entry)))
    row = h.past(dut.row, _FETCH + 1)
    h.require(changed == Cat(row == _ROWS * table + bit for bit in range(_ROWS)), when=writing)
    h.require(changed != 0, when=writing)

    enables = [h.let(writing & (table == index)) for index in range(ceil_div(size, _ROWS))]
    products = split(dut.products, size)
    for tile, product in enumerate(products):
        written, terms, wired = s[f"written{tile}"], [], []
        fetched = h.past(dut.rows.word_select(tile, size))
        h.require(written == gate(~begins, h.past(written)) ^ fetched)
        vector = h.past(dut.vectors.word_select(tile, size))
        for index, address in enumerate(split(vector, _ROWS)):
            memory = _memory(s[f"tile{tile}_table{index}"])
            (read,), (write,) = memory.read_ports, memory.write_ports
            wired += [read.addr == address, write.en == enables[index]]
            wired += [write.addr == s.entry[: len(address)], write.data == written]
            terms.append(read.data)
        h.require(Cat(wired).all(), product == h.past(xor_all(terms)))
    h.require(dut.total == h.past(xor_all(products), 2))
    h.cover(dut.filled)


def _whole(h: Harness) -> None:
    size, tiles, fetch = 7, 2, 1
    dut, _ = h.add(TableProduct(size=size, tiles=tiles, fetch_cycles=fetch))
    fills = h.count(dut.filled, 2)
    earlier, matrix = ([h.constant(size * tiles) for _ in range(size)] for _ in range(2))
    row = h.past(dut.row, fetch)
    h.m.d.comb += [
        dut.fill.eq(h.first | (dut.filled & (fills == 0))),
        dut.rows.eq(Mux(fills == 0, select(row, earlier), select(row, matrix))),
    ]
    h.free(dut.vectors)
    products = [
        h.let(xor_all(map(gate, vector, (row.word_select(tile, size) for row in matrix))))
        for tile, vector in enumerate(split(dut.vectors, size))
    ]
    ready = h.let(dut.filled & (fills == 1) | (fills == 2))
    h.require(dut.products == h.past(Cat(products), 2), when=h.past(ready, 2))
    h.require(dut.total == h.past(xor_all(products), 4), when=h.past(ready, 4))
    h.cover(h.past(ready, 4) & dut.total.any())


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="table-product/whole",
        claim="From `filled` on, any vectors give their products with any matrices and the sum of "
        "those, whatever matrices the tables held before",
        config="2 tiles of 7 x 7",
        size="reduced",
        build=_whole,
        method=Bounded(80),
        assumptions=("two fills, the one right after the other",),
        sweep=True,
        mutants=(_UNORDERED,),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    tiles = ceil_div(params.rows, config.block)
    yield Proof(
        name=f"table-product/steps/{params.name}",
        claim="A fill writes each entry but 0 once, as the entry before plus the row of the one "
        "bit in which they differ; a product is the sum of the entries that its vector names, and "
        "the total is the sum of the products",
        config=f"{tiles} tiles of {config.block} x {config.block}",
        build=partial(_steps, size=config.block, tiles=tiles),
        shallow=partial(_steps, size=8, tiles=2),
        method=Induction(_FETCH + 3),
        sweep=True,
        mutants=(_UNORDERED, Mutant(TableProduct._build, "gate(~restart, written)", "written")),
    )
