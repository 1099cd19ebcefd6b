"""A polynomial's values and roots, at several points in a cycle."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates.gf.arithmetic import primitive
from mc_hw.gates.goppa.lanes import FourierLanes, ShiftLanes, lanes_for
from mc_hw.gates.goppa.wide_evaluator import WideEvaluator
from mc_hw.gates.prim.logic import ceil_div, gate, or_all, select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters, mceliece

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from ..assumptions import NO_STALLS
from .shared import (
    FEW,
    GF8,
    GF16,
    counts,
    element,
    linear,
    pack,
    split,
    times,
    times_constant,
    unpack,
)

_WRONG_LANES = {
    FourierLanes: Mutant(FourierLanes.values, "(lane + shift)", "(lane - shift)"),
    ShiftLanes: Mutant(ShiftLanes._value, "lowest + phase", "lowest"),
}


def _power(field: Field, exponent: int) -> int:
    return field.power(primitive(field).power(1), exponent % ((1 << field.bits) - 1))


def _plain(h: Harness, field: Field, coordinates: Value) -> Signal:
    """The element that has these coordinates in the lanes' basis."""
    elements = {number: each for each, number in lanes_for(field).basis.coordinates.items()}
    return linear(h, elements.__getitem__, coordinates)


def _lanes(h: Harness, field: Field, t: int) -> None:
    lanes, bits = lanes_for(field), field.bits
    elements = {number: each for each, number in lanes.basis.coordinates.items()}
    place = h.constant(range(bits * (t + 1)))
    h.assume(place < bits * (t + 1))
    values = lanes.values(
        h.m, split(h.let(Cat(place == at for at in range(bits * (t + 1)))), t + 1)
    )

    def value(exponent: int, place: int) -> int:
        bit, degree = divmod(place, t + 1)
        return field.multiply(elements[1 << bit % bits], _power(field, exponent * degree))

    due = h.past(1, lanes.latency)
    for lane, found in enumerate(values):
        expected = h.table(partial(value, lanes.first + lane * lanes.ratio), place, bits)
        h.require(_plain(h, field, found) == expected, when=due)
    h.cover(due & values[-1].any())


def _steps(h: Harness, field: Field, t: int) -> None:
    dut, s = h.add(WideEvaluator(field, degree=t))
    lanes, order, i = lanes_for(field), (1 << field.bits) - 1, dut.i
    h.free(i.valid, i.payload)
    h.m.d.comb += dut.search.eq(h.constant())
    steps = ceil_div(order, lanes.count)
    counts(h, s, "loaded", t, transfer(i))
    counts(h, s, "lane", lanes.count, s.scanning & ~dut.search & ~s.at_zero)
    counts(h, s, "scanned", steps, s.step & ~s.at_zero)
    h.require(s.step == s.scanning & (dut.search | s.at_zero | (s.lane == lanes.count - 1)))

    planes, scales, loads = s.series("term", field.bits), h.past(s.step), h.past(transfer(i))
    vanishes = h.past(s.step & ~s.at_zero & (s.scanned == steps - 1))
    terms = [_plain(h, field, element(planes, j)) for j in range(t + 1)]
    shifted = [*terms[1:t], h.past(i.payload), 1]
    for j, (term, loaded) in enumerate(zip(terms, shifted, strict=True)):
        scaled = times_constant(h, field, _power(field, lanes.stride * j), term)
        following = Mux(scales, gate(~vanishes | (j == 0), scaled), Mux(loads, loaded, term))
        h.require(term == h.past(following))
    base = Mux(s.step, times_constant(h, field, _power(field, lanes.stride), s.base), s.base)
    point = Mux(s.step, base, times_constant(h, field, _power(field, lanes.ratio), s.point))
    for register, moved in ((s.base, base), (s.point, point)):
        h.require(register == h.past(Mux(s.scanning, moved, _power(field, lanes.first))))

    lag, is_fourier = lanes.latency + 2, isinstance(lanes, FourierLanes)
    final = s.series("transform5_", field.bits) if is_fourier else []
    values = [element(final, p) if is_fourier else s[f"lane{p}"] for p in range(lanes.count)]
    fresh = [
        Mux(s.at_zero, p == 0, s.scanned * lanes.count + p < order) for p in range(lanes.count)
    ]
    flags = h.past(Cat(value == 0 for value in values)) & h.past(Cat(fresh), lag)
    tag, last = h.past(gate(~s.at_zero, s.point), lag), h.past(s.at_zero, lag)
    value = h.past(_plain(h, field, select(h.past(s.lane, lag - 1), values)))
    h.require(dut.zeros.valid == h.past(s.scanning & dut.search, lag))
    h.require(dut.o.valid == h.past(s.scanning & ~dut.search, lag + 1))
    h.require(dut.zeros.p.as_value() == Cat(flags, tag, last))
    h.require(dut.o.p.as_value() == h.past(Cat(tag, value, last)))
    h.cover(dut.zeros.valid & dut.zeros.p.flags.any())


def _whole(h: Harness, field: Field, degree: int) -> None:
    """Follows one point, which the solver picks, through a scan for values and one for roots."""
    bits = field.bits
    dut, _ = h.add(WideEvaluator(field, degree=degree))
    o, zeros, point = dut.o, dut.zeros, h.constant(bits)

    def evaluate(packed: int) -> int:
        return pack(mceliece.evaluate(field, unpack(packed, bits, degree), range(1 << bits)), bits)

    first, second = (h.constant(degree * bits) for _ in range(2))
    value, other = (
        h.table(evaluate, p, bits << bits).word_select(point, bits) for p in (first, second)
    )
    search = h.count(o.valid & o.p.last, 1)
    sent = h.count(transfer(dut.i), 2 * degree)
    h.m.d.comb += [
        dut.search.eq(search),
        dut.i.valid.eq(sent < degree * (1 + search)),
        dut.i.payload.eq(Cat(first, second).word_select(sent, bits)),
    ]
    given = o.valid & (o.p.point == point)
    h.require(o.p.value == value, when=given)
    h.require(h.count(given, 1), when=search)
    lanes = (times(h, field, zeros.p.tag, Const(offset, bits)) == point for offset in dut.offsets)
    flagged = gate(zeros.valid, Cat(lanes) & zeros.p.flags)
    found = Signal(4)
    h.m.d.sync += found.eq(found + sum(flagged))
    ended = h.count(zeros.valid & zeros.p.last, 1)
    h.require(found == (other == 0), ~or_all([o.valid, zeros.valid]), when=ended)
    h.cover(ended & found)


def proofs() -> Iterator[Proof]:
    twice = Mutant(WideEvaluator._build, "(1 << fresh) - 1", "(1 << lanes.count) - 1")
    for name, field, degree, cycles, mutant in (
        ("fourier", GF16, 2, 38, Mutant(WideEvaluator._terms, "to_zero | self.wipe", "self.wipe")),
        ("shifts", GF8, 3, 36, twice),
    ):
        yield Proof(
            name=f"wide-evaluator/whole-{name}",
            claim="One polynomial gives `spec.mceliece.evaluate`'s value at each point, and the "
            "next one a single flag for each root and none else",
            config=f"GF({1 << field.bits}), degree {degree}",
            size="reduced",
            build=partial(_whole, field=field, degree=degree),
            method=Bounded(cycles),
            assumptions=(NO_STALLS,),
            mutants=(mutant,),
        )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    field, described = params.field, f"GF(2^{params.m}), degree {params.t}"
    yield Proof(
        name=f"wide-evaluator/lanes/{params.name}",
        claim="Each bit of each term reaches each lane, times its offset to the term's power",
        config=described,
        build=partial(_lanes, field=field, t=params.t),
        shallow=partial(_lanes, field=field, t=FEW),
        method=Bounded(5),
        assumptions=(
            "one bit is set: the lanes are built of XORs alone, so the rest is their sum",
        ),
        mutants=(_WRONG_LANES[type(lanes_for(field))],),
    )
    yield Proof(
        name=f"wide-evaluator/steps/{params.name}",
        claim="A step scales each term by its power of the stride, and the last leaves the "
        "constant one; a flag is set if its lane is zero and is for a new point, and a value is "
        "its lane's",
        config=described,
        build=partial(_steps, field=field, t=params.t),
        shallow=partial(_steps, field=field, t=FEW),
        method=Induction(6),
        assumptions=("`search` stays",),
        mutants=(Mutant(WideEvaluator._terms, "stride * j", "stride * (j + 1)"),),
    )
