"""The error locator."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux

from mc_hw.gates import BerlekampMassey
from mc_hw.gates.prim.logic import gate, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters, mceliece

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from .shared import FEW, GF4, GF8, Planes, element, pack, split, square, times, unpack


def _doubled(field: Field, planes: Planes) -> Planes:
    images = [field.multiply(2, 1 << i) for i in range(field.bits)]
    return [
        xor_all(plane for plane, image in zip(planes, images, strict=True) if image >> bit & 1)
        for bit in range(field.bits)
    ]


def _iterate(h: Harness, s: Scope, field: Field, t: int, digit: int) -> None:
    cells, thetas, partials = (s.series(stem, field.bits) for stem in ("cell", "theta", "partial"))
    above = [Cat(cell[1:], bit) for cell, bit in zip(cells, s.incoming, strict=True)]
    live = [h.let(theta & s.alive) for theta in thetas]
    totals: Planes = partials
    for bit in range(-1, -digit - 1, -1):
        totals = [
            h.let(total ^ gate(s.gamma_digits[bit], cell) ^ gate(s.discrepancy_digits[bit], theta))
            for total, cell, theta in zip(_doubled(field, totals), above, live, strict=True)
        ]
    for cell, theta, part, total, upper in zip(cells, thetas, partials, totals, above, strict=True):
        h.require(part == h.past(gate(s.summing, total)))
        h.require(cell == h.past(Mux(s.committing, total, cell)))
        h.require(theta == h.past(Mux(s.swapping, upper, theta)))

    fetching = h.let(s.primed | (s.phase_final & ~s.iteration_final))
    judging, discrepancy = s.judging, element(cells, 0)
    h.require(judging == h.past(fetching))
    lengthens = h.let((discrepancy != 0) & (s.slack >= 0))
    # The slack is the iteration less twice the length, and there are 2t iterations.
    slack = h.let(Mux(lengthens, -s.slack - 1, s.slack + 1), range(-2 * t, 2 * t + 1))
    updated = Cat(Mux(lengthens, discrepancy, s.gamma), lengthens)
    h.require(Cat(s.gamma, s.lengthening) == h.past(updated), when=h.past(judging & s.solving))
    restarts = s.port.o.valid & s.port.o.ready & s.port.o.p.last
    h.require(s.slack == h.past(Mux(restarts, 0, Mux(judging, slack, s.slack))))
    for digits, factor in ((s.gamma_digits, s.gamma), (s.discrepancy_digits, element(totals, 0))):
        following = h.let(Mux(fetching, factor, digits << digit), len(digits))
        h.require(digits == h.past(following), when=h.past(s.solving | fetching))
    h.cover(h.past(judging & lengthens))


def _divide(h: Harness, s: Scope, field: Field, t: int) -> None:
    o = s.port.o
    moved = h.past(~o.valid | o.ready)
    cells = s.series("cell", field.bits)
    for index in range(t + 1):
        picked = moved & h.past(s.index == index)
        h.require(s.coefficient == h.past(element(cells, index)), when=picked)
    lowered = h.let(s.index - (s.sending & (~o.valid | o.ready)), range(t + 1))
    h.require(s.index == h.past(lowered), when=h.past(~s.turn_final))
    product = times(h, field, s.factor, s.coefficient)
    h.require(o.p.element == Mux(moved, h.past(product), h.past(o.p.element)))
    following = Mux(s.turn[0], square(h, field, o.p.element), Mux(s.settled, 1, s.factor))
    h.require(s.factor == h.past(following), o.p.exact == (s.slack == 0))


def _steps(h: Harness, field: Field, t: int, digit: int) -> None:
    dut, s = h.add(BerlekampMassey(field, t=t, digit_bits=digit))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    _iterate(h, s, field, t, digit)
    _divide(h, s, field, t)


def _whole(h: Harness, field: Field, digit: int, runs: int, *, stalls: bool) -> None:
    t, bits = 2, field.bits

    def solve(packed: int) -> int:
        """σ, and above it that the length is t and that it is no more."""
        sigma, length = mceliece.berlekamp_massey(field, unpack(packed, bits, 2 * t))
        return pack([*sigma, (length == t) | 2], bits) if length <= t else 0

    dut, _ = h.add(BerlekampMassey(field, t=t, digit_bits=digit))
    sequences = [h.constant(2 * t * bits) for _ in range(runs)]
    h.send(dut.i, [word for sequence in sequences for word in split(sequence, bits)], stalls=stalls)
    words = []
    for sequence in sequences:
        *sigma, (exact, usable) = split(h.table(solve, sequence, t * bits + 2), bits)
        for j, coefficient in enumerate(sigma):
            words.append(Cat(Mux(usable, coefficient, dut.o.p.element), j == t - 1, exact))
    h.expect(dut.o, words, stalls=stalls)
    h.cover(exact)


def proofs() -> Iterator[Proof]:
    claim = (
        "`exact` tells whether `spec.mceliece.berlekamp_massey` finds the length t, "
        "and σ is its σ unless the length is more"
    )
    tie = Mutant(BerlekampMassey._solve, "slack >= 0", "slack > 0")
    stale = Mutant(BerlekampMassey._build, ", slack.eq(0)]", "]")
    hasty = Mutant(BerlekampMassey._send, "pipe.data(product", "delay(m, product")
    for name, cases, field, digit, runs, stalls, cycles, mutant in (
        ("whole", "any sequence", GF8, 2, 1, False, 30, tie),
        ("whole-twice", "any two sequences in a row", GF4, 1, 2, False, 54, stale),
        ("whole-stalled", "any sequence under any stalls", GF4, 2, 1, True, 26, hasty),
    ):
        yield Proof(
            name=f"berlekamp-massey/{name}",
            claim=f"For {cases}, {claim}",
            config=f"GF({1 << field.bits}), t = 2, {digit}-bit digits",
            size="reduced",
            build=partial(_whole, field=field, digit=digit, runs=runs, stalls=stalls),
            method=Bounded(cycles),
            assumptions=(FIRST_USE,) * (runs == 1) + (NO_STALLS,) * (not stalls),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    digit = config.bm_digit_bits
    yield Proof(
        name=f"berlekamp-massey/steps/{params.name}",
        claim="A step adds one digit of both products in every cell, an iteration updates γ and "
        "the length as the algorithm says, and each step of the division is a product or a square",
        config=f"GF(2^{params.m}), t = {params.t}, {digit}-bit digits",
        build=partial(_steps, field=params.field, t=params.t, digit=digit),
        shallow=partial(_steps, field=params.field, t=FEW, digit=digit),
        method=Induction(1),
        sweep=True,
        mutants=(Mutant(BerlekampMassey._solve, "~slack", "-slack"),),
    )
