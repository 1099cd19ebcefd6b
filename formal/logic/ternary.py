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


def _kind(cell: Cell) -> str:
    """The same for cells that compute the same of their operands."""
    widths = [(port, len(bits)) for port, bits in (cell.inputs | cell.outputs).items()]
    return repr((cell.type, cell.parameters, widths))


class Simulator:
    """Every register, input and memory starts unknown. All registers share one clock.

    Writes are not followed: a memory reads as unknown, unless the caller has declared it blank.
    One of ``roms`` gives its word, if the address is known and it has one there. A read that may
    go beyond the depth of one that is ``trimmed`` is unknown. ``touched`` collects the write ports
    whose data or enables change.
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
        self.touched = {cell for cell in cells if cell.type == WRITE_PORT}
        self._writers: dict[Bit, set[Cell]] = {}
        for port in self.touched:
            for bit in (*port.inputs["DATA"], *port.inputs["EN"]):
                self._writers.setdefault(bit, set()).add(port)
        self._operands = [[b for bits in cell.inputs.values() for b in bits] for cell in gates]
        kinds: dict[str, int] = {}
        self._kinds = [kinds.setdefault(_kind(cell), len(kinds)) for cell in gates]
        # Each memory has a counter for its wipe, and all count alike.
        self._results: dict[tuple[int, ...], list[int]] = {}
        self._blank: set[str] = set()
        self._stale = set(range(len(self._cells)))
        self._queue = sorted(self._stale)

    def read(self, bits: Iterable[Bit]) -> list[int]:
        while self._queue and self._queue[0] < self._gates:
            index = heappop(self._queue)
            self._stale.remove(index)
            self._update(index)
        return self._held(bits)

    def drive(self, values: Mapping[Bit, int]) -> None:
        """Set inputs, which then stay so."""
        self._set(values, [min(value, UNKNOWN) for value in values.values()])

    def _set(self, bits: Iterable[Bit], levels: Iterable[int]) -> None:
        values = self._values
        for bit, level in zip(bits, levels, strict=True):
            if values.get(bit, UNKNOWN) != level:
                values[bit] = level
                self._revisit(self._readers.get(bit, ()))
                if bit in self._writers:
                    self.touched |= self._writers[bit]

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
        registers = [self._cells[index] for index in self._queue]
        following = [self._held(register.inputs["D"]) for register in registers]
        self._stale, self._queue, self._results = set(), [], {}
        for register, levels in zip(registers, following, strict=True):
            self._set(register.outputs["Q"], levels)

    def _held(self, bits: Iterable[Bit]) -> list[int]:
        level = self._values.get
        return [level(bit, UNKNOWN) for bit in bits]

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

    def _update(self, index: int) -> None:
        cell = self._cells[index]
        if cell.type == READ_PORT and cell.memory in self._roms:
            self.drive(self._look_up(cell))
        elif cell.type == READ_PORT:
            is_zero = cell.memory in self._blank and not self._may_go_beyond(cell)
            self.drive(dict.fromkeys(cell.outputs["DATA"], FALSE if is_zero else UNKNOWN))
        else:
            key = self._kinds[index], *self._held(self._operands[index])
            if key not in self._results:
                inputs = {port: Word(_LOGIC, self._held(b)) for port, b in cell.inputs.items()}
                self._results[key] = [min(bit, UNKNOWN) for bit in evaluate(cell, inputs)]
            self._set(cell.outputs["Y"], self._results[key])
