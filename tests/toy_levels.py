"""A core with three toy levels, which stand in for hqc-1, hqc-3 and hqc-5 while a test runs."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from mc_hw.spec import hqc
from mc_hw.spec.hqc.parameters import LEVELS

from support import TOY, exchange, toy_core


def _toy(level, n, length, dimension):
    code = hqc.ReedSolomonCode(length=length, dimension=dimension)
    return replace(TOY, name=f"toy-{level}", n=n, w=3 + level, wr=5 + level, draws=32, rs=code)


# The messages' sizes differ, and with them the requests for randomness.
SETS = {1: _toy(1, 1619, 12, 8), 3: _toy(3, 2579, 20, 16), 5: _toy(5, 3851, 30, 24)}
EXCHANGES = {level: exchange(params, level) for level, params in SETS.items()}


@contextmanager
def toy_levels():
    with patch.dict(LEVELS, SETS):
        yield


def level_core(levels=(1, 3, 5), **options):
    with toy_levels():
        return toy_core(SETS[max(levels)], levels=levels, **options)


def check_level(driver, level):
    """The device and its core are both at ``level``."""
    seed, coins, pk, sk, ct, ss = EXCHANGES[level]
    device = driver.device
    assert (device.level, device.params, device.sizes) == (level, SETS[level], SETS[level].sizes)
    assert driver.keygen(seed) == (pk, sk)
    assert driver.encap(pk, coins) == (ct, ss)
    assert driver.decap(ct) == ss
