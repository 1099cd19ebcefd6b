"""Flips planted in a small component, whose outcomes are known."""

from functools import cache
from random import Random

import pytest
from amaranth import Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.faults import Flip, Scenario, Step, inject_faults
from mc_hw.faults.payloads import Payload
from mc_hw.faults.secrets import Secrets
from mc_hw.gates import Shared
from mc_hw.gates.prim.declassify import declassify
from mc_hw.host import SimulationError

KEY, MASK = 0x0123_4567_89AB_CDEF, 0x1357_9BDF_2468_ACE0
STORE, USE, ERASE = range(3)
WORDS = 4


class Safe(wiring.Component):
    """Stores a key and its parity. USE gives shares of three times the key, after eight cycles."""

    cmd: In(stream.Signature(2))
    i: In(stream.Signature(64))
    o: Out(stream.Signature(Shared(64)))
    debug: Out(stream.Signature(64))
    alarm: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.keys = keys = memory.Memory(shape=64, depth=WORDS, init=[])
        write, read = keys.write_port(), keys.read_port(domain="comb")
        op, timer, mask = Signal(2, name="op"), Signal(4, name="timer"), Signal(64, name="mask")
        parity, bypass, testing = (Signal(name=name) for name in ("parity", "bypass", "testing"))
        busy, done = timer != 0, timer == 1
        m.d.sync += [timer.eq(timer - busy), bypass.eq(op == 3), testing.eq(timer == 15)]
        with m.If(self.cmd.valid & ~busy):
            m.d.sync += [op.eq(self.cmd.payload), timer.eq(8)]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [parity.eq(self.i.payload.xor()), mask.eq(self.i.payload ^ MASK)]
        changed = declassify(m, read.data.xor() ^ parity, "it is zero without a fault")
        m.d.sync += self.alarm.eq((op == USE) & (timer == 4) & changed)
        result = Mux(bypass, read.data, read.data * 3)
        m.d.comb += [
            self.cmd.ready.eq(~busy),
            self.i.ready.eq((op == STORE) & (timer == 8)),
            write.data.eq(Mux(op == STORE, self.i.payload, 0)),
            write.en.eq(self.i.ready | ((op == ERASE) & (timer == 4))),
            self.o.valid.eq(done),
            self.o.payload[0].eq(Mux(done & (op == USE), result ^ mask, 0)),
            self.o.payload[1].eq(Mux(done & (op == USE), mask, 0)),
            self.debug.payload.eq(Mux(testing, read.data, 0)),
        ]
        return m


def command(op, wipes=False, **inputs):
    return Step({"cmd": [op], **inputs}, {"o": 1}, wipes=wipes)


SECRETS = {"the key": KEY.to_bytes(8, "little")}
STORED = [command(STORE, i=[KEY])]
SCENARIOS = [
    Scenario("use", command(USE), STORED, secrets=SECRETS),
    Scenario("idle", Step(cycles=100), STORED, follow_up=command(USE), secrets=SECRETS),
    Scenario("erase", command(ERASE, wipes=True), STORED),
]
PLANTED = {
    Flip("use", 2, "bypass", 0): ("control", "harmless", ""),
    Flip("use", 3, "keys", 5, word=2): ("memory", "harmless", ""),
    Flip("use", 3, "mask", 17): ("data", "harmless", ""),  # other shares of the same
    Flip("use", 2, "timer", 0): ("control", "harmless", ""),  # the same, but sooner
    Flip("use", 1, "parity", 0): ("data", "detected", ""),
    Flip("use", 3, "keys", 63, word=0): ("memory", "detected", ""),
    Flip("idle", 50, "keys", 0, word=0): ("memory", "detected", ""),
    Flip("use", 7, "keys", 0, word=0): ("memory", "wrong", "other words on o"),
    Flip("use", 1, "timer", 3): ("control", "wrong", "hang"),
    Flip("idle", 10, "timer", 0): ("control", "wrong", "other words on o"),
    Flip("erase", 4, "timer", 2): ("control", "wrong", "data left after the wipe"),
    Flip("use", 8, "bypass", 0): ("control", "leaking", "the key on o"),
    Flip("idle", 99, "testing", 0): ("control", "leaking", "the key on debug"),  # never valid
}


def inject(scenarios=SCENARIOS, **options):
    safe = Safe()
    safe._MustUse__silence = True
    return inject_faults(safe, scenarios, **{"alarm": "alarm", "commands": ["cmd"], **options})


@cache
def planted():
    return inject(flips=list(PLANTED))


@pytest.mark.parametrize("flip", PLANTED, ids=lambda flip: "-".join(map(str, flip)))
def test_a_planted_flip_has_its_outcome(flip):
    (run,) = (run for run in planted().runs if run.flip == flip)
    assert (run.kind, run.outcome, run.detail) == PLANTED[flip]


def test_the_result_adds_up():
    result = planted()
    assert result.counts() == {"harmless": 4, "detected": 3, "wrong": 4, "leaking": 2}
    assert result.counts(kind="memory", scenario="use")["detected"] == 1
    assert (result.verdict, len(result.findings)) == ("leaking", 5)
    assert result.bits == {"control": 9, "data": 65, "memory": 64 * WORDS}
    assert result.cycles == {"use": 9, "idle": 100, "erase": 9}
    assert result.unguarded == ["bypass", "op", "testing", "timer"]
    with pytest.raises(TypeError, match="no outcome"):
        result.counts(outcome="wrong")


def test_a_seed_gives_the_same_runs_and_a_larger_count_adds_to_them():
    runs = inject(count=180, seed=3).runs
    assert inject(count=50, seed=3).runs == runs[:50] != inject(count=50, seed=4).runs
    assert [run.kind for run in runs].count("control") == 60
    assert {run.flip.word for run in runs} == {None, 0}


def test_flips_can_be_narrowed_down():
    result = inject(count=60, bits="t*", kinds=["control"])
    assert {run.flip.name for run in result.runs} == {"timer", "testing"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count must be at least 1"),
        ({"kinds": "data"}, "kinds must be some of"),
        ({"kinds": ["rom"]}, "a kind must be one of"),
        ({"bits": "nothing"}, "no bit of the kind"),
        ({"alarm": "cmd.valid"}, "alarm must be one of"),
        ({"commands": ["o"]}, "a stream of commands must be"),
        ({"scenarios": []}, "one scenario or more"),
        ({"scenarios": SCENARIOS[:1] * 2}, "a name of its own"),
        ({"scenarios": [Scenario("s", Step({"o": [1]}, cycles=1))]}, "a step's input must be"),
        ({"scenarios": [Scenario("s", command(4))]}, "must be unsigned and fit 2 bits"),
        ({"flips": [Flip("rest", 0, "op", 0)]}, "a flip's scenario must be"),
        ({"flips": [Flip("use", 9, "op", 0)]}, "cycle must be from 0 to 8"),
        ({"flips": [Flip("use", 0, "op", 2)]}, "no register 'op' with a bit 2"),
        ({"flips": [Flip("use", 0, "op", 0, 0)]}, "no memory 'op'"),
        ({"flips": [Flip("use", 0, "keys", 0, WORDS)]}, "a word of keys must be from 0 to 3"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        inject(**options)


def test_a_scenario_must_work_without_a_flip():
    with pytest.raises(SimulationError, match="a step of stuck takes over"):
        inject([Scenario("stuck", Step(outputs={"o": 1}))])
    odd_key = [command(STORE, i=[1]), command(ERASE)]
    with pytest.raises(SimulationError, match="erased raises the alarm without a flip"):
        inject([Scenario("erased", command(USE), odd_key)])
    with pytest.raises(ValueError, match="cycles of a step must be at least 1"):
        Step()


def test_any_eight_bytes_of_a_dense_secret_are_found_and_no_seven():
    secret = bytes(range(1, 33))
    secrets = Secrets({"seed": secret})
    assert all(secrets.pieces_in(b"abc" + secret[at : at + 8]) for at in range(25))
    assert not secrets.pieces_in(secret[:7] + b"x" + secret[8:15])


def test_a_sparse_secret_is_found_by_four_of_its_ones_and_not_by_its_zeros():
    positions = sorted(Random(0).sample(range(0, 16000, 8), 20))
    vector = sum(1 << position for position in positions).to_bytes(2000, "little")
    secrets, start = Secrets({"y": vector}), positions[5] // 8
    assert secrets.pieces_in(vector[start : positions[8] // 8 + 1])
    assert not secrets.pieces_in(vector[start : positions[8] // 8] + bytes(2000))


def test_shares_are_added_up_before_a_secret_is_looked_for():
    payload = Payload.of(Shared(64))
    assert payload.contents([payload.value(MASK << 64 | KEY ^ MASK)]) == SECRETS["the key"]
