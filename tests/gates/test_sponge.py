import hashlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_hw.gates import HashFunction, Keccak, Sponge
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.host import Bench, pack_frame, pack_words
from mc_hw.spec.keccak import keccak_f

from support import bench_for, cases, through

REFERENCES = {
    HashFunction.SHAKE128: hashlib.shake_128,
    HashFunction.SHAKE256: hashlib.shake_256,
    HashFunction.SHA3_224: hashlib.sha3_224,
    HashFunction.SHA3_256: hashlib.sha3_256,
    HashFunction.SHA3_384: hashlib.sha3_384,
    HashFunction.SHA3_512: hashlib.sha3_512,
}


def command(function, words, domain=None):
    return function.value | (domain is not None) << 3 | (domain or 0) << 4 | words << 12


def sponge(rounds):
    if rounds == "serial":
        return bench_for(SerialSponge, functions=tuple(REFERENCES), max_words=65535)
    return bench_for(Sponge, rounds_per_cycle=rounds)


def check(bench, function, message, domain=None, words=4):
    reference = REFERENCES[function](message + (b"" if domain is None else bytes([domain])))
    expected = reference.digest() if reference.digest_size else reference.digest(8 * words)
    count = -(-len(expected) // 8)
    bench.send("cmd", [command(function, count, domain)])
    output = through(bench, pack_frame(message, 64), count)
    assert b"".join(word.to_bytes(8, "little") for word in output)[: len(expected)] == expected


@pytest.mark.parametrize("rounds", [1, 3, "serial"])
@pytest.mark.parametrize("function", REFERENCES)
def test_block_boundaries_under_stalls(function, rounds):
    bench, rate = sponge(rounds), REFERENCES[function]().block_size
    for length in (0, 1, 7, 8, rate - 2, rate - 1, rate, rate + 1, 2 * rate - 1, 2 * rate):
        for domain in (None, 0, 0xA5):
            for words in (1, rate // 8 - 1, rate // 8, rate // 8 + 1, rate // 4):
                check(bench, function, random.Random(length).randbytes(length), domain, words)


@given(
    st.sampled_from(list(REFERENCES)),
    st.binary(max_size=600),
    st.none() | st.integers(0, 255),
    st.integers(1, 90),
)
def test_any_message(function, message, domain, words):
    for rounds in (1, "serial"):
        check(sponge(rounds), function, message, domain, words)


def test_a_block_takes_25_cycles_each_way():
    bench = Bench(Sponge(rounds_per_cycle=1))
    bench.send("cmd", [command(HashFunction.SHAKE256, 17 * 4)])
    bench.send("i", pack_frame(bytes(136 * 5), 64))
    output, taken = bench.wait("o", 17 * 4), bench.collect("i")
    assert output[17 * 3].cycle - output[17 * 2].cycle == 25
    assert taken[17 * 4].cycle - taken[17 * 3].cycle == 25


@pytest.mark.parametrize("rounds", cases([1, 2, 12], quick=[1, 2]))
def test_permutation(rounds):
    bench, rng = Bench(Keccak(rounds_per_cycle=rounds)), random.Random(rounds)
    blocks, state = [rng.randbytes(200) for _ in range(3)], [0] * 25
    for block in blocks:
        state = keccak_f([a ^ b for a, b in zip(state, pack_words(block, 64), strict=True)])
    bench.send("i", [int.from_bytes(block, "little") for block in blocks])
    taken = bench.wait("i", 3)
    bench.run(24 // rounds)
    assert [bench.peek(f"state.{lane}") for lane in range(25)] == state
    assert taken[2].cycle - taken[1].cycle == 1 + 24 // rounds
