"""The masked machine's routines for the two codes, on the model of its instructions."""

import random
from dataclasses import replace

import pytest
from mc_hw.formal.masked.model import Model

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.kem.masked import reed_muller, reed_solomon
from mc_hw.kem.masked.assembler import Assembler, place
from mc_hw.kem.masked.instructions import Space
from mc_hw.kem.masked.schedule import schedule
from mc_hw.spec.hqc import (
    HQC_1,
    HQC_3,
    HQC_5,
    ReedMullerCode,
    ReedSolomonCode,
    codes,
    inversionless,
)
from tests.support import ROUND_4_TOY, TOY, cases

ONE_ERROR = replace(TOY, name="one-error", rs=ReedSolomonCode(length=10, dimension=8))
SETS = [TOY, ONE_ERROR, ROUND_4_TOY, HQC_1, HQC_3, HQC_5]
every_set = pytest.mark.parametrize(
    "params", cases(SETS, quick=[TOY, HQC_1]), ids=lambda p: f"{p.name}-{p.revision}"
)


def words_of(data):
    """With ones after the end, which a routine must ignore."""
    data = bytes(data) + b"\xff" * (-len(data) % 16)
    return [int.from_bytes(data[start : start + 16], "little") for start in range(0, len(data), 16)]


def padded(data):
    return bytes(data) + bytes(-len(data) % 16)


def assembled(routine, params, *sizes):
    m = Assembler()
    sources = [place(Space.PUBLIC, sum(sizes[:n]), size) for n, size in enumerate(sizes)]
    inputs = [m.let(source) for source in sources]
    result = routine(m, params, *inputs)
    return m, sources, inputs[-1] if result is None else result


def run(routine, params, *inputs):
    values = [words_of(data) for data in inputs]
    m, sources, result = assembled(routine, params, *map(len, values))
    model = Model(params.rs.field, m.constant_words)
    for source, words in zip(sources, values, strict=True):
        model[source] = words
    model.run(m.instructions)
    return b"".join(word.to_bytes(16, "little") for word in model[result])


def awkward_blocks(code, rng):
    """Exact, noisy, random, and halfway between two symbols that differ in each bit or in many."""
    size = code.copies * code.length
    for other in [*(1 << bit for bit in range(7)), 0xC0, rng.randrange(1, 128)]:
        symbol = rng.randrange(256)
        block = codes.rm_block(code, symbol)
        difference = block ^ codes.rm_block(code, symbol ^ other)
        places = [place for place in range(size) if difference >> place & 1]
        yield block ^ sum(1 << place for place in rng.sample(places, len(places) // 2))
    yield from (0, (1 << size) - 1)
    while True:
        yield rng.getrandbits(size)
        noise = rng.getrandbits(size) & rng.getrandbits(size)
        yield codes.rm_block(code, rng.randrange(256)) ^ noise


@every_set
def test_reed_muller_decoding_breaks_ties_as_specified(params):
    code, rng = params.rm, random.Random(1)
    blocks = [b for _, b in zip(range(params.rs.length), awkward_blocks(code, rng), strict=False)]
    received = b"".join(block.to_bytes(16 * code.copies, "little") for block in blocks)
    expected = [codes.rm_decode(code, block) for block in blocks]
    assert run(reed_muller.decode, params, received) == padded(expected)


@every_set
def test_reed_solomon_decoding_with_any_number_of_errors(params):
    code, rng = params.rs, random.Random(2)
    for errors in {*range(0, code.errors, 5), code.errors, code.errors + 1, code.length}:
        message = rng.randbytes(params.k)
        word = bytearray(codes.rs_encode(code, message))
        for position in rng.sample(range(code.length), errors):
            word[position] ^= rng.randrange(1, 256)
        expected = message if errors <= code.errors else inversionless.decode(code, word)
        assert run(reed_solomon.decode, params, word) == padded(expected)


@every_set
def test_the_codeword_is_added_to_its_words_alone(params):
    rng = random.Random(3)
    message, noise = rng.randbytes(params.k), rng.randbytes(params.code_bytes + 16)
    symbols = codes.rs_encode(params.rs, message)
    assert run(reed_solomon.encode, params, message) == padded(symbols)
    noisy = int.from_bytes(run(reed_muller.add_codeword, params, symbols, noise), "little")
    assert noisy == int.from_bytes(noise, "little") ^ codes.encode(params, message)


@pytest.mark.parametrize(
    ("routine", "words", "cycles", "instructions"),
    [(reed_muller.decode, 138, 4250, 600), (reed_solomon.decode, 3, 1200, 420)],
)
def test_the_decoders_stay_quick_and_short(routine, words, cycles, instructions):
    m = Assembler()
    source = place(Space.PUBLIC, 0, words)
    routine(m, HQC_1, source if routine is reed_muller.decode else m.let(source))
    assert schedule(m.instructions, MultiplierPlan(HQC_1.n)).cycles <= cycles
    assert len(m.instructions) <= instructions


@pytest.mark.parametrize(
    ("routine", "params", "sizes", "message"),
    [
        (reed_muller.decode, TOY, [11], "no codeword of 11 words"),
        (reed_muller.decode, replace(TOY, rm=ReedMullerCode(copies=1, order=6)), [12], "128 bits"),
        (reed_muller.add_codeword, TOY, [1, 11], "does not fit 11 words"),
        (reed_muller.add_codeword, HQC_1, [2, 138], "46 symbols"),
        (reed_solomon.decode, HQC_1, [2], "46 symbols"),
        (reed_solomon.encode, HQC_3, [1], "24 symbols"),
        (
            reed_solomon.decode,
            replace(HQC_5, rs=ReedSolomonCode(length=90, dimension=26)),
            [6],
            "62 parity symbols",
        ),
    ],
)
def test_what_does_not_fit_is_refused(routine, params, sizes, message):
    with pytest.raises(ValueError, match=message):
        assembled(routine, params, *sizes)
