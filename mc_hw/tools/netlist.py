"""A flat netlist of Yosys cells, read from its JSON."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from amaranth import Value
from amaranth.lib import wiring

from ..checks import check_type
from .programs import Tool, run_yosys

# One module of word-level cells, in which all state is plain flip-flops and memories.
FLATTEN = [
    "proc -norom",
    "flatten -noscopeinfo",
    "delete t:$check t:$print",
    "memory_nordff",
    "dffunmap",
    "opt -fast -nosdff -nodffe -keepdc",
]

# A net's number, or the constant "0", "1" or "x".
Bit = int | str


@dataclass(frozen=True, eq=False)
class Cell:
    name: str
    type: str
    parameters: dict[str, str]
    inputs: dict[str, list[Bit]]
    outputs: dict[str, list[Bit]]
    attributes: dict[str, str]

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0").replace("x", "0") or "0", 2)

    @property
    def memory(self) -> str:
        return self.parameters["MEMID"].removeprefix("\\")

    @property
    def scope(self) -> str:
        """The path of the submodule that the cell came from."""
        return ".".join(re.findall(r"\\([^\\]+?)\.(?=[\\$])", self.name))


class Netlist:
    """The module ``top``. ``nets`` holds the signals that have a name in the source."""

    def __init__(self, text: str) -> None:
        self.module = module = json.loads(text)["modules"]["top"]
        self.cells = [read_cell(name, cell) for name, cell in module["cells"].items()]
        self.memories: dict[str, Any] = module.get("memories", {})
        self.inputs, self.outputs = (
            {name: p["bits"] for name, p in module["ports"].items() if p["direction"] == direction}
            for direction in ("input", "output")
        )
        self._netnames: dict[str, Any] = module["netnames"]
        self.nets: dict[str, list[Bit]] = {
            name: net["bits"] for name, net in self._netnames.items() if not net["hide_name"]
        }

    def attribute(self, attribute: str) -> list[tuple[list[Bit], str]]:
        """The nets that have an attribute, each with its value."""
        return [
            (net["bits"], net["attributes"][attribute])
            for net in self._netnames.values()
            if attribute in net["attributes"]
        ]

    @cached_property
    def initially_high(self) -> set[Bit]:
        return {
            bit
            for bits, values in self.attribute("init")
            for bit, value in zip(bits, reversed(values), strict=False)
            if value == "1"
        }

    @cached_property
    def _names(self) -> dict[Bit, list[str]]:
        names: dict[Bit, list[str]] = {}
        for name, bits in self.nets.items():
            for bit in set(bits):
                names.setdefault(bit, []).append(name)
        return names

    def name_of(self, cell: Cell, bit: Bit | None = None) -> str:
        """The best name for a cell's output or one ``bit`` of it, from its own submodule if any."""
        bits = next(iter(cell.outputs.values()))
        return min(
            self._names.get(bits[0] if bit is None else bit, [cell.name]),
            key=lambda name: (
                name.rpartition(".")[0] != cell.scope,
                len(self.nets.get(name, ())) != len(bits),
                "$" in name,
                name,
            ),
        )


def flat_netlist(
    design: str, commands: Sequence[str] = FLATTEN, *, tool: Tool | None = None
) -> Netlist:
    """The netlist that Yosys's ``commands`` make of a design in RTLIL."""
    with tempfile.TemporaryDirectory() as scratch:
        run_yosys(Path(scratch), design, *commands, "write_json netlist.json", tool=tool)
        return Netlist(Path(scratch, "netlist.json").read_text())


def flat_ports(component: wiring.Component) -> Mapping[str, tuple[wiring.Flow, Value]]:
    """Every signal of a component's signature, by a name such as ``cmd.valid``."""
    check_type("component", component, wiring.Component, "an Amaranth component")
    return {
        ".".join(map(str, path)): (member.flow, Value.cast(value))
        for path, member, value in component.signature.flatten(component)
    }


def read_cell(name: str, cell: Any) -> Cell:
    directions = cell.get("port_directions", {})
    inputs, outputs = (
        {port: bits for port, bits in cell["connections"].items() if directions.get(port) == way}
        for way in ("input", "output")
    )
    return Cell(name, cell["type"], cell["parameters"], inputs, outputs, cell["attributes"])
