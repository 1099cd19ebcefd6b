"""The bits of a design that can flip, and which of them are control."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amaranth.lib import wiring

from ..garbage import uncollected
from ..gates.masked.redundancy import ALARM, COPY, INVERTED, PLAIN, VOTERS
from ..gates.prim.declassify import DECLASSIFIED
from ..sim.model import Design
from ..tools.cache import cached, source_digest
from ..tools.netlist import Bit, Cell, Netlist
from .payloads import streams_of
from .reach import column, reached, rom_outputs

KINDS = CONTROL, DATA, MEMORY = "control", "data", "memory"
_GUARDS = {PLAIN: "doubled", INVERTED: "doubled", ALARM: "alarm"} | dict.fromkeys(VOTERS, "voted")
_SOURCES = ("sites.py", "reach.py", "payloads.py")
_READ_REGISTER = re.compile(r"\$\\(?P<memory>.*)\$rdreg\[(?P<number>\d+)\]")
_FILE = "sites.json"


class FlipFlop(NamedTuple):
    """Bit ``bit`` of the signal ``name``, and bit ``place`` of the netlist's register ``cell``.

    ``net`` is its number there. ``guard`` is ``"doubled"``, ``"voted"``, ``"alarm"``, ``"rom"`` for
    a ROM's output, or empty.
    """

    name: str
    bit: int
    kind: str
    guard: str
    cell: int
    place: int
    net: Bit


class Ram(NamedTuple):
    """No data can reach its ``control_bits`` of a word."""

    name: str
    width: int
    depth: int
    control_bits: list[int]


@dataclass(frozen=True)
class Sites:
    """A ROM is not among them: its contents are part of the bitstream."""

    flip_flops: list[FlipFlop]
    rams: list[Ram]

    @property
    def unguarded(self) -> list[str]:
        """The registers and memories that hold control in a single copy."""
        bare = {each.name for each in self.flip_flops if each.kind == CONTROL and not each.guard}
        return sorted(bare | {ram.name for ram in self.rams if ram.control_bits})


def short_name(name: str) -> str:
    """Without the simulator's own module round the component."""
    return name.removeprefix("dut.")


def _name(netlist: Netlist, register: Cell, place: int) -> tuple[str, int]:
    """A memory's output is named after the memory, and not after a wire of some reader."""
    if port := _READ_REGISTER.fullmatch(register.name):
        return f"{port['memory']}.read{port['number']}", place
    net = register.outputs["Q"][place]
    name = netlist.name_of(register, net)
    return name, netlist.nets[name].index(net) if name in netlist.nets else place


def _survey(netlist: Netlist, data_inputs: dict[str, list[int]], tables: Collection[str]) -> Sites:
    guards = {bit: _GUARDS[role] for bits, role in netlist.attribute(COPY) for bit in bits}
    written = {cell.memory for cell in netlist.cells if cell.type == "$memwr_v2"}
    roms = netlist.memories.keys() - written
    operands = {name for name in roms if short_name(name) in tables}
    guards |= dict.fromkeys(rom_outputs(netlist, roms - operands), "rom")
    sources = [netlist.inputs[port][bit] for port, bits in data_inputs.items() for bit in bits]
    sources += rom_outputs(netlist, operands)
    public = {bit for bits, _ in netlist.attribute(DECLASSIFIED) for bit in bits}
    data = reached(netlist, sources, public)

    def flip_flops() -> Iterator[FlipFlop]:
        for number, cell in enumerate(cell for cell in netlist.cells if cell.type == "$dff"):
            for place, net in enumerate(cell.outputs["Q"]):
                (name, bit), kind = _name(netlist, cell, place), DATA if net in data else CONTROL
                guard = guards.get(net, ALARM if name.endswith(".alarm") else "")
                yield FlipFlop(short_name(name), bit, kind, guard, number, place, net)

    def ram(name: str) -> Ram:
        width, depth = (netlist.memories[name][size] for size in ("width", "size"))
        control = [bit for bit in range(width) if column(name, bit) not in data]
        return Ram(short_name(name), width, depth, control)

    return Sites(sorted(flip_flops()), [ram(name) for name in sorted(written)])


def sites_of(
    component: wiring.Component, commands: Collection[str], tables: Collection[str]
) -> Sites:
    """Data is what the ROMs ``tables`` can reach, or the words of any input but ``commands``."""
    design = Design(component)
    data_inputs = {
        f"port:{name}.payload": payload.data_bits
        for name, payload in streams_of(component, wiring.In).items()
        if name not in commands
    }

    def build(folder: Path) -> None:
        with uncollected():
            sites = _survey(design.netlist(), data_inputs, tables)
        (folder / _FILE).write_text(json.dumps([sites.flip_flops, sites.rams]))

    key = [design.key, data_inputs, tables, source_digest(Path(__file__).parent, _SOURCES)]
    flip_flops, rams = json.loads(cached(_FILE, key, build).read_text())
    return Sites([FlipFlop(*each) for each in flip_flops], [Ram(*each) for each in rams])
