"""The systemizer: a cycle of its array, and each schedule from end to end."""

from collections.abc import Iterator, Sequence
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates.linalg.eliminator import Eliminator
from mc_hw.gates.linalg.systemizer import Systemizer
from mc_hw.gates.linalg.systemizer_array import ProcessorArray
from mc_hw.gates.linalg.systemizer_schedule import Sequencer
from mc_hw.gates.prim.streams import transfer
from mc_hw.mutants import Mutant

from ..harness import Harness
from ..proof import Bounded, Induction, Proof
from .assumptions import FIRST_USE, NO_STALLS

_ROWS, _COLUMNS, _WIDTH = 3, 6, 2
_CYCLES = {"hea": 120, "spea": 110, "dpea": 124}


def _step(h: Harness, width: int) -> None:
    """Every stage, against the three row operations written out as cases."""
    dut, s = h.add(ProcessorArray(width))
    h.free(dut.row, dut.replay, dut.start, dut.search)
    m, stepped = h.m, ~h.first
    starts, searches = Cat(dut.start, s.starts), Cat(dut.search, s.searches)
    h.require(s.starts == h.past(starts[:-1]), s.searches == h.past(searches[:-1]), when=stepped)

    row, bits, full_rank = dut.row, dut.replay, Const(1)
    for j in range(width):
        state = [s[f"{name}{j}"] for name in ("row", "bits", "full_rank", "pivot", "found")]
        pivot, found = state[3:]
        new_row, new_bits, new_rank, new_pivot, new_found = new = [Signal.like(x) for x in state]
        m.d.comb += [new_row.eq(row), new_bits.eq(bits), new_pivot.eq(pivot), new_found.eq(found)]
        with m.If(searches[2 * j]):
            m.d.comb += new_bits[j].eq(row[j])
        swap = [new_row.eq(pivot), new_pivot.eq(row), new_found.eq(new_bits[j])]
        with m.If(starts[2 * j]):
            m.d.comb += swap
        with m.Elif(new_bits[j] & found):
            m.d.comb += new_row.eq(row ^ pivot)
        with m.Elif(new_bits[j]):
            m.d.comb += swap
        m.d.comb += new_rank.eq(full_rank & new_found)
        h.require(Cat(state) == h.past(Cat(new)), when=stepped)
        row, bits, full_rank = state[:3]
    h.require(dut.reduced == row, dut.record == bits, dut.full_rank == full_rank)
    h.cover(stepped & found & ~h.past(found | starts[-1]))


def _words(h: Harness, rows: Sequence[Value], *, noise: bool) -> list[Value]:
    spare = -len(rows[0]) % _WIDTH
    padded = [Cat(row, h.constant(spare) if noise else Const(0, spare)) for row in rows]
    return [row[at : at + _WIDTH] for row in padded for at in range(0, len(row), _WIDTH)]


def _whole(h: Harness, schedule: str) -> None:
    """No elimination on this side: the solver picks A and T, and B is their product."""
    dut, _ = h.add(Systemizer(rows=_ROWS, columns=_COLUMNS, width=_WIDTH, schedule=schedule))
    a = [h.constant(_ROWS) for _ in range(_ROWS)]
    t = [h.constant(_COLUMNS - _ROWS) for _ in range(_ROWS)]
    t_columns = [Cat(row[c] for row in t) for c in range(_COLUMNS - _ROWS)]
    b = [h.let(Cat((row & column).xor() for column in t_columns)) for row in a]
    images = [Cat((row & vector).xor() for row in a) for vector in range(1, 1 << _ROWS)]
    singular = h.let(Cat(image == 0 for image in images).any())

    left, right = _words(h, a, noise=True), _words(h, b, noise=True)
    sent = h.count(transfer(dut.i), len(left + right))
    h.m.d.comb += [
        dut.i.valid.eq(sent < Mux(singular, len(left), len(left + right))),
        dut.i.payload.eq(Cat(left + right).word_select(sent, _WIDTH)),
    ]
    h.expect(dut.verdict, [singular], stalls=False)
    result = _words(h, t, noise=False)
    h.expect(dut.o, [Cat(word, word is result[-1]) for word in result], stalls=False)
    h.require(~dut.o.valid, when=singular)

    # Both outcomes must have come to their end within the bound.
    ended = h.count(1, _CYCLES[schedule]) == _CYCLES[schedule] - 1
    verdicts, words = h.count(transfer(dut.verdict), 1), h.count(transfer(dut.o), len(result))
    h.require(verdicts == 1, words == Mux(singular, 0, len(result)), dut.i.ready, when=ended)
    h.cover(ended)


_MUTANTS = {
    "hea": Mutant(Sequencer._build, "scratch & (phase != 0)", "scratch"),
    "spea": Mutant(Eliminator._build, "Mux(record, array.record, array.reduced)", "array.reduced"),
    "dpea": Mutant(Sequencer._build, "lead & head & upwards", "lead & upwards"),
}


def proofs() -> Iterator[Proof]:
    for width in (32, 64):
        yield Proof(
            name=f"systemizer/step/{width}",
            claim="In every cycle each stage passes, adds or swaps as its bit says, and records it",
            config=f"width {width}",
            build=partial(_step, width=width),
            shallow=partial(_step, width=4),
            method=Induction(1),
            mutants=(Mutant(ProcessorArray._build, "acts & ~found", "acts"),),
        )
    for schedule, cycles in _CYCLES.items():
        yield Proof(
            name=f"systemizer/whole/{schedule}",
            claim="The verdict is singular just if A has a kernel, and otherwise A·T gives T",
            config=f"{_ROWS} x {_COLUMNS}, width {_WIDTH}",
            size="reduced",
            build=partial(_whole, schedule=schedule),
            method=Bounded(cycles),
            assumptions=(FIRST_USE, NO_STALLS),
            mutants=(_MUTANTS[schedule],),
        )
