"""The boards that ``mc-hw build`` knows, and a core wired to their pins."""

from typing import NamedTuple

from amaranth import Cat, ClockDomain, Const, Elaboratable, Module, Signal
from amaranth.build import Attrs
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import XilinxPlatform
from amaranth_boards.arty_a7 import ArtyA7_35Platform, ArtyA7_100Platform
from amaranth_boards.nexys4ddr import Nexys4DDRPlatform
from amaranth_boards.nitefury import NitefuryIIPlatform
from amaranth_boards.resources import UARTResource

from mc_hw.bus.serial.wire import DEFAULT_BAUD
from mc_hw.kem import KEM

from .top import BoardTop

CLOCK_HZ = 100e6  # of the core, on every board


class _NitefuryII(NitefuryIIPlatform):
    """It has no serial port of its own. An adapter goes on two pins of the connector P2."""

    def __init__(self) -> None:
        super().__init__()
        uart = UARTResource(0, rx="J2", tx="K2", attrs=Attrs(IOSTANDARD="LVCMOS33"))
        self.add_resources([uart])


BOARDS: dict[str, type[XilinxPlatform]] = {
    "arty-a7-35": ArtyA7_35Platform,
    "arty-a7-100": ArtyA7_100Platform,
    "nexys4-ddr": Nexys4DDRPlatform,
    "nitefury-ii": _NitefuryII,
}
WITHOUT_PROGRAMMER = ("nitefury-ii",)

# Configuration releases the registers at no particular point of our clock. A chain of registers
# that all start in reset outlasts that, and also synchronizes the button.
_RESET_STAGES = 8


class BoardPins(NamedTuple):
    """The package's pins that a host can reach, and the levels of those that it leaves alone."""

    clock: str
    rx: str
    tx: str
    resting: dict[str, int]


def pins_of(platform: XilinxPlatform) -> BoardPins:
    rx, tx = (next(s for s in platform.lookup("uart").ios if s.name == n) for n in ("rx", "tx"))
    clock = platform.lookup(platform.default_clk).ios[0]
    resting = {rx.ios[0].names[0]: 1}
    if platform.default_rst:
        button = platform.lookup(platform.default_rst).ios[0]
        resting[button.names[0]] = int(button.invert)
    pins = (getattr(clock, "p", clock), rx.ios[0], tx.ios[0])
    return BoardPins._make([*(each.names[0] for each in pins), resting])


class OnBoard(Elaboratable):
    """A :class:`BoardTop` on the platform's clock, any reset button, first UART and first LEDs."""

    def __init__(self, core: KEM, baud: int = DEFAULT_BAUD) -> None:
        self._core, self._baud = core, baud

    def elaborate(self, platform: XilinxPlatform) -> Module:
        m = Module()

        def buffer(direction: str, port: io.PortLike) -> Signal:
            m.submodules += (pad := io.Buffer(direction, port))
            return pad.i if direction == "i" else pad.o

        # The platform's own domain would assert its reset asynchronously.
        m.domains.sync = domain = ClockDomain()
        clock = buffer("i", platform.request(platform.default_clk, dir="-"))
        if platform.default_clk_frequency == 2 * CLOCK_HZ:
            # A register halves it, since the bitstream's check has no model of a PLL.
            m.domains.oscillator = oscillator = ClockDomain(reset_less=True)
            m.d.comb += oscillator.clk.eq(clock)
            # The clock is a copy, or the loop would run through the whole clock tree.
            phase, clock = Signal(name="phase"), Signal(name="halved")
            m.d.oscillator += [phase.eq(~phase), clock.eq(phase)]
            platform.add_clock_constraint(clock, CLOCK_HZ)
        m.d.comb += domain.clk.eq(clock)
        button = Const(0)
        if platform.default_rst:
            button = buffer("i", platform.request(platform.default_rst, dir="-"))
        m.submodules.reset = FFSynchronizer(button, domain.rst, init=1, stages=_RESET_STAGES)

        m.submodules.board = top = BoardTop(self._core, clock_hz=CLOCK_HZ, baud=self._baud)
        uart = platform.request("uart", 0, dir="-")
        leds = [buffer("o", platform.request("led", n, dir="-")) for n in range(len(top.leds))]
        m.d.comb += [
            top.rx.eq(buffer("i", uart.rx)),
            buffer("o", uart.tx).eq(top.tx),
            Cat(leds).eq(top.leds),
        ]
        return m
