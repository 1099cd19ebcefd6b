"""The powers of β, from which the Goppa polynomial comes."""

from collections.abc import Iterator, Sequence
from functools import partial

from amaranth import Cat, Mux, Value

from mc_hw.gates.goppa.power_sequence import PowerSequence
from mc_hw.gates.prim.logic import gate, select, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE, NO_STALLS
from ..mceliece.shared import (
    FEW,
    GF4,
    counts,
    element,
    folded,
    loads,
    pack,
    ring,
    scaled,
    split,
    stages,
    times_constant,
    turns,
    unpack,
)

_Extension = Sequence[tuple[int, int]]


def _schedule(h: Harness, s: Scope, t: int, folds: int) -> Value:
    """Returns the chunk that is being added to."""
    o = s.port.o
    chunk = counts(h, s, "chunk", folds, s.shifting)
    counts(h, s, "shifted", t, s.shifting & (chunk == folds - 1))
    counts(h, s, "sent", 2 * t, transfer(o))
    h.invariant(sum([s.loading, o.valid, s.shifting, *stages(s, "multiplied", 3)]) == 1)
    h.invariant(s.loaded == 0, when=~s.loading)
    h.invariant(s.shifted == 0, chunk == 0, when=~s.shifting)
    h.invariant(s.sent == 0, when=s.loading)
    h.require(s.multiplied == h.past((s.shifted == t - 1) & (chunk == folds - 1), 3))
    h.require(s.adding == h.past(s.shifting, 2), o.p.last == (s.sent == 2 * t - 1))
    return h.past(chunk, 2)


def _horner(h: Harness, field: Field, t: int, extension: _Extension, folds: int) -> None:
    dut, s = h.add(PowerSequence(field, t=t, extension=extension, folds=folds))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    chunk, power = _schedule(h, s, t, folds), s.series("power", field.bits)
    beta, product = (ring(s, name, field, folds) for name in ("beta", "product"))
    loading, shifted = loads(h, s, s.loading, beta[0], t, folds)
    back = [Mux(s.loading, *pair) for pair in zip(shifted, beta[0], strict=True)]
    turns(h, beta, back, h.let(loading | s.adding))

    h.require(s.picked == h.past(select(s.shifted, [element(power, j) for j in range(t)][::-1])))
    terms = scaled(h, field, h.past(s.picked), beta[0])
    coefficients = [element(product[j % folds], j // folds) for j in range(t)]
    top = coefficients[-1]
    if folds > 1:
        top = h.let(Mux(chunk == 0, top, s.top))
        h.require(s.top == h.past(top))
    carries = [(degree, times_constant(h, field, factor, top)) for degree, factor in extension]
    for bit in range(field.bits):
        below = Mux(chunk == 0, Cat(0, product[-1][bit][:-1]), h.past(product[0][bit]))
        carry = xor_all((c[bit] & (chunk == d % folds)) << d // folds for d, c in carries)
        planes = [planes[bit] for planes in product]
        turned = Cat(*planes[1:], below ^ carry ^ terms[bit])
        h.require(Cat(planes) == h.past(gate(s.adding, turned)))
        following = Mux(s.multiplied, element(coefficients, bit), power[bit])
        h.require(power[bit] == h.past(Mux(s.loading, int(bit == 0), following)))
    h.require(dut.o.p.element == element(power, 0))
    h.cover(s.multiplied & product[0][0].any())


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


def _whole(h: Harness, t: int, folds: int, runs: int, *, stalls: bool) -> None:
    field, extension = GF4, [*((degree, 1) for degree in range(1, t)), (0, 2)]

    def sequence(beta: int) -> int:
        return pack([*_constant_terms(field, unpack(beta, field.bits, t), extension)], field.bits)

    dut, _ = h.add(PowerSequence(field, t=t, extension=extension, folds=folds))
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
    forgetful = Mutant(PowerSequence._times_y, "Mux(chunk == 0, top, held)", "top")
    for name, cases, t, folds, runs, stalls, cycles, mutant in (
        ("whole-twice", "any two β in a row", 3, 1, 2, False, 80, stale),
        ("whole-stalled", "any β under any stalls", 2, 1, 1, True, 29, hasty),
        ("whole-folded", "any two β in a row", 3, 2, 2, False, 112, forgetful),
    ):
        yield Proof(
            name=f"power-sequence/{name}",
            claim=f"For {cases}, the output is the constant coefficients of β^j mod F, j < 2t",
            config=folded(f"GF(4), t = {t}", folds),
            size="reduced",
            build=partial(_whole, t=t, folds=folds, runs=runs, stalls=stalls),
            method=Bounded(cycles),
            assumptions=(FIRST_USE,) * (runs == 1) + (NO_STALLS,) * (not stalls),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    short = [(degree, factor) for degree, factor in params.extension if degree < FEW]
    folds = min(config.folds**2, params.t)
    horner = partial(_horner, field=params.field)
    yield Proof(
        name=f"power-sequence/horner/{params.name}",
        claim="A step multiplies the product by y mod F and adds β times the power's next "
        "coefficient, chunk by chunk; t steps from zero make the next power, and the first is 1",
        config=folded(f"GF(2^{params.m}), t = {params.t}", folds),
        build=partial(horner, t=params.t, extension=params.extension, folds=folds),
        shallow=partial(horner, t=FEW, extension=short, folds=min(folds, 2)),
        method=Induction(3),
        sweep=True,
        mutants=(Mutant(PowerSequence._times_y, "element(self._t - 1)", "element(0)"),),
    )
