"""The small components that join McEliece's parts directly, beside the crossbar."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Signal

from mc_hw.gates.prim.logic import gate
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.point_demux import PointDemux
from mc_hw.kem.mceliece.retries import SORT_KEY_BITS, RetryController
from mc_hw.kem.mceliece.syndrome_feed import SyndromeFeed
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters

from ...harness import Harness
from ...proof import Induction, Proof


def _demux(h: Harness, width: int, consumers: int) -> None:
    dut, s = h.add(PointDemux(width, consumers))
    h.free(dut.i.valid, dut.i.payload, *(o.ready for o in dut.o))
    selecting, named = h.any(), h.any(range(consumers + 1))
    selected, consumer = Signal(), Signal.like(named)
    h.assume(named < consumers)
    h.m.d.comb += dut.select.eq(selecting << named)
    with h.m.If(selecting):
        h.m.d.sync += [selected.eq(1), consumer.eq(named)]

    for index, o in enumerate(dut.o):
        ours = selected & (consumer == index)
        h.require(o.valid == dut.i.valid, o.ready == dut.i.ready, when=ours)
        h.require(o.payload == dut.i.payload, when=o.valid)
        h.require(~o.valid, when=~ours)
    h.cover(transfer(dut.o[-1]))

    h.invariant(s.route == selected << consumer)


def _feed(h: Harness, bits: int, rows: int) -> None:
    """C0 is a number that the solver picks, and ``received`` gives it byte by byte."""
    dut, s = h.add(SyndromeFeed(bits))
    points, received, roots, o = dut.points, dut.received, dut.roots, dut.o
    h.free(points.valid, points.p.point, points.p.weight, received.valid)
    h.free(roots.valid, roots.payload, o.ready)
    h.assume(~(points.valid & roots.valid))
    c0 = h.constant(rows + -rows % 8)
    row = h.count(transfer(points), rows, wrap=True)
    byte = h.count(transfer(received), len(c0) // 8, wrap=True)
    h.m.d.comb += [points.p.last.eq(row == rows - 1), received.payload.eq(c0.word_select(byte, 8))]

    weight = gate(c0.bit_select(row, 1), points.p.weight)
    term = Mux(roots.valid, roots.payload, Cat(points.p.point, weight, row == rows - 1, 1))
    h.require(o.payload.as_value() == term, when=o.valid)
    h.require(transfer(o) == transfer(points) | transfer(roots))
    h.require(o.valid, when=roots.valid | (points.valid & received.valid))
    h.cover(transfer(points) & points.p.last & o.p.weight.any())

    h.invariant(row < rows, byte == row[3:], s.bit == row[:3])


def _retries(h: Harness) -> None:
    """Numbers each prepared attempt by the promotions before it, and notes its flaws at once."""
    dut, s = h.add(RetryController())
    ordered = dut.ordered
    h.free(dut.keygen, dut.running, dut.promote, dut.degenerate, dut.singular)
    h.free(ordered.valid, ordered.payload)
    h.assume(~dut.keygen, when=dut.busy | dut.running)

    inside, before = Signal(), Signal(SORT_KEY_BITS)
    with h.m.If(ordered.valid):
        h.m.d.sync += [inside.eq(~ordered.p.last), before.eq(ordered.p.key)]
    flaw = h.let(dut.degenerate | (ordered.valid & inside & (ordered.p.key == before)))
    recent, moves = h.past(flaw), dut.promote | dut.keygen
    h.assume(~flaw & ~recent, when=moves)
    flaws, prepared = Signal(2), Signal()
    with h.m.If(flaw):
        h.m.d.sync += flaws.bit_select(prepared, 1).eq(1)
    with h.m.If(moves):
        h.m.d.sync += [prepared.eq(~prepared), flaws.bit_select(~prepared, 1).eq(0)]
    bad = flaws.bit_select(~prepared, 1) | dut.singular

    generating, attempted = Signal(), Signal()
    with h.m.If(dut.attempt):
        h.m.d.sync += attempted.eq(1)
    with h.m.If(dut.keygen | dut.finish):
        h.m.d.sync += [generating.eq(dut.keygen), attempted.eq(0)]
    due = generating & ~dut.running
    h.require(dut.busy == generating)
    h.require(dut.finish == due & attempted & ~bad, dut.attempt == due & ~dut.finish)
    h.cover(dut.finish & h.past(dut.attempt & attempted))

    h.invariant(s.preparing == generating & ~attempted, s.attempting == attempted)
    h.invariant(generating, when=attempted)
    h.invariant(s.previous == Cat(before, inside), s.flaw == recent)
    h.invariant(s.flawed == flaws.bit_select(~prepared, 1))
    h.invariant(s.next_flawed | s.flaw == flaws.bit_select(prepared, 1))


def proofs() -> Iterator[Proof]:
    """None: each is proven whole at real size."""
    yield from ()


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    for consumers in (1, 2, 3):
        yield Proof(
            name=f"point-demux/{consumers}-way/{params.name}",
            claim="The consumer that was selected last gets every word, and only it can stall them",
            config=f"{2 * params.m + 1} bits",
            build=partial(_demux, width=2 * params.m + 1, consumers=consumers),
            method=Induction(1),
            assumptions=("one consumer is selected at a time",),
            mutants=(
                Mutant(PointDemux._build, "self.i.valid & chosen", "self.i.valid"),
                Mutant(PointDemux._build, "~route | ", "route | "),
            ),
        )
    yield Proof(
        name=f"syndrome-feed/{params.name}",
        claim="Under any stalls, each point goes out once, with its weight if its bit of C0 is set "
        "and else with zero, and each root goes out once as it is",
        config=f"m = {params.m}, {params.rows} rows",
        build=partial(_feed, bits=params.m, rows=params.rows),
        shallow=partial(_feed, bits=params.m, rows=11),
        method=Induction(1),
        assumptions=("points and roots never come at once",),
        mutants=(
            Mutant(SyndromeFeed._build, "bit_select(bit, 1)", "bit_select(~bit, 1)"),
            Mutant(SyndromeFeed._build, "bit.all() | points.p.last", "bit.all()"),
        ),
    )
    yield Proof(
        name="retries/judge",
        claim="An attempt is kept if it has no two equal numbers, no degenerate g and no singular "
        "matrix, and else another starts. The flaws of the next attempt have no say",
        config=f"numbers of {SORT_KEY_BITS} bits",
        build=_retries,
        method=Induction(1),
        assumptions=(
            "KEYGEN starts only when the engine is idle",
            "no flaw comes in the cycle of a promotion or of KEYGEN's start, or in the one before",
        ),
        mutants=(
            Mutant(RetryController._build, "(flawed | self", "(flawed | next_flawed | self"),
            Mutant(RetryController._build, "repeats | self.degenerate", "self.degenerate"),
        ),
    )
