"""The public key from the parity-check matrix."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Value
from amaranth.utils import exact_log2

from mc_hw.gates.prim.logic import ceil_div, gate, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.key_matrix import _FETCH, KeyMatrix
from mc_hw.kem.mceliece.pivot_tracker import PivotTracker
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters
from mc_hw.spec.mceliece.key_generation import _pivots

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..mceliece.shared import counts, cut_memories, folded, split, toy

_CREDULOUS = Mutant(PivotTracker._judge, "& ~complete", "& ~complete & self.final_panel")
_NO_IDENTITY = Mutant(KeyMatrix._datapath, "~self._staged & in_panel(address)", "0")
_EVERY_CHUNK = Mutant(KeyMatrix._datapath, " & in_panel(target)", "")


def _small(rows: int, mu: int, spare: int) -> McElieceParameters:
    return toy(
        rows=rows, columns=2, mu=mu, nu=mu + spare, spare_columns=spare, semi_systematic=spare > 0
    )


def _search(h: Harness, params: McElieceParameters, block: int) -> None:
    """What becomes of a word that leaves the pivot finder, whatever that and the tags say."""
    dut, s = h.add(PivotTracker(params, block))
    h.free(dut.begin, dut.advance, dut.close, dut.walk, dut.step, dut.column)
    h.free(dut.i.valid, dut.i.payload)
    cut_memories(h)
    finder, order, terms = s.finder.port, s.order.port, s.terms_of.port
    bits, panels = len(dut.word), ceil_div(params.rows, block)
    word, (candidate, valid, unit, ends) = s.tags.port.o[:bits], s.tags.port.o[bits:]
    h.require(dut.panel == h.past(h.let(gate(~dut.begin, dut.panel + dut.advance), range(panels))))
    h.require(dut.final_panel == h.past(dut.panel == panels - 1))

    stays = valid & candidate & ~finder.kept
    restarts = dut.begin | dut.advance
    h.require(s.survivors == h.past(gate(~restarts, s.survivors + stays))[:bits])
    place = Mux(finder.kept, (1 << bits) + dut.panel * block + finder.column, s.survivors)
    h.require(order.write.en == valid & candidate, order.write.data == word)
    h.require(order.write.addr == place, when=dut.panel < panels)
    h.require(terms.write.en == h.past(valid | unit))
    found = Cat(terms.write.addr, terms.write.data)
    plain = Cat(word[: len(terms.write.addr)], finder.terms)
    h.require(found == h.past(plain), when=h.past(~unit))

    last_width = params.rows - block * (panels - 1)
    complete = Mux(dut.final_panel, finder.filled[:last_width].all(), finder.filled.all())
    fails = ends & ~complete
    if params.semi_systematic:
        first, spare = params.rows - params.mu, stays & dut.final_panel
        fails |= spare & (word < first)
        dropped = h.past(Cat(spare & (word == first + j) for j in range(params.nu)))
        c = dut.pivots[: params.nu]
        h.require(c == h.past(Mux(dut.begin, (1 << params.nu) - 1, c & ~dropped)))
    else:
        h.require(dut.pivots == (1 << params.mu) - 1)
    h.require(dut.failed == h.past(~dut.begin & (dut.failed | h.past(fails))))
    h.cover(dut.failed & ~h.past(dut.failed))


def _around_search(h: Harness, params: McElieceParameters, block: int, folds: int) -> Scope:
    """The search and the tables give any values here: their own proofs tell which they give."""
    dut, s = h.add(KeyMatrix(params, block, folds))
    h.free(dut.invert, dut.multiply, dut.room, dut.columns.valid, dut.columns.payload)
    h.script += ["hierarchy -top top", "proc", "memory_collect"]
    h.script += ["cutpoint t:$mem_v2 t:*.dut.tables t:*.dut.search"]
    return s


def _rank(h: Harness, params: McElieceParameters, block: int, folds: int) -> None:
    """By its steps from word to word, which is far easier on a solver than a count of bits."""
    s = _around_search(h, params, block, folds)
    first, lag = params.rows - params.mu, _FETCH + 1
    word, c = s.search.port.word, s.port.pivots
    h.require(s.rank == h.past(word, lag), when=h.past(word <= first, lag))
    follows = h.let((word == h.past(word) + 1) & (c == h.past(c)))
    rise = h.let(s.rank - h.past(s.rank), range(params.rows))
    for j in range(params.nu - 1):
        due = h.past(follows & (word == first + j + 1), lag)
        h.require(rise == h.past(c[j], lag), when=due)
    h.cover(due & (rise == 0))


def _sweep(h: Harness, params: McElieceParameters, block: int, folds: int) -> None:
    """Follows a word from the search, through the tables, and back into the banks."""
    s = _around_search(h, params, block, folds)
    search, tables, tiles = s.search.port, s.tables.port, ceil_div(params.rows, block * folds)
    banks = [bank.port for bank in s.series("bank", tiles)]
    alone = h.let(~(s.loading | s.selecting | s.gathering | s.streaming))
    calm = h.let(Cat(h.past(alone, age) for age in range(_FETCH + 3)).all() & ~s.placing)
    swept = h.let(h.past(s.sweeping, _FETCH) & calm)
    step = s.sweeping | s.selecting | s.gathering | (s.loading & s.arriving)
    current = counts(h, s, "chunk", folds, step)
    chunk = h.past(current, _FETCH)[: exact_log2(folds)]
    word = Cat(chunk, h.past(search.word, 3))[: len(banks[0].write.addr)]
    h.require(search.step == (current == folds - 1))
    h.require(h.past(tables.chunk, 2) == chunk, when=swept)
    h.require(h.past(tables.vectors, 2) == h.past(search.terms, 2).replicate(tiles), when=swept)
    for bank, product in zip(banks, split(tables.products, block), strict=True):
        h.require(h.past(bank.read.addr) == word, bank.write.addr == word, when=swept)
        h.require(bank.write.en, bank.write.data == bank.read.data ^ product, when=swept)
    h.cover(swept)


def _whole(h: Harness, params: McElieceParameters, block: int, folds: int, cycles: int) -> None:
    """The solver picks T, and the right columns are made from it."""
    rows, words, bands = (
        params.rows,
        params.rows + params.spare_columns,
        ceil_div(params.rows, block),
    )

    def judge(packed: int) -> int:
        """c, and zero for a failure."""
        checks = [sum((packed >> j * rows + i & 1) << j for j in range(words)) for i in range(rows)]
        return _pivots(params, checks) or 0

    def sum_of_pivots(c: Value, t: Value) -> Value:
        flags = [Const(1)] * (rows - params.mu) + list(c)
        chosen = (
            flag & t.bit_select(h.let(sum(flags[:j], Const(0))), 1) for j, flag in enumerate(flags)
        )
        return h.let(xor_all(map(gate, chosen, split(left, rows))))

    dut, _ = h.add(KeyMatrix(params, block, folds))
    left, t = h.constant(rows * words), h.constant(rows)
    c = h.table(judge, left, params.nu)
    key = [t, h.let(~t)]
    attempts = h.count(dut.inverted, 2)
    retry = h.past(dut.inverted & (attempts == 0))
    singular = Const(3, rows).replicate(words)
    h.m.d.comb += [dut.invert.eq(h.first | retry), dut.room.eq(1)]
    h.m.d.comb += dut.multiply.eq(h.past(dut.inverted & ~dut.failed))
    for wanted, columns in (
        (dut.wants_left, split(Mux(attempts == 0, singular, left), rows)),
        (dut.wants_right, [sum_of_pivots(c, column) for column in key]),
    ):
        for age in range(len(columns) * folds):
            index, chunk = divmod(age, folds)
            with h.m.If(h.past(wanted, 1 + age)):
                h.m.d.comb += dut.columns.valid.eq(chunk == 0)
                h.m.d.comb += dut.columns.payload.eq(columns[index])

    h.require(dut.failed == (attempts == 0) | (c == 0), when=dut.inverted)
    h.require(dut.pivots == c, when=dut.inverted & ~dut.failed)
    received = h.count(dut.o.valid, bands * len(key))
    h.require(received < bands * len(key), when=dut.o.valid)
    parts = [column[at : at + block] for at in range(0, rows, block) for column in key]
    for index, part in enumerate(parts):
        h.require(dut.o.payload[: len(part)] == part, when=dut.o.valid & (received == index))
    h.require(dut.multiplied == dut.o.valid & (received == len(parts) - 1))
    ended = h.count(1, cycles) == cycles - 1
    h.require(attempts == 2, received == gate(c != 0, len(parts)), when=ended)
    h.cover(ended & (c != 0))


def _described(params: McElieceParameters, block: int) -> str:
    return f"{params.rows} rows, {params.spare_columns} spare columns, block {block}"


def proofs() -> Iterator[Proof]:
    lenient = Mutant(PivotTracker._judge, "offset < 0", "offset < -1")
    for name, params, folds, cycles, mutants in (
        ("whole", _small(3, 3, 0), 1, 264, (_CREDULOUS, _NO_IDENTITY)),
        ("whole-f", _small(3, 2, 1), 1, 270, (lenient,)),
        ("whole-folded", _small(3, 2, 1), 4, 460, (_EVERY_CHUNK,)),
    ):
        yield Proof(
            name=f"matrix/{name}",
            claim="After a failed attempt, any left columns fail just if the model finds no "
            "pivots; else it gives the model's c, and T for the pivot columns times T",
            config=folded(_described(params, 2), folds),
            size="reduced",
            build=partial(_whole, params=params, block=2, folds=folds, cycles=cycles),
            method=Bounded(cycles),
            assumptions=("no stalls", "T is any column and its complement"),
            sweep=True,
            mutants=mutants,
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    block, folds = config.block, config.folds
    described = folded(_described(params, block), folds)
    few = _small(11, 4, 4 * params.semi_systematic)
    yield Proof(
        name=f"matrix/search/{params.name}",
        claim="A candidate is listed as its column's pivot or as the next survivor, and a word's "
        "terms are stored; it fails just if a panel ends short of pivots or a word before the "
        "window is left over, and c lacks just the words left over",
        config=_described(params, block),
        build=partial(_search, params=params, block=block),
        shallow=partial(_search, params=few, block=8),
        method=Induction(2),
        mutants=(_CREDULOUS,),
    )
    yield Proof(
        name=f"matrix/sweep/{params.name}",
        claim="In a sweep, each word that the search names is read from all banks and written "
        "back, chunk by chunk, with the tables' product of its terms added",
        config=described,
        build=partial(_sweep, params=params, block=block, folds=folds),
        shallow=partial(_sweep, params=few, block=8, folds=folds),
        method=Induction(_FETCH + 2),
        assumptions=("no other phase overlaps the sweep",),
        mutants=(
            Mutant(KeyMatrix._datapath, "words ^ tables.products", "words | tables.products"),
        ),
    )
    if params.semi_systematic:
        yield Proof(
            name=f"matrix/rank/{params.name}",
            claim="A column's row of the key is the number of pivot columns before it",
            config=described,
            build=partial(_rank, params=params, block=block, folds=folds),
            shallow=partial(_rank, params=few, block=8, folds=folds),
            method=Induction(_FETCH + 2),
            mutants=(Mutant(KeyMatrix._rank, "word > first + j", "word >= first + j"),),
        )
