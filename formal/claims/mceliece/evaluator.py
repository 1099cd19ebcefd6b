"""A polynomial's values on the whole field, and the roots among them."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates import PolynomialEvaluator
from mc_hw.gates.gf.folded_vector import FoldedVector
from mc_hw.gates.goppa.evaluator import _GROUP
from mc_hw.gates.prim.logic import ceil_div, gate, or_all, xor_all
from mc_hw.kem import McElieceConfig
from mc_hw.kem.mceliece.root_finder import RootFinder
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import FIRST_USE
from .shared import (
    GF4,
    GF8,
    counts,
    cut_memories,
    element,
    folded,
    loads,
    pack,
    ring,
    split,
    times,
    times_constant,
    toy,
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


def _count(h: Harness, params: McElieceParameters) -> None:
    dut, s = h.add(RootFinder(params))
    values, missing, t = dut.values, dut.missing, params.t
    h.free(values.valid, values.payload, dut.position, dut.weight)
    h.free(dut.positions.ready, dut.points.ready, missing.ready)
    cut_memories(h)
    ended = [h.past(values.valid & values.p.last, cycles) for cycles in range(6)]
    h.assume(~values.valid, when=or_all(ended[1:5]))
    h.assume(~missing.valid, when=ended[4])

    # The roots of this scan and of the one before, counted up to t.
    root = h.let(h.past(values.valid & (values.p.value == 0)) & (dut.position < params.n))
    seen, total = Signal(range(t + 1)), Signal(range(t + 1))
    h.m.d.sync += seen.eq(seen + (root & (seen < t)))
    with h.m.If(ended[1]):
        h.m.d.sync += [total.eq(seen + (root & (seen < t))), seen.eq(0)]
    h.invariant(seen <= t)
    h.require(missing.valid, missing.p.element == (total < t), missing.p.last, when=ended[5])
    h.require(missing.valid == ended[5] | h.past(missing.valid & ~missing.ready))
    h.require(missing.p.element == h.past(missing.p.element), when=~ended[5])

    held = h.let(Mux(ended[3] | ended[4], total, h.past(seen)))
    entries = {"positions": dut.position, "points": Cat(h.past(values.p.point), dut.weight)}
    for name, entry in entries.items():
        found = s[f"{name}_list"]
        write = found.entries.port.write
        h.invariant(found["count"] == held[: len(write.addr)], found.port.full == (held == t))
        h.require(write.en == h.past(root & (seen < t)), found.port.play == ended[4])
        h.require(write.addr == h.past(seen), write.data == h.past(entry), when=write.en)
    h.cover(ended[5] & ~missing.p.element)


def _whole_roots(h: Harness) -> None:
    n, t = 6, 2
    dut, _ = h.add(RootFinder(toy(m=3, n=n, t=t)))
    values = _values(h, GF8, h.constant(3 * t))
    places = [h.constant(6) for _ in values]
    sent = h.count(dut.values.valid, len(values))
    h.m.d.comb += dut.values.valid.eq(h.any() & (sent != len(values)))
    h.m.d.comb += dut.values.payload.eq(Cat(values).word_select(sent, 7))
    h.m.d.comb += Cat(dut.position, dut.weight).eq(h.past(Cat(places).word_select(sent, 6)))

    count, roots = Const(0), [Const(0)] * t
    for value, place in zip(values, places, strict=True):
        is_root = (value[3:6] == 0) & (place[:3] < n)
        entry = Cat(place[:3], value[:3], place[3:])
        roots = [h.let(root | gate(is_root & (count == k), entry)) for k, root in enumerate(roots)]
        count = h.let(count + is_root, 4)
    for port, part in ((dut.positions, slice(3)), (dut.points, slice(3, 9))):
        listed = [Mux(count > k, root[part], port.p.value) for k, root in enumerate(roots)]
        h.expect(port, [Cat(entry, k == t - 1) for k, entry in enumerate(listed)])
    h.expect(dut.missing, [Cat(count != t, 1)])
    h.cover(count == t)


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
    yield Proof(
        name="roots/whole",
        claim="From the values of `spec.mceliece.evaluate` for any σ, the lists start with its "
        "roots in the support, and `missing` is zero exactly if those are t, under any stalls",
        config="GF(8), n = 6, t = 2",
        size="reduced",
        build=_whole_roots,
        method=Bounded(19),
        assumptions=(FIRST_USE,),
        mutants=(Mutant(RootFinder._build, '"point", 2', '"point", 1'),),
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
    yield Proof(
        name=f"roots/count/{params.name}",
        claim="`missing` is zero exactly if a scan had t or more zeros at positions below n, "
        "and the first t are written to the lists in order. A σ of degree t has no more",
        config=f"n = {params.n}, t = {params.t}",
        build=partial(_count, params=params),
        method=Induction(6),
        assumptions=(
            "no value comes in the four cycles after a scan",
            "`missing` is taken before the next is due",
        ),
        mutants=(
            Mutant(RootFinder._build, "< params.n", "<= params.n - 2"),
            Mutant(RootFinder._build, "too_few.eq(~found.full)", "too_few.eq(0)"),
        ),
    )
