# amaranth: UnusedElaboratable=no
"""Plain secrets, stopped generators, redundant copies and sampled probes, each with its faults."""

from operator import and_

import pytest
from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_copies, check_probes, check_shares, sample_probes
from mc_hw.formal.claims.masked import Conceal, Product
from mc_hw.formal.claims.masked_control import Counter, Counters

from mc_hw.gates import Shared, Trivium, conceal, declassify, doubled, masked_product, unmask
from mc_hw.gates.prim.logic import delay, gate
from mc_hw.gates.prim.wipe import Wipeable


def stored(m, name, value, address, *, domain="sync"):
    m.submodules[name] = ram = memory.Memory(shape=len(value), depth=2, init=[])
    write, read = ram.write_port(), ram.read_port(domain=domain)
    m.d.comb += [write.data.eq(value), write.en.eq(1), write.addr.eq(address)]
    m.d.comb += read.addr.eq(~address)
    return read.data


def check_cause(outcome, cause):
    assert outcome.result == ("fail" if cause else "pass") and cause in outcome.detail


class Entrance(wiring.Component):
    i: In(data.StructLayout({"valid": 1, "secret": 1}))
    fresh: In(3)
    c: Out(Shared(1))
    other: Out(1)

    def __init__(self, fault):
        self.fault = fault
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        x = delay(m, self.i.secret, "x", 3 if self.fault == "far" else 2)
        x = stored(m, "queue", x, self.i.valid) if self.fault == "stored" else x
        a = list(conceal(m, x, self.fresh[:1], self.i.valid))
        match self.fault:
            case "shown":
                m.d.comb += self.other.eq(x)
            case "steers":
                m.d.sync += self.other.eq(Mux(x, self.i.valid, self.other))
            case "bypass":
                a[0] ^= x
            case "joined":
                a[0] = delay(m, a[0] ^ self.i.secret, "joined")
        fresh = self.fresh[:2] if self.fault == "thrift" else self.fresh[1:]
        m.d.comb += self.c.eq(masked_product(m, and_, a, a, fresh))
        return m


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (None, ""),
        ("shown", "reaches the port other"),
        ("steers", "reaches a multiplexer"),
        ("bypass", "reaches product_"),
        ("joined", "reaches the share joined"),
        ("stored", "reaches the memory queue"),
        ("far", "behind 2 other registers"),
        ("thrift", "serves twice"),
    ],
)
def test_a_plain_secret_goes_only_to_conceal(fault, cause):
    outcome = check_shares(Entrance(fault), random=["fresh"], plain=["i.secret"])
    check_cause(outcome, cause)
    assert fault or outcome.notes == ("unprotected until it is concealed: i.secret",)


class Stopping(Wipeable):
    def __init__(self, fault):
        self.fault = fault
        inputs = {"x": In(Shared(1)), "plain": In(1), "seed": In(128), "load": In(1)}
        super().__init__({**inputs, "y": Out(1), "alarm": Out(1)})

    def _build(self, m):
        generator = self._add(m, "generator", Trivium(8))
        m.d.comb += [generator.seed.payload.eq(self.seed), generator.seed.valid.eq(self.load)]
        masks, gates = generator.masks, dict.fromkeys(("b", "in", "out"), generator.running)
        gates[self.fault] = 1
        if self.fault == "late":
            gates["b"] = delay(m, generator.running, "late", reset=True)
        if self.fault == "no reset":
            gates["b"] = Signal(reset_less=True)
            m.d.sync += gates["b"].eq(generator.running & ~self.load & ~delay(m, self.load, "held"))
        a = conceal(m, self.plain, masks[:1], gates["in"])
        c = masked_product(m, and_, a, [gate(gates["b"], share) for share in self.x], masks[1:3])
        m.d.comb += self.y.eq(unmask(m, c, masks[3:4], gates["out"], "a test"))
        zero = delay(m, masks == 0, "zero")
        m.d.sync += self.alarm.eq(zero if self.fault == "watched" else declassify(m, zero, "stuck"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (None, ""),
        *((fault, "product_") for fault in ("b", "late", "no reset")),
        ("in", "conceal_concealing0 may take a secret while its masks are stopped"),
        ("out", "unmask_revealing"),
        ("watched", "is used outside its gadget, in the port alarm"),
    ],
)
def test_no_gadget_takes_a_secret_while_the_masks_are_stopped(fault, cause):
    outcome = check_shares(Stopping(fault), plain=["plain"], gated=True)
    check_cause(outcome, cause)
    assert fault or outcome.notes[-1] == "the generators have secret seeds"


@pytest.mark.exhaustive
@pytest.mark.parametrize(("fault", "cause"), [(None, ""), ("no reset", "masks are stopped")])
def test_stopped_masks_after_synthesis(fault, cause):
    check_cause(check_shares(Stopping(fault), plain=["plain"], gated=True, synthesized=True), cause)


class Reader(wiring.Component):
    word: Out(4)

    def __init__(self, domain, words):
        self.domain, self.words = domain, words
        super().__init__()

    def elaborate(self, platform):
        m, place = Module(), Signal(2)
        m.submodules.words = words = memory.Memory(shape=4, depth=4, init=self.words)
        read = words.read_port(domain=self.domain)
        m.d.comb += read.addr.eq(place)
        m.d.sync += [place.eq(place + 1), self.word.eq(read.data)]
        return m


class Redundant(wiring.Component):
    step: In(1)
    shown: Out(24)
    alarm: Out(1)

    def __init__(self, make):
        self.make = make
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        control, alarm = doubled(m, "control", self.make)
        m.d.comb += self.alarm.eq(alarm)
        if isinstance(control, Counter):
            m.d.comb += [control.step.eq(self.step), self.shown.eq(control.state)]
        return m


def test_copies_that_are_right_pass():
    check_cause(check_copies(Counters()), "")
    for domain in ("sync", "comb"):
        check_cause(check_copies(Redundant(lambda d=domain: Reader(d, [1, 2, 4, 8]))), "")


def test_a_twin_that_does_something_else_is_caught():
    class Stepping(Counter):
        def __init__(self):
            self.by = next(steps)
            super().__init__()

        def elaborate(self, platform):
            m = Module()
            m.d.sync += self.state.eq(self.state + self.by)
            return m

    steps = iter((1, 2))
    check_cause(check_copies(Redundant(Stepping)), "does not keep in step")


class Stored(wiring.Component):
    x: In(Shared(8))
    fresh: In(16)
    address: In(1)
    c: Out(Shared(8))

    def __init__(self, fault):
        self.fault = fault
        super().__init__()

    def elaborate(self, platform):
        m, words = Module(), list(self.x)
        if self.fault == "turns":
            words[0] = Mux(self.address, self.x[0], self.x[1])
        a = [
            stored(m, f"ram{i}", word, self.address, domain="comb") for i, word in enumerate(words)
        ]
        fresh = self.fresh & (0xFF7F if self.fault == "one mask" else -1)
        m.d.comb += self.c.eq(masked_product(m, and_, a, a, fresh[:16]))
        return m


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(None, ""), ("turns", "the input of the memory ram0"), ("one mask", "the port c")],
)
def test_sampled_probes_find_a_leak_behind_a_memory(fault, cause):
    hold = {"address": [0, 1, 0, 1]}
    check_cause(sample_probes(Stored(fault), random=["fresh"], hold=hold, samples=4000), cause)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(40))
def test_sampled_probes_raise_no_false_alarm(seed):
    outcome = sample_probes(Stored(None), random=["fresh"], cycles=20, samples=2000, seed=seed)
    check_cause(outcome, "")


@pytest.mark.exhaustive
def test_sampled_probes_need_the_masks_to_be_named():
    assert sample_probes(Product(form="square"), samples=2000).result == "fail"


@pytest.mark.parametrize(
    ("check", "make", "options", "error", "message"),
    [
        (check_shares, Conceal, {"plain": "x"}, TypeError, "plain must be a list"),
        (check_shares, Conceal, {"plain": ["x"], "random": ["x"]}, ValueError, "random too"),
        (check_shares, Conceal, {}, ValueError, "none is plain"),
        (check_probes, Conceal, {"plain": ["x"], "hold": {"x": 0}}, ValueError, "a plain secret"),
        (check_copies, Counter, {}, ValueError, "no register that is doubled or voted"),
        (sample_probes, Product, {"samples": 10}, ValueError, "samples must be at least 1000"),
        (sample_probes, Product, {"hold": {"fresh": []}}, ValueError, "must have a value"),
    ],
)
def test_bad_arguments(check, make, options, error, message):
    with pytest.raises(error, match=message):
        check(make(), **options)
