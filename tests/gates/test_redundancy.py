# amaranth: UnusedElaboratable=no
"""Doubled and voted registers under flips, in Amaranth's own simulator."""

import pytest
from amaranth import Array, Cat, DomainRenamer, Fragment, Module, Signal, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator
from mc_hw.formal.harness import Scope

from mc_hw.gates import conceal, doubled, voted


class Varied(wiring.Component):
    """Each kind of target that an assignment can have, and a ROM."""

    step: In(1)
    shown: Out(20)

    def elaborate(self, platform):
        m = Module()
        count = Signal(signed(4), init=-3)
        mixed, options = Signal(6), [Signal(2, name=f"option{n}") for n in range(2)]
        m.submodules.words = words = memory.Memory(shape=4, depth=4, init=[9, 5, 3, 6])
        read = words.read_port()
        m.d.comb += [read.addr.eq(count), mixed[2:4].eq(count)]
        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.step):
                m.d.sync += [
                    Cat(count, mixed[:2]).eq(count + 19),
                    Array(options)[count[0]].eq(count),
                ]
                m.next = "busy"
            with m.State("busy"):
                m.d.sync += mixed[4:].as_signed().bit_select(count[1], 1).eq(count[2])
                m.next = "idle"
        m.d.comb += self.shown.eq(Cat(count, mixed, *options, read.data, fsm.ongoing("busy")))
        return m


def run(bench):
    m = Module()
    twice, alarm = doubled(m, "twice", Varied)
    m.submodules.thrice, m.submodules.once = thrice, once = voted(Varied()), Varied()
    m.d.comb += [twice.step.eq(once.step), thrice.step.eq(once.step)]
    simulator = Simulator(top := Fragment.get(m, None))

    async def testbench(ctx):
        await bench(ctx, Scope(top), once, twice, thrice, alarm)

    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


def test_both_do_what_the_design_does_and_a_vote_hides_each_flip():
    async def bench(ctx, scope, once, twice, thrice, alarm):
        seen = set()
        for cycle in range(60):
            copy = scope.thrice[f"count_{('first', 'second', 'third')[cycle % 3]}"]
            ctx.set(copy, ctx.get(copy) ^ 1 << cycle % 4)
            ctx.set(once.step, cycle % 5 != 0)
            assert ctx.get(once.shown) == ctx.get(twice.shown) == ctx.get(thrice.shown)
            assert not ctx.get(alarm)
            seen.add(ctx.get(once.shown))
            await ctx.tick()
        assert len(seen) > 20

    run(bench)


@pytest.mark.parametrize("name", ["twice.count_plain", "twice_twin.option1_inverted"])
def test_a_flip_of_either_copy_raises_the_alarm_in_two_cycles(name):
    async def bench(ctx, scope, once, twice, thrice, alarm):
        await ctx.tick().repeat(3)
        ctx.set(scope[name], ctx.get(scope[name]) ^ 2)
        await ctx.tick().repeat(2)
        assert ctx.get(alarm)

    run(bench)


def test_the_outputs_of_two_roms_are_compared():
    class Table(wiring.Component):
        word: Out(4)

        def elaborate(self, platform):
            m = Module()
            m.submodules.words = words = memory.Memory(shape=4, depth=2, init=[next(contents)])
            m.d.comb += self.word.eq(words.read_port().data)
            return m

    m, contents = Module(), iter((3, 11))
    _, alarm = doubled(m, "table", Table)

    async def testbench(ctx):
        await ctx.tick().repeat(3)
        assert ctx.get(alarm)

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


class Concealing(wiring.Component):
    x: In(1)

    def elaborate(self, platform):
        m = Module()
        conceal(m, self.x, self.x, 1)
        return m


class Empty(wiring.Component):
    x: In(1)

    def elaborate(self, platform):
        return Module()


def test_what_cannot_be_copied_is_refused():
    same = Varied()
    for make, error, message in [
        (lambda: same, TypeError, "a new Amaranth component each time"),
        (object, TypeError, "a new Amaranth component each time"),
        (Empty, ValueError, "no register to double"),
        (Concealing, ValueError, "is a gadget's or a copy already"),
    ]:
        with pytest.raises(error, match=message):
            doubled(Module(), "control", make)
    with pytest.raises(TypeError, match="design must be an elaboratable"):
        voted(Varied)
    with pytest.raises(ValueError, match="in the sync domain, not in 'slow'"):
        Fragment.get(voted(DomainRenamer("slow")(Varied())), None)
    with pytest.raises(ValueError, match="fresh must have 4 bits, not 3"):
        conceal(Module(), Signal(4), Signal(3), 1)
