import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_hw.gates import SparseMultiplier
from mc_hw.gates.sampling.scatter import Scatter
from mc_hw.host import Bench
from mc_hw.spec.hqc import multiply

from support import bench_for, through


def cut(value, length, width):
    return [value >> start & (1 << width) - 1 for start in range(0, length, width)]


def load(bench, stream, payloads):
    bench.send(stream, payloads)
    bench.wait(stream, len(payloads))


def product(bench, length, width, cmd=0):
    bench.send("cmd", [cmd])
    words = [t.payload for t in bench.wait("o", -(-length // width))]
    assert [word >> width for word in words] == [0] * (len(words) - 1) + [1]
    return sum((word & (1 << width) - 1) << width * i for i, word in enumerate(words))


# Tails of one bit, of over half a word and of a whole word; idle lanes; more lanes than words.
SHAPES = [
    (17, 3, 2, 8),
    (31, 4, 4, 8),
    (64, 5, 7, 16),
    (131, 7, 3, 32),
    (5, 2, 1, 2),
    (1061, 9, 4, 128),
]


@pytest.mark.parametrize(("length", "weight", "lanes", "width"), SHAPES)
@given(data=st.data())
def test_products(length, weight, lanes, width, data):
    bench = bench_for(SparseMultiplier, length=length, weights=(weight,), lanes=lanes, width=width)
    dense = data.draw(st.integers(0, 2 ** (length + -length % width) - 1))
    positions = data.draw(st.lists(st.integers(0, length - 1), min_size=weight, max_size=weight))
    load(bench, "dense", cut(dense, length, width))
    load(bench, "sparse", positions)
    assert product(bench, length, width) == multiply(length, dense % 2**length, positions)


@pytest.mark.parametrize(("length", "width"), [(45, 8), (67, 16), (93, 16), (397, 128)])
def test_every_rotation_takes_the_same_time(length, width):
    bench = Bench(SparseMultiplier(length=length, weights=[1], lanes=1, width=width))
    dense, times = pow(3, 999, 2**length), set()
    load(bench, "dense", cut(dense, length, width))
    for position in range(length):
        load(bench, "sparse", [position])
        start = bench.cycle
        assert product(bench, length, width) == multiply(length, dense, [position])
        times.add(bench.cycle - start)
    assert len(times) == 1


def test_slots_and_queued_commands_behind_a_stalled_output():
    bench = Bench(SparseMultiplier(length=100, weights=[2, 5], lanes=2, width=16, dense_slots=2))
    dense, sparse = [3**60, 7**35], [[0, 99], [5, 17, 64, 96, 3]]
    for slot in range(2):
        load(bench, "dense", [word | slot << 16 for word in cut(dense[slot], 100, 16)])
        load(bench, "sparse", [position | slot << 7 for position in sparse[slot]])
    bench.set_stall(1, "o")
    bench.send("cmd", range(4))
    bench.run(300)
    bench.set_stall(0.5, "o")
    expected = [cut(multiply(100, d, s), 100, 16) for s in sparse for d in dense]
    assert [t.payload & 0xFFFF for t in bench.wait("o", 28)] == [w for p in expected for w in p]


@pytest.mark.parametrize("stall", [0, 0.3])
@given(st.lists(st.integers(0, 44), min_size=1, max_size=30, unique=True))
def test_scatter_with_neighbours_in_one_word(stall, positions):
    bench = bench_for(Scatter, length=45, width=16)
    bench.set_stall(stall)
    words = through(bench, [*positions[:-1], positions[-1] | 64], 3)
    assert words == cut(sum(1 << p for p in positions), 45, 16)
