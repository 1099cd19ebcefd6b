"""The search for a panel's pivots."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal

from mc_hw.gates.linalg.pivots import PivotFinder
from mc_hw.gates.prim.logic import gate, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Induction, Proof, Reachability

_FORGETFUL = Mutant(PivotFinder._build, "pivot & others", "pivot")


def _stages(h: Harness, width: int) -> None:
    dut, s = h.add(PivotFinder(width))
    h.free(dut.row, dut.candidate, dut.clear)
    row, candidate, kept, column = dut.row, dut.candidate, Const(0), Const(0)
    for j in range(width):
        pivot, filled = s[f"pivot{j}"], dut.filled[j]
        after = [s[f"{name}{j}"] for name in ("row", "candidate", "kept", "column")]
        takes = h.let(Cat(candidate, row[j], filled) == 0b011)
        h.require(filled == h.past(~dut.clear & (filled | takes)))
        h.require(pivot == h.past(Mux(takes, row, pivot)), when=filled)
        total = h.let(row ^ pivot)
        reduced = Mux(row[j], Cat(total[:j], 1, total[j + 1 :]), row)
        h.require(after[0] == h.past(reduced), when=h.past(filled | ~row[j]))
        tags = Mux(takes, Cat(0, 1, column | j), Cat(candidate, kept, column))
        h.require(Cat(after[1:]) == h.past(tags))
        row, candidate, kept, column = after
    h.require(dut.terms == row, dut.kept == kept, dut.column == column)
    h.cover(h.past(takes))


def _whole(h: Harness, width: int) -> None:
    """No elimination on this side: it keeps the rows as they came, and tries all their sums."""
    dut, _ = h.add(PivotFinder(width))
    h.free(dut.row, dut.candidate, dut.clear)
    quiet = h.let(~Cat(h.past(dut.candidate, age) for age in range(1, width + 1)).any())
    h.assume(quiet & ~dut.candidate, when=dut.clear)
    row, candidate = h.past(dut.row, width), h.past(dut.candidate, width)
    basis, filled = [Signal(width) for _ in range(width)], Signal(width)
    for j, held in enumerate(basis):
        with h.m.If(dut.clear):
            h.m.d.sync += [held.eq(0), filled[j].eq(0)]
        with h.m.Elif(dut.kept & (dut.column == j)):
            h.m.d.sync += [held.eq(row), filled[j].eq(1)]

    sums = [xor_all(map(gate, Const(subset, width), basis)) for subset in range(1 << width)]
    spanned = h.let(Cat(total == row for total in sums).any())
    h.require(dut.kept == candidate & ~spanned)
    h.require(dut.column < width, ~filled.bit_select(dut.column, 1), when=dut.kept)
    h.require(xor_all(map(gate, dut.terms, basis)) == row, dut.terms & ~filled == 0, when=spanned)
    h.require(dut.filled == filled, when=quiet)
    h.cover(filled.all() & dut.terms.all() & (h.count(dut.clear & filled.any(), 1) == 1))


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="pivots/whole",
        claim="A candidate is kept, in a free column, just if those kept since `clear` do not span "
        "it; any row that they span comes out as the set of them whose sum it is",
        config="3 columns",
        size="reduced",
        build=partial(_whole, width=3),
        method=Reachability(),
        witness_cycles=14,
        assumptions=("no candidate is under way at `clear`",),
        mutants=(_FORGETFUL, Mutant(PivotFinder._build, "candidate & ~keeps", "candidate")),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield Proof(
        name=f"pivots/stages/{params.name}",
        claim="Each stage keeps the first candidate that has its bit, marks it with the column, "
        "and adds it to each later row that has the bit, which stays as the record",
        config=f"{config.block} columns",
        build=partial(_stages, width=config.block),
        shallow=partial(_stages, width=4),
        method=Induction(1),
        mutants=(_FORGETFUL,),
    )
