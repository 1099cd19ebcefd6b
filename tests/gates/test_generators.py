from itertools import islice

import pytest

from mc_hw.gates.masked.generators import WARM_UP_CYCLES, WIDTHS, Generators
from mc_hw.host import Bench
from mc_hw.spec.trivium import key_stream

WORDS = [3**40, 5**27, 7**22, 11**18]


@pytest.fixture
def bench():
    return Bench(Generators())


def seed(bench, words, gap=0):
    """Loads the words and waits for the warm-up. Returns whether there was an alarm."""
    alarms = []
    for place, word in enumerate(words):
        bench.poke("word", word)
        bench.poke("load", 1 << place)
        for _ in range(1 + gap if place < 3 else WARM_UP_CYCLES):
            bench.run(1)
            alarms.append(bench.peek("alarm"))
            bench.poke("word", 1)
            bench.poke("load", 0)
            assert bench.peek("running") == (len(alarms) == 3 * (1 + gap) + WARM_UP_CYCLES)
            assert len(alarms) == 1 or bench.peek("running") or bench.peek("masks") == 0
    return any(alarms)


def model(number, gap):
    """The bits of one generator, from those in the first cycle of ``running`` on."""
    low, high = WORDS[2:] if number % 2 else WORDS[:2]
    whole, turns = low | high << 64, 18 + (0 if number % 2 else 2 * (1 + gap))
    bits = key_stream(whole % 2**80, whole >> 80 | number << 48)
    return islice(bits, turns * WIDTHS[number] - 1152, None)


def test_each_seed_gives_the_models_streams(bench):
    for gap in (0, 2):
        assert not seed(bench, WORDS, gap)
        streams = [model(number, gap) for number in range(len(WIDTHS))]
        for _ in range(5):
            bits = [b for s, width in zip(streams, WIDTHS, strict=True) for b in islice(s, width)]
            assert bench.peek("masks") == sum(bit << n for n, bit in enumerate(bits))
            assert not bench.peek("alarm")
            bench.run(1)


@pytest.mark.parametrize("place", range(3))
def test_equal_neighbours_raise_the_alarm_before_it_runs(bench, place):
    words = list(WORDS)
    words[place + 1] = words[place]
    assert seed(bench, words, gap=place)


def test_words_that_differ_in_one_bit_or_are_no_neighbours_pass(bench):
    assert not seed(bench, [0, 1 << 63, 0, 1])


def test_a_generator_that_was_never_seeded_raises_the_alarm(bench):
    bench.poke("word", WORDS[3])
    bench.poke("load", 0b1000)
    bench.run(1)
    bench.poke("load", 0)
    bench.run(WARM_UP_CYCLES + 2)
    assert bench.peek("alarm")
