"""The boards that ``mc-hw build`` knows, and a core wired to their pins."""

from amaranth import Cat, ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import XilinxPlatform
from amaranth_boards.arty_a7 import ArtyA7_35Platform, ArtyA7_100Platform
from amaranth_boards.nexys4ddr import Nexys4DDRPlatform

from mc_hw.kem import KEM

from ._top import BoardTop

BOARDS: dict[str, type[XilinxPlatform]] = {
    "arty-a7-35": ArtyA7_35Platform,
    "arty-a7-100": ArtyA7_100Platform,
    "nexys4-ddr": Nexys4DDRPlatform,
}

# Configuration releases the registers at no particular point of our clock. A chain of registers
# that all start in reset outlasts that, and also synchronizes the button.
_RESET_STAGES = 8


class OnBoard(Elaboratable):
    """A :class:`BoardTop` on the platform's clock, reset button, first UART and first LEDs."""

    def __init__(self, core: KEM) -> None:
        self._core = core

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

        m.submodules.board = top = BoardTop(self._core, clock_hz=platform.default_clk_frequency)
        uart = platform.request("uart", 0, dir="-")
        leds = [buffer("o", platform.request("led", n, dir="-")) for n in range(len(top.leds))]
        m.d.comb += [
            top.rx.eq(buffer("i", uart.rx)),
            buffer("o", uart.tx).eq(top.tx),
            Cat(leds).eq(top.leds),
        ]
        return m
