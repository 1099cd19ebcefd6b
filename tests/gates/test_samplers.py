import io
import random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mc_hw.gates import ConstantWeightSampler, RejectionSampler
from mc_hw.gates.sampling.remainder import RemainderSampler
from mc_hw.spec import hqc
from mc_hw.spec.hqc.samplers import sample_remainders

from support import bench_for, through


def reader(draws, size):
    return io.BytesIO(b"".join(draw.to_bytes(size, "little") for draw in draws)).read


def framed(positions, length):
    return [*positions[:-1], positions[-1] | 1 << (length - 1).bit_length()]


def check_constant_weight(length, draws, stall):
    bench = bench_for(ConstantWeightSampler, length=length, weight=len(draws))
    bench.set_stall(stall)
    expected = hqc.sample_constant_weight(reader(draws, 4), length, len(draws))
    assert through(bench, draws, len(draws)) == framed(expected[::-1], length)


# Short vectors make repairs, and repairs of repairs, the rule.
@pytest.mark.parametrize(("length", "weight"), [(2, 2), (9, 7), (16, 16), (40, 17), (17669, 76)])
def test_constant_weight(length, weight):
    rng = random.Random(length)
    for run in range(300):
        bits = rng.choice([32, 32, 32, 24])
        check_constant_weight(length, [rng.getrandbits(bits) for _ in range(weight)], run % 2 / 2)


@given(st.lists(st.sampled_from([0, 1, 2**31, 2**32 - 1]), min_size=76, max_size=76))
def test_constant_weight_at_the_extremes(draws):
    check_constant_weight(17669, draws, 0)


@pytest.mark.parametrize(("length", "longest"), [(9, 7), (16, 16), (17669, 75), (57637, 149)])
def test_remainders_at_every_weight_and_at_the_extremes(length, longest):
    rng, bench = random.Random(length), bench_for(RemainderSampler, length=length, weight=longest)

    def draw(modulus):
        multiple = modulus * rng.choice([1, 2**32 // modulus])
        return rng.choice([rng.getrandbits(32), 0, 2**32 - 1, multiple - 1, multiple % 2**32])

    for run in range(300):
        bench.set_stall(run % 2 / 2)
        draws = [draw(length - i) for i in range(rng.choice([longest, 1 + run % longest]))]
        expected = sample_remainders(reader(draws, 4), length, len(draws))
        assert through(bench, framed(draws, 2**32), len(draws)) == framed(expected[::-1], length)


def check_rejection(length, weight, vectors, draws, stall):
    """Returns whether the draws sufficed."""
    read = reader(draws, 3)
    try:
        expected = [hqc.sample_rejection(read, length, weight) for _ in range(vectors)]
    except ValueError:
        expected = None
    bench = bench_for(
        RejectionSampler, length=length, weight=weight, draws=len(draws), vectors=vectors
    )
    bench.set_stall(stall)
    output = through(bench, draws, vectors * weight)
    if expected is not None:
        assert output == [word for vector in expected for word in framed(vector, length)]
    return expected is not None


@pytest.mark.parametrize(
    ("length", "weight", "vectors", "draws"),
    [(3, 2, 3, 12), (8, 4, 1, 7), (11, 6, 2, 19), (17669, 67, 2, 160)],
)
def test_rejection(length, weight, vectors, draws):
    rng = random.Random(length)
    sufficed = [
        check_rejection(length, weight, vectors, [rng.getrandbits(24) for _ in range(draws)], stall)
        for stall in [0, 0.5] * 200
    ]
    assert sum(sufficed) > 200


@given(st.data())
def test_rejection_at_the_threshold(data):
    threshold = 17669 * (2**24 // 17669)
    edges = st.sampled_from([0, 17668, 17669, threshold - 1, threshold, 2**24 - 1])
    draws = random.Random(0).sample(range(2**24), 160)
    for index, draw in data.draw(st.lists(st.tuples(st.integers(0, 159), edges), max_size=24)):
        draws[index] = draw
    assume(check_rejection(17669, 67, 2, draws, 0))


def test_rejection_remembers_the_oldest_draw():
    draws = [5, *range(100, 165), *[2**24 - 1] * 25, 5, 6, *range(67)]
    assert check_rejection(17669, 67, 2, draws, 0)
