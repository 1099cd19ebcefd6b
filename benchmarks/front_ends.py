"""hqc-1 with 16 lanes behind a bus on the Arty A7-100, with a shift register for a processor."""

from dataclasses import asdict
from typing import Any

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.lib import io, wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.arty_a7 import ArtyA7_100Platform

from mc_hw import bus
from mc_hw.flow import build_bitstream
from mc_hw.kem import HQC, HQCConfig
from mc_hw.tools.netlist import flat_ports


class OnPins(Elaboratable):
    """A user's top: a pin feeds all of a component's inputs, and an LED shows all its outputs."""

    def __init__(self, component: wiring.Component, source: str = "switch") -> None:
        self.component, self.source = component, source

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.component = self.component
        m.submodules.pin = pin = io.Buffer("i", platform.request(self.source, 0, dir="-"))
        m.submodules.led = led = io.Buffer("o", platform.request("led", 0, dir="-"))
        ports = flat_ports(self.component).values()
        inputs, outputs = (Cat(value for flow, value in ports if flow == way) for way in (In, Out))
        fed, seen = (Signal(len(bits), reset_less=True) for bits in (inputs, outputs))
        m.d.sync += [fed.eq(Cat(pin.i, fed)), seen.eq(outputs ^ seen << 1)]
        m.d.comb += [inputs.eq(fed), led.o.eq(seen[-1])]
        return m


def measure(front_end: str) -> dict[str, Any]:
    top = OnPins(getattr(bus, front_end)(HQC("hqc-1", profile=HQCConfig())))
    built = build_bitstream(top, ArtyA7_100Platform())
    return {
        **asdict(built.timing.area),
        "fmax_mhz": built.timing.fmax_mhz,
        "verified": built.verified,
    }
