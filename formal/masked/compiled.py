"""A part that holds only control, as a Python function: quick enough to run a whole program."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import AND, MUX, TRUE, VARIABLE, XOR, Circuit
from ..logic.ternary import READ_PORT
from .part import Part
from .symbolic import Simulation

Lanes = tuple[int, ...]
"""A value in many runs at once: an integer for each of its bits, with a bit for each run."""

_GATES = {AND: "{0} & {1}", XOR: "{0} ^ {1}", MUX: "{0} & {1} | ~{0} & {2}"}


@cache
def in_all_lanes(value: int, width: int) -> Lanes:
    return tuple(-(value >> place & 1) for place in range(width))


def _term(bit: int) -> str:
    return f"{'~' * (bit & 1)}n{bit >> 1}"


def _listed(bits: Iterable[int]) -> str:
    return f"({''.join(f'{_term(bit)}, ' for bit in bits)})"


class Compiled:
    """``step(state, *inputs)`` gives the next state, and then the ``outputs`` in this cycle.

    The state is that of ``registers``, which are all that can reach an output. ROMs must have the
    same address in every lane, and one that they have a word for.
    """

    def __init__(
        self,
        core: Core,
        scope: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        held: Mapping[str, int],
    ) -> None:
        self.part = Part(core, scope, watch=[*inputs, *outputs])
        self.registers = self.part.registers
        reads = [cell for cell in self.part.cells if cell.type == READ_PORT]
        if others := [cell.memory for cell in reads if cell.memory not in core.roms]:
            raise Refuted(f"control depends on the memory {others[0]}")
        self._circuit, self._known = Circuit(), {0}
        run = Simulation(self.part, self._circuit, held)
        given = [run[signals].bits for signals in (self.registers, *inputs)]
        self._lines = [f"def step({', '.join(f'given{n}' for n in range(len(given)))}):", "n0 = 0"]
        for number, bits in enumerate(given):
            self._unpack(bits, f"given{number}")
        names: dict[str, Any] = {}
        for number, cell in enumerate(reads):
            address, word = run[cell.inputs["ADDR"]].bits, run[cell.outputs["DATA"]].bits
            names[f"rom{number}"] = {
                in_all_lanes(place, len(address)): in_all_lanes(value, len(word))
                for place, value in enumerate(core.roms[cell.memory])
            }
            self._unpack(word, f"rom{number}[{self._computed(address)}]")
        results = [run[name].bits for name in outputs]
        run.tick()
        returned = ", ".join(map(self._computed, (run[self.registers].bits, *results)))
        exec("\n    ".join([*self._lines, f"return {returned}"]), names)
        self._step = names["step"]

    def _unpack(self, bits: Sequence[int], source: str) -> None:
        """An input that is tied to a constant stays so."""
        nodes = [bit >> 1 for bit in bits if bit > TRUE]
        if len(set(nodes) - self._known) != len(nodes):
            raise Refuted("inputs of the control are tied to each other")
        self._known.update(nodes)
        targets = "".join(f"{_term(bit) if bit > TRUE else '_'}, " for bit in bits)
        self._lines.append(f"({targets}) = {source}")

    def _computed(self, bits: Sequence[int]) -> str:
        for node in self._circuit.cone(bits, self._known):
            kind, *operands = self._circuit.nodes[node]
            if kind == VARIABLE:
                raise Refuted("control depends on an input that the proof does not know")
            self._known.add(node)
            self._lines.append(f"n{node} = {_GATES[kind].format(*map(_term, operands))}")
        return _listed(bits)

    def step(self, state: Lanes, *inputs: Lanes) -> tuple[Lanes, ...]:
        try:
            return self._step(state, *inputs)
        except KeyError:
            raise Refuted("a ROM is read where it has no word") from None
