import hashlib
import random

import pytest
from mc_hw.formal import check_constant_time

from mc_hw.gates import HashFunction
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.host import Bench, pack_frame

from support import bench_for, through

REFERENCES = {
    HashFunction.SHAKE256: hashlib.shake_256,
    HashFunction.SHA3_256: hashlib.sha3_256,
    HashFunction.SHA3_512: hashlib.sha3_512,
}
OPTIONS = {"functions": tuple(REFERENCES), "max_words": 1000, "width": 8}


def start(bench, function, size, domain=None):
    bench.send(
        "cmd", [function.value | (domain is not None) << 3 | (domain or 0) << 4 | size << 12]
    )


@pytest.mark.parametrize("function", REFERENCES)
def test_block_boundaries_under_stalls(function):
    bench, rate = bench_for(SerialSponge, **OPTIONS), REFERENCES[function]().block_size
    for length in (1, 8, rate - 2, rate - 1, rate, rate + 1, 2 * rate - 1, 2 * rate):
        message = random.Random(length).randbytes(length)
        for domain in (None, 0, 0xA5):
            reference = REFERENCES[function](message + bytes([] if domain is None else [domain]))
            for size in (1, rate - 1, rate, rate + 1, 2 * rate):
                expected = reference.digest() if reference.digest_size else reference.digest(size)
                expected = expected[:size]
                start(bench, function, len(expected), domain)
                assert bytes(through(bench, pack_frame(message, 8), len(expected))) == expected


def test_a_block_takes_193_cycles_each_way():
    bench = Bench(SerialSponge(**OPTIONS))
    start(bench, HashFunction.SHAKE256, 136 * 4)
    bench.send("i", pack_frame(bytes(136 * 5), 8))
    output, taken = bench.wait("o", 136 * 4), bench.collect("i")
    assert output[136 * 3].cycle - output[136 * 2].cycle == 193
    assert taken[136 * 4].cycle - taken[136 * 3].cycle == 193


@pytest.mark.exhaustive
def test_constant_time():
    assert check_constant_time(SerialSponge(**OPTIONS), secret=["i.payload.data"]).result == "pass"
