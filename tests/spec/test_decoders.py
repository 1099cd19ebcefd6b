"""The theorems that the proofs of HQC's decoders take as axioms, on examples."""

import random

import pytest

from mc_hw.spec import hqc, parameter_set
from mc_hw.spec.hqc import inversionless
from mc_hw.spec.hqc.codes import rm_block, rm_rank

from support import SETS


@pytest.mark.parametrize("name", SETS)
def test_both_reed_solomon_decoders_correct_up_to_delta_errors(name):
    code, rng = parameter_set(name).rs, random.Random(name)
    weights = [0, 1, 2, code.errors // 2, code.errors - 1, code.errors]
    patterns = [rng.sample(range(code.length), weight) for weight in weights]
    patterns += [range(code.errors), range(code.length - code.errors, code.length)]
    for places in patterns:
        message = rng.randbytes(code.dimension)
        received = bytearray(hqc.rs_encode(code, message))
        for place in places:
            received[place] ^= rng.randrange(1, 256)
        assert inversionless.decode(code, received) == hqc.rs_decode(code, received) == message


def has_one_first_symbol(code, block):
    symbols = range(2 * code.length)
    ranks = sorted((rm_rank(code, a, rm_block(code, a) ^ block), a) for a in symbols)
    return ranks[0][0] < ranks[1][0] and ranks[0][1] == hqc.rm_decode(code, block)


def test_every_block_of_a_small_reed_muller_code_has_one_first_symbol():
    code = hqc.ReedMullerCode(order=2, copies=3, flip=1)
    assert all(has_one_first_symbol(code, block) for block in range(1 << 12))


@pytest.mark.parametrize("name", SETS)
def test_parsevals_identity_leaves_one_first_symbol(name):
    code, rng = parameter_set(name).rm, random.Random(name)
    bits = code.length * code.copies
    # A bent function is as far from every codeword as a word can be.
    bent = sum(((j & j >> 3 & 7).bit_count() & 1) << j for j in range(bits))
    for block in [0, bent, *(rng.getrandbits(bits) for _ in range(10))]:
        columns = [range(j, bits, code.length) for j in range(code.length)]
        votes = [sum(1 - 2 * (block >> j & 1) for j in column) for column in columns]
        distances = [(rm_block(code, a) ^ block).bit_count() for a in range(code.length)]
        energy = sum((bits - 2 * distance) ** 2 for distance in distances)
        assert energy == code.length * sum(vote**2 for vote in votes) > 0
        assert has_one_first_symbol(code, block)
