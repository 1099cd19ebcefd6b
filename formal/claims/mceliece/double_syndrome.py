"""Columns of the parity-check matrix, and their sums."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Mux, Signal, Value

from mc_hw._mutants import Mutant
from mc_hw.gates import DoubleSyndrome
from mc_hw.gates._columns import Powers
from mc_hw.gates._logic import gate
from mc_hw.gates._streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.spec import Field, McElieceParameters, mceliece

from ..._harness import Harness
from ..._proof import Bounded, Induction, Proof
from ._shared import (
    FEW,
    GF4,
    GF8,
    GF16,
    counts,
    element,
    pack,
    scaled,
    split,
    square,
    stages,
    times,
)


def _levels(h: Harness, field: Field, t: int) -> None:
    dut, s = h.add(Powers(field, t))
    h.free(dut.probe.valid, dut.probe.payload)
    planes, scalar = list(h.past(dut.probe.p.weight)), dut.probe.p.point
    for level in range(dut.latency - 1):
        h.require(s[f"scalar{level}_0"] == h.past(scalar))
        scalar = s[f"scalar{level}_0"]
        higher = scaled(h, field, scalar, [plane[: t - (1 << level)] for plane in planes])
        after = s.series(f"level{level}_", field.bits)
        for plane, low, high in zip(after, planes, higher, strict=True):
            h.require(plane == h.past(Cat(low, high)))
        planes, scalar = after, square(h, field, scalar)
    h.require(dut.column.payload == Cat(planes))
    h.cover(element(planes, t - 1) == 1)


def _column(h: Harness, field: Field, t: int, probe: Value) -> Value:
    """weight · point^j for each j < t, in planes."""

    def column(packed: int) -> int:
        weight, point = divmod(packed, 1 << field.bits)
        return pack([field.multiply(weight, field.power(point, j)) for j in range(t)], field.bits)

    elements = split(h.table(column, probe, field.bits * t), field.bits)
    return Cat(element(elements, bit) for bit in range(field.bits))


def _whole_powers(h: Harness) -> None:
    dut, _ = h.add(Powers(GF16, 7))
    h.free(dut.probe.valid, dut.probe.payload)
    expected = Cat(_column(h, GF16, 7, dut.probe.payload.as_value()), dut.probe.valid)
    h.require(Cat(dut.column.payload, dut.column.valid) == h.past(expected, dut.latency))
    h.cover(dut.column.valid & dut.column.payload.any())


def _steps(h: Harness, field: Field, t: int) -> None:
    dut, s = h.add(DoubleSyndrome(field, t=t))
    i, o, powers = dut.i, dut.o, s.powers.port
    h.free(i.valid, i.payload, o.ready)
    # The columns have their own proof, so here they are any.
    h.script += ["proc", f"cutpoint *powers/w:level{powers.latency - 2}_*"]
    probe = powers.probe.payload.as_value()
    even, odd = h.past(transfer(i), 2), h.past(transfer(i), 3)
    point, weight = square(h, field, i.p.point), square(h, field, i.p.weight)
    h.require(probe == h.past(Cat(point, weight), 2), when=even)
    odd_weight = times(h, field, s.weight, s.point)
    h.require(Cat(s.point, s.weight) == h.past(Cat(i.p.point, weight)))
    h.require(probe == Cat(h.past(point, 3), h.past(odd_weight, 2)), when=odd)
    h.require(s.own == even | odd, ~(even & odd))
    adding = stages(s, "adding", powers.latency)
    h.require(Cat(adding) == h.past(Cat(s.own, *adding[:-1])))

    fronts, backs = s.series("front", field.bits), s.series("back", field.bits)
    moves = h.let(s.adding | transfer(o))
    for front, back, column in zip(fronts, backs, split(powers.column.payload, t), strict=True):
        new = Mux(o.valid, Cat(front[1:], gate(s.hold, front[0])), front ^ column)
        h.require(Cat(front, back) == h.past(Mux(moves, Cat(back, new), Cat(front, back))))
    counts(h, s, "sent", 2 * t, transfer(o))
    h.require(o.p.element == element(fronts, 0), o.p.last == (s.sent == 2 * t - 1))
    h.cover(odd & h.past(s.adding))


def _whole(h: Harness, field: Field, t: int, *, lends: bool) -> None:
    bits = field.bits

    def term(packed: int) -> int:
        """The model's syndrome of one point, for a g whose value there is 1 / weight."""
        weight, point = divmod(packed, 1 << bits)
        g = [field.power(point, t) ^ field.inverse(weight)] + [0] * (t - 1)
        return pack(mceliece.double_syndrome(field, g, [point], int(weight != 0)), bits)

    dut, s = h.add(DoubleSyndrome(field, t=t, lends=lends))
    words, hold = [h.constant(2 * bits) for _ in range(3)], h.constant()
    a, b, c = (h.table(term, word, 2 * t * bits) for word in words)
    runs = [Cat(words[0], 0, h.constant()), Cat(words[1], 1, hold), Cat(words[2], 1, 0)]
    sent = h.send(dut.i, runs, stalls=not lends)
    sums = [split(total, bits) for total in (a ^ b, gate(hold, a ^ b) ^ c)]
    wanted = [Cat(total, j == 2 * t - 1) for run in sums for j, total in enumerate(run)]
    h.expect(dut.o, wanted, stalls=not lends)
    if lends:
        h.free(dut.probe.valid, dut.probe.payload)
        running, latency = Signal(), s.powers.port.latency
        h.m.d.sync += running.eq(transfer(dut.i) | running & ~(transfer(dut.o) & dut.o.p.last))
        expected = h.past(_column(h, field, t, dut.probe.payload.as_value()), latency)
        h.require(dut.column.valid == h.past(dut.probe.valid, latency))
        due = h.past(dut.probe.valid & ~running, latency)
        h.require(dut.column.payload == expected, when=due)
        h.cover(h.count(due & (sent == 2), 1))


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="powers/whole",
        claim="Every probe gives weight · point^j of `spec.Field`, for each j < t",
        config="GF(16), t = 7",
        size="reduced",
        build=_whole_powers,
        method=Induction(4),
        mutants=(Mutant(Powers._build, "gf.square(field, matrix[0])", "matrix[0]"),),
    )
    claim = (
        "Runs of two points and of one give the sums of `spec.mceliece.double_syndrome`, "
        "held or not"
    )
    yield Proof(
        name="double-syndrome/whole",
        claim=f"{claim}, under any stalls",
        config="GF(4), t = 2",
        size="reduced",
        build=partial(_whole, field=GF4, t=2, lends=False),
        method=Bounded(28),
        mutants=(Mutant(DoubleSyndrome._accumulate, "gate(hold, first)", "first"),),
    )
    yield Proof(
        name="double-syndrome/whole-lending",
        claim=f"{claim}, among any probes; a probe between runs gives its column",
        config="GF(8), t = 3",
        size="reduced",
        build=partial(_whole, field=GF8, t=3, lends=True),
        method=Bounded(32),
        assumptions=("no stalls",),
        mutants=(Mutant(DoubleSyndrome._build, "m.If(~own)", "m.If(self.probe.valid)"),),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    field, t = params.field, params.t
    yield Proof(
        name=f"powers/levels/{params.name}",
        claim="Level l appends the column so far times point^(2^l), up to t elements",
        config=f"GF(2^{params.m}), t = {t}",
        build=partial(_levels, field=field, t=t),
        shallow=partial(_levels, field=field, t=FEW),
        method=Induction(2),
        sweep=True,
        mutants=(Mutant(Powers._build, "Cat(low, high)", "Cat(high, low)"),),
    )
    yield Proof(
        name=f"double-syndrome/steps/{params.name}",
        claim="A point asks for the columns of (point², weight²) and (point², weight² · point), "
        "which add to the even and the odd sums in turn; sending shifts the sums out in turn",
        config=f"GF(2^{params.m}), t = {t}",
        build=partial(_steps, field=field, t=t),
        method=Induction(3),
        sweep=True,
        mutants=(Mutant(DoubleSyndrome._build, "gf.square(field, point)", "point"),),
    )
