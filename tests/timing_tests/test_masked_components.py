"""The t-test of masking on components: quiet where they are sound, and loud where they are not."""

from random import Random

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal.claims.masked import Horner
from mc_hw.timing_tests import measure_masking, plot, welch_test
from mc_hw.timing_tests.masked.tally import GroupTally

from mc_hw.gates import Shared, masked_product
from mc_hw.gates.masked.keccak import DIGEST_READY, MaskedKeccak
from mc_hw.gates.masked.multiplier import MaskedMultiplier
from mc_hw.host import SimulationError
from mc_hw.mutants import Mutant
from mc_hw.sim.sliced import Group
from mc_hw.sim.sliced.circuit import MOST_RUNS

WARM = 40


def zero_or_random(make):
    """``make`` gets a function that gives so many secret bits, and one that gives masks."""
    return {
        "zero": lambda rng: make(lambda bits: 0, rng.getrandbits),
        "random": lambda rng: make(rng.getrandbits, rng.getrandbits),
    }


def horner(secret, masks):
    return {
        "seed": [masks(128)],
        "store": [0] * WARM + [1, 0],
        "finish": [0] * (WARM + 8) + [1, 0],
        "coefficient": [secret(8)],
        "point": [secret(8)],
    }


class Warmed(wiring.Component):
    """Horner's gadget gets its point only once there are masks."""

    seed: In(stream.Signature(128))
    coefficient: In(Shared(8))
    point: In(Shared(8))
    store: In(1)
    finish: In(1)
    value: Out(8)

    def elaborate(self, platform):
        m = Module()
        m.submodules.horner = inner = Horner()
        wiring.connect(m, wiring.flipped(self.seed), inner.seed)
        m.d.comb += [inner.coefficient.eq(self.coefficient), inner.store.eq(self.store)]
        m.d.comb += inner.finish.eq(self.finish)
        with m.If(self.store):
            m.d.sync += inner.point.eq(self.point)
        m.d.sync += self.value.eq(inner.value)
        return m


def warmed(**options):
    classes = zero_or_random(horner)
    return measure_masking(Warmed(), classes, cycles=WARM + 12, samples=2300, **options)


def test_a_sound_component_passes_though_it_reveals_its_result(tmp_path):
    result = warmed(leave_out=["horner.masks.*"])
    assert (result.result, result.samples) == ("none-found", (2300, 2300))
    assert result.unmasked == ("the value",)
    assert "horner.masks.state0" in result.left_out
    assert [samples for samples, _ in result.t_by_samples] == [2048, 2300]
    plot([result], tmp_path / "masking.svg")


def test_a_missing_mask_is_found_and_named():
    with Mutant(masked_product, "own[i] ^ t", "own[i] & 0 ^ a[0] ^ a[1]").planted():
        result = warmed()
    assert result.result == "leak"
    assert result.point > WARM
    assert result.parts["horner"] == result.t
    assert any("own" in name for name in result.summary()["registers"])


class Holder(wiring.Component):
    i: In(stream.Signature(data.StructLayout({"tag": 3, "secret": Shared(4)})))
    o: Out(11)

    def elaborate(self, platform):
        m = Module()
        slow = Signal()
        m.d.comb += self.i.ready.eq(~slow)
        m.d.sync += [self.o.eq(self.i.payload), slow.eq(self.i.p.tag[0])]
        return m


HELD = zero_or_random(lambda secret, _: {"i": [secret(4) << 3]})


@pytest.mark.parametrize(("order", "expected"), [(1, "none-found"), (2, "leak")])
def test_two_shares_show_at_the_second_order(order, expected):
    assert measure_masking(Holder(), HELD, cycles=2, samples=1000, order=order).result == expected


def test_misuse_is_named():
    holder = Holder()
    uneven = {"one": lambda _: {"i": [0]}, "two": lambda _: {"i": [0, 0]}}
    steering = zero_or_random(lambda secret, _: {"i": [secret(1), 0]})
    for classes, options, error, message in [
        (uneven, {}, ValueError, "as many words for each"),
        (steering, {}, SimulationError, "disagree on a transfer on i in cycle 1"),
        (HELD, {"leave_out": ["typo"]}, ValueError, "no register or memory matches 'typo'"),
        (HELD, {"leave_out": ["*"]}, ValueError, "no register or memory to test"),
        (HELD, {"random": ["o"]}, ValueError, "port must be one of"),
        ({"only": HELD["zero"]}, {}, ValueError, "two classes, not 1"),
    ]:
        with pytest.raises(error, match=message):
            measure_masking(holder, classes, cycles=3, **options)


def tally_of(counts, order):
    """From counts by run, cycle, group and class."""
    sums = np.stack([(counts**power).sum(axis=0) for power in range(1, 2 * order + 1)], axis=-1)
    groups = [Group(f"part{n % 2}", (f"register{n}",)) for n in range(counts.shape[2])]
    sums = sums.astype(np.uint32 if order == 1 else np.uint64)
    return GroupTally("test", ("a", "b"), groups, (), (), sums, len(counts))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_t_is_that_of_the_traces(order):
    counts = np.random.default_rng(order).binomial(64, 0.5, (40, 300, 60, 2))
    counts[:, 5:9], counts[:, 20] = 0, 7
    counts[:, 290, 33, 1] = 50 + 14 * (np.arange(40) % 5 == 0)
    result = tally_of(counts, order).result()
    traces = {label: counts[..., side].reshape(40, -1) for side, label in enumerate("ab")}
    expected = welch_test(traces, order=order, crop=False)
    assert (result.result, result.points) == (expected.result, expected.points)
    assert np.abs(result.t_by_point) == pytest.approx(
        np.abs(expected.t_by_point).reshape(300, 60).max(axis=1)
    )
    if order == 1:
        assert (result.t, result.threshold) == pytest.approx((expected.t, expected.threshold))
        assert (result.result, result.point, result.registers) == ("leak", 290, ("register33",))
        assert result.parts["part1"] > result.threshold > result.parts["part0"]


def test_sums_widen_before_they_overflow():
    total, more = (tally_of(np.full((1, 1, 1, 2), 64), 1) for _ in range(2))
    total.sums *= MOST_RUNS
    total.runs = MOST_RUNS
    total.merge(more)
    assert total.sums[0, 0, 0].tolist() == [64 << 20, 64 << 26]
    assert total.result().result == "identical"


@pytest.mark.exhaustive
def test_keccak_does_not_leak():
    def block(secret, _):
        return {
            "write.en": [1] * 9 + [0],
            "write.addr": list(range(9)),
            "write.data": [secret(128) for _ in range(9)],
            **dict.fromkeys(("start", "clear", "absorb"), [0] * 9 + [1, 0]),
        }

    options = {"cycles": DIGEST_READY + 12, "random": ["fresh"], "samples": 20_000}
    assert measure_masking(MaskedKeccak(), zero_or_random(block), **options).result == "none-found"
    # The bug must keep the function: one that adds masks to the state would hide the block.
    joined = "enumerate([inverted[0] ^ inverted[1], inverted[1] & 0])"
    with Mutant(MaskedKeccak._chi, "enumerate(inverted)", joined).planted():
        options["samples"] = 1000
        assert measure_masking(MaskedKeccak(), zero_or_random(block), **options).result == "leak"


@pytest.mark.exhaustive
def test_the_multiplier_does_not_leak():
    plan = (multiplier := MaskedMultiplier(length=1283)).plan
    words, public = 2 * plan.words, Random(0)
    fixed = {
        **dict.fromkeys(("secret.addr", "public.addr"), range(words)),
        **dict.fromkeys(("secret.en", "public.en"), [1] * words + [0]),
        "public.data": [public.getrandbits(128) for _ in range(words)],
        "start": [0] * words + [1, 0],
    }
    classes = zero_or_random(
        lambda secret, _: {**fixed, "secret.data": [secret(128) for _ in range(words)]}
    )
    result = measure_masking(multiplier, classes, cycles=words + plan.cycles, samples=10_000)
    assert result.result == "none-found"
