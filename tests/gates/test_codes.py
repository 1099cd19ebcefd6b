import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_hw import gates
from mc_hw.host import Bench, pack_words
from mc_hw.spec import Field, hqc, parameter_set

from support import CORE_SETS, bench_for, through, vectors

TINY_RS = hqc.ReedSolomonCode(length=7, dimension=3, field=Field(0b1011), alpha=2)
OTHER_RS = hqc.ReedSolomonCode(length=255, dimension=249, field=Field(0x11D), alpha=2)
RS_CASES = [(TINY_RS, 1), (OTHER_RS, 4), (hqc.HQC_1.rs, 2), (hqc.HQC_3.rs, 2), (hqc.HQC_5.rs, 2)]
RM_CASES = [
    (hqc.ReedMullerCode(copies=1, order=2, flip=0), 2),
    (hqc.ReedMullerCode(copies=3, order=4, flip=7), 4),
    (hqc.ReedMullerCode(copies=7, order=7, flip=0), 64),
    (hqc.HQC_1.rm, 16),
    (hqc.HQC_5.rm, 16),
]


def rs_decode(code, received, digit_bits=2):
    bench = bench_for(gates.ReedSolomonDecoder, code, digit_bits=digit_bits)
    return bytes(through(bench, received, code.dimension))


def rs_encode(code, message):
    return bytes(through(bench_for(gates.ReedSolomonEncoder, code), message, code.length))


def rm_decode(code, words, points=16):
    bench = bench_for(gates.ReedMullerDecoder, code, points=points)
    return through(bench, words, len(words) // code.copies)


def corrupt(rng, code, errors):
    message = bytes(rng.getrandbits(code.field.bits) for _ in range(code.dimension))
    received = bytearray(hqc.rs_encode(code, message))
    for index in rng.sample(range(code.length), errors):
        received[index] ^= rng.randrange(1, 1 << code.field.bits)
    return message, received


@pytest.mark.parametrize("code", [code for code, _ in RS_CASES])
@given(rng=st.randoms())
def test_rs_encoder(code, rng):
    message, codeword = corrupt(rng, code, 0)
    assert rs_encode(code, message) == codeword


@pytest.mark.parametrize(("code", "digit_bits"), RS_CASES)
def test_rs_decoder_at_every_number_of_errors(code, digit_bits):
    rng = random.Random(code.length)
    for errors in [*range(code.errors + 1)] * 8:
        # A word beyond repair must leave nothing behind for the next.
        rs_decode(code, corrupt(rng, code, code.errors + 1)[1], digit_bits)
        message, received = corrupt(rng, code, errors)
        assert rs_decode(code, received, digit_bits) == message


def test_rs_decoder_takes_its_stated_time_whatever_the_errors():
    code = hqc.HQC_1.rs
    bench = Bench(gates.ReedSolomonDecoder(code, digit_bits=2))
    for errors in (0, code.errors, code.errors + 1):
        bench.send("i", corrupt(random.Random(errors), code, errors)[1])
        first = bench.wait("o", code.dimension)[0]
        assert first.cycle - bench.collect("i")[-1].cycle == 31 * 4 + 8


@pytest.mark.parametrize("code", [code for code, _ in RM_CASES])
def test_rm_encoder(code):
    symbols = range(2 * code.length)
    words = through(bench_for(gates.ReedMullerEncoder, code), symbols, len(symbols) * code.copies)
    assert words == [hqc.rm_encode(code, a) for a in symbols for _ in range(code.copies)]


@pytest.mark.parametrize(("code", "points"), RM_CASES)
def test_rm_decoder_on_codewords_and_noise(code, points):
    rng = random.Random(points)
    blocks = [[hqc.rm_encode(code, a)] * code.copies for a in range(2 * code.length)]
    blocks += [[rng.getrandbits(code.length) for _ in range(code.copies)] for _ in range(600)]
    expected = [
        hqc.rm_decode(code, sum(word << code.length * i for i, word in enumerate(block)))
        for block in blocks
    ]
    assert rm_decode(code, [word for block in blocks for word in block], points) == expected


def test_rm_decoder_loses_nothing_behind_a_stalled_output():
    code = hqc.HQC_1.rm
    bench = Bench(gates.ReedMullerDecoder(code, points=16))
    bench.set_stall(1, "o")
    bench.send("i", [hqc.rm_encode(code, a) for a in range(50) for _ in range(code.copies)])
    bench.run(1000)
    bench.set_stall(0)
    assert [t.payload for t in bench.wait("o", 50)] == list(range(50))


@pytest.mark.parametrize("name", CORE_SETS)
def test_vectors(name):
    params = parameter_set(name)
    for case in vectors(name, "rs"):
        assert rs_encode(params.rs, case["m"]) == case["codeword"]
        assert rs_decode(params.rs, case["received"]) == case["m"]
    for case in vectors(name, "rm"):
        assert rm_decode(params.rm, pack_words(case["received"], 128)) == [case["symbol"]]
    for case in vectors(name, "code"):
        symbols = rm_decode(params.rm, pack_words(case["received"], 128))
        assert symbols == list(case["symbols"])
        assert rs_decode(params.rs, symbols) == case["m"]
