"""The small components that join McEliece's parts directly, beside the crossbar."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Signal

from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.point_demux import PointDemux
from mc_hw.kem.mceliece.retries import SORT_KEY_BITS, RetryController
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


def _retries(h: Harness, *, batch: bool) -> None:
    """Numbers each prepared attempt by the promotions before it, and notes its flaws at once."""
    dut, s = h.add(RetryController(batch=batch))
    ordered = dut.ordered
    h.free(dut.keygen, dut.running, dut.promote, dut.degenerate, dut.singular)
    h.free(ordered.valid, ordered.payload)
    ahead = h.let(h.any() & batch)
    h.m.d.comb += dut.ahead.eq(ahead)
    h.assume(~dut.keygen & ~ahead, when=dut.busy | dut.running)

    inside, before = Signal(), Signal(SORT_KEY_BITS)
    with h.m.If(ordered.valid):
        h.m.d.sync += [inside.eq(~ordered.p.last), before.eq(ordered.p.key)]
    flaw = h.let(dut.degenerate | (ordered.valid & inside & (ordered.p.key == before)))
    recent, moves = h.past(flaw), dut.promote | dut.keygen
    h.assume(~flaw & ~recent, when=moves | dut.finish_ahead)
    flaws, prepared = Signal(2), Signal()
    with h.m.If(flaw):
        h.m.d.sync += flaws.bit_select(prepared, 1).eq(1)
    with h.m.If(moves):
        h.m.d.sync += [prepared.eq(~prepared), flaws.bit_select(~prepared, 1).eq(0)]
    with h.m.Elif(dut.finish_ahead):
        h.m.d.sync += flaws.bit_select(prepared, 1).eq(0)
    bad = flaws.bit_select(~prepared, 1) | dut.singular

    generating, attempted = Signal(), Signal()
    with h.m.If(dut.attempt):
        h.m.d.sync += attempted.eq(1)
    begins, ends = dut.keygen | ahead, dut.finish | dut.finish_ahead
    in_batch, undrawn = Signal(), Signal()
    with h.m.If(dut.draw):
        h.m.d.sync += undrawn.eq(0)
    with h.m.If(begins | ends):
        h.m.d.sync += [generating.eq(begins), attempted.eq(0)]
    with h.m.If(begins):
        h.m.d.sync += [in_batch.eq(ahead), undrawn.eq(ahead)]
    due = generating & ~dut.running
    h.require(dut.busy == generating, dut.draw == due & undrawn)
    h.require(ends == due & attempted & ~bad, dut.attempt == due & ~ends & ~undrawn)
    h.require(dut.finish_ahead == in_batch, dut.finish == ~in_batch, when=ends)
    h.cover(ends & h.past(dut.attempt & attempted) & (in_batch == batch))

    h.invariant(s.preparing == generating & ~attempted, s.attempting == attempted)
    h.invariant(generating, when=attempted | undrawn)
    h.invariant(s.in_batch == in_batch, s.undrawn == undrawn, ~(attempted & undrawn))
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
    for name, batch in (("judge", False), ("batch", True)):
        stale = Mutant(RetryController._build, "with m.If(self.finish_ahead)", "with m.If(0)")
        early = Mutant(RetryController._build, "(prepared & ~undrawn)", "prepared")
        yield Proof(
            name=f"retries/{name}",
            claim="An attempt is kept if it has no two equal numbers, no degenerate g and no "
            "singular matrix, and else another starts. The flaws of the next attempt have no say"
            + ". A batch first draws the newer seed, whose attempt starts without flaws"
            * batch,
            config=f"numbers of {SORT_KEY_BITS} bits",
            build=partial(_retries, batch=batch),
            method=Induction(1),
            assumptions=(
                "a command starts only when the engine is idle",
                "no flaw comes in the cycle of a promotion, of KEYGEN's start or of FINISH_AHEAD's,"
                " or in the one before",
            ),
            mutants=(
                Mutant(RetryController._build, "(flawed | self", "(flawed | next_flawed | self"),
                Mutant(RetryController._build, "repeats | self.degenerate", "self.degenerate"),
                *(stale, early) * batch,
            ),
        )
