"""That a wipe visits every word of a memory, from whichever address it starts."""

from collections.abc import Mapping, Sequence

from mc_hw.tools.netlist import Bit, Cell

from ..logic.cells import evaluate
from ..logic.gates import FALSE, TRUE, Circuit
from ..logic.solver import Solver
from ..logic.ternary import READ_PORT, REGISTER, combinational
from ..logic.word import Word

# An address comes from a register, which copies a counter: the step shows in the third cycle.
CYCLES_TO_STEP = 3


class Sweeps:
    """The netlist in any state, in cycles in which some nets have the levels ``held``."""

    def __init__(self, cells: Sequence[Cell], held: Mapping[Bit, int], deadline: float) -> None:
        gates = [cell for cell in combinational(cells) if cell.type != READ_PORT]
        self._ranks = {cell: rank for rank, cell in enumerate(gates)}
        self._drivers = {bit: cell for cell in gates for bit in cell.outputs["Y"]}
        self._sources = {
            stored: source
            for cell in cells
            if cell.type == REGISTER
            for stored, source in zip(cell.outputs["Q"], cell.inputs["D"], strict=True)
        }
        self._counters = {
            bit: cell.outputs["Q"]
            for cell in cells
            if cell.type == REGISTER
            for bit in cell.outputs["Q"]
        }
        self._circuit = Circuit()
        self._solver = Solver(self._circuit, deadline)
        self._values: dict[Bit, int] = {"0": FALSE, "1": TRUE, **held}
        self._registers: dict[int, Bit] = {}
        self._successors: dict[int, int] = {}

    def period(self, address: Sequence[Bit]) -> int | None:
        """Cycles in which ``address`` takes every value, as a counter or as a part of one."""
        if self._steps(address):
            return 1 << len(address)
        counter = self._counters.get(address[0], [])
        is_part = len(set(address) & set(counter)) == len(address)
        return 1 << len(counter) if is_part and self._steps(counter) else None

    def _steps(self, address: Sequence[Bit]) -> bool:
        """That ``address`` always steps by one, into the last of ``CYCLES_TO_STEP`` such cycles."""
        second = self._next(self._now(address))
        before, after = Word(self._circuit, second), Word(self._circuit, self._next(second))
        return not self._solver.can_hold(((before + 1)[: len(address)] != after).nonzero)

    def _now(self, bits: Sequence[Bit]) -> list[int]:
        cone: set[Cell] = set()
        pending = list(bits)
        while pending:
            bit = pending.pop()
            cell = self._drivers.get(bit)
            if bit not in self._values and cell is not None and cell not in cone:
                cone.add(cell)
                pending += [operand for port in cell.inputs.values() for operand in port]
        for cell in sorted(cone, key=self._ranks.__getitem__):
            inputs = {
                port: Word(self._circuit, map(self._value, operands))
                for port, operands in cell.inputs.items()
            }
            for bit, value in zip(cell.outputs["Y"], evaluate(cell, inputs), strict=True):
                self._values.setdefault(bit, value)
        return [self._value(bit) for bit in bits]

    def _value(self, bit: Bit) -> int:
        if bit == "x":
            return self._circuit.variable()
        if bit not in self._values:
            self._values[bit] = self._circuit.variable()
            if bit in self._sources:
                self._registers[self._values[bit]] = bit
        return self._values[bit]

    def _next(self, values: Sequence[int]) -> list[int]:
        def leaf(variable: int) -> int:
            if variable not in self._registers:
                return self._circuit.variable()
            return self._now([self._sources[self._registers[variable]]])[0]

        return self._circuit.copy(values, self._circuit, self._successors, leaf)
