"""The compiled simulator, against Amaranth's own."""

import random
import stat

import pytest
from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from vcd.reader import TokenKind, tokenize

from mc_hw.gates.prim.streams import SkidBuffer
from mc_hw.host import Bench, SimulationError

from support import cases


class Operators(wiring.Component):
    """Every operator that Amaranth has, on both sides of a limb's edge."""

    def __init__(self, width):
        self.width = width
        super().__init__({"a": In(width), "b": In(width), "o": Out(width + 9).array(64)})

    def elaborate(self, platform):
        m = Module()
        a, b, amount = self.a, self.b, self.b[:3]
        results = [a[:9] // b[:5], a[:9] % b[:5], a[:9].as_signed() // b[:5].as_signed()]
        for x, y in ((a, b[2:]), (a.as_signed(), b[2:].as_signed())):
            results += [x + y, x - y, x[:20] * y[:9], -x, ~x, x & y, x | y, x ^ y, abs(x)]
            results += [x == y, x != y, x < y, x <= y, x > y, x >= y, x << amount, x >> amount]
            results += [x.bit_select(b[:8], 5), Mux(b[0], x, y)]
        results += [a.any(), a[:3].all(), a.xor(), a.bool(), a[0].replicate(self.width)]
        results += [a[::-1], a.rotate_left(3), Const(3**200, 300).word_select(b[:6], 7)]

        ripple = Signal(self.width)  # a loop through the cell, though not through any bit
        m.d.comb += ripple.eq(a ^ Cat(1, ripple))
        chosen, register = Signal(signed(9)), Signal(self.width, init=5)
        with m.Switch(amount):
            for case in (0, 3, "1-0"):
                with m.Case(case):
                    m.d.comb += chosen.eq(a + len(str(case)))
                    m.d.sync += register.bit_select(b[3:5], 4).eq(a)
        m.submodules.ram = ram = memory.Memory(shape=72, depth=8, init=[3**40, 0, 7])
        write = ram.write_port(granularity=8)
        m.d.comb += [write.addr.eq(a), write.data.eq(a * 0x10001), write.en.eq(b)]
        reads = [
            ram.read_port(),
            ram.read_port(transparent_for=[write]),
            ram.read_port(domain="comb"),
        ]
        m.d.comb += [read.addr.eq(amount) for read in reads] + [reads[0].en.eq(b[4])]
        results += [ripple, chosen, register, *(read.data for read in reads)]
        m.d.comb += [port.eq(result) for port, result in zip(self.o, results, strict=False)]
        return m


@pytest.mark.parametrize("width", cases([10, 63, 64, 65, 150], quick=[10, 64, 65]))
def test_agrees_with_amaranths_simulator(width):
    dut, bench, rng = Operators(width), Bench(Operators(width)), random.Random(width)

    async def testbench(ctx):
        # What a memory's port shows before its first read is not defined.
        await ctx.tick()
        bench.run(1)
        for _ in range(200):
            a = rng.choice([0, 2**width - 1, *[rng.getrandbits(width)] * 4])
            b = rng.choice([a << 2, *[rng.getrandbits(width)] * 4]) % 2**width
            for name, value in (("a", a), ("b", b)):
                ctx.set(getattr(dut, name), value)
                bench.poke(name, value)
            assert [bench.peek(f"o.{i}") for i in range(64)] == [ctx.get(port) for port in dut.o]
            await ctx.tick()
            bench.run(1)

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()


def timeline(seed):
    with Bench(SkidBuffer(70), stall=0.5, seed=seed) as bench:
        bench.send("i", [2**69 + n for n in range(50)])
        transfers = bench.wait("o", 50)
        assert [t.payload - 2**69 for t in transfers] == list(range(50))
        assert bench.faults("o") == []
        return [t.cycle for t in transfers]


def test_stalls_come_from_the_seed():
    assert timeline(1) == timeline(1) != timeline(2)


class Rude(wiring.Component):
    o: Out(stream.Signature(8))

    def elaborate(self, platform):
        m = Module()
        m.d.sync += [self.o.valid.eq(~self.o.valid), self.o.payload.eq(self.o.payload + 1)]
        return m


def test_broken_port_rules_are_noticed():
    bench = Bench(Rude(), stall=1)
    bench.run(5)
    assert len(bench.faults("o")) == 2


def test_misuse_is_named():
    bench = Bench(SkidBuffer(70))
    with pytest.raises(SimulationError, match="o moved 0 of 1 words in 9 cycles"):
        bench.wait("o", limit=9)
    with pytest.raises(ValueError, match="must be 'i', not 'o'"):
        bench.send("o", [1])
    with pytest.raises(ValueError, match="fit 70 bits"):
        bench.send("i", [2**70])
    with pytest.raises(ValueError, match="from 0 to 1, not 2"):
        bench.set_stall(2)
    bench.close()
    with pytest.raises(ValueError, match="closed"):
        bench.peek("o.valid")


class TwoClocks(wiring.Component):
    o: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.domains.slow = slow = ClockDomain()
        m.d.sync += slow.clk.eq(~slow.clk)
        m.d.slow += self.o.eq(~self.o)
        return m


def test_a_second_clock_is_refused():
    with pytest.raises(ValueError, match="sync domain only"):
        Bench(TwoClocks())


def test_waveforms(tmp_path):
    path = tmp_path / "run.vcd"
    with Bench(SkidBuffer(70), vcd=path) as bench:
        bench.send("i", [2**69 + 1])
        bench.wait("o")
    with path.open("rb") as file:
        tokens = list(tokenize(file))
    codes = {t.data.reference: t.data.id_code for t in tokens if t.kind is TokenKind.VAR}
    changes = [t.data for t in tokens if t.kind is TokenKind.CHANGE_VECTOR]
    assert [c.value for c in changes if c.id_code == codes["o__payload"]] == [0, 2**69 + 1]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
