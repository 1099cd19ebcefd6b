"""The masked gadgets: their function, every probe on them, and the rules in a small datapath."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, repeat
from operator import and_
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates import Shared, Trivium, conceal, masked_product, unmask
from mc_hw.gates.gf.arithmetic import combine
from mc_hw.gates.masked import trivium
from mc_hw.gates.prim.logic import delay, xor_all
from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.mutants import Mutant
from mc_hw.spec import Field, hqc
from mc_hw.spec import trivium as cipher

from ..harness import Harness
from ..masking.checks import NEW_SHARES, RUNNING, check_probes, check_shares, unprotected
from ..proof import Bounded, Induction, Proof
from . import masked_control, masked_samples
from .methods import directly

_GF_4, _GF_256 = Field(0b111), hqc.HQC_1.rs.field
_PROBED_CYCLES = 4
_NO_R = Mutant(masked_product, "fresh[: len(b[0])], ", "fresh[: len(b[0])] & 0, ")
_NO_T = Mutant(masked_product, "own[i] ^ t", "own[i]")
_UNREGISTERED = Mutant(masked_product, "register(CROSSING, i, b[1 - i] ^ r)", "b[1 - i] ^ r")
_UNGATED = Mutant(unmask, "gate(when, shares[i] ^ fresh)", "shares[i] ^ fresh")
_UNCONCEALED = Mutant(conceal, "gate(when, plain) ^ fresh, fresh", "gate(when, plain), fresh & 0")


def _multiply(field: Field, a: Value, b: Value) -> Value:
    """Of ANDs, since the cores' own product chooses its terms by multiplexers."""
    unreduced = xor_all((a & bit.replicate(len(a))) << place for place, bit in enumerate(b))
    powers = accumulate(repeat(2, len(unreduced) - 1), field.multiply, initial=1)
    return combine(unreduced, list(powers), field.bits)


class Product(wiring.Component):
    """One gadget, for AND or a ``field``. In the ``form`` "square" b is a, and in "loop" c is."""

    def __init__(self, width: int = 1, field: Field | None = None, form: str = "plain") -> None:
        self._field, self._form, shared = field, form, Shared(width)
        inputs = {"a": In(shared), "b": In(shared), "fresh": In(2 * width)}
        super().__init__({**inputs, "c": Out(shared)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        product: Any = partial(_multiply, self._field) if self._field else and_
        a, b = self.a, self.a if self._form == "square" else self.b
        if self._form == "loop":
            a = [a[i] ^ delay(m, self.c[i], f"looped{i}") for i in range(2)]
        m.d.comb += self.c.eq(masked_product(m, product, a, b, self.fresh))
        return m


class Chain(wiring.Component):
    """a · b · a. The second gadget's operands depend on each other."""

    def __init__(self) -> None:
        super().__init__(
            {"a": In(Shared(1)), "b": In(Shared(1)), "fresh": In(4), "c": Out(Shared(1))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        first = masked_product(m, and_, self.a, self.b, self.fresh[:2], "first")
        again = [delay(m, self.a[i], f"again{i}") for i in range(2)]
        m.d.comb += self.c.eq(masked_product(m, and_, first, again, self.fresh[2:], "second"))
        return m


class Reveal(wiring.Component):
    def __init__(self) -> None:
        super().__init__({"x": In(Shared(2)), "fresh": In(2), "when": In(1), "y": Out(2)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.y.eq(unmask(m, self.x, self.fresh, self.when, "the result"))
        return m


class Matrix(wiring.Component):
    """A matrix of two by two bits times a vector, as in the masked ALU. ``a`` has the rows."""

    def __init__(self) -> None:
        inputs = {"a": In(Shared(4)), "b": In(Shared(2)), "fresh": In(4)}
        super().__init__({**inputs, "c": Out(Shared(2))})

    def elaborate(self, platform: object) -> Module:
        def product(rows: Value, vector: Value) -> Value:
            return xor_all(rows.word_select(n, 2) & b.replicate(2) for n, b in enumerate(vector))

        m = Module()
        m.d.comb += self.c.eq(masked_product(m, product, self.a, self.b, self.fresh))
        return m


class Conceal(wiring.Component):
    def __init__(self) -> None:
        super().__init__({"x": In(2), "fresh": In(2), "when": In(1), "y": Out(Shared(2))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.y.eq(conceal(m, self.x, self.fresh, self.when))
        return m


class ConcealedSquare(wiring.Component):
    """A plain secret's shares, and their square."""

    def __init__(self) -> None:
        super().__init__({"x": In(1), "fresh": In(3), "when": In(1), "y": Out(Shared(1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        x = conceal(m, self.x, self.fresh[:1], self.when)
        m.d.comb += self.y.eq(masked_product(m, and_, x, x, self.fresh[1:]))
        return m


class Horner(wiring.Component):
    """Every kind of part: stored coefficients times a point, in a loop, with masks of its own."""

    def __init__(self) -> None:
        super().__init__(
            {
                "seed": In(stream.Signature(trivium.SEED_BITS)),
                "coefficient": In(Shared(8)),
                "point": In(Shared(8)),
                "address": In(10),
                "store": In(1),
                "finish": In(1),
                "value": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.masks = generator = Trivium(32)
        wiring.connect(m, wiring.flipped(self.seed), generator.seed)
        total = [Signal(8, name=f"total{i}") for i in range(2)]
        multiply = partial(_multiply, _GF_256)
        scaled = masked_product(m, multiply, total, self.point, generator.masks[:16])
        for i in range(2):
            m.submodules[f"share{i}"] = memory = WipedMemory(shape=8, depth=1024)
            m.d.comb += [memory.write.addr.eq(self.address), memory.read.addr.eq(self.address)]
            m.d.comb += [memory.write.data.eq(self.coefficient[i]), memory.write.en.eq(self.store)]
            m.d.sync += total[i].eq(scaled[i] ^ memory.read.data)
        m.d.comb += self.value.eq(
            unmask(m, total, generator.masks[16:24], self.finish, "the value")
        )
        return m


def _secret(shares: Any) -> Value:
    return shares[0] ^ shares[1]


def _product(h: Harness, width: int, field: Field | None) -> None:
    dut, _ = h.add(Product(width, field))
    h.free(dut.a, dut.b, dut.fresh)
    a, b = h.past(_secret(dut.a)), h.past(_secret(dut.b))
    expected = a & b
    if field:
        expected = h.table(lambda n: field.multiply(*divmod(n, 1 << width)), Cat(a, b), width)
    h.require(_secret(dut.c) == expected)
    h.cover(_secret(dut.c) != 0)


def _unmask(h: Harness) -> None:
    dut, s = h.add(Reveal())
    h.free(dut.x, dut.fresh, dut.when)
    h.require(dut.y == h.past(_secret(dut.x)), when=h.past(dut.when))
    h.require(s.unmask_revealing0 == 0, s.unmask_revealing1 == 0, when=~h.past(dut.when))
    h.cover(dut.y != 0)


def _conceal(h: Harness) -> None:
    dut, _ = h.add(Conceal())
    h.free(dut.x, dut.fresh, dut.when)
    h.require(_secret(dut.y) == h.past(dut.x & dut.when.replicate(2)))
    h.require(dut.y[1] == h.past(dut.fresh))
    h.cover(_secret(dut.y) != 0)


def _trivium(h: Harness, width: int) -> None:
    """The cipher's own steps, on the bits of the registers."""
    dut, s = h.add(Trivium(width, number=0x8000_0005))
    h.free(dut.seed.valid, dut.seed.payload)
    state = Cat(register[::-1] for register in s.series("state", 3))
    bits, outputs = list(state), []
    for _ in range(width):
        output, bits = cipher.step(bits)
        outputs.append(output)
        for start in (0, *trivium.ENDS[:2]):
            bits[start] = h.let(bits[start])
    iv = [*dut.seed.payload[cipher.KEY_BITS :], *Const(0x8000_0005, 32)]
    loaded = Cat(cipher.initial_state(list(dut.seed.payload[: cipher.KEY_BITS]), iv))
    seeded = h.past(dut.seed.valid)
    h.require(state == h.past(loaded), when=seeded)
    h.require(state == h.past(Cat(bits)), when=~seeded & ~h.first)

    turns = cipher.WARM_UP_STEPS // width
    left, begun = Signal(range(turns + 1)), Signal()
    with h.m.If(dut.seed.valid):
        h.m.d.sync += [left.eq(turns), begun.eq(1)]
    with h.m.Elif(left != 0):
        h.m.d.sync += left.eq(left - 1)
    h.require(s.warm == begun & (left == 0), inductive=True)
    h.require(dut.running == h.past(s.warm))
    h.require(dut.masks == h.past(Cat(outputs) & s.warm.replicate(width)))
    h.invariant(s.warming == (left != 0), left <= turns, begun | (left == 0))
    h.invariant(s.turn == turns - left, s.turn_final == (left == 1), when=s.warming)
    h.cover(s.warming)


def _functions() -> Iterator[Proof]:
    for name, width, field in (("and", 8, None), ("field", 4, Field(0b10011))):
        yield Proof(
            name=f"masked/product/{name}",
            claim="For all masks, the XOR of the result's shares is the product of the secrets",
            config="GF(16)" if field else f"AND of {width} bits",
            size="reduced",
            build=partial(_product, width=width, field=field),
            method=Bounded(3),
            mutants=(Mutant(masked_product, "b[1 - i] ^ r", "b[i] ^ r"),),
        )
    yield Proof(
        name="masked/unmask",
        claim="It gives the secret when it is told to, and otherwise both its registers are zero",
        config="2 bits",
        size="reduced",
        build=_unmask,
        method=Bounded(3),
        mutants=(_UNGATED,),
    )
    yield Proof(
        name="masked/conceal",
        claim="Its shares are those of the secret when it is told to, and otherwise those of zero",
        config="2 bits",
        size="reduced",
        build=_conceal,
        method=Bounded(3),
        mutants=(Mutant(conceal, "gate(when, plain)", "plain"), _UNCONCEALED),
    )
    for width in (32, 128):
        yield Proof(
            name=f"masked/trivium/{width}",
            claim="It gives Trivium's key stream from step 1,152 after a seed on, and zeros before",
            config=f"{width} bits a cycle",
            build=partial(_trivium, width=width),
            method=Induction(1),
            sweep=True,
            mutants=(
                Mutant(trivium._advance, "tap(175) & tap(176)", "tap(175) & tap(177)"),
                Mutant(Trivium._build, "seed.valid, warm)", "seed.valid, warm | warming)"),
            ),
        )


def _probes() -> Iterator[Proof]:
    direct = Mutant(Product.elaborate, 'delay(m, self.c[i], f"looped{i}")', "self.c[i]")
    reused = Mutant(Chain.elaborate, "self.fresh[2:]", "self.fresh[:2]")
    cases: dict[str, tuple[str, Callable[[], Any], tuple[Mutant, ...]]] = {
        "and": ("AND of one bit", Product, (_NO_T,)),
        "square": ("AND of a bit with itself", partial(Product, form="square"), (_NO_R,)),
        "field": ("a product in GF(4)", partial(Product, 2, _GF_4), (_NO_T,)),
        "loop": ("AND in a loop with one more register", partial(Product, form="loop"), (direct,)),
        "chain": ("two ANDs in a row, with an operand in common", Chain, (reused,)),
        "matrix": ("a matrix of 2 by 2 bits times a vector", Matrix, (_NO_T,)),
        "conceal": ("the square of a bit, behind `conceal`", ConcealedSquare, (_UNCONCEALED,)),
        "unmask": ("`unmask` of 2 bits, while it is not told to reveal", Reveal, (_UNGATED,)),
    }
    for name, (config, make, mutants) in cases.items():
        hold, plain = {"when": 0} if make is Reveal else {}, ["x"] * (make is ConcealedSquare)
        check = partial(check_probes, random=["fresh"], plain=plain, hold=hold)
        assumptions = (f"the first {_PROBED_CYCLES} cycles", NEW_SHARES, *map(unprotected, plain))
        yield Proof(
            name=f"masking/probes/{name}",
            kind="masking",
            claim="No probe on one wire, with its glitches and a transition, tells of a secret",
            config=config,
            size="reduced",
            method=directly(partial(check, cycles=_PROBED_CYCLES), make, assumptions),
            assumptions=assumptions,
            mutants=mutants,
        )


def _rules() -> Iterator[Proof]:
    mutants = (
        *(_NO_R, _NO_T, _UNREGISTERED),
        Mutant(Horner.elaborate, "generator.masks[16:24]", "generator.masks[15:23]"),
        Mutant(Horner.elaborate, "self.coefficient[i]", "self.coefficient[1 - i]"),
        Mutant(Horner.elaborate, "read.addr.eq(self.address)", "read.addr.eq(total[i])"),
        Mutant(Horner.elaborate, "m.d.sync += total[i]", "m.d.comb += total[i]"),
    )
    assumptions = ("unmasked: the value", RUNNING)
    for name, synthesized in (("source", False), ("synthesized", True)):
        yield Proof(
            name=f"masking/shares/{name}",
            kind="masking",
            claim="The shares keep the rules under which gadgets compose",
            config="a loop through a product in GF(256), with memories, a generator and `unmask`",
            size="reduced",
            method=directly(partial(check_shares, synthesized=synthesized), Horner, assumptions),
            assumptions=assumptions,
            mutants=mutants,
        )


def proofs() -> Iterator[Proof]:
    yield from (*_functions(), *_probes(), *_rules())
    yield from (*masked_control.proofs(), *masked_samples.proofs())
