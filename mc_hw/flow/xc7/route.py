"""Place and route of a bare core, for its clock rate."""

import re
from collections.abc import Callable

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...tools.netlist import flat_ports
from .artix7 import nextpnr
from .constraints import Constraints, Pin
from .implement import Implementation, Timing
from .parts import Part
from .synthesis import run_synthesis

DEFAULT_PART = "xc7a100tcsg324-1"
_FOLD = 4


class Fixture(wiring.Component):
    """Fits a component to two pins: a shift register feeds it, and its outputs are folded."""

    def __init__(self, component: wiring.Component) -> None:
        self._component = component
        super().__init__({"clk": In(1), "rst": In(1), "i": In(1), "o": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self._component
        # From a register, the reset is timed like any other signal.
        m.domains.sync = domain = ClockDomain()
        reset = Signal(reset_less=True)
        m.d.sync += reset.eq(self.rst)
        m.d.comb += [domain.clk.eq(self.clk), domain.rst.eq(reset)]
        ports = flat_ports(core).values()
        inputs = Cat(value for flow, value in ports if flow == In and isinstance(value, Signal))
        feed = Signal(len(inputs), reset_less=True)
        m.d.sync += feed.eq(Cat(self.i, feed))
        m.d.comb += inputs.eq(feed)

        # A chain, not a tree: equal outputs cannot cancel and take their logic with them.
        outputs = Cat(value for flow, value in ports if flow == Out)
        seen = Signal(len(outputs), reset_less=True)
        groups = Cat(seen[start : start + _FOLD].xor() for start in range(0, len(seen), _FOLD))
        chain = Signal(len(groups), reset_less=True)
        m.d.sync += [seen.eq(outputs), chain.eq(groups ^ chain << 1)]
        m.d.comb += self.o.eq(chain[-1])
        return m


def fixture_pins(part: Part) -> list[Pin]:
    """A clock-capable pin for the clock, and any three others of its bank."""
    pins = part.pins()
    clock = next(pin for pin in pins if re.match(r"IO_L\d+P_.*MRCC", pin["pin_function"]))
    others = [
        pin
        for pin in pins
        if pin["bank"] == clock["bank"] and pin != clock and "SING" not in pin["tile"]
    ]
    return [
        Pin(port, pin["pin"], {"IOSTANDARD": "LVCMOS33"})
        for port, pin in zip(("clk", "rst", "i", "o"), [clock, *others[:3]], strict=True)
    ]


def route(
    component: wiring.Component,
    *,
    part: str = DEFAULT_PART,
    target_mhz: float = 150,
    seed: int = 1,
    progress: Callable[[str], object] = lambda stage: None,
) -> Timing:
    """Place and route a component in a fixture, on any Artix-7 part that the database has.

    A core takes minutes; the result is cached. Missing ``target_mhz`` is no error.
    """
    chip = Part.parse(part)
    nextpnr().require()
    constraints = Constraints(pins=fixture_pins(chip), mhz=target_mhz)
    progress("Synthesizing in a fixture")
    netlist = run_synthesis(rtlil.convert(Fixture(component), emit_src=False))
    routed = Implementation(netlist, chip, constraints, seed=seed, progress=progress)
    return routed.timing(routed.judge(routed.frames))
