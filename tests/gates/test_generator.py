"""The random generator, against OpenSSL's Hash_DRBG and the tables of SP 800-90B."""

from itertools import cycle, islice
from random import Random

import pytest

from mc_hw.gates import RandomGenerator
from mc_hw.host import Bench
from mc_hw.spec.randomness import STARTUP_SAMPLES, HashDRBG, NoiseSource

from openssl import OpenSSLDRBG

SOURCE, INTERVAL = NoiseSource(), 3
CYCLES_OF_A_REQUEST = 758


def generator(**options):
    return Bench(RandomGenerator(reseed_interval=INTERVAL), **options)


def feed(bench, samples):
    bench.send("entropy", samples)
    bench.wait("entropy", len(samples))
    bench.run(4)


def output(bench, requests):
    words = bench.wait("random", 4 * requests)
    return b"".join(word.payload.to_bytes(8, "little") for word in words)


def test_the_model_is_openssls():
    seeds = [Random(size).randbytes(size) for size in (48, 200)]
    ours, theirs = HashDRBG(seeds[0]), OpenSSLDRBG(seeds[0])
    assert [ours.generate() for _ in range(300)] == [theirs.generate() for _ in range(300)]
    for drbg in (ours, theirs):
        drbg.reseed(seeds[1])
    assert ours.generate() == theirs.generate()


@pytest.mark.parametrize("stall", [0, 0.3])
def test_it_gives_openssls_bytes_and_reseeds(stall):
    bench, noise = generator(stall=stall), Random(1).randbytes
    feed(bench, noise(STARTUP_SAMPLES))
    for seeding in range(3):
        bench.run(8000)
        assert bench.collect("random") == []
        feed(bench, seed := noise(SOURCE.seed_samples))
        if seeding == 0:
            theirs = OpenSSLDRBG(seed)
        else:
            theirs.reseed(seed)
        assert output(bench, INTERVAL) == b"".join(theirs.generate() for _ in range(INTERVAL))
    assert (bench.peek("alarm"), bench.faults("random")) == (0, [])


def test_the_cycles_of_a_request():
    bench = generator()
    feed(bench, Random(1).randbytes(STARTUP_SAMPLES + SOURCE.seed_samples))
    words = bench.wait("random", 8)
    assert words[4].cycle - words[0].cycle == CYCLES_OF_A_REQUEST


def test_the_seed_is_erased_once_it_is_used():
    bench = generator()
    feed(bench, Random(1).randbytes(STARTUP_SAMPLES + SOURCE.seed_samples))
    pools = [name for name in bench.state() if ".pool.copy" in name]
    assert any(any(bench.state()[name]) for name in pools)
    bench.wait("random")
    assert not any(any(bench.state()[name]) for name in pools)


# Table 2 of SP 800-90B, which is for a false alarm in 2^20.
@pytest.mark.parametrize(
    ("bits", "entropy", "cutoff"),
    [
        *[(1, 0.2, 941), (1, 0.4, 840), (1, 0.6, 748), (1, 0.8, 664), (1, 1, 589)],
        *[(8, 0.5, 410), (8, 1, 311), (8, 2, 177), (8, 4, 62), (8, 8, 13)],
    ],
)
def test_the_cutoffs_are_the_standards(bits, entropy, cutoff):
    assert NoiseSource(bits, entropy, rarity=20).proportion_cutoff == cutoff
    assert NoiseSource(8, 2, rarity=20).repetition_cutoff == 11


STUCK = [7] * SOURCE.repetition_cutoff
# It never repeats for long, and its last sample reaches the cutoff.
BIASED = list(islice(cycle([7] * 19 + [8]), SOURCE.window))
while BIASED.count(7) > SOURCE.proportion_cutoff or BIASED[-1] != 7:
    BIASED.pop()


@pytest.mark.parametrize("bad", [STUCK, BIASED], ids=["stuck", "biased"])
def test_a_bad_source_raises_the_alarm_and_stops_the_output(bad):
    bench, good = generator(), bytes(range(8, 136)) * 16
    bench.set_stall(1, "random")
    feed(bench, [*good, *bad[:-1]])
    bench.run(10_000)
    assert (bench.peek("alarm"), bench.peek("random.valid")) == (0, 1)
    feed(bench, bad[-1:])
    assert [bench.peek(port) for port in ("alarm", "random.valid", "random.payload")] == [1, 0, 0]
    bench.set_stall(0)
    feed(bench, good * 8)
    assert (bench.peek("alarm"), bench.collect("random")) == (1, [])

    bench.poke("wipe", 1)
    bench.run(1)
    bench.poke("wipe", 0)
    feed(bench, good)
    assert output(bench, 1) == HashDRBG(good[STARTUP_SAMPLES:][: SOURCE.seed_samples]).generate()
    assert bench.peek("alarm") == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sample_bits": 9}, ValueError, "sample_bits must be from 1 to 8"),
        ({"sample_bits": 1, "min_entropy": 2}, ValueError, "min_entropy must be from 0.125 to 1"),
        ({"min_entropy": float("nan")}, ValueError, "min_entropy must be from"),
        ({"min_entropy": "1"}, TypeError, "min_entropy must be a number"),
        ({"reseed_interval": 0}, ValueError, "reseed_interval must be from 1"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        RandomGenerator(**options)
