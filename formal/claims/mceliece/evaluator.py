"""A polynomial's values on the whole field."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Value

from mc_hw.gates import PolynomialEvaluator
from mc_hw.gates.gf.folded_vector import FoldedVector
from mc_hw.gates.goppa.evaluator import _GROUP
from mc_hw.gates.prim.logic import ceil_div, gate, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from .shared import (
    GF4,
    GF8,
    counts,
    element,
    folded,
    loads,
    pack,
    ring,
    split,
    times,
    times_constant,
    turns,
    unpack,
)


def _points(field: Field) -> list[int]:
    """The powers of the smallest generator, and then zero."""
    for alpha in range(2, 1 << field.bits):
        powers = [1]
        while (power := field.multiply(powers[-1], alpha)) != 1:
            powers.append(power)
        if len(powers) == (1 << field.bits) - 1:
            return [*powers, 0]
    raise ValueError("the field has no generator")


def _steps(h: Harness, field: Field, t: int, folds: int) -> None:
    dut, s = h.add(PolynomialEvaluator(field, degree=t, folds=folds))
    i, o, powers, lanes = dut.i, dut.o, _points(field)[:-1], ceil_div(t, folds)
    h.free(i.valid, i.payload, o.ready)
    advance = h.let(~o.valid | o.ready)
    step, at_zero = h.let(s.scanning & advance), s.scanned_final
    chunk = counts(h, s, "chunk", folds, step)
    ends = h.let(chunk == folds - 1)
    counts(h, s, "scanned", 1 << field.bits, step & ends)
    chunks = ring(s, "term", field, folds)
    terms = chunks[0]
    loading, shifted = loads(h, s, ~s.scanning, terms, t, folds)
    factors = powers[folds - 1 :: folds][:lanes]
    images = [[field.multiply(factor, 1 << b) for factor in factors] for b in range(field.bits)]
    back = []
    for bit, loaded in enumerate(shifted):
        masks = [Const(pack([image >> bit & 1 for image in row], 1), lanes) for row in images]
        product = xor_all(term & mask for term, mask in zip(terms, masks, strict=True))
        back.append(Mux(s.scanning, product, loaded))
    turns(h, chunks, back, h.let(step | loading))
    for name, exponent in [("point", 1), ("leading", t)] + [("inverse", -1)] * (folds > 1):
        product = times_constant(h, field, powers[exponent], s[name])
        h.require(s[name] == h.past(Mux(step & ends & ~at_zero, product, s[name])))

    # Solvers stall on a long sum in another order, so this one is grouped like the component's.
    total = element(terms, 0) ^ gate(ends, s.leading)
    for start in range(1, lanes, _GROUP):
        total ^= Cat(plane[start : start + _GROUP].xor() for plane in terms)
    value = h.past(Mux(at_zero, gate(chunk == 0, element(terms, 0)), total), 2)
    if folds > 1:
        h.require(s.divisor == h.past(Mux(advance, gate(chunk != 0, s.inverse), s.divisor)))
        value ^= h.past(times(h, field, o.p.value, s.divisor))
    flowed, out = h.past(advance) & h.past(advance, 2), Cat(o.payload, o.valid)
    point, flags = gate(~at_zero, s.point), Cat(at_zero, s.scanning & ends)
    expected = h.let(Cat(h.past(point, 2), value, h.past(flags, 2)))
    h.require(*(a == b for a, b in zip(out, expected, strict=True)), when=flowed)
    h.require(out == h.past(out), when=h.past(~advance))
    h.cover(flowed & o.valid & (o.p.value == 0))


def _values(h: Harness, field: Field, monic: Value) -> list[Value]:
    """The model's values of a polynomial, in the order of the evaluator."""
    points, bits = _points(field), field.bits

    def evaluate(packed: int) -> int:
        coefficients = unpack(packed, bits, len(monic) // bits)
        return pack(mceliece.evaluate(field, coefficients, points), bits)

    values = split(h.table(evaluate, monic, bits << bits), bits)
    return [Cat(Const(x, bits), value, x == 0) for x, value in zip(points, values, strict=True)]


def _whole(h: Harness, field: Field, degree: int, folds: int, *, stalls: bool) -> None:
    dut, _ = h.add(PolynomialEvaluator(field, degree=degree, folds=folds))
    first, second = (h.constant(degree * field.bits) for _ in range(2))
    h.send(dut.i, split(Cat(first, second), field.bits), stalls=stalls)
    h.expect(dut.o, _values(h, field, first) + _values(h, field, second), stalls=stalls)


def proofs() -> Iterator[Proof]:
    claim = "Two polynomials in a row give each point once, with `spec.mceliece.evaluate`'s value"
    drifting = Mutant(PolynomialEvaluator._build, "final_chunk & ~at_zero", "final_chunk")
    hasty = Mutant(PolynomialEvaluator._build, "scanning & pipe.advance", "scanning")
    unpadded = Mutant(FoldedVector.loader, "gate(real, i.payload)", "i.payload")
    for name, field, degree, folds, stalls, cycles, mutant in (
        ("whole", GF8, 3, 1, False, 28, drifting),
        ("whole-stalled", GF4, 2, 1, True, 19, hasty),
        ("whole-folded", GF4, 5, 4, False, 54, unpadded),
        ("whole-stalled-folded", GF4, 3, 2, True, 30, hasty),
    ):
        yield Proof(
            name=f"evaluator/{name}",
            claim=claim + ", under any stalls" * stalls,
            config=folded(f"GF({1 << field.bits}), degree {degree}", folds),
            size="reduced",
            build=partial(_whole, field=field, degree=degree, folds=folds, stalls=stalls),
            method=Bounded(cycles),
            assumptions=() if stalls else ("no stalls",),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    yield Proof(
        name=f"evaluator/steps/{params.name}",
        claim="A step scales a chunk's terms by the powers of a generator that the last chunk "
        "needs; two moves later their sum is added to the value so far over the point, or at the "
        "last point the constant term alone",
        config=folded(f"GF(2^{params.m}), degree {params.t}", config.folds),
        build=partial(_steps, field=params.field, t=params.t, folds=config.folds),
        method=Induction(2),
        sweep=True,
        mutants=(
            Mutant(PolynomialEvaluator._build, "range(1, terms.lanes", "range(2, terms.lanes"),
        ),
    )
