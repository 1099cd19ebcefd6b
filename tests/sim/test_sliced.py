"""The bit-sliced simulator, against the one that runs a single lane."""

import pickle
from functools import reduce
from itertools import islice, product
from operator import xor
from random import Random

import numpy as np
import pytest
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from mc_hw.host import Bench, SimulationError
from mc_hw.mutants import Mutant
from mc_hw.sim.model import Design
from mc_hw.sim.sliced import LANES, SlicedBench, compile_circuit, compile_netlist, fusion
from mc_hw.sim.sliced.circuit import Job
from mc_hw.sim.sliced.gates import Gates
from mc_hw.sim.sliced.schedule import Schedule

WATCHED = (0, 63, 64, 256, LANES - 1)
WIDTH = 70


class Mixture(wiring.Component):
    """Every operator, loops through several latches, enables, and each kind of memory port."""

    a: In(WIDTH)
    b: In(WIDTH)
    address: In(3)
    hold: In(3)
    o: Out(WIDTH).array(64)

    def elaborate(self, platform):
        m = Module()
        a, b, amount = self.a, self.b, self.b[:3]
        results = [a[:6] // b[:3], a[:6].as_signed() % b[:3].as_signed()]
        for x, y in ((a[:9], b[:7]), (a[:9].as_signed(), b[:7].as_signed())):
            results += [x + y, x - y, x * y, -x, ~x, x & y, x | y, x ^ y, x << amount, x >> amount]
            results += [x == y, x != y, x < y, x <= y, x > y, x >= y, x.bit_select(b[:4], 5)]
        results += [a[:2].any(), a[:3].all(), a.xor(), Const(3**99, 160).word_select(b[:5], 7)]

        ring = [Signal(WIDTH, name=f"loop{i}", init=5**i, reset_less=i == 1) for i in range(3)]
        m.d.sync += ring[1].eq(ring[0].rotate_left(9) ^ (ring[2] & a) ^ (ring[1] & b) ^ a)
        with m.If(self.hold[0]):
            m.d.sync += ring[0].eq(ring[2] ^ ring[1] ^ b ^ (ring[0] >> 1))
        with m.Switch(self.hold[1:]):
            with m.Case(1):
                m.d.sync += ring[2].eq(ring[0] & ring[1] | Mux(b[0], a, 0))
            with m.Case(2):
                m.d.sync += ring[2].bit_select(b[3:5], 4).eq(a)

        m.submodules.ram = ram = memory.Memory(shape=72, depth=7, init=[3**40, 0, 7])
        write = ram.write_port(granularity=8)
        m.d.comb += [write.addr.eq(self.address), write.data.eq(ring[1]), write.en.eq(b)]
        reads = [ram.read_port(transparent_for=[write]), ram.read_port(domain="comb")]
        m.d.comb += [read.addr.eq(self.address ^ n) for n, read in enumerate(reads)]
        m.d.comb += reads[0].en.eq(self.hold[0])
        results += [*ring, *(read.data for read in reads), Cat(a[0], ring[0][1])]
        m.d.comb += [port.eq(result) for port, result in zip(self.o, results, strict=False)]
        return m


@pytest.fixture(scope="module")
def netlist():
    return Design(Mixture()).netlist()


@pytest.fixture(scope="module")
def circuit(netlist):
    return compile_netlist(netlist)


def stimulus(rng, *, lockstep):
    """Most inputs rest in most cycles, so that jobs are skipped."""
    for name, bits in (("a", WIDTH), ("b", WIDTH), ("address", 3), ("hold", 3)):
        if rng.random() < 0.4:
            alike = rng.random() < 0.5 or (lockstep and name == "address")
            words = [rng.getrandbits(bits) for _ in range(LANES)]
            yield name, [words[0]] * LANES if alike else words


@pytest.fixture(scope="module")
def recorded():
    """Each cycle's inputs, and the outputs of some lanes by ``Bench``. The 30th is a reset."""
    rng, benches, cycles = Random(1), [Bench(Mixture()) for _ in WATCHED[::2]], []
    for cycle in range(60):
        inputs, outputs = list(stimulus(rng, lockstep=False)), []
        for lane, bench in zip(WATCHED[::2], benches, strict=True):
            for name, words in inputs:
                bench.poke(name, words[lane])
            bench.reset() if cycle == 30 else bench.run(1)
            outputs.append([bench.peek(f"o.{i}") for i in range(46)])
        cycles.append((inputs, outputs))
    return cycles


def agrees(circuit, recorded):
    bench = SlicedBench(circuit, lockstep=False)
    for cycle, (inputs, outputs) in enumerate(recorded):
        for name, words in inputs:
            bench.poke(name, words)
        bench.reset() if cycle == 30 else bench.run(1)
        if cycle % 3 == 2:
            got = [bench.peek(f"o.{i}") for i in range(46)]
            if [[port[lane] for port in got] for lane in WATCHED[::2]] != outputs:
                return False
            bench = bench.copy()
    return True


def test_each_lane_agrees_with_the_bench(circuit, recorded):
    assert agrees(pickle.loads(pickle.dumps(circuit)), recorded)


@pytest.mark.parametrize(
    "mutant",
    [
        Mutant(Schedule._latch, "max(job, readers.bit_length() - 1)", "job"),
        Mutant(Schedule._share_out, "needed.add(owners[node])", "pass"),
        Mutant(Gates.without_hold, "self.mux(select, on_a, on_b)", "ONE"),
        Mutant(Gates.without_clear, "return gate, node", "return ONE, node"),
        Mutant(fusion.fuse, "Kind.AND_OR", "Kind.MUX"),
        Mutant(fusion._Sum.expanding, "rest.remove(term)", "pass"),
    ],
    ids=lambda mutant: mutant.function.__name__,
)
def test_a_fault_in_the_compiler_is_noticed(mutant, netlist, recorded):
    with mutant.planted():
        assert not agrees(compile_netlist(netlist), recorded)


SHAPES = [shape for shape in product(range(6), range(8)) if 2 * shape[0] + shape[1] > 1]


def sums_of(bits):
    """One of each number of products and of plain terms, each over bits of its own."""
    bits = iter(bits)
    for products, terms in SHAPES:
        parts = [next(bits) & next(bits) for _ in range(products)]
        yield reduce(xor, [*parts, *islice(bits, terms)])


class Sums(wiring.Component):
    i: In(sum(2 * products + terms for products, terms in SHAPES))
    o: Out(len(SHAPES))

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.o.eq(Cat(sums_of(self.i)))
        return m


def test_a_sum_of_any_shape_is_right():
    sums = Sums()
    bench, rng, width = SlicedBench(compile_circuit(sums)), Random(0), len(sums.i)
    words = [rng.getrandbits(width) for _ in range(LANES)]
    bench.poke("i", words)
    expected = (sums_of(word >> n & 1 for n in range(width)) for word in words)
    assert bench.peek("o") == [sum(bit << n for n, bit in enumerate(bits)) for bits in expected]


@pytest.mark.parametrize(("order", "runs"), [(1, 256), (1, 70), (3, 130)])
def test_the_sums_are_those_of_each_lanes_toggles(circuit, order, runs):
    rng, bench = Random(order), SlicedBench(circuit)
    bench.count_toggles(sums := circuit.empty_sums(12, order), runs)
    jobs = (Job(*fields) for fields in circuit.jobs.tolist())
    latches = [(job.group, slice(job.target, job.target + job.width)) for job in jobs]
    ram, expected = circuit.memories["ram"], np.zeros(sums.shape, np.int64)
    stored = [n for n, group in enumerate(circuit.groups) if group.registers == ("ram",)]
    for row in expected:
        for name, words in stimulus(rng, lockstep=True):
            bench.poke(name, words)
        before = bench.planes().copy()
        bench.run(1)
        changes = np.unpackbits(before ^ bench.planes(), axis=1, bitorder="little").astype(int)
        counts = {group: changes[bits].sum(axis=0) for group, bits in latches if group < len(row)}
        by_bit = changes[ram.first :][: 7 * 72].reshape(7, 72, LANES).sum(axis=0)
        counts |= zip(stored[-2:], (by_bit[:64].sum(axis=0), by_bit[64:].sum(axis=0)), strict=True)
        for group, count in counts.items():
            powers = count.reshape(2, -1, 1)[:, :runs] ** np.arange(1, 2 * order + 1)
            row[group] = powers.sum(axis=1)
    bench.run(2)  # beyond the rows
    assert expected.any(axis=(0, 2, 3)).all()
    assert (sums == expected).all()


def test_the_toggles_of_registers_are_those_that_the_bench_counts(netlist):
    circuit = compile_netlist(netlist, part_of=lambda name, bit: bit and "registers")
    rng, bench, single = Random(2), SlicedBench(circuit), Bench(Mixture())
    bench.count_toggles(sums := circuit.empty_sums(40), runs=1)
    single.count_toggles(lambda name: "all")
    for _ in sums:
        for name, words in stimulus(rng, lockstep=True):
            bench.poke(name, words)
            single.poke(name, words[LANES // 2])
        bench.run(1)
        single.run(1)
    assert sums[:, :, 1, 0].sum(axis=1).tolist() == list(single.collect_toggles()["all"])


def test_lanes_that_disagree_on_an_address_are_refused(circuit):
    bench = SlicedBench(circuit)
    bench.run(3)
    bench.poke("address", [0] * (LANES - 1) + [1])
    with pytest.raises(SimulationError, match="disagree on an address of ram by cycle 4"):
        bench.run(9)


def test_a_flip_reaches_only_its_lane(circuit):
    bench = SlicedBench(circuit)
    bench.run(2)
    bench.flip("ram", {7: 1 << 69}, address=1)
    bench.flip("loop2", {300: 2})
    bench.run(1)
    assert bench.peek("o.44") == bench.read("ram", 1) == [0] * 7 + [1 << 69] + [0] * 504
    assert bench.peek("o.42") == bench.read("loop2") == [25] * 300 + [27] + [25] * 211


def test_common_bits_are_read_from_the_first_lane(netlist):
    bench = SlicedBench(compile_netlist(netlist, common=set(netlist.nets["dut.loop2"])))
    bench.flip("loop2", {0: 4, 1: 2})
    assert bench.read("loop2")[:3] == [29, 27, 25]
    assert bench.peek("o.42") == [29] * LANES


class Picky(wiring.Component):
    """Rests for a cycle after an odd word."""

    i: In(stream.Signature(8))
    noise: In(8)
    o: Out(stream.Signature(8))

    def elaborate(self, platform):
        m = Module()
        resting, taken = Signal(), self.i.valid & self.i.ready
        m.d.comb += self.i.ready.eq(~resting)
        m.d.sync += [resting.eq(taken & self.i.payload[0]), self.o.valid.eq(taken)]
        m.d.sync += self.o.payload.eq(self.i.payload ^ self.noise)
        return m


@pytest.fixture(scope="module")
def picky():
    return compile_circuit(Picky())


def test_each_lane_takes_its_words_at_its_own_pace(picky):
    bench = SlicedBench(picky, lockstep=False)
    bench.send("i", [[lane % 2 for lane in range(LANES)], 4, 6])
    bench.run(9)
    log = bench.collect("o")
    seen = [[(x.cycle, x.payloads[lane]) for x in log if x.lanes >> lane & 1] for lane in (8, 9)]
    assert seen == [[(1, 0), (2, 4), (3, 6)], [(1, 1), (3, 4), (4, 6)]]


def test_lanes_that_disagree_on_a_transfer_are_refused(picky):
    bench = SlicedBench(picky)
    bench.send("i", [[lane % 2 for lane in range(LANES)], 4])
    with pytest.raises(SimulationError, match="disagree on a transfer on i in cycle 1"):
        bench.run(9)


def test_random_inputs_come_from_the_seed(picky):
    def noise(seed):
        bench = SlicedBench(picky, seed=seed)
        bench.randomize("noise")
        bench.send("i", [0] * 16)
        return [word for each in bench.wait("o", 16) for word in each.payloads]

    assert noise(1) == noise(1) != noise(2)
    assert np.bincount(noise(1), minlength=256).min() > 10


def test_misuse_is_named(picky):
    bench = SlicedBench(picky)
    for call, message in [
        (lambda: bench.send("o", [1]), "must be 'i', not 'o'"),
        (lambda: bench.send("i", [256]), "fit 8 bits"),
        (lambda: bench.poke("noise", [1, 2]), "one number, or 512 of them, not 2"),
        (lambda: bench.flip("resting", {512: 1}), "lane must be from 0 to 511"),
        (lambda: bench.read("resting", 0), "no memory 'resting'"),
        (lambda: bench.count_toggles(picky.empty_sums(4)[::2]), "rows of what empty_sums gave"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(SimulationError, match="o moved 0 of 1 words in 9 cycles"):
        bench.wait("o", limit=9)
