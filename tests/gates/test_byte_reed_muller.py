import random
from itertools import pairwise

import pytest
from mc_hw.formal import check_constant_time

from mc_hw.gates.hqc.byte_rm_encoder import ByteReedMullerEncoder
from mc_hw.gates.hqc.serial_rm_decoder import SerialReedMullerDecoder
from mc_hw.host import Bench
from mc_hw.spec import hqc
from mc_hw.spec.hqc.codes import rm_block

from support import bench_for, cases, through

SHORT = hqc.ReedMullerCode(copies=1, order=4, flip=9)
CODES = cases([hqc.HQC_1.rm, hqc.HQC_5.rm, hqc.HQC_128.rm, SHORT], quick=[hqc.HQC_1.rm])


def as_bytes(code, blocks):
    return b"".join(block.to_bytes(code.copies * code.length // 8, "little") for block in blocks)


@pytest.mark.parametrize("code", CODES)
def test_encoder(code):
    symbols = range(2 * code.length)
    expected = as_bytes(code, (rm_block(code, symbol) for symbol in symbols))
    bench = bench_for(ByteReedMullerEncoder, code)
    assert bytes(through(bench, symbols, len(expected))) == expected


@pytest.mark.parametrize("code", CODES)
def test_decoder_on_codewords_and_noise(code):
    rng, bench = random.Random(0), bench_for(SerialReedMullerDecoder, code)
    blocks = [rm_block(code, symbol) for symbol in range(2 * code.length)]
    blocks += [rng.getrandbits(code.copies * code.length) for _ in range(300)]
    for stall in (0.3, 0.99):
        bench.set_stall(stall, "o")
        symbols = through(bench, as_bytes(code, blocks), len(blocks))
        assert symbols == [hqc.rm_decode(code, block) for block in blocks]


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", [ByteReedMullerEncoder, SerialReedMullerDecoder])
def test_constant_time(kind):
    assert check_constant_time(kind(hqc.HQC_1.rm), secret=["i.payload"]).result == "pass"


def test_encoder_cycles():
    bench = Bench(ByteReedMullerEncoder(hqc.HQC_1.rm))
    bench.send("i", [1, 2])
    given, taken = bench.wait("o", 96), bench.collect("i")
    assert [each.cycle - taken[0].cycle for each in given] == list(range(2, 98))


def test_decoder_cycles():
    bench = Bench(SerialReedMullerDecoder(hqc.HQC_1.rm))
    bench.send("i", bytes(4 * 48))
    given, taken = bench.wait("o", 4), bench.collect("i")
    assert given[0].cycle - taken[47].cycle == 2 * 128 + 7 + 7
    assert {b.cycle - a.cycle for a, b in pairwise(given)} == {129}
