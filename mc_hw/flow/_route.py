"""Place and route of a bare core, for its clock rate."""

import json
from dataclasses import dataclass
from pathlib import Path

from amaranth import Cat, ClockDomain, Module, Signal
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .._checks import check_choice
from ._netlist import flat_ports
from ._synthesis import SYNTHESIS, Area, read_area
from ._tools import cached, nextpnr, run_yosys, yosys

PARTS = {
    "xc7a100tcsg324-1": {"clk": "E3", "rst": "C2", "i": "A9", "o": "D10"},
    "xc7a200tsbg484-1": {"clk": "R4", "rst": "G4", "i": "B22", "o": "T14"},
}
DEFAULT_PART = "xc7a100tcsg324-1"
_FOLD = 4


@dataclass(frozen=True, kw_only=True)
class Timing:
    """nextpnr's estimate of the clock rate, and the ``area`` that it routed, fixture included."""

    part: str
    fmax_mhz: float
    area: Area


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


def route(
    component: wiring.Component, *, part: str = DEFAULT_PART, target_mhz: float = 150, seed: int = 1
) -> Timing:
    """Place and route a component. A core takes minutes; the result is cached."""
    check_choice("part", part, PARTS)
    router = nextpnr()
    router.require()
    design = rtlil.convert(Fixture(component), emit_src=False)
    commands = [SYNTHESIS, "tee -q -o area.json stat -json", "write_json top.json"]
    arguments = ["--device", part, "--json", "top.json", "-o", "xdc=top.xdc"]
    arguments += ["--freq", str(target_mhz), "--seed", str(seed), "--timing-allow-fail"]
    arguments += ["--placer", "static", "--router", "router2", "--report", "report.json"]
    arguments += ["--log", "nextpnr.log"]

    def make(folder: Path) -> None:
        run_yosys(folder, design, *commands)
        (folder / "top.xdc").write_text(
            "".join(
                f"set_property LOC {pin} [get_ports {port}]\n"
                f"set_property IOSTANDARD LVCMOS33 [get_ports {port}]\n"
                for port, pin in PARTS[part].items()
            )
        )
        router.run(arguments, folder)
        report = json.loads((folder / "report.json").read_text())
        report["area"] = vars(read_area(folder / "area.json"))
        (folder / "timing.json").write_text(json.dumps(report))

    inputs = [design, commands, arguments, yosys().version, router.version]
    report = json.loads(cached("timing.json", inputs, make).read_text())
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    return Timing(part=part, fmax_mhz=round(fmax, 1), area=Area(**report["area"]))
