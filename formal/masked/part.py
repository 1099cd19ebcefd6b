"""The cells of one submodule, cut from a core's netlist and laid out for simulation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from mc_hw.tools.netlist import Bit, Cell

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.ternary import READ_PORT, REGISTER, WRITE_PORT, combinational

Gather = Callable[[Sequence[int]], Sequence[int]]
Signals = str | Sequence[Bit]
"""A signal's name, or any nets."""


class Placed(NamedTuple):
    """A cell, what picks each of its inputs from the list of all values, and its output's place."""

    cell: Cell
    inputs: dict[str, Gather]
    output: slice


def _read(cell: Cell) -> list[Bit]:
    return [bit for port, bits in cell.inputs.items() if port != "CLK" for bit in bits]


def _driven(cell: Cell) -> list[Bit]:
    return [bit for bits in cell.outputs.values() for bit in bits]


def _gather(places: Sequence[int]) -> Gather:
    if not places or list(places) == list(range(places[0], places[0] + len(places))):
        return itemgetter(slice(min(places, default=0), max(places, default=-1) + 1))
    return itemgetter(*places)


class Part:
    """The submodule ``scope`` with all below it, or the whole core if that is empty.

    Names are relative to the scope. The signals that are ``cut`` become inputs, and logic that
    serves only them is left out. With signals to ``watch``, so is all that cannot reach one.
    """

    def __init__(
        self,
        core: Core,
        scope: str = "",
        *,
        cut: Iterable[Signals] = (),
        watch: Iterable[Signals] = (),
    ) -> None:
        self.core, self._prefix = core, f"{scope}." if scope else ""
        inside = [cell for cell in core.cells if f"{cell.scope}.".startswith(self._prefix)]
        if not inside:
            raise LookupError(f"the proof expects a submodule {scope} in the core")
        self._cut, watched = set(self.nets(*cut)), self.nets(*watch)
        self.cells = self._needed(inside, watched)
        gates = combinational(self.cells)
        registers = [cell for cell in self.cells if cell.type == REGISTER]
        writes = [cell for cell in self.cells if cell.type == WRITE_PORT]
        ordered = [*gates, *registers, *sorted(writes, key=lambda cell: cell.number("PORTID"))]

        # Each net has a place in the list of values. A cut net's is not where its driver writes.
        self.places: dict[Bit, int] = {"0": 0, "1": 1}
        outputs, self.size = list[slice](), 2
        for bits in map(_driven, ordered):
            outputs.append(slice(self.size, self.size + len(bits)))
            self.places |= {b: n for n, b in enumerate(bits, self.size) if b not in self._cut}
            self.size += len(bits)
        wanted = [bit for cell in ordered for bit in _read(cell)]
        wanted += [*sorted(self._cut, key=str), *watched]
        self.inputs = [bit for bit in dict.fromkeys(wanted) if bit not in self.places]
        if "x" in self.inputs:
            raise Refuted(f"a cell of {scope or 'the core'} reads an undefined bit")
        self.places |= {bit: place for place, bit in enumerate(self.inputs, self.size)}
        self.size += len(self.inputs)
        self.registers = [b for cell in registers for b in _driven(cell) if b not in self._cut]
        self.gates = len(gates)
        self.computed = range(2, 2 + sum(len(_driven(cell)) for cell in gates))
        self.placed = [
            Placed(cell, {p: self._gather(b) for p, b in cell.inputs.items() if p != "CLK"}, output)
            for cell, output in zip(ordered, outputs, strict=True)
        ]
        self._index(ordered)

    def _gather(self, bits: Iterable[Bit]) -> Gather:
        return _gather([self.places[bit] for bit in bits])

    def _index(self, ordered: Sequence[Cell]) -> None:
        """By their numbers: the cells that read a net, a cell's output or a memory."""
        self.readers = defaultdict[Bit, set[int]](set)
        self.read_ports = defaultdict[str, list[int]](list)
        self.memories: dict[str, tuple[int, int]] = {}
        for number, cell in enumerate(ordered):
            for bit in _read(cell):
                self.readers[bit].add(number)
            if cell.type in (READ_PORT, WRITE_PORT):
                self.memories[cell.memory] = 1 << len(cell.inputs["ADDR"]), cell.number("WIDTH")
                self.read_ports[cell.memory] += [number] * (cell.type == READ_PORT)
        self.followers = [
            sorted(set[int]().union(*(self.readers[b] for b in _driven(c) if b not in self._cut)))
            for c in ordered
        ]
        self.drivers = {bit: n for n, cell in enumerate(ordered) for bit in _driven(cell)}

    def _needed(self, cells: Sequence[Cell], watched: Sequence[Bit]) -> list[Cell]:
        drivers = {bit: cell for cell in cells for bit in _driven(cell) if bit not in self._cut}
        writes = [cell for cell in cells if cell.type == WRITE_PORT]
        pending = [drivers[bit] for bit in watched if bit in drivers]
        if not watched:
            ours = set(cells)
            shown = {bit for cell in self.core.cells if cell not in ours for bit in _read(cell)}
            shown.update(*self.core.outputs.values())
            pending = [c for bit, c in drivers.items() if bit in shown or c.type == REGISTER]
            pending += writes
        needed = set[Cell]()
        while pending:
            if (cell := pending.pop()) not in needed:
                needed.add(cell)
                pending += {drivers[bit] for bit in _read(cell) if bit in drivers}
                if cell.type == READ_PORT:
                    pending += [write for write in writes if write.memory == cell.memory]
        return [cell for cell in cells if cell in needed]

    def nets(self, *signals: Signals) -> list[Bit]:
        """Of these signals, one after the other. ``rst`` is the domain's reset."""

        def named(name: str) -> list[Bit]:
            return self.core.inputs[name] if name == "rst" else self.core.nets(self._prefix + name)

        return [bit for each in signals for bit in (named(each) if isinstance(each, str) else each)]

    def memory(self, name: str) -> str:
        """The netlist's name for the memory that is the submodule ``name``."""
        if self._prefix + name not in self.memories:
            raise LookupError(f"the proof expects a memory {self._prefix}{name} in the core")
        return self._prefix + name

    def control(self, *data: str) -> list[Bit]:
        """The registers' bits that the inputs ``data`` can never affect."""
        pending = [number for bit in self.nets(*data) for number in self.readers[bit]]
        reached = set[int]()
        while pending:
            if (number := pending.pop()) not in reached:
                reached.add(number)
                cell = self.placed[number].cell
                is_write = cell.type == WRITE_PORT
                pending += self.read_ports[cell.memory] if is_write else self.followers[number]
        return [bit for bit in self.registers if self.drivers[bit] not in reached]


def ports_of(core: Core, scope: str, memory: str, kind: str) -> list[Cell]:
    """The cells that read, or that write, the memory of this name within ``scope``."""
    name = f"{scope}.{memory}".lstrip(".")
    return [cell for cell in core.cells if cell.type == kind and cell.memory == name]
