"""Synthesis for the Xilinx 7 series."""

import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from amaranth import Const
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ...tools.cache import cached
from ...tools.netlist import flat_ports
from ...tools.programs import run_yosys, yosys

_SYNTH_XILINX = "synth_xilinx -family xc7 -flatten -abc9 -nowidelut -nosrl -nodsp"
SYNTHESIS = f"{_SYNTH_XILINX} -top top"
# The same, but without the cascades of block RAM that nextpnr drops an address bit of.
_UNCASCADED = [
    f"{SYNTHESIS} -run :map_memory",
    "memory_libmap -logic-cost-rom 0.015625 -lib +/xilinx/lutrams_xc5v.txt"
    " -lib +/xilinx/brams_xc4v.txt -D HAS_SIZE_36 -D HAS_MIXWIDTH_SDP -no-auto-huge",
    "techmap -map +/xilinx/lutrams_xc5v_map.v",
    "techmap -map +/xilinx/brams_xc6v_map.v",
    f"{SYNTHESIS} -run map_ffram:",
]

# A cell of LUT-RAM takes this many LUTs. An inverter takes one too.
_LUTS_IN = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    "INV": 1,
    "RAM32M": 4,
    "RAM64M": 4,
    "RAM32X1D": 2,
    "RAM64X1D": 2,
    "RAM128X1D": 4,
    "RAM32X1S": 1,
    "RAM64X1S": 1,
    "RAM128X1S": 2,
    "RAM256X1S": 4,
}


@dataclass(frozen=True, kw_only=True)
class Area:
    """``lut`` includes those used as RAM; ``bram`` counts 36-kbit blocks."""

    lut: int
    ff: int
    bram: float


def area_of(cells: Mapping[str, int]) -> Area:
    return Area(
        lut=sum(count * _LUTS_IN.get(cell, 0) for cell, count in cells.items()),
        ff=sum(count for cell, count in cells.items() if cell.startswith("FD")),
        bram=cells.get("RAMB36E1", 0) + cells.get("RAMB18E1", 0) / 2,
    )


@dataclass(frozen=True, kw_only=True)
class Synthesized:
    """A netlist of Xilinx cells in the cache, and how many it has of each."""

    folder: Path
    cells: Mapping[str, int]

    @property
    def area(self) -> Area:
        return area_of(self.cells)

    @property
    def lut_ram(self) -> int:
        return area_of({cell: n for cell, n in self.cells.items() if cell.startswith("RAM")}).lut

    def json(self) -> str:
        """The netlist as Yosys wrote it."""
        return gzip.decompress((self.folder / "top.json.gz").read_bytes()).decode()


def run_synthesis(design: str, files: Mapping[str, str | bytes] | None = None) -> Synthesized:
    """Synthesize the module ``top`` of a design in RTLIL. It may use Verilog among ``files``."""
    files = dict(files or {})
    reads = [f'read_verilog -sv -defer "{name}"' for name in files if name.endswith((".v", ".sv"))]
    netlist = _run(design, files, [*reads, SYNTHESIS])
    if "RAMB36E1" in netlist.cells and '"RAM_EXTENSION_A": "LOWER"' in netlist.json():
        return _run(design, files, [*reads, *_UNCASCADED])
    return netlist


def verilog_area(verilog: str, top: str) -> Area:
    """The area of the module ``top`` of a Verilog file, by the two commands that a user gives."""
    steps = ["read_verilog core.v", f"{_SYNTH_XILINX} -top {top}"]
    return _run("", {"core.v": verilog}, steps).area


def _run(design: str, files: Mapping[str, str | bytes], steps: Sequence[str]) -> Synthesized:
    commands = [
        *steps,
        "hierarchy -purge_lib",
        "tee -q -o synthesis/area.json stat -json",
        "write_json top.json",
    ]

    def make(folder: Path) -> None:
        for name, contents in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(
                contents.encode() if isinstance(contents, str) else contents
            )
        (folder / "synthesis").mkdir()
        run_yosys(folder, design, *commands)
        packed = gzip.compress((folder / "top.json").read_bytes(), compresslevel=1)
        (folder / "synthesis/top.json.gz").write_bytes(packed)

    folder = cached("synthesis", [design, files, commands, yosys().version], make)
    statistics = json.loads((folder / "area.json").read_text())
    return Synthesized(folder=folder, cells=statistics["design"]["num_cells_by_type"])


def design_of(component: wiring.Component) -> str:
    """It in RTLIL, with ports such as ``cmd__valid``."""
    directions = {wiring.In: PortDirection.Input, wiring.Out: PortDirection.Output}
    ports = {
        name.replace(".", "__"): (value, directions[flow])
        for name, (flow, value) in flat_ports(component).items()
        if not isinstance(value, Const)  # such as the `ready` of a stream that is always ready
    }
    return rtlil.convert(component, ports=ports, emit_src=False)


def synthesize(component: wiring.Component) -> Area:
    """The area of a component under Yosys. A core takes minutes; the result is cached."""
    return run_synthesis(design_of(component)).area
