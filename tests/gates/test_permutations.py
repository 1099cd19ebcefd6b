from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_hw import gates
from mc_hw.host import Bench, unpack_frame
from mc_hw.spec import mceliece

from support import bench_for, through

seeds = st.integers(0, 2**32).map(Random)


@pytest.mark.parametrize(("bits", "switches"), [(4, 1), (4, 4), (5, 8), (7, 2)])
@given(rng=seeds)
def test_benes_network(bits, switches, rng):
    controls = rng.randbytes((2 * bits - 1) << bits - 4)
    bench = bench_for(gates.BenesNetwork, bits=bits, switches=switches)
    expected = mceliece.permutation(int.from_bytes(controls, "little"), bits)
    expected[-1] |= 1 << bits
    assert through(bench, controls, 1 << bits) == expected


def orders(rng, count, bits):
    keys = [rng.getrandbits(rng.choice([2, bits])) for _ in range(count)]
    return rng.choice([keys, keys, sorted(keys), sorted(keys, reverse=True), [7] * count])


@pytest.mark.parametrize(("count", "mergers"), [(4, 1), (4, 2), (8, 3), (64, 1), (64, 3), (128, 7)])
@given(rng=seeds)
def test_sorter_is_stable(count, mergers, rng):
    bench = bench_for(gates.Sorter, count=count, key_bits=9, value_bits=7, mergers=mergers)
    entries = [key | index << 9 for index, key in enumerate(orders(rng, count, 9))]
    expected = sorted(entries, key=lambda entry: entry % 512)
    expected[-1] |= 1 << 16
    assert through(bench, entries, count) == expected


def test_sorter_takes_the_same_cycles_for_any_8192_entries():
    rng = Random(1)
    bench = Bench(gates.Sorter(count=8192, key_bits=32, value_bits=13))
    keys = [rng.getrandbits(32) for _ in range(8192)]
    for order in (keys, sorted(keys), sorted(keys, reverse=True)):
        start = bench.cycle
        assert [word % 2**32 for word in through(bench, order, 8192)] == sorted(keys)
        assert bench.cycle - start == 16_448


@pytest.mark.parametrize(("bits", "width"), [(4, 8), (7, 8), (8, 64)])
@given(rng=seeds)
def test_control_bits_are_the_canonical_ones(bits, width, rng):
    """The identity has the most cycles, and a rotation by one a single one."""
    pi = list(range(1 << bits))
    pi = rng.choice([pi, pi[::-1], pi[1:] + pi[:1], *[rng.sample(pi, len(pi))] * 5])
    size = (2 * bits - 1) << bits - 4
    bench = bench_for(gates.BenesControlBits, bits=bits, width=width)
    words = through(bench, pi, 8 * size // width)
    assert unpack_frame(words, width) == mceliece.control_bits(pi).to_bytes(size, "little")
