import random
from itertools import product

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal.kem.core import Core
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.masked.anf import Anf
from mc_hw.formal.masked.part import Part
from mc_hw.formal.masked.symbolic import Simulation, require_same

from mc_hw.gates.prim.ram import asynchronous_ram


def test_two_forms_are_one_integer_just_if_their_truth_tables_are_equal():
    logic, rng, ones = Anf(), random.Random(0), 0xFFFF
    known = [(0, 0), *((logic.variable(), table) for table in (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00))]
    for _ in range(1000):
        (a, x), (b, y), (c, z) = rng.choices(known, k=3)
        known += [(logic.xor(a, b ^ 1), x ^ y ^ ones), (logic.and_(a, b), x & y)]
        known += [(logic.mux(a, b, c), x & y | ~x & z), (a ^ 1, x ^ ones)]
    bits, tables = map(set, zip(*known, strict=True))
    assert len(set(known)) == len(bits) == len(tables) > 100


def test_a_pattern_forgets_the_names_of_variables_but_not_which_are_the_same():
    logic, other = Anf(), Anf()
    a, b, c = (logic.variable() for _ in range(3))
    pattern = logic.pattern([logic.and_(a, b ^ 1), a ^ 1, 1])
    assert pattern == logic.pattern([logic.and_(b, c ^ 1), b ^ 1, 1])
    assert pattern != logic.pattern([logic.and_(a, b ^ 1), c ^ 1, 1])
    assert other.pattern(other.instance(pattern)) == pattern


class Accumulator(wiring.Component):
    """Adds ``word`` to the sum at ``address``, a cycle later."""

    word: In(4)
    address: In(1)
    total: Out(4)

    def elaborate(self, platform):
        m, late, odd = Module(), Signal(4, reset_less=True), Signal()
        write, read = asynchronous_ram(m, "sums", shape=4, depth=2)
        m.d.sync += [late.eq(self.word), odd.eq(~odd)]
        m.d.comb += [write.addr.eq(self.address), read.addr.eq(self.address), write.en.eq(odd)]
        m.d.comb += [write.data.eq(read.data + late), self.total.eq(read.data)]
        return m


@pytest.fixture(scope="module")
def part():
    return Part(Core.of(Accumulator()))


def test_a_run_with_a_symbolic_address_has_what_each_address_would_give(part):
    run = Simulation(part, Anf(), {"rst": 0})
    run["odd"], word, before = 0, run["word"], [run.stored("sums", n) for n in (0, 1)]
    run.tick()
    address = run["address"]
    run.tick()
    for n in (0, 1):
        require_same(run.stored("sums", n), (before[n] + word * (address == n))[:4], "differs")
    with pytest.raises(Refuted, match="differs"):
        require_same(run.stored("sums", 0), before[0], "differs")


def test_an_input_is_new_in_each_cycle_unless_it_is_held(part):
    for held, cycles in product(({}, {"word": 5}), (1, 2)):
        run = Simulation(part, Anf(), held)
        first = run["word"].bits
        run.tick(cycles)
        assert (run["word"].bits == first) == bool(held)


def test_only_inputs_and_registers_can_be_set_and_an_input_only_once(part):
    run = Simulation(part, Anf())
    run["word"] = 3
    with pytest.raises(Refuted, match="two values at once"):
        run["word"] = 4
    with pytest.raises(Refuted, match="neither an input nor a register"):
        run["total"] = 0
    assert part.control("word") == part.nets("odd")
