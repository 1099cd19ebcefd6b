"""Faults on single bits of a netlist, of the kinds that Yosys's ``mutate`` plants."""

import random
from dataclasses import dataclass, replace

from mc_hw.tools.netlist import Bit, Cell

from .core import Core

MODES = ("inverted", "stuck at 0", "stuck at 1", "XORed with another", "XNORed with another")
# A read port here has no clock, and so none of its other controls does anything.
_DATA_PORTS = {
    "$dff": ("D", "Q"),
    "$memrd_v2": ("ADDR", "DATA"),
    "$memwr_v2": ("ADDR", "DATA", "EN"),
}


@dataclass(frozen=True)
class Fault:
    """Bit ``place`` of a ``port`` of the core's cell number ``cell``. ``other`` is of that port."""

    cell: int
    port: str
    place: int
    mode: str
    other: int

    def part(self, core: Core) -> str:
        return core.part_of(core.cells[self.cell].scope)

    def describe(self, core: Core) -> str:
        cell = core.cells[self.cell]
        nets = (cell.inputs | cell.outputs)[self.port]
        net = nets[self.place]
        name = core.name_of(net) if isinstance(net, int) else f"the constant {net}"
        if name in core.names:
            name += f"[{core.names[name].index(net)}]"
        mode = self.mode.replace("another", f"bit {self.other}")
        return f"{cell.scope or 'top'}: {self.port}[{self.place}] of a {cell.type} ({name}) {mode}"

    def planted(self, core: Core) -> Core:
        cell = core.cells[self.cell]
        side = "inputs" if self.port in cell.inputs else "outputs"
        ports: dict[str, list[Bit]] = getattr(cell, side)
        nets, fresh = list(ports[self.port]), -1
        before, after = (nets[self.place], fresh) if side == "inputs" else (fresh, nets[self.place])
        kind, operand = {
            "inverted": ("$xor", "1"),
            "stuck at 0": ("$and", "0"),
            "stuck at 1": ("$or", "1"),
            "XORed with another": ("$xor", nets[self.other]),
            "XNORed with another": ("$xnor", nets[self.other]),
        }[self.mode]
        gate = Cell(
            f"{cell.name}$fault", kind, {}, {"A": [before], "B": [operand]}, {"Y": [after]}, {}
        )
        nets[self.place] = fresh
        cells = [*core.cells, gate]
        cells[self.cell] = replace(cell, **{side: ports | {self.port: nets}})  # type: ignore[arg-type]
        return replace(core, cells=cells)


def random_faults(core: Core, count: int, seed: int) -> list[Fault]:
    """Each cell is as likely as any other, however wide, so that control gets its share."""
    generator, faults = random.Random(seed), list[Fault]()
    while len(faults) < count:
        number = generator.randrange(len(core.cells))
        cell = core.cells[number]
        ports = cell.inputs | cell.outputs
        port = generator.choice(_DATA_PORTS.get(cell.type) or sorted(ports))
        if not ports[port]:
            continue
        place, other = (generator.randrange(len(ports[port])) for _ in range(2))
        mode = generator.choice(MODES[: 3 if other == place else None])
        if f"stuck at {ports[port][place]}" != mode or isinstance(ports[port][place], int):
            faults.append(Fault(number, port, place, mode, other))
    return faults
