from itertools import islice

import pytest

from mc_hw.gates import Trivium
from mc_hw.host import Bench
from mc_hw.spec.trivium import key_stream


def words(key, iv, width, count):
    bits = key_stream(key, iv)
    return [sum(bit << n for n, bit in enumerate(islice(bits, width))) for _ in range(count)]


def test_the_model_gives_the_published_stream_of_zeros():
    assert bytes(words(0, 0, 8, 4)).hex() == "fbe0bf26"


@pytest.mark.parametrize("width", [8, 128])
def test_each_seed_gives_the_models_stream_after_its_warm_up(width):
    bench = Bench(Trivium(width, number=5))
    for seed in (0, 3**80):
        bench.send("seed", [seed])
        (taken,) = bench.wait("seed")
        bench.run(1)
        while not bench.peek("running"):
            assert bench.peek("masks") == 0
            bench.run(1)
        assert bench.cycle - taken.cycle == 1152 // width + 2
        for expected in words(seed % 2**80, seed >> 80 | 5 << 48, width, 40):
            assert bench.peek("masks") == expected
            bench.run(1)
    bench.poke("wipe", 1)
    bench.run(1)
    assert not any(any(value) for value in bench.state().values())
