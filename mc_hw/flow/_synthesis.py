"""Synthesis for the Xilinx 7 series."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from amaranth.back import rtlil
from amaranth.lib import wiring

from ._tools import cached, run_yosys, yosys

SYNTHESIS = "synth_xilinx -family xc7 -flatten -abc9 -nowidelut -nosrl -nodsp -top top"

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


def read_area(statistics: Path) -> Area:
    return area_of(json.loads(statistics.read_text())["design"]["num_cells_by_type"])


def synthesize(component: wiring.Component) -> Area:
    """The area of a component under Yosys. A core takes minutes; the result is cached."""
    design = rtlil.convert(component, emit_src=False)
    commands = [SYNTHESIS, "tee -q -o area.json stat -json"]
    return read_area(
        cached(
            "area.json",
            [design, commands, yosys().version],
            lambda folder: run_yosys(folder, design, *commands),
        )
    )
