"""The powers of β, from which the Goppa polynomial comes."""

from collections.abc import Iterator, Sequence
from functools import partial

from amaranth import Cat, Mux

from mc_hw._mutants import Mutant
from mc_hw.gates._logic import gate
from mc_hw.gates._minimal_polynomial import PowerSequence
from mc_hw.gates._streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.spec import Field, McElieceParameters

from ..._harness import Harness, Scope
from ..._proof import Bounded, Induction, Proof
from ..mceliece._shared import (
    FEW,
    GF4,
    counts,
    element,
    pack,
    scaled,
    split,
    stages,
    times_constant,
    unpack,
)

_Extension = Sequence[tuple[int, int]]


def _schedule(h: Harness, s: Scope, t: int) -> None:
    i, o = s.port.i, s.port.o
    counts(h, s, "loaded", t, transfer(i))
    counts(h, s, "shifted", t, s.shifting)
    counts(h, s, "sent", 2 * t, transfer(o))
    h.invariant(sum([i.ready, o.valid, s.shifting, *stages(s, "multiplied", 2)]) == 1)
    h.invariant(s.loaded == 0, when=~i.ready)
    h.invariant(s.shifted == 0, when=~s.shifting)
    h.invariant(s.sent == 0, when=i.ready)
    h.invariant(s.adding == (s.shifted != 0) | s.multiplied_in1)
    h.require(o.p.last == (s.sent == 2 * t - 1))


def _horner(h: Harness, field: Field, t: int, extension: _Extension) -> None:
    dut, s = h.add(PowerSequence(field, t=t, extension=extension))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    _schedule(h, s, t)
    beta, power, product = (s.series(stem, field.bits) for stem in ("beta", "power", "product"))
    terms = scaled(h, field, h.past(element(power, t - 1)), beta)
    carries = {d: times_constant(h, field, f, element(product, t - 1)) for d, f in extension}
    for bit in range(field.bits):
        carry = Cat(carries[d][bit] if d in carries else 0 for d in range(t))
        total = Cat(0, product[bit][:-1]) ^ carry ^ terms[bit]
        h.require(product[bit] == h.past(gate(s.adding, total)))
        moved = Mux(s.shifting, Cat(0, power[bit][:-1]), power[bit])
        following = Mux(dut.i.ready, int(bit == 0), Mux(s.multiplied, product[bit], moved))
        h.require(power[bit] == h.past(following))
        entered = Cat(beta[bit][1:], dut.i.payload[bit])
        h.require(beta[bit] == h.past(Mux(transfer(dut.i), entered, beta[bit])))
    h.require(dut.o.p.element == element(power, 0))
    h.cover(s.multiplied & product[0].any())


def _constant_terms(field: Field, beta: Sequence[int], extension: _Extension) -> Iterator[int]:
    """By the schoolbook product, and then a long division."""
    t = len(beta)
    power = [1] + [0] * (t - 1)
    for _ in range(2 * t):
        yield power[0]
        product = [0] * (2 * t - 1)
        for i, a in enumerate(power):
            for j, b in enumerate(beta):
                product[i + j] ^= field.multiply(a, b)
        while len(product) > t:
            top = product.pop()
            for degree, coefficient in extension:
                product[len(product) - t + degree] ^= field.multiply(top, coefficient)
        power = product


def _whole(h: Harness, t: int, runs: int, *, stalls: bool) -> None:
    field, extension = GF4, ((t - 1, 1), (0, 2))

    def sequence(beta: int) -> int:
        return pack([*_constant_terms(field, unpack(beta, field.bits, t), extension)], field.bits)

    dut, _ = h.add(PowerSequence(field, t=t, extension=extension))
    betas = [h.constant(t * field.bits) for _ in range(runs)]
    h.send(dut.i, [word for beta in betas for word in split(beta, field.bits)], stalls=stalls)
    words = [
        Cat(term, j == 2 * t - 1)
        for beta in betas
        for j, term in enumerate(split(h.table(sequence, beta, 2 * t * field.bits), field.bits))
    ]
    h.expect(dut.o, words, stalls=stalls)


def proofs() -> Iterator[Proof]:
    stale = Mutant(PowerSequence._build, "shifting.eq(~final_power)", "shifting.eq(1)")
    hasty = Mutant(PowerSequence._build, "with m.If(transfer(self.o))", "with m.If(self.o.valid)")
    for name, cases, t, runs, stalls, cycles, mutant in (
        ("whole-twice", "any two β in a row", 3, 2, False, 70, stale),
        ("whole-stalled", "any β under any stalls", 2, 1, True, 26, hasty),
    ):
        yield Proof(
            name=f"power-sequence/{name}",
            claim=f"For {cases}, the output is the constant coefficients of β^j mod F, j < 2t",
            config=f"GF(4), t = {t}",
            size="reduced",
            build=partial(_whole, t=t, runs=runs, stalls=stalls),
            method=Bounded(cycles),
            assumptions=() if stalls else ("no stalls",),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    short = [(degree, factor) for degree, factor in params.extension if degree < FEW]
    yield Proof(
        name=f"power-sequence/horner/{params.name}",
        claim="A step multiplies the product by y mod F and adds β times the power's next "
        "coefficient; t steps from zero make the next power, and the first power is 1",
        config=f"GF(2^{params.m}), t = {params.t}",
        build=partial(_horner, field=params.field, t=params.t, extension=params.extension),
        shallow=partial(_horner, field=params.field, t=FEW, extension=short),
        method=Induction(2),
        sweep=True,
        mutants=(Mutant(PowerSequence._build, "element(product, t - 1)", "element(product, 0)"),),
    )
