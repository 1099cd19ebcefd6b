"""Vectors times matrices, from tables of sums."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Value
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


def _schedule(h: Harness, s: Scope, entries: list[int], ways: int, folds: int) -> Value:
    """Returns the chunk that is being filled."""
    groups = entries[::ways]
    final = s.group_final if len(groups) > 1 else Const(1)
    most = Mux(final, groups[-1], groups[0]) - 1
    ends = h.let(s.filling & (s.count == most))
    chunk = counts(h, s, "chunk", folds, ends & final)
    done = h.let(ends & final & (chunk == folds - 1))
    group = counts(h, s, "group", len(groups), ends)
    h.invariant(s.count <= most)
    h.invariant(s.count == 0, group == 0, chunk == 0, when=~s.filling)
    h.require(s.count == h.past(Mux(ends, 0, s.count + s.filling)))
    h.require(s.filling == h.past(s.port.fill | (s.filling & ~done)))
    h.require(s.port.filled == h.past(done, _FETCH + 1 + ways), s.port.row_chunk == h.past(chunk))
    return chunk


def _turn(
    h: Harness, s: Scope, entries: list[int], way: int, ways: int, chunk: Value
) -> tuple[list[Value], Value, Value]:
    """As the write ports see them: each table's enable, its entry 0, and that row 0 is held."""
    lag, entry, rows = _FETCH + 2 + way, s[f"entry{way}"], len(s.count)
    group = s.group if len(entries) > ways else Const(0)
    count, group, filling = (h.past(each, lag) for each in (s.count, group, s.filling))
    # A Gray code names each entry once.
    h.require(Cat(entry[bit:rows].xor() for bit in range(rows)) == count)
    h.require(entry[rows:] == h.past(chunk, lag))
    enables = [filling & (group == at) & (count < n) for at, n in enumerate(entries[way::ways])]
    writing, begins, repeats = h.let(Cat(enables).any()), count == 0, count[0] & (ways > 1)
    row = h.let(h.past(s.port.row, _FETCH + 1) - rows * (ways * group + way))
    changed = h.let(entry ^ h.past(entry), rows)
    h.require(row == 0, when=writing & begins)
    fetched = Cat(row == bit for bit in range(rows))
    h.require(changed == Mux(repeats, 1, fetched), changed != 0, when=writing & ~begins)
    return enables, begins, repeats


def _carried(h: Harness, dut: TableProduct) -> Value:
    """What the total keeps of the chunks before."""
    return gate(h.past(dut.chunk != 0, 4), h.past(dut.total))


def _steps(h: Harness, size: int, tiles: int, folds: int, *, paired: bool) -> None:
    tables = TableProduct(size=size, tiles=tiles, fetch_cycles=_FETCH, folds=folds, paired=paired)
    dut, s = h.add(tables)
    rows, ways = _ADDRESS_BITS - exact_log2(folds), 1 + paired
    h.free(dut.fill, dut.rows, dut.vectors, dut.chunk)
    cut_memories(h)
    entries = [1 << min(rows, size - start) for start in range(0, size, rows)]
    filled_chunk = _schedule(h, s, entries, ways, folds)
    turns = [_turn(h, s, entries, way, ways, filled_chunk) for way in range(ways)]

    products, chunk = split(dut.products, size), h.past(dut.chunk)
    for tile, product in enumerate(products):
        fetched, terms, wired = h.past(dut.rows.word_select(tile, size)), [], []
        for way, (_, begins, repeats) in enumerate(turns):
            written, added = s[f"written{tile}_{way}"], fetched
            if paired:
                first = s[f"first{tile}_{way}"]
                h.require(first == Mux(begins, fetched, h.past(first)))
                added = Mux(repeats, first, fetched)
            h.require(written == gate(~begins, h.past(written) ^ added))
        vector = h.past(dut.vectors.word_select(tile, size))
        for index, address in enumerate(split(vector, rows)):
            memory, (group, way) = _memory(s[f"tile{tile}_table{index}"]), divmod(index, ways)
            (read,), (write,), entry = memory.read_ports, memory.write_ports, s[f"entry{way}"]
            wired += [read.addr == Cat(address, chunk), write.en == turns[way][0][group]]
            wired += [write.addr == Cat(entry[: len(address)], entry[rows:])]
            wired += [write.data == s[f"written{tile}_{way}"]]
            terms.append(read.data)
        h.require(Cat(wired).all(), product == h.past(xor_all(terms)))
    h.require(dut.total == h.past(xor_all(products), 2) ^ _carried(h, dut))
    h.cover(dut.filled)


def _whole(h: Harness, size: int, folds: int, *, paired: bool) -> None:
    tiles, fetch = 2, 1
    dut, _ = h.add(
        TableProduct(size=size, tiles=tiles, fetch_cycles=fetch, folds=folds, paired=paired)
    )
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
    overrun = Mutant(TableProduct._sequence, " & (count < n)", "")
    for name, size, folds, paired, mutant in (
        ("whole", 7, 1, False, _UNORDERED),
        ("whole-paired", 7, 1, True, overrun),
        ("whole-folded", 4, 4, False, mixed_up),
    ):
        yield Proof(
            name=f"table-product/{name}",
            claim="From `filled` on, any vectors give their products with any matrices and the sum "
            "of those, whatever matrices the tables held before",
            config=folded(f"2 tiles of {size} x {size}", folds),
            size="reduced",
            build=partial(_whole, size=size, folds=folds, paired=paired),
            method=Bounded(92),
            assumptions=("two fills, the one right after the other",),
            sweep=True,
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    block, folds, paired = config.block, config.folds, config.paired_fill
    tiles = ceil_div(params.rows, block * folds)
    yield Proof(
        name=f"table-product/steps/{params.name}",
        claim="A fill writes each entry once: the first as zero, and the others as the entry "
        "before plus the row of the one bit in which they differ; a product is the sum of the "
        "entries that its vector names, and the total is the sum of the products since chunk 0",
        config=folded(f"{tiles} tiles of {block} x {block}{', paired' * paired}", folds),
        build=partial(_steps, size=block, tiles=tiles, folds=folds, paired=paired),
        shallow=partial(_steps, size=8, tiles=2, folds=folds, paired=paired),
        method=Induction(_FETCH + 4),
        sweep=True,
        mutants=(_UNORDERED, Mutant(TableProduct._sum, "turn.restart, [", "self.wipe, [")),
    )
