"""The boards that ``mc-hw build`` knows, and a core wired to their pins."""

from typing import NamedTuple

from amaranth import Cat, ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import XilinxPlatform
from amaranth_boards.arty_a7 import ArtyA7_35Platform, ArtyA7_100Platform
from amaranth_boards.nexys4ddr import Nexys4DDRPlatform

from mc_hw.bus.serial.wire import DEFAULT_BAUD
from mc_hw.kem import KEM

from .top import BoardTop

BOARDS: dict[str, type[XilinxPlatform]] = {
    "arty-a7-35": ArtyA7_35Platform,
    "arty-a7-100": ArtyA7_100Platform,
    "nexys4-ddr": Nexys4DDRPlatform,
}

# Configuration releases the registers at no particular point of our clock. A chain of registers
# that all start in reset outlasts that, and also synchronizes the button.
_RESET_STAGES = 8


class BoardPins(NamedTuple):
    """The package's pins that a host can reach, and the level of a reset button left alone."""

    clock: str
    rx: str
    tx: str
    reset: str
    released: int


def pins_of(platform: XilinxPlatform) -> BoardPins:
    uart = {signal.name: signal for signal in platform.lookup("uart", 0).ios}
    clock, reset = (platform.lookup(name) for name in (platform.default_clk, platform.default_rst))
    pins = [each.ios[0] for each in (clock, uart["rx"], uart["tx"], reset)]
    return BoardPins._make([*(each.names[0] for each in pins), int(pins[-1].invert)])


class OnBoard(Elaboratable):
    """A :class:`BoardTop` on the platform's clock, reset button, first UART and first LEDs."""

    def __init__(self, core: KEM, baud: int = DEFAULT_BAUD) -> None:
        self._core, self._baud = core, baud

    def elaborate(self, platform: XilinxPlatform) -> Module:
        m = Module()

        def buffer(direction: str, port: io.PortLike) -> Signal:
            m.submodules += (pad := io.Buffer(direction, port))
            return pad.i if direction == "i" else pad.o

        # The platform's own domain would assert its reset asynchronously.
        m.domains.sync = domain = ClockDomain()
        m.d.comb += domain.clk.eq(buffer("i", platform.request(platform.default_clk, dir="-")))
        button = buffer("i", platform.request(platform.default_rst, dir="-"))
        m.submodules.reset = FFSynchronizer(button, domain.rst, init=1, stages=_RESET_STAGES)

        clock_hz = platform.default_clk_frequency
        m.submodules.board = top = BoardTop(self._core, clock_hz=clock_hz, baud=self._baud)
        uart = platform.request("uart", 0, dir="-")
        leds = [buffer("o", platform.request("led", n, dir="-")) for n in range(len(top.leds))]
        m.d.comb += [
            top.rx.eq(buffer("i", uart.rx)),
            buffer("o", uart.tx).eq(top.tx),
            Cat(leds).eq(top.leds),
        ]
        return m
