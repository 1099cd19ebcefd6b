"""The serial Reed-Solomon components, and levels in both kinds."""

import random
from itertools import pairwise

import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_constant_time

from mc_hw.gates import ReedSolomonDecoder, ReedSolomonEncoder
from mc_hw.gates.hqc.serial_rs_decoder import SerialReedSolomonDecoder
from mc_hw.gates.hqc.serial_rs_encoder import SerialReedSolomonEncoder
from mc_hw.gates.prim.levels import PerLevel
from mc_hw.host import Bench
from mc_hw.spec import Field, hqc
from mc_hw.spec.hqc import inversionless

from support import bench_for, cases, differing_state, through

LEVELS = (hqc.HQC_5.rs, hqc.HQC_3.rs, hqc.HQC_1.rs)
ODD_CODES = (
    hqc.ReedSolomonCode(length=7, dimension=3, field=Field(0b1011), alpha=2),
    hqc.ReedSolomonCode(length=3, dimension=1),
    hqc.ReedSolomonCode(length=255, dimension=249, field=Field(0x11D), alpha=2),
)
CODES = cases([*LEVELS, hqc.HQC_128.rs, *ODD_CODES], quick=[hqc.HQC_1.rs])
SERIAL = [SerialReedSolomonEncoder, SerialReedSolomonDecoder]


class WithLevels(wiring.Component):
    i: In(stream.Signature(8))
    o: Out(stream.Signature(8))
    wipe: In(1)
    level: In(len(LEVELS) - 1)

    def __init__(self, kind):
        super().__init__()
        self.part = kind(PerLevel(LEVELS, self.level))

    def elaborate(self, platform):
        m = Module()
        m.submodules.part = self.part
        wiring.connect(m, wiring.flipped(self.i), self.part.i)
        wiring.connect(m, self.part.o, wiring.flipped(self.o))
        m.d.comb += self.part.wipe.eq(self.wipe)
        return m


def wipe(bench, cycles):
    bench.poke("wipe", 1)
    bench.run(cycles)
    bench.poke("wipe", 0)


def symbols(rng, code, count):
    return bytes(rng.getrandbits(code.field.bits) for _ in range(count))


def check_encoder(bench, code):
    rng = random.Random(0)
    for _ in range(10):
        message = symbols(rng, code, code.dimension)
        assert bytes(through(bench, message, code.length)) == hqc.rs_encode(code, message)


def check_decoder(bench, code):
    rng = random.Random(0)
    for errors in range(code.errors + 1):
        message = symbols(rng, code, code.dimension)
        received = bytearray(hqc.rs_encode(code, message))
        for index in rng.sample(range(code.length), errors):
            received[index] ^= rng.randrange(1, 1 << code.field.bits)
        assert bytes(through(bench, received, code.dimension)) == message
        noise = symbols(rng, code, code.length)
        assert bytes(through(bench, noise, code.dimension)) == inversionless.decode(code, noise)


def timing(component, taken, given):
    """The cycles between inputs, from the last input to the first output, and between outputs."""
    bench = Bench(component)
    bench.send("i", [1] * taken)
    outputs, inputs = bench.wait("o", given), bench.collect("i")
    gaps = [{b.cycle - a.cycle for a, b in pairwise(each)} for each in (inputs, outputs)]
    return gaps[0], outputs[0].cycle - inputs[-1].cycle, gaps[1]


@pytest.mark.parametrize("code", CODES)
def test_encoder(code):
    check_encoder(bench_for(SerialReedSolomonEncoder, code), code)


@pytest.mark.parametrize("code", CODES)
def test_decoder(code):
    check_decoder(bench_for(SerialReedSolomonDecoder, code), code)


def test_the_stated_times():
    code = hqc.HQC_1.rs
    n, k, delta, m = code.length, code.dimension, code.errors, code.field.bits
    assert timing(SerialReedSolomonEncoder(code), k, n) == ({2}, (k + 1) * (k + 3) + 1, {k + 3})
    assert timing(SerialReedSolomonDecoder(code), n, k) == (
        {2 * delta + 3},
        (2 * delta + 1) * (3 * delta + 3) + 4 * delta + 2 * m + 4,
        {2 * delta + 2 * m + 2},
    )


@pytest.mark.parametrize(
    "kind", cases([ReedSolomonEncoder, ReedSolomonDecoder, *SERIAL], quick=[ReedSolomonEncoder])
)
def test_each_level(kind):
    component = WithLevels(kind)
    bench = Bench(component, stall=0.3)
    for level, code in enumerate(LEVELS):
        bench.poke("level", 1 << level >> 1)
        wipe(bench, component.part.wipe_cycles)
        (check_encoder if "Encoder" in kind.__name__ else check_decoder)(bench, code)


@pytest.mark.parametrize("kind", SERIAL)
def test_wipe_at_any_moment_leaves_no_trace(kind):
    components = [kind(hqc.HQC_1.rs) for _ in range(2)]
    benches, rng = [Bench(component) for component in components], random.Random(0)
    for _ in range(50):
        for bench in benches:
            bench.send("i", rng.randbytes(46))
            bench.run(rng.randrange(4000))
            bench.cancel("i")
            wipe(bench, components[0].wipe_cycles)
        assert differing_state(*benches) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", SERIAL)
def test_constant_time(kind, tmp_path):
    outcome = check_constant_time(kind(hqc.HQC_1.rs), secret=["i.payload"], workdir=tmp_path)
    assert outcome.result == "pass"
