"""Small random designs with every shape and port mode of memory, and a way to run them."""

from copy import deepcopy
from dataclasses import dataclass
from random import Random

from amaranth import Cat, ClockDomain, ClockSignal, Elaboratable, Module, Mux, Signal
from amaranth.build import Clock
from amaranth.lib import io, memory
from amaranth.sim import Simulator
from amaranth_boards.arty_a7 import ArtyA7_35Platform

from mc_hw.flow.xc7.bitstream import part_in, read_frames
from mc_hw.flow.xc7.decode import decode
from mc_hw.flow.xc7.simulation import Simulation

# The Arty's clock, its first two switches and its first LED.
CLOCK, DATA, RESET, OUT = "E3", "A8", "C11", "H5"
_STIMULUS_BITS = 61


@dataclass(frozen=True)
class Ram:
    """``writes`` has each port's granularity. ``reads`` has each port's mode and address.

    A mode is ``comb``, ``old`` or ``new``, then ``+enable`` or ``+reset`` or both, or ``+idle`` to
    read only while not writing, or ``+falling`` for that edge of the clock. An address is the
    number of the write port that shares it, or ``None``.
    """

    width: int
    depth: int
    writes: tuple = (None,)
    reads: tuple = (("old+enable", None),)
    filled: bool = False


def random_ram(rng):
    small = rng.random() < 0.45
    depth = rng.choice(
        [7, 16, 32, 48, 64, 128, 200, 256] if small else [512 << n for n in range(7)]
    )
    widths = [w for w in (1, 2, 3, 4, 8, 9, 16, 18, 27, 32, 36, 64, 72) if w * depth <= 36864]
    width = rng.choice(widths[:5] if small else widths[-4:])
    grains = [None, *(g for g in (8, 9) if width % g == 0 and width > g)]
    writes = tuple(rng.choice(grains) for _ in range(rng.choice([0, 1, 1, 1, 1 if small else 2])))
    reads = []
    for number in range(rng.choice([1, 1, 2, 3] if small else [1, 2])):
        mode = rng.choice(["comb", "comb", "old", "new"] if small else ["old", "new"])
        if mode != "comb":
            # With two write ports, a third clock would turn the memory into flip-flops.
            extras = ["", "+enable", "+reset", "+enable+reset", "+idle", "+falling"]
            mode += rng.choice(extras[:-1] if len(writes) == 2 else extras)
        shares = len(writes) == 2 or (number < len(writes) and rng.random() < 0.5)
        reads.append((mode, number if shares else None))
    return Ram(width, depth, writes, tuple(reads), not writes or rng.random() < 0.6)


def random_rams(seed, count=5):
    rng = Random(seed)
    return [random_ram(rng) for _ in range(count)]


class Exerciser(Elaboratable):
    """Feeds ``rams`` and some logic from a scrambler of ``data``. All outputs reach ``out``."""

    def __init__(self, rams, seed=0):
        self.rams, self.seed = rams, seed
        self.data, self.reset, self.out = Signal(), Signal(), Signal()

    def elaborate(self, platform):
        m, rng = Module(), Random(self.seed)
        m.domains.falling = falling = ClockDomain(clk_edge="neg", reset_less=True)
        m.d.comb += falling.clk.eq(ClockSignal())
        noise = Signal(_STIMULUS_BITS, init=rng.getrandbits(_STIMULUS_BITS))
        shifted = Cat(noise[-1] ^ self.data, noise[:-1] ^ (noise[7:] & noise[:-7]))
        m.d.sync += noise.eq(Mux(self.reset, noise.init, shifted ^ noise >> 31))

        def pick(count):
            return Cat(noise[rng.randrange(len(noise))] for _ in range(count))

        words = [pick(9) + pick(9) < pick(10)]
        for ram in self.rams:
            words += self._add_ram(m, ram, rng, pick)
        seen = Cat(words)
        groups = Cat(seen[start : start + 5].xor() for start in range(0, len(seen), 5))
        chain = Signal(len(groups))
        m.d.sync += chain.eq(groups ^ chain << 1)
        m.d.comb += self.out.eq(chain[-1])
        return m

    def _add_ram(self, m, ram, rng, pick):
        init = [rng.getrandbits(ram.width) for _ in range(ram.depth * ram.filled)]
        m.submodules += (store := memory.Memory(shape=ram.width, depth=ram.depth, init=init))
        bits, places = (ram.depth - 1).bit_length(), [rng.randrange(ram.depth) for _ in range(32)]
        places[1::2] = [(place ^ 1 << n % bits) % ram.depth for n, place in enumerate(places[::2])]

        def address():
            """One of a few, in pairs that differ by a bit, so that what is written is read."""
            chosen = Signal(bits, init=places[0])
            with m.Switch(pick(5)):
                for n, place in enumerate(places):
                    with m.Case(n):
                        m.d.sync += chosen.eq(place)
            return chosen

        writers, turn = [store.write_port(granularity=grain) for grain in ram.writes], pick(1)
        for number, port in enumerate(writers):
            # Two writes to one word at once would be undefined, so they take turns.
            # Through a register, lest synthesis see that and make one port of the two.
            allowed, enable = (turn == number) | (len(writers) == 1), Signal.like(port.en, init=0)
            m.d.sync += enable.eq(pick(len(port.en)) & allowed.replicate(len(port.en)))
            m.d.comb += [port.addr.eq(address()), port.data.eq(pick(ram.width)), port.en.eq(enable)]
        words = []
        for mode, shared in ram.reads:
            shown = writers if shared is None else [writers[shared]]
            port = store.read_port(
                domain={"comb": "comb", "falling": "falling"}.get(mode.split("+")[-1], "sync"),
                transparent_for=shown if "new" in mode and "+falling" not in mode else (),
            )
            m.d.comb += port.addr.eq(address() if shared is None else writers[shared].addr)
            # In hardware, a port's data is undefined until its first read.
            has_read = Signal(init=mode == "comb")
            m.d.sync += has_read.eq(has_read | port.en)
            word = defined = Mux(has_read, port.data, 0)
            if "+falling" in mode:
                word = Signal.like(port.data, init=0)
                m.d.sync += word.eq(defined)
            if "+reset" in mode:
                word = self._registered(m, store, port, mode, rng, pick)
            elif "+idle" in mode and shared is not None:
                m.d.comb += port.en.eq(~writers[shared].en.any())
            elif "+enable" in mode:
                m.d.comb += port.en.eq(pick(1))
            words.append(word)
        return words

    def _registered(self, m, store, port, mode, rng, pick):
        """A read register with a first and a reset value, which synthesis moves into the RAM."""
        direct = store.read_port(domain="comb")
        word = Signal.like(direct.data, init=rng.getrandbits(len(direct.data)))
        m.d.comb += direct.addr.eq(port.addr)
        with m.If(pick(1) if "+enable" in mode else 1):
            m.d.sync += word.eq(direct.data)
            with m.If(pick(3).all()):
                m.d.sync += word.eq(rng.getrandbits(len(word)))
        return word


def arty(mhz=25, *more):
    """A fresh platform with that clock, and more resources."""

    class Platform(ArtyA7_35Platform):
        resources = (*deepcopy(ArtyA7_35Platform.resources), *more)
        resources[0].clock = Clock(mhz * 1e6)

    return Platform()


class OnSwitches(Elaboratable):
    """An ``Exerciser`` between two switches and an LED. The second switch is its reset."""

    def __init__(self, exerciser):
        self.exerciser = exerciser

    def elaborate(self, platform):
        m = Module()
        pads = []
        for name, number, way in (
            ("clk100", 0, "i"),
            ("switch", 0, "i"),
            ("switch", 1, "i"),
            ("led", 0, "o"),
        ):
            m.submodules += (pad := io.Buffer(way, platform.request(name, number, dir="-")))
            pads.append(pad)
        m.domains.sync = domain = ClockDomain(reset_less=True)
        m.submodules.exerciser = exerciser = self.exerciser
        m.d.comb += [domain.clk.eq(pads[0].i), exerciser.data.eq(pads[1].i)]
        m.d.comb += [exerciser.reset.eq(pads[2].i), pads[3].o.eq(exerciser.out)]
        return m


def stimulus(cycles=3000):
    rng = Random(0)
    return [(rng.getrandbits(1), int(rng.random() < 0.002)) for _ in range(cycles)]


def by_amaranth(exerciser):
    """What the LED shows in each cycle, by Amaranth's own simulator."""
    shown = []

    async def bench(ctx):
        for data, reset in stimulus():
            ctx.set(Cat(exerciser.data, exerciser.reset), data | reset << 1)
            await ctx.tick()
            shown.append(ctx.get(exerciser.out))

    simulator = Simulator(exerciser)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return shown


def chip_of(data):
    return decode(part_in(data), read_frames(part_in(data), data))


def by_circuit(circuit):
    board, shown = Simulation(circuit, {}), []
    for bit, reset in stimulus():
        for pin, level in ((DATA, bit), (RESET, reset), (CLOCK, 1), (CLOCK, 0)):
            board.drive(pin, level)
        shown.append(board.sense(OUT))
    return shown
