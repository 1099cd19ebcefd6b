# amaranth: UnusedElaboratable=no
"""Each rule of the shares has a component that breaks it, and a message that names the cause."""

from operator import and_

import pytest
from amaranth import Cat, DomainRenamer, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_probes, check_shares
from mc_hw.formal.claims.masked import Horner, Product, Reveal

from mc_hw.gates import FieldMultiplier, Shared, Trivium, masked_product, unmask
from mc_hw.spec import Field


class Operands(data.Struct):
    tag: 1
    a: Shared(1)
    b: Shared(1)


class Faulty(wiring.Component):
    i: In(Operands)
    fresh: In(4)
    c: Out(Shared(1))
    other: Out(1)

    def __init__(self, fault):
        self.fault = fault
        super().__init__()

    def elaborate(self, platform):
        m, a, b, fresh = Module(), self.i.a, self.i.b, self.fresh[:2]
        match self.fault:
            case "sum":
                m.d.comb += self.other.eq(a[0] ^ a[1])
            case "turns":
                m.d.sync += self.other.eq(Mux(self.i.tag, a[0], a[1]))
            case "choice":
                m.d.comb += self.other.eq(Mux(a[0], b[0], self.i.tag))
            case "swap":
                a, b = [a[1], a[0]], [b[1], b[0]]
            case "stale":
                m.d.sync += (fresh := Signal(2)).eq(self.fresh[:2])
            case "same":
                fresh = fresh[0].replicate(2)
            case "twice":
                masked_product(m, and_, b, a, fresh, "second")
            case "apart":
                revealed = 0
                for name in "xy":
                    m.submodules[name] = inner = Module()
                    revealed ^= unmask(inner, a, self.fresh[3], self.i.tag, "a test")
                m.d.comb += self.other.eq(revealed)
            case "shown":
                m.d.sync += self.other.eq(fresh[0])
        with m.If(self.i.tag if self.fault == "stall" else 1):
            product = masked_product(m, and_, a, b, fresh)
        m.d.comb += self.c.eq(product.as_value()[:: -1 if self.fault == "crossed" else 1])
        return m


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (None, ""),
        ("sum", "both shares meet in the port other"),
        ("turns", "both shares meet in other"),
        ("choice", "steers a multiplexer"),
        ("swap", "of the other share"),
        ("stale", "no fresh random bit masks"),
        ("same", "no fresh random bit masks"),
        ("twice", "serves twice"),
        ("apart", "serves twice"),
        ("crossed", "has the other share"),
        ("shown", "is used outside its gadget"),
        ("stall", "stalls"),
    ],
)
def test_a_broken_rule_is_named(fault, cause):
    outcome = check_shares(Faulty(fault), random=["fresh"])
    assert outcome.result == ("fail" if fault else "pass") and cause in outcome.detail


@pytest.mark.parametrize("fault", [None, "sum", "turns"])
def test_a_probe_finds_a_leak(fault):
    assert check_probes(Faulty(fault), random=["fresh"]).result == ("fail" if fault else "pass")


class Refreshed(wiring.Component):
    """Its operand is refreshed with the gadget's own masks."""

    x: In(Shared(2))
    fresh: In(4)
    public: In(1)
    c: Out(Shared(2))

    def elaborate(self, platform):
        m, extra = Module(), Cat(self.fresh[1], self.fresh[0]) & self.public.replicate(2)
        b = [share ^ extra for share in self.x]
        m.d.comb += self.c.eq(masked_product(m, and_, self.x, b, self.fresh))
        return m


def test_a_mask_in_an_operand_is_caught():
    assert "in an operand too" in check_shares(Refreshed(), random=["fresh"]).detail


class Generated(wiring.Component):
    x: In(Shared(1))
    seed: In(128)
    c: Out(Shared(1))

    def __init__(self, numbers=(0, 1), is_seeded=True, domain="sync"):
        self.numbers, self.is_seeded, self.domain = numbers, is_seeded, domain
        super().__init__()

    def elaborate(self, platform):
        m, x = Module(), self.x
        for number in self.numbers:
            m.submodules += DomainRenamer(self.domain)(masks := Trivium(8, number=number))
            if self.is_seeded:
                m.d.comb += [masks.seed.payload.eq(self.seed), masks.seed.valid.eq(self.seed[0])]
            x = masked_product(m, and_, x, x, masks.masks[:2])
        m.d.comb += self.c.eq(x)
        return m


def test_generators_are_taken_on_trust_and_that_is_said():
    outcome = check_shares(Generated())
    assert outcome.result == "pass" and "secret seeds" in outcome.notes[0]


def test_what_is_unmasked_is_listed_and_does_leak():
    assert check_shares(Reveal(), random=["fresh"]).notes == ("unmasked: the result",)
    assert "the port y" in check_probes(Reveal(), random=["fresh"]).detail


@pytest.mark.parametrize(
    ("check", "make", "options", "error", "message"),
    [
        (check_shares, Product, {"random": "fresh"}, TypeError, "not a string"),
        (
            check_shares,
            Product,
            {"random": ["noise"]},
            ValueError,
            "one of a, b, fresh, not 'noise'",
        ),
        (check_shares, Product, {"random": ["a"]}, ValueError, "both shared and random"),
        (check_shares, lambda: "sponge", {}, TypeError, "an Amaranth component"),
        (
            check_shares,
            lambda: FieldMultiplier(Field(0b111)),
            {},
            ValueError,
            "no input with the shape Shared",
        ),
        (check_shares, lambda: Generated(numbers=(1, 1)), {}, ValueError, "have one number"),
        (check_shares, lambda: Generated(is_seeded=False), {}, ValueError, "no input reaches"),
        (check_shares, lambda: Generated(domain="slow"), {}, ValueError, "in the sync domain"),
        (check_probes, Product, {"hold": {"a": 1}}, ValueError, "a port with shares"),
        (check_probes, Horner, {}, ValueError, "with a memory"),
        (check_probes, Product, {"hold": {"fresh": 4}}, ValueError, "fresh must be from 0 to 3"),
        (
            check_probes,
            lambda: Product(8, Field(0x11D)),
            {"random": ["fresh"]},
            ValueError,
            "only 24 can be tried",
        ),
    ],
)
def test_bad_arguments(check, make, options, error, message):
    with pytest.raises(error, match=message):
        check(make(), **options)


def test_a_gadget_checks_its_operands():
    m, x = Module(), Signal(Shared(4))
    with pytest.raises(ValueError, match="fresh must have 8 bits, not 7"):
        masked_product(m, and_, x, x, Signal(7))
    with pytest.raises(ValueError, match="reason must say why"):
        unmask(m, x, Signal(4), 1, " ")
    with pytest.raises(ValueError, match="b must be two shares"):
        masked_product(m, and_, x, Signal(2), Signal(8))
