# amaranth: UnusedElaboratable=no

import io
import random
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from mc_hw.formal import check_constant_time

from mc_hw.gates import ConstantWeightSampler, RejectionSampler
from mc_hw.gates.prim.levels import PerLevel
from mc_hw.gates.sampling.serial import SerialSampler
from mc_hw.host import Bench
from mc_hw.spec import hqc, parameter_set
from mc_hw.spec.hqc.parameters import ROUND_4
from mc_hw.spec.hqc.samplers import sample_remainders

from support import ROUND_4_TOY, SETS, TOY, bench_for, cases, through

PARAMS = {name: parameter_set(name) for name in SETS} | {
    "toy": TOY,
    "round-4-toy": ROUND_4_TOY,
    "heavy": replace(TOY, n=2048, w=64, wr=32, draws=256),
}


def rejects(params, key):
    return key and params.revision != ROUND_4


def awkward_draws(params, key, rng):
    """Many repeat, lie at a limit, or give the index that a later position may be repaired to."""
    n, weight = params.n, params.w if key else params.wr
    if rejects(params, key):
        threshold, draws = n * (2**24 // n), [rng.getrandbits(24) for _ in range(params.draws)]
        for _ in range(rng.randrange(params.draws - 2 * weight + 3)):
            edges = [0, n - 1, n, threshold - 1, threshold % 2**24, 2**24 - 1]
            draws[rng.randrange(len(draws))] = rng.choice([rng.choice(edges), rng.choice(draws)])
        return b"".join(draw.to_bytes(3, "little") for draw in draws)

    def draw(i):
        offset = rng.choice([rng.randrange(i, weight), n - 1 - rng.randrange(weight)]) - i
        aimed = offset if params.revision == ROUND_4 else -(-offset * 2**32 // (n - i))
        return rng.choice([rng.getrandbits(32), aimed, aimed, max(aimed - 1, 0), 2**32 - 1])

    return b"".join(draw(i).to_bytes(4, "little") for i in range(weight))


def positions_of(params, key, draws):
    read, n, weight = io.BytesIO(draws).read, params.n, params.w if key else params.wr
    if rejects(params, key):
        return [position for _ in "yx" for position in hqc.sample_rejection(read, n, weight)]
    sample = sample_remainders if params.revision == ROUND_4 else hqc.sample_constant_weight
    return sample(read, n, weight)[::-1]


def send(bench, params, key, draws):
    weight = params.w if key else params.wr
    words = through(bench, [byte | key << 8 for byte in draws], weight << rejects(params, key))
    lasts, positions = zip(
        *(divmod(w, 1 << (params.n - 1).bit_length()) for w in words), strict=True
    )
    assert list(lasts) == [(index + 1) % weight == 0 for index in range(len(words))]
    return list(positions)


def check(params, *, keys, noise):
    rng, bench = random.Random(0), bench_for(SerialSampler, params, keys=keys, noise=noise)
    for run in range(60):
        bench.set_stall([0, 0.3, 0.9][run % 3])
        key = rng.choice([True] * keys + [False] * noise)
        draws = awkward_draws(params, key, rng)
        positions = send(bench, params, key, draws)
        try:
            expected = positions_of(params, key, draws)
        except ValueError:  # the draws ran out
            assert max(positions) < params.n
        else:
            assert positions == expected


@pytest.mark.parametrize("name", cases(PARAMS, quick=["hqc-1", "hqc-128"]))
def test_both_kinds(name):
    check(PARAMS[name], keys=True, noise=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["hqc-1", "toy", "round-4-toy"])
@pytest.mark.parametrize("keys", [True, False])
def test_one_kind(name, keys):
    check(PARAMS[name], keys=keys, noise=not keys)


def test_a_frame_waits_for_the_one_before():
    params, rng = PARAMS["hqc-1"], random.Random(0)
    bench = bench_for(SerialSampler, params, keys=True, noise=True)
    frames = [(key, rng.randbytes(480 if key else 304)) for key in (1, 0, 0, 1, 1, 0)]
    expected = [position for frame in frames for position in positions_of(params, *frame)]
    words = [byte | key << 8 for key, draws in frames for byte in draws]
    assert [word & 0x7FFF for word in through(bench, words, len(expected))] == expected


@pytest.mark.parametrize(("key", "size", "cycles"), [(1, 480, 3176), (0, 304, 1826)])
def test_latency_even_if_the_draws_run_out(key, size, cycles):
    params = PARAMS["hqc-1"]
    bench = bench_for(SerialSampler, params, keys=True, noise=True)
    bench.set_stall(0)
    for draws in (bytes(size), b"\xff" * size, random.Random(0).randbytes(size)):
        start = bench.cycle
        assert max(send(bench, params, key, draws)) < params.n
        assert bench.cycle - start == cycles


def test_it_needs_a_kind():
    with pytest.raises(ValueError, match="for keys, for noise or for both"):
        SerialSampler(TOY, keys=False, noise=False)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["hqc-1", "hqc-128"])
def test_no_draw_steers_it(name):
    sampler = SerialSampler(PARAMS[name], keys=True, noise=True)
    outcome = check_constant_time(sampler, secret=["i.payload.data"], watch=["o.payload.last"])
    assert outcome.result == "pass"


class WithLevels(wiring.Component):
    """A sampler for hqc-5, hqc-3 and hqc-1, of which ``level`` chooses."""

    SETS = (hqc.HQC_5, hqc.HQC_3, hqc.HQC_1)

    def __init__(self, build):
        self._chosen = Signal(2)
        self._part = part = build(PerLevel(self.SETS, self._chosen))
        members = {name: part.signature.members[name] for name in "io"}
        super().__init__({**members, "level": wiring.In(2)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.part = self._part
        m.d.comb += self._chosen.eq(self.level)
        wiring.connect(m, wiring.flipped(self.i), self._part.i)
        wiring.connect(m, self._part.o, wiring.flipped(self.o))
        return m


def wide_for_keys(sets):
    n, w, draws = (sets.map(attrgetter(name)) for name in ("n", "w", "draws"))
    return RejectionSampler(length=n, weight=w, draws=draws, vectors=2)


def wide_for_noise(sets):
    return ConstantWeightSampler(
        length=sets.map(attrgetter("n")), weight=sets.map(attrgetter("wr"))
    )


def serial(sets):
    return SerialSampler(sets, keys=True, noise=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("build", "key", "size"),
    [(serial, 1, 1), (serial, 0, 1), (wide_for_keys, 1, 3), (wide_for_noise, 0, 4)],
)
def test_every_level(build, key, size):
    rng, bench = random.Random(0), Bench(WithLevels(build), stall=0.3, seed=1)
    for level, params in enumerate(WithLevels.SETS):
        bench.poke("level", level)
        bench.reset()
        for _ in range(20):
            draws = awkward_draws(params, key, rng)
            words = [
                int.from_bytes(draws[at : at + size], "little") | (key << 8 if size == 1 else 0)
                for at in range(0, len(draws), size)
            ]
            given = through(bench, words, 2 * params.w if key else params.wr)
            with suppress(ValueError):  # the draws ran out
                assert [word & 0xFFFF for word in given] == positions_of(params, key, draws)
