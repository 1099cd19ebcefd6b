"""The masked machine's samplers and expander, on the model of its instructions."""

import random
from dataclasses import replace
from functools import cache
from io import BytesIO

import pytest
from mc_hw.formal.masked.model import Model

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.kem.masked import samplers
from mc_hw.kem.masked.assembler import Assembler, place
from mc_hw.kem.masked.expander import expand
from mc_hw.kem.masked.instructions import Space
from mc_hw.kem.masked.schedule import schedule
from mc_hw.spec.hqc import HQC_1, HQC_3, HQC_5
from mc_hw.spec.hqc.ring import _sparse
from mc_hw.spec.hqc.samplers import sample_constant_weight, sample_rejection

from support import TOY, cases

TINY = replace(TOY, name="tiny", n=1283 + 256, w=3, wr=4, draws=8)
NO_SPARE = replace(TOY, name="no-spare", n=2048, w=2, wr=2, draws=4)
FULL_WORD = replace(TOY, name="full-word", n=4096, w=100, wr=128, draws=228)
LARGEST = replace(TOY, name="largest", n=4099, w=128, wr=255, draws=383)
every_set = pytest.mark.parametrize(
    "params",
    cases([TOY, TINY, NO_SPARE, FULL_WORD, LARGEST, HQC_1, HQC_3, HQC_5], quick=[TOY, HQC_1]),
    ids=lambda params: params.name,
)


class Machine:
    """The routines from draws to dense vectors: r, or with ``key`` y and then x."""

    def __init__(self, params, key):
        self.params, self.size = params, 3 if key else 4
        self.m = m = Assembler()
        count, words = params.draws if key else params.wr, -(-params.n // 128)
        self.draws = m.let(place(Space.PUBLIC, 0, -(-count * self.size // 16)))
        self.vectors = [place(Space.KEPT, 0, words), m.array(words)][not key :]
        if key:
            positions, unused = samplers.first_key_vector(m, params, self.draws)
            expand(m, params, positions, self.vectors[0])
            positions = samplers.second_key_vector(m, params, self.draws, unused)
        else:
            positions = samplers.constant_weight(m, params, self.draws)
        expand(m, params, positions, self.vectors[-1])

    def check(self, draws):
        params, noise = self.params, random.Random(len(draws))
        text = b"".join(draw.to_bytes(self.size, "little") for draw in draws)
        packed = int.from_bytes(text + noise.randbytes(15), "little")
        model = Model(params.rs.field, self.m.constant_words)
        model.rows = [noise.getrandbits(128) for _ in model.rows]
        model[self.draws] = [packed >> 128 * n & 2**128 - 1 for n in range(len(self.draws))]
        model.run(self.m.instructions[1:])
        read = BytesIO(text).read
        for vector in self.vectors:
            if self.size == 3:
                expected = sample_rejection(read, params.n, params.w)
            else:
                expected = sample_constant_weight(read, params.n, params.wr)
            assert sum(word << 128 * n for n, word in enumerate(model[vector])) == _sparse(expected)


machine = cache(Machine)


def draws_for(params, positions):
    return [-(-(p - i << 32) // (params.n - i)) for i, p in enumerate(positions)]


@every_set
def test_constant_weight_on_random_and_extreme_draws(params):
    rng, check = random.Random(1), machine(params, key=False).check
    check([rng.getrandbits(32) for _ in range(params.wr)])
    check([rng.choice([0, 2**32 - 1]) for _ in range(params.wr)])
    # Just below the draw at which a position steps up, every carry counts.
    positions = [rng.randrange(i + 1, params.n) for i in range(params.wr)]
    check([draw - i % 2 for i, draw in enumerate(draws_for(params, positions))])


@every_set
def test_constant_weight_repairs_duplicates_and_chains_of_them(params):
    rng, wr, last = random.Random(2), params.wr, params.n - 1
    layouts = [
        [last] * wr,
        [*range(1, wr - 1), last, last],  # the longest chain: each gives way to the next
        *([rng.randrange(i, min(i + reach, wr + 2)) for i in range(wr)] for reach in (3, 12, wr)),
    ]
    for positions in layouts:
        machine(params, key=False).check(draws_for(params, positions))


def key_draws(params, rng, rejected):
    """The draws at the places ``rejected`` are biased or repeat a position of their vector."""
    n, threshold = params.n, 2**24 // params.n * params.n
    draws, vector = [], []
    for index in range(params.draws):
        if index not in rejected:
            position = rng.choice([p for p in rng.sample(range(n), params.w) if p not in vector])
            vector = [*vector, position] if len(vector) + 1 < params.w else []
        elif threshold < 2**24 and (not vector or rng.random() < 0.5):
            draws.append(rng.choice([threshold, 2**24 - 1]))
            continue
        else:
            position = rng.choice(vector)
        draws.append(position + n * rng.choice([0, rng.randrange(threshold // n), 2**24 // n - 1]))
    return draws


@every_set
def test_key_vectors_wherever_the_rejected_draws_are(params):
    rng, w, spare = random.Random(3), params.w, params.draws - 2 * params.w
    starts = [1, w - 1, w + 1, 2 * w - 1]  # x starts as late as it can, and as early
    layouts = [(), *(range(start, start + spare) for start in starts)]
    if 2**24 % params.n:
        layouts += [range(spare), rng.sample(range(params.draws), spare)]
    for rejected in layouts:
        machine(params, key=True).check(key_draws(params, rng, rejected))


@pytest.mark.parametrize("params", [TOY, HQC_1], ids=lambda params: params.name)
def test_only_an_accepted_draw_of_the_same_vector_makes_a_duplicate(params):
    n, w = params.n, params.w
    biased = 2**24 // n * n + 1
    # y has a position after a biased draw with the same remainder, and x has all of y's again.
    vector = [biased, *range(w)]
    machine(params, key=True).check([*vector, *vector[::-1], *[n - 1] * (params.draws - 2 * w - 2)])


@pytest.mark.parametrize(("key", "cycles", "instructions"), [(False, 4120, 305), (True, 7450, 650)])
def test_the_routines_of_hqc_1_keep_their_budgets(key, cycles, instructions):
    program = schedule(machine(HQC_1, key=key).m.instructions, MultiplierPlan(HQC_1.n))
    assert program.cycles <= cycles
    assert len(program.instructions) <= instructions
    assert program.registers <= 350


@pytest.mark.parametrize(
    ("change", "key", "message"),
    [
        ({"wr": 256}, False, "wr must be from 2 to 255, not 256"),
        ({"draws": 138}, True, "draws - 2 w must be from 0 to 127, not 128"),
        ({"w": 200, "draws": 456}, True, "draws - w must be from 2 to 255, not 256"),
    ],
)
def test_a_set_with_too_many_draws_is_refused(change, key, message):
    with pytest.raises(ValueError, match=message):
        Machine(replace(TOY, **change), key)


def test_too_few_words_are_refused():
    m = Assembler()
    with pytest.raises(ValueError, match="words of draws must be at least 19, not 18"):
        samplers.constant_weight(m, HQC_1, m.array(18))
    positions = samplers.constant_weight(m, HQC_1, m.array(19))
    with pytest.raises(ValueError, match="a vector has 139 words, not 138"):
        expand(m, HQC_1, positions, m.array(138))
