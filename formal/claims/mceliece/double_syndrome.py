"""Sums of columns of the parity-check matrix."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Signal

from mc_hw.gates import DoubleSyndrome
from mc_hw.gates.goppa.columns import Chunks
from mc_hw.gates.prim.logic import ceil_div, gate
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from .columns import BETWEEN_RUNS, asks, expect_columns
from .shared import GF4, GF8, counts, element, folded, pack, ring, split, square, stages, turns


def _steps(h: Harness, field: Field, t: int, folds: int, *, lends: bool) -> None:
    dut, s = h.add(DoubleSyndrome(field, t=t, folds=folds, lends=lends))
    i, o, powers = dut.i, dut.o, s.powers.port
    chunks, lanes = 2 * folds, ceil_div(t, folds)
    h.free(i.valid, i.payload, o.ready)
    if lends:
        h.free(dut.probe.valid, dut.probe.payload)
        h.assume(~s.column_asking, when=s.sum_asking)
    word = h.past(Cat(i.p.point, square(h, field, i.p.weight), transfer(i)))
    h.require(Cat(s.taken_point, s.taken_weight, s.taken) == word)
    chunk = asks(h, s, "sum", field, chunks, s.taken, s.taken_point, s.taken_weight)
    rest = counts(h, s, "rest", chunks - 1, s.resting)
    h.invariant(s.resting == s.taken | ((chunk != 0) & (chunk != chunks - 1)))
    h.invariant(rest == gate(s.resting, chunk))

    step = h.let(s.sending & (o.ready | ~o.valid))
    sent = counts(h, s, "sent", chunks * lanes, step)
    summing = stages(s, "summed", powers.latency + chunks + 1)
    h.invariant(sum([s.listening, *summing, s.sending]) == 1, s.sending | (sent == 0))
    h.invariant(o.valid == s.sending & (sent < 2 * t))
    sums = ring(s, "sum", field, chunks)
    back = [
        Mux(s.sending, Cat(front[1:], gate(s.hold, front[0])), front ^ column)
        for front, column in zip(sums[0], split(powers.column.payload, lanes), strict=True)
    ]
    turns(h, sums, back, h.let(s.sum_coming | step))
    h.require(o.p.element == element(sums[0], 0), o.p.last == (sent == 2 * t - 1))
    h.cover((chunk != 0) & h.past(s.sum_coming))


def _whole(h: Harness, field: Field, t: int, folds: int, *, lends: bool) -> None:
    bits = field.bits

    def term(packed: int) -> int:
        """The model's syndrome of one point, for a g whose value there is 1 / weight."""
        weight, point = divmod(packed, 1 << bits)
        g = [field.power(point, t) ^ field.inverse(weight)] + [0] * (t - 1)
        return pack(mceliece.double_syndrome(field, g, [point], int(weight != 0)), bits)

    dut, s = h.add(DoubleSyndrome(field, t=t, folds=folds, lends=lends))
    words, hold = [h.constant(2 * bits) for _ in range(3)], h.constant()
    a, b, c = (h.table(term, word, 2 * t * bits) for word in words)
    runs = [Cat(words[0], 0, h.constant()), Cat(words[1], 1, hold), Cat(words[2], 1, 0)]
    sent = h.send(dut.i, runs, stalls=not lends)
    sums = [split(total, bits) for total in (a ^ b, gate(hold, a ^ b) ^ c)]
    wanted = [Cat(total, j == 2 * t - 1) for run in sums for j, total in enumerate(run)]
    h.expect(dut.o, wanted, stalls=not lends)
    if lends:
        running = Signal()
        h.m.d.sync += running.eq(transfer(dut.i) | running & ~(transfer(dut.o) & dut.o.p.last))
        expect_columns(h, s, field, t, folds)
        h.assume(~dut.probe.valid, when=running)
        h.assume(~s.column_asking, when=s.taken)
        h.cover(h.count(transfer(dut.probe) & (sent == 2), 1))


def proofs() -> Iterator[Proof]:
    unheld = Mutant(DoubleSyndrome._accumulate, "gate(hold, first)", "first")
    no_surplus = Mutant(DoubleSyndrome._accumulate, "m, sums.size,", "m, 2 * self._t,")
    stuck = Mutant(Chunks._ask, "exact_log2(chunks)", "1")
    for name, field, t, folds, lends, cycles, mutant in (
        ("whole", GF4, 2, 1, False, 28, unheld),
        ("whole-lending", GF8, 3, 1, True, 32, stuck),
        ("whole-folded", GF4, 3, 2, False, 44, no_surplus),
        ("whole-lending-folded", GF4, 5, 4, True, 80, stuck),
    ):
        yield Proof(
            name=f"double-syndrome/{name}",
            claim="Runs of two points and of one give the sums of `spec.mceliece.double_syndrome`, "
            f"held or not, {'and each probe gives its column' if lends else 'under any stalls'}",
            config=folded(f"GF({1 << field.bits}), t = {t}", folds),
            size="reduced",
            build=partial(_whole, field=field, t=t, folds=folds, lends=lends),
            method=Bounded(cycles),
            assumptions=("no stalls", BETWEEN_RUNS) * lends,
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig, lends: bool) -> Iterator[Proof]:
    yield Proof(
        name=f"double-syndrome/steps/{params.name}",
        claim="A point asks for n = 2 · folds chunks, those of (point^n, weight² · point^c), which "
        "add to the chunks of the sums in turn; sending shifts the sums out in turn",
        config=folded(f"GF(2^{params.m}), t = {params.t}", config.folds) + ", lending" * lends,
        build=partial(_steps, field=params.field, t=params.t, folds=config.folds, lends=lends),
        method=Induction(1),
        assumptions=(BETWEEN_RUNS,) * lends,
        sweep=True,
        mutants=(Mutant(DoubleSyndrome._build, "gf.square(field, i.p.weight)", "i.p.weight"),),
    )
