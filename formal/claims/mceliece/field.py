"""Products and inverses."""

import operator
from collections.abc import Callable, Iterator
from functools import partial, partialmethod

from amaranth import Cat, Const, Mux, Value

from mc_hw.gates import FieldInverter, FieldMultiplier
from mc_hw.gates.gf import arithmetic as gf
from mc_hw.gates.prim.logic import gate
from mc_hw.kem import McElieceConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, McElieceParameters

from ...harness import Harness
from ...proof import Bounded, Induction, Proof
from .shared import GF16, scaled, times, times_constant

_LONGEST_INVERSION = 11


class _Netted:
    """A value whose every operation makes a signal. As one expression, a product has 2^m terms."""

    def __init__(self, h: Harness, value: Value) -> None:
        self._h, self.value = h, h.let(value)

    def _apply(self, operation: Callable[..., Value], *others: object) -> "_Netted":
        values = (other.value if isinstance(other, _Netted) else other for other in others)
        return _Netted(self._h, operation(self.value, *values))

    __and__ = __rand__ = partialmethod(_apply, operator.and_)
    __xor__ = __rxor__ = partialmethod(_apply, operator.xor)
    __lshift__ = partialmethod(_apply, operator.lshift)
    __rshift__ = partialmethod(_apply, operator.rshift)
    __neg__ = partialmethod(_apply, operator.neg)


def _multiplier(h: Harness, field: Field) -> None:
    dut, _ = h.add(FieldMultiplier(field))
    i, o = dut.i, dut.o
    h.free(i.valid, i.payload, o.ready)
    a, b = i.p.a, i.p.b
    # Solvers stall on the whole product, so each bit of b is added given the bits below it.
    rows = [times_constant(h, field, 1 << k, a) for k in range(field.bits)]
    total, agreed = Const(0), Const(1)
    for k, row in enumerate(rows):
        total, reduced = h.let(total ^ gate(b[k], row)), times(h, field, a, b[: k + 1])
        h.require(*(x == y for x, y in zip(total, reduced, strict=True)), when=agreed)
        agreed = h.let(total == reduced)
    product = h.let(field.multiply(_Netted(h, a), b).value, field.bits)
    for form in (total, Cat(scaled(h, field, a, list(b)))):
        h.require(*(x == y for x, y in zip(form, product, strict=True)))

    h.require(i.ready == ~o.valid | o.ready)
    out = Cat(o.payload, o.valid)
    h.require(out == h.past(Mux(i.ready, Cat(reduced, i.valid), out)))
    h.cover(o.valid & (o.payload == 1) & h.past(i.ready))


def _inverter(h: Harness, field: Field) -> None:
    dut, _ = h.add(FieldInverter(field, tag_bits=field.bits))
    h.free(dut.i.valid, dut.i.payload)
    h.m.d.comb += dut.o.ready.eq(1)
    value, inverse = h.past(dut.i.p.value, dut.latency), dut.o.p.value
    product = Cat(scaled(h, field, value, list(inverse)))
    h.require(Mux(value == 0, inverse == 0, product == 1), dut.i.ready)
    h.require(Cat(dut.o.valid, dut.o.p.tag) == h.past(Cat(dut.i.valid, dut.i.p.tag), dut.latency))
    h.cover(dut.o.valid & (value == 2))


def _whole_multiplier(h: Harness) -> None:
    dut, _ = h.add(FieldMultiplier(GF16))
    pairs = [h.constant(8) for _ in range(3)]
    h.send(dut.i, pairs)
    h.expect(dut.o, [h.let(GF16.multiply(pair[:4], pair[4:]), 4) for pair in pairs])


def _whole_inverter(h: Harness) -> None:
    dut, _ = h.add(FieldInverter(GF16, tag_bits=1))
    words = [h.constant(5) for _ in range(3)]
    h.send(dut.i, words)
    h.expect(dut.o, [Cat(h.table(GF16.inverse, word[:4], 4), word[4]) for word in words])


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="field/whole-multiplier",
        claim="Three pairs in a row give the products of `spec.Field`, under any stalls",
        config="GF(16)",
        size="reduced",
        build=_whole_multiplier,
        method=Bounded(8),
        mutants=(Mutant(FieldMultiplier._build, "ready.eq(pipe.advance)", "ready.eq(1)"),),
    )
    yield Proof(
        name="field/whole-inverter",
        claim="Three values in a row give the inverses of `spec.Field`, tagged, under any stalls",
        config="GF(16)",
        size="reduced",
        build=_whole_inverter,
        method=Bounded(13),
        mutants=(Mutant(FieldInverter._build, '{link}", 2)', '{link}", 1)'),),
    )


def proofs_for(params: McElieceParameters, config: McElieceConfig) -> Iterator[Proof]:
    field = params.field
    yield Proof(
        name=f"field/multiplier/{params.name}",
        claim="Every pair gives the product of `spec.Field` a cycle later, and a stall holds it",
        config=f"GF(2^{params.m})",
        build=partial(_multiplier, field=field),
        method=Induction(1),
        mutants=(Mutant(gf.multiply, "a << i", "a << i % 11"),),
    )
    yield Proof(
        name=f"field/inverter/{params.name}",
        claim="Every value times its result is 1, zero gives zero, and the tag comes along",
        config=f"GF(2^{params.m})",
        build=partial(_inverter, field=field),
        method=Induction(_LONGEST_INVERSION),
        assumptions=("the output does not stall",),
        mutants=(Mutant(FieldInverter._build, "gf.square(field, power),", "power,"),),
    )
