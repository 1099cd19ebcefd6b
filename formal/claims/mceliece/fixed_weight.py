"""The error vector."""

import struct
from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux

from mc_hw.gates import FixedWeight
from mc_hw.gates.prim.logic import ceil_div, gate
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from .shared import counts, cut_memories, element, pack, split, toy, unpack

_DEADLINE = 32  # cycles for two rounds of six draws


def _sampler(params: McElieceParameters) -> FixedWeight:
    return FixedWeight(length=params.n, weight=params.t, draws=params.tau, bits=params.m)


def _filter(h: Harness, params: McElieceParameters) -> None:
    dut, s = h.add(_sampler(params))
    h.free(dut.cmd.valid, dut.i.valid, dut.i.payload, dut.o.ready)
    cut_memories(h)
    t, write = params.t, s.kept.entries.port.write
    counts(h, s, "drawn", params.tau, s.step)
    h.require(transfer(dut.i) == s.step & (s.drawn % 4 == 0))
    h.require(s["word"] == h.past(Mux(transfer(dut.i), dut.i.payload, s["word"] >> 16 * s.step)))

    full = s.kept.port.full
    held = h.let(Mux(full, t, s.kept["count"]))
    h.invariant(s.kept["count"] < t, when=~full)
    draw = h.past(s["word"][: params.m])
    keep = h.let(h.past(s.step, 2) & (draw < params.n) & (held < t))
    h.require(write.en == keep)
    h.require(write.addr == held, write.data == draw, when=keep)
    h.require(held == h.past(gate(~s.deciding, held + keep)))

    # No draw is on its way while a round is decided.
    tail = [s.deciding_in3, s.deciding_in2, s.deciding_in1, s.deciding]
    playing = s.kept.playing
    h.invariant(sum([s.idle, s.drawing, *tail, playing, dut.o.valid & dut.o.p.last]) == 1)
    h.invariant(s.drawing | tail[0], when=s.fresh)
    h.invariant(s.drawing | tail[0] | tail[1], when=s.in_range)
    h.invariant(playing | dut.o.p.last, when=dut.o.valid)
    h.invariant(s.kept.played == 0, when=~playing)
    counts(h, s.kept, "played", t, playing & (~dut.o.valid | dut.o.ready))

    # The history holds the draws kept in this round, the newest first.
    planes = s.history.series("plane", len(write.data))
    h.invariant(*(alive == (held > age) for age, alive in enumerate(s.history.alive)))
    for plane, bit in zip(planes, draw, strict=False):
        h.require(plane == h.past(Mux(keep, Cat(bit, plane[:-1]), plane)))
    hits = Cat(element(planes, age) == draw[: len(planes)] for age in range(t - 1))
    repeats = h.past(keep & (hits & s.history.alive).any())
    failed = h.let(s.repeated | (held < t))
    starts = transfer(dut.cmd) | s.deciding & failed
    h.require(s.repeated == h.past(~starts & (s.repeated | repeats)))
    h.require(s.kept.port.play == s.deciding & ~failed)
    h.require(s.drawing == h.past(starts | s.drawing & ~(s.step & s.drawn_final)))
    h.cover(repeats & s.drawing)


def _whole(h: Harness, params: McElieceParameters, *, stalls: bool) -> None:
    m, t, tau = params.m, params.t, params.tau

    def sample(packed: int) -> int:
        """The positions, and above them that the round is kept."""
        positions = mceliece.fixed_weight(params, struct.pack(f"<{tau}H", *unpack(packed, m, tau)))
        return pack([*positions, 1], m) if positions else 0

    dut, _ = h.add(_sampler(params))
    offer = h.any() | h.past(dut.cmd.valid & ~dut.cmd.ready)
    h.m.d.comb += Cat(dut.cmd.valid, dut.o.ready).eq(Cat(offer, h.any()) if stalls else 0b11)
    rounds = [h.constant(64 * ceil_div(tau, 4)) for _ in range(2)]
    h.send(dut.i, split(Cat(rounds), 64), stalls=stalls)
    first, second = (
        h.table(sample, h.let(Cat(draw[:m] for draw in split(words, 16)[:tau])), m * t + 1)
        for words in rounds
    )
    positions = split(Cat(Mux(first[-1], first, second)[:-1], second[:-1]), m)
    received = h.count(transfer(dut.o), 2 * t)
    for index, position in enumerate(positions):
        due = dut.o.valid & (received == index)
        h.require(dut.o.p.position == position, dut.o.p.last == (index % t == t - 1), when=due)
    commands = h.count(transfer(dut.cmd), 2)
    total = t * (first[-1] + second[-1])
    h.require(received < total, received < t * commands, when=dut.o.valid)
    if not stalls:
        h.require(received == total, when=h.count(1, _DEADLINE) == _DEADLINE)
    h.cover(received == 2 * t)


def proofs() -> Iterator[Proof]:
    claim = (
        "Of any two rounds, only those that `spec.mceliece.fixed_weight` keeps come out, "
        "in order, one for a command and with its positions"
    )
    yield Proof(
        name="fixed-weight/whole-stalled",
        claim=f"{claim}, under any stalls",
        config="n = 2, t = 2, 5 draws of 1 bit",
        size="reduced",
        build=partial(_whole, params=toy(m=1, q=2, n=2, t=2, tau=5), stalls=True),
        method=Bounded(30),
        mutants=(Mutant(FixedWeight._build, "drawing & (self.i.valid | in_word)", "drawing"),),
    )
    yield Proof(
        name="fixed-weight/whole",
        claim=f"{claim}; all of them do",
        config="n = 3, t = 3, 6 draws of 2 bits",
        size="reduced",
        build=partial(_whole, params=toy(m=2, q=4, n=3, t=3, tau=6), stalls=False),
        method=Bounded(_DEADLINE + 1),
        assumptions=("no stalls",),
        mutants=(
            Mutant(FixedWeight._build, "depth=self._weight - 1", "depth=self._weight - 2"),
            Mutant(FixedWeight._build, "forget.eq(deciding)", "forget.eq(failed)"),
        ),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield Proof(
        name=f"fixed-weight/filter/{params.name}",
        claim="A draw is stored exactly if it is among the first t below n, and a round is played "
        "exactly if t were stored and none equals one before it",
        config=f"n = {params.n}, t = {params.t}, {params.tau} draws",
        build=partial(_filter, params=params),
        method=Induction(4),
        sweep=True,
        mutants=(Mutant(FixedWeight._build, "(repeated | ~kept.full)", "~kept.full"),),
    )
