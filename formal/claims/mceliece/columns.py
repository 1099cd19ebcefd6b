"""Columns of the parity-check matrix."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Value

from mc_hw.gates import DoubleSyndrome
from mc_hw.gates.goppa.columns import Chunks, Columns, Powers
from mc_hw.gates.prim.logic import ceil_div
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters

from ...harness import Harness, Scope
from ...proof import Bounded, Induction, Proof
from .shared import (
    FEW,
    GF8,
    GF16,
    counts,
    element,
    folded,
    linear,
    pack,
    scaled,
    split,
    square,
    stages,
    times,
)

BETWEEN_RUNS = "probes come only between runs"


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


def asks(
    h: Harness, s: Scope, name: str, field: Field, chunks: int, start: Value, *probe: Value
) -> Value:
    """From ``start`` on, ``Powers`` is asked for the chunks of ``probe``. Returns which is next."""
    (point, weight), powers, asking = probe, s.powers.port, s[f"{name}_asking"]
    # The powers have their own proof, so here they are any.
    h.script += ["proc", f"cutpoint *powers/w:level{powers.latency - 2}_*"]
    chunk = counts(h, s, f"{name}_chunk", chunks, asking)
    h.invariant(chunk == 0, when=start)
    h.require(asking == start | (chunk != 0))
    asked = Cat(s.point, powers.probe.payload)
    stride = linear(h, lambda x: field.power(x, chunks), point)
    h.require(asked == h.past(Cat(point, stride, weight)), when=h.past(start))
    following = Cat(s.point, s.stride, times(h, field, s.weight, s.point))
    h.require(asked == h.past(following), when=h.past(chunk != 0))
    h.require(powers.probe.payload.as_value() == Cat(s.stride, s.weight))
    coming = stages(s, f"{name}_coming", 1 + powers.latency)
    h.require(Cat(coming) == h.past(Cat(asking, *coming[:-1])))
    return chunk


def _steps(h: Harness, field: Field, t: int, folds: int, *, lent: bool) -> None:
    dut, s = h.add(
        DoubleSyndrome(field, t=t, folds=folds, lends=True) if lent else Columns(field, t, folds)
    )
    probe, column, chunk = dut.probe, dut.column, s.powers.port.column.payload
    h.free(probe.valid, probe.payload)
    if lent:
        h.free(dut.i.valid, dut.i.payload, dut.o.ready)
        h.assume(~s.sum_asking, when=s.column_asking)
    asks(h, s, "column", field, folds, transfer(probe), probe.p.point, probe.p.weight)
    h.cover(column.valid)
    if folds == 1:
        h.require(column.valid == s.column_coming, column.payload == chunk)
        return
    collected = counts(h, s, "collected", folds, s.column_coming)
    h.require(column.valid == h.past(s.column_coming & (collected == folds - 1)))
    h.require(column.payload == h.past(column.payload), when=~column.valid)
    ages = range(folds, 0, -1)
    chunks = [split(h.past(chunk, age), ceil_div(t, folds)) for age in ages]
    whole = h.let(column.valid & Cat(h.past(s.column_coming, age) for age in ages).all())
    for bit, plane in enumerate(split(column.payload, t)):
        lanes = zip(*(planes[bit] for planes in chunks), strict=True)
        h.require(plane == Cat(lanes)[:t], when=whole)
    h.cover(whole)


def expect_columns(h: Harness, s: Scope, field: Field, t: int, folds: int) -> Value:
    """Any probes give their columns, which stay ``folds`` cycles. Returns that one comes."""
    probe, column = s.port.probe, s.port.column
    h.free(probe.valid, probe.payload)
    latency = s.powers.port.latency + 1 + (folds if folds > 1 else 0)
    due = h.past(transfer(probe), latency)
    expected = h.past(_column(h, field, t, probe.payload.as_value()), latency)
    h.require(column.valid == due)
    for age in range(folds):
        h.require(column.payload == h.past(expected, age), when=h.past(due, age))
    return due


def _whole(h: Harness) -> None:
    _, s = h.add(Columns(GF8, 7, 4))
    h.cover(h.count(expect_columns(h, s, GF8, 7, 4), 3) == 3)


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
    yield Proof(
        name="columns/whole-folded",
        claim="Any probes give weight · point^j of `spec.Field` for each j < t, and a column "
        "stays for a cycle a fold",
        config=folded("GF(8), t = 7", 4),
        size="reduced",
        build=_whole,
        method=Bounded(20),
        mutants=(Mutant(Chunks._give_columns, "probe.ready.eq(~busy)", "probe.ready.eq(1)"),),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig, lends: bool) -> Iterator[Proof]:
    field, t, folds = params.field, params.t, config.folds
    lanes = ceil_div(t, folds)
    yield Proof(
        name=f"powers/levels/{params.name}",
        claim="Level l appends the column so far times point^(2^l), up to t elements",
        config=f"GF(2^{params.m}), t = {lanes}",
        build=partial(_levels, field=field, t=lanes),
        shallow=partial(_levels, field=field, t=FEW),
        method=Induction(2),
        sweep=True,
        mutants=(Mutant(Powers._build, "Cat(low, high)", "Cat(high, low)"),),
    )
    yield Proof(
        name=f"columns/steps/{params.name}",
        claim="A probe asks for n = folds chunks, those of (point^n, weight · point^c), and "
        "element j of its column is lane j // n of chunk j % n",
        config=folded(f"GF(2^{params.m}), t = {t}", folds) + ", lent" * lends,
        build=partial(_steps, field=field, t=t, folds=folds, lent=lends),
        method=Induction(folds),
        assumptions=(BETWEEN_RUNS,) * lends,
        sweep=True,
        mutants=(Mutant(Chunks._ask, "exact_log2(chunks)", "1"),),
    )
