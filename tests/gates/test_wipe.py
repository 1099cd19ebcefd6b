import random

import pytest
from amaranth.hdl import Fragment

from mc_hw import gates
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.gates.prim.wipe import Wipeable
from mc_hw.gates.sampling.remainder import RemainderSampler
from mc_hw.host import Bench, pack_frame
from mc_hw.spec import Field, hqc

from support import differing_state


def noise(bits, count):
    return lambda rng: {"i": [rng.getrandbits(bits) for _ in range(count)]}


FIELD = Field(0x83)
CASES = {
    "keccak": (lambda: gates.Keccak(rate=2), noise(128, 9)),
    "sponge": (
        lambda: gates.Sponge(rounds_per_cycle=1),
        lambda rng: {"cmd": [1 | 99 << 12], "i": pack_frame(rng.randbytes(200), 64)},
    ),
    "serial_sponge": (
        lambda: SerialSponge(functions=[gates.HashFunction.SHA3_512], max_words=99),
        lambda rng: {"cmd": [5 | 99 << 12], "i": pack_frame(rng.randbytes(200), 64)},
    ),
    "multiplier": (
        lambda: gates.SparseMultiplier(length=131, weights=(7,), lanes=3, width=32),
        lambda rng: {
            "dense": [rng.getrandbits(32) for _ in range(5)],
            "sparse": rng.sample(range(131), 7),
            "cmd": [0] * 9,
        },
    ),
    "constant_weight": (lambda: gates.ConstantWeightSampler(length=40, weight=17), noise(32, 99)),
    "remainder": (
        lambda: RemainderSampler(length=40, weight=17),
        lambda rng: {"i": [rng.getrandbits(32) | (i % 9 == 8) << 32 for i in range(99)]},
    ),
    "rejection": (
        lambda: gates.RejectionSampler(length=11, weight=6, draws=19, vectors=2),
        noise(24, 99),
    ),
    "rs_encoder": (lambda: gates.ReedSolomonEncoder(hqc.HQC_1.rs), noise(8, 64)),
    "rs_decoder": (lambda: gates.ReedSolomonDecoder(hqc.HQC_1.rs, digit_bits=2), noise(8, 92)),
    "rm_encoder": (lambda: gates.ReedMullerEncoder(hqc.HQC_1.rm), noise(8, 99)),
    "rm_decoder": (lambda: gates.ReedMullerDecoder(hqc.HQC_1.rm, points=16), noise(128, 99)),
    "field_multiplier": (lambda: gates.FieldMultiplier(FIELD), noise(14, 300)),
    "field_inverter": (lambda: gates.FieldInverter(FIELD, tag_bits=3), noise(10, 300)),
    "fixed_weight": (
        lambda: gates.FixedWeight(length=100, weight=9, draws=18, bits=7),
        lambda rng: {"cmd": [0] * 9, **noise(64, 99)(rng)},
    ),
    "syndrome_encoder": (
        lambda: gates.SyndromeEncoder(rows=21, columns=99, width=16),
        lambda rng: {"e": noise(16, 16)(rng)["i"], "key": noise(16, 300)(rng)["i"]},
    ),
    "double_syndrome": (lambda: gates.DoubleSyndrome(FIELD, t=5, folds=2), noise(14, 200)),
    "berlekamp_massey": (lambda: gates.BerlekampMassey(FIELD, t=5), noise(7, 99)),
    "evaluator": (lambda: gates.PolynomialEvaluator(FIELD, degree=5, folds=2), noise(7, 20)),
    "benes": (lambda: gates.BenesNetwork(bits=5), noise(8, 99)),
    "control_bits": (
        lambda: gates.BenesControlBits(bits=4),
        lambda rng: {"i": rng.sample(range(16), 16)},
    ),
    "sorter": (lambda: gates.Sorter(count=32, key_bits=9, mergers=4), noise(9, 200)),
}


@pytest.mark.parametrize("name", CASES)
def test_wipe_at_any_moment_leaves_no_trace(name):
    make, stimulus = CASES[name]
    components = [make(), make()]
    benches = [Bench(component) for component in components]
    rng, dirty = random.Random(0), 0
    for moment in range(3, 240, 7):
        for bench in benches:
            streams = stimulus(rng)
            for stream, words in streams.items():
                bench.send(stream, words)
            bench.run(moment)
            for stream in streams:
                bench.cancel(stream)
        dirty += bool(differing_state(*benches))
        for bench in benches:
            bench.poke("wipe", 1)
            bench.run(components[0].wipe_cycles)
            bench.poke("wipe", 0)
        assert differing_state(*benches) == []
    assert dirty > 20


class Owner(Wipeable):
    def __init__(self, *, declared, depth):
        self._depth = depth
        super().__init__({}, deepest_memory=declared)

    def _build(self, m):
        m._MustUse__silence = True
        part = WipedMemory(shape=8, depth=self._depth)
        part._MustUse__silence = True
        self._add(m, "table", part)


@pytest.mark.parametrize("depth", [2, 16])
def test_a_part_may_need_as_long_a_wipe_as_its_owner(depth):
    Fragment.get(Owner(declared=16, depth=depth), None)


def test_a_part_that_needs_a_longer_wipe_than_its_owner_is_refused():
    with pytest.raises(ValueError, match=r"Owner declares a wipe of 56 .* 'table' needs 72"):
        Fragment.get(Owner(declared=16, depth=17), None)
