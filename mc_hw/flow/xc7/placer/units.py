"""nextpnr's packed cells, grouped into the units that move as one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ....tools.netlist import Bit, Cell, Netlist

LUT, FLOP, CARRY = "SLICE_LUTX", "SLICE_FFX", "CARRY4"
RAM18, RAM36 = "RAMB18E1_RAMB18E1", "RAMB36E1_RAMB36E1"
_EVERYWHERE = ("PSEUDO_GND", "PSEUDO_VCC", "BUFGCTRL")
_MEMORY_PORT = re.compile(r"(.*)/DPR(\d)(?:_(\d))?")


class Kind(IntEnum):
    LOGIC = 0  # one of a slice's four LUTs, with the flip-flop that it feeds
    FLOP = 1  # a flip-flop that is fed past the LUT
    HALF_RAM = 2
    CARRY = 3  # this and the next two take a whole site
    MEMORY = 4
    RAM = 5
    PAD = 6


@dataclass(eq=False)
class Unit:
    """``cells`` have the names of their bels. ``above`` continues a carry chain.

    All flip-flops of a slice have the same ``controls``, and the same clock as its memory.
    """

    kind: Kind
    cells: dict[Cell, str] = field(default_factory=dict)
    controls: tuple[object, ...] | None = None
    above: "Unit | None" = None


class UnknownCell(Exception):
    """The design has a cell whose rules only nextpnr's own placer knows."""


def pins(ports: dict[str, list[Bit]]) -> Iterator[tuple[str, Bit]]:
    return ((port, bits[0]) for port, bits in ports.items() if bits)


def _is_flop(cell: Cell) -> bool:
    return cell.type == FLOP and "X_FF_AS_LATCH" not in cell.attributes


def _controls(flop: Cell) -> tuple[object, ...]:
    nets = (tuple(flop.inputs.get(port, ())) for port in ("CK", "CE", "SR"))
    inverted = (name for name in flop.parameters if "INVERTED" in name and flop.number(name))
    return (*nets, "X_FFSYNC" in flop.attributes, *inverted)


class Packing:
    """The ``units``, and the ``driver`` and ``users`` of each net that needs general wires."""

    def __init__(self, netlist: Netlist) -> None:
        cells = [cell for cell in netlist.cells if cell.type not in _EVERYWHERE]
        self._maker = {net: cell for cell in cells for _, net in pins(cell.outputs)}
        self.users: dict[Bit, list[tuple[Cell, str]]] = defaultdict(list)
        for cell in cells:
            for port, net in pins(cell.inputs):
                if net in self._maker:
                    self.users[net].append((cell, port))
        self.driver = {net: self._maker[net] for net in self.users}
        self.unit_of: dict[Cell, Unit] = {}
        self._pack_chains([cell for cell in cells if cell.type == CARRY])
        self._pack_memories([cell for cell in cells if cell.type == LUT and cell.inputs.get("WE")])
        for cell in sorted(cells, key=lambda cell: cell.type != LUT):
            if cell not in self.unit_of:
                self._pack(cell)

    @property
    def units(self) -> list[Unit]:
        return list(dict.fromkeys(self.unit_of.values()))

    def _add(self, unit: Unit, cell: Cell, bel: str) -> Unit:
        unit.cells[cell], self.unit_of[cell] = bel, unit
        return unit

    def _add_flop(self, unit: Unit, net: Sequence[Bit], bel: str, *, alone: bool = False) -> None:
        """Add a flip-flop that ``net`` feeds, if need be only if it feeds nothing else."""
        users = self.users.get(net[0], []) if net else []
        clock = next(iter(unit.cells)).inputs.get("CLK")
        for cell, port in [] if alone and len(users) > 1 else users:
            if not _is_flop(cell) or port != "D" or (clock and clock != cell.inputs["CK"]):
                continue
            if unit.controls in (None, _controls(cell)):
                self._add(unit, cell, bel).controls = _controls(cell)
                return

    def _pack(self, cell: Cell) -> None:
        if cell.type == LUT and not cell.outputs.get("O5"):
            unit = self._add(Unit(Kind.LOGIC), cell, "6LUT")
            self._add_flop(unit, cell.outputs.get("O6", ()), "FF")
        elif _is_flop(cell):
            self._add(Unit(Kind.FLOP, controls=_controls(cell)), cell, "FF")
        elif cell.type in (RAM18, RAM36) and not any(
            "CASCADE" in port and net in self._maker for port, net in pins(cell.inputs)
        ):
            kind = Kind.RAM if cell.type == RAM36 else Kind.HALF_RAM
            self._add(Unit(kind), cell, cell.type.partition("_")[0])
        elif cell.type.startswith(("PAD", "IOB33")):
            self._add(Unit(Kind.PAD), cell, "")
        else:
            raise UnknownCell(cell.type)

    def _pack_chains(self, links: list[Cell]) -> None:
        for link in links:
            unit = self._add(Unit(Kind.CARRY), link, "CARRY4")
            for index, letter in enumerate("ABCD"):
                for port, bel in ((f"S{index}", "6LUT"), (f"DI{index}", "5LUT")):
                    for net in link.inputs.get(port, ()):
                        self._add(unit, self._maker[net], letter + bel)
                self._add_flop(unit, link.outputs.get(f"O{index}", ()), f"{letter}FF")
        for link in links:
            for net in link.inputs.get("CIN", ()):
                self.unit_of[self._maker[net]].above = self.unit_of[link]

    def _pack_memories(self, luts: list[Cell]) -> None:
        memories: dict[str, Unit] = defaultdict(lambda: Unit(Kind.MEMORY))
        for lut in luts:
            match = _MEMORY_PORT.fullmatch(lut.name)
            if not match or lut.inputs.get("WA7"):
                raise UnknownCell(lut.attributes["X_ORIG_TYPE"])
            letter, lower = "ABCD"[int(match[2])], match[3] == "0"
            unit = self._add(memories[match[1]], lut, letter + ("5LUT" if lower else "6LUT"))
            output = lut.outputs.get("O5" if lower else "O6", ())
            # The lower half of a LUT and its flip-flop have one way out of the slice between them.
            self._add_flop(unit, output, letter + ("5FF" if lower else "FF"), alone=lower)
