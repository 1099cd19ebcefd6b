import hashlib
import random

import pytest

from mc_hw.spec import keccak


@pytest.mark.parametrize("name", keccak.FUNCTIONS)
def test_sponge_matches_hashlib(name):
    function = keccak.FUNCTIONS[name]
    rate = function.rate
    for length in (0, 1, rate - 2, rate - 1, rate, rate + 1, 2 * rate - 1, 2 * rate, 500):
        message = random.Random(length).randbytes(length)
        hashed = hashlib.new(name.lower().replace("shake", "shake_"), message)
        expected = hashed.digest() if hashed.digest_size else hashed.digest(2 * rate + 1)
        assert keccak.sponge(function, message, len(expected)) == expected
