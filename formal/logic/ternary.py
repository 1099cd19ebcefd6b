"""A netlist, simulated with zero, one and unknown."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from mc_hw.tools.netlist import Bit, Cell

from .cells import evaluate
from .gates import FALSE, TRUE, UNKNOWN, Ternary
from .word import Word

REGISTER, READ_PORT, WRITE_PORT = "$dff", "$memrd_v2", "$memwr_v2"

_LOGIC = Ternary()


def combinational(cells: Iterable[Cell]) -> list[Cell]:
    """The cells that hold no state, each after those that it reads."""
    gates = [cell for cell in cells if cell.type not in (REGISTER, WRITE_PORT)]
    drivers = {bit: cell for cell in gates for bits in cell.outputs.values() for bit in bits}
    operands = {
        cell: [drivers[bit] for bits in cell.inputs.values() for bit in bits if bit in drivers]
        for cell in gates
    }
    return list(TopologicalSorter(operands).static_order())


class Simulator:
    """Every register, input and memory starts unknown. All registers share one clock.

    Writes are not followed: a memory reads as unknown, unless the caller has declared it blank.
    One of ``roms`` gives its word, if the address is known and it has one there. A read that may
    go beyond the depth of one that is ``trimmed`` is unknown.
    """

    def __init__(
        self,
        cells: Sequence[Cell],
        roms: Mapping[str, Sequence[int]] | None = None,
        trimmed: Mapping[str, int] | None = None,
    ) -> None:
        self._roms, self._trimmed = roms or {}, trimmed or {}
        gates = combinational(cells)
        registers = [cell for cell in cells if cell.type == REGISTER]
        if any(cell.type == READ_PORT and cell.number("CLK_ENABLE") for cell in gates):
            raise ValueError("a read port must not have a register inside")
        self._cells, self._gates = [*gates, *registers], len(gates)
        self.state = [bit for cell in registers for bit in cell.outputs["Q"]]
        self._values: dict[Bit, int] = {"0": FALSE, "1": TRUE}
        self._readers: dict[Bit, set[int]] = {}
        self._read_ports: dict[str, list[int]] = {}
        for index, cell in enumerate(self._cells):
            for bit in (bit for bits in cell.inputs.values() for bit in bits):
                self._readers.setdefault(bit, set()).add(index)
            if cell.type == READ_PORT:
                self._read_ports.setdefault(cell.memory, []).append(index)
        self._blank: set[str] = set()
        self._stale = set(range(len(self._cells)))
        self._queue = sorted(self._stale)

    def read(self, bits: Iterable[Bit]) -> list[int]:
        while self._queue and self._queue[0] < self._gates:
            index = heappop(self._queue)
            self._stale.remove(index)
            self._update(self._cells[index])
        return self._held(bits)

    def drive(self, values: Mapping[Bit, int]) -> None:
        """Set inputs, which then stay so."""
        for bit, value in values.items():
            if self._values.get(bit, UNKNOWN) != min(value, UNKNOWN):
                self._values[bit] = min(value, UNKNOWN)
                self._revisit(self._readers.get(bit, ()))

    def set_blank(self, memory: str, *, blank: bool) -> None:
        if blank != (memory in self._blank):
            self._blank ^= {memory}
            self._revisit(self._read_ports.get(memory, ()))

    def assume(self, values: Mapping[Bit, int]) -> None:
        """Set registers, for this cycle only."""
        self.drive(values)
        self._revisit(range(self._gates, len(self._cells)))

    def tick(self) -> None:
        self.read(())
        following: dict[Bit, int] = {}
        for register in (self._cells[index] for index in self._queue):
            held = self._held(register.inputs["D"])
            following.update(zip(register.outputs["Q"], held, strict=True))
        self._stale, self._queue = set(), []
        self.drive(following)

    def _held(self, bits: Iterable[Bit]) -> list[int]:
        return [self._values.get(bit, UNKNOWN) for bit in bits]

    def _revisit(self, indices: Iterable[int]) -> None:
        for index in indices:
            if index not in self._stale:
                self._stale.add(index)
                heappush(self._queue, index)

    def _look_up(self, port: Cell) -> dict[Bit, int]:
        words, levels = self._roms[port.memory], self._held(port.inputs["ADDR"])
        address = sum(level << place for place, level in enumerate(levels))
        if UNKNOWN in levels or address >= len(words):
            return dict.fromkeys(port.outputs["DATA"], UNKNOWN)
        return {bit: words[address] >> place & 1 for place, bit in enumerate(port.outputs["DATA"])}

    def _may_go_beyond(self, port: Cell) -> bool:
        levels = self._held(port.inputs["ADDR"])
        highest = sum((level != FALSE) << place for place, level in enumerate(levels))
        return highest >= self._trimmed.get(port.memory, highest + 1)

    def _update(self, cell: Cell) -> None:
        if cell.type == READ_PORT and cell.memory in self._roms:
            self.drive(self._look_up(cell))
        elif cell.type == READ_PORT:
            is_zero = cell.memory in self._blank and not self._may_go_beyond(cell)
            self.drive(dict.fromkeys(cell.outputs["DATA"], FALSE if is_zero else UNKNOWN))
        else:
            inputs = {port: Word(_LOGIC, self._held(bits)) for port, bits in cell.inputs.items()}
            self.drive(dict(zip(cell.outputs["Y"], evaluate(cell, inputs), strict=True)))
