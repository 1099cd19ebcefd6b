"""That no gadget takes a secret while a generator is stopped, and its masks are zero.

The proof needs no invariant: from any state at all, it holds a few cycles later, whatever the
inputs do. The cycles before that are checked from the initial state.
"""

from collections import defaultdict
from collections.abc import Sequence

from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, Circuit
from ..logic.solver import Solver
from .wiring import Wiring

_MOST_CYCLES = 4


class _Run:
    """The nets in some cycles in a row, from any state or else from the initial one."""

    def __init__(self, wiring: Wiring, *, from_start: bool) -> None:
        self._wiring, self._from_start, self.circuit = wiring, from_start, Circuit()
        # Masks from outside are left out, so that an operand of zero gives a register of zero.
        given = wiring.random - wiring.generated
        self._known = defaultdict[int, dict[Bit, int]](lambda: dict.fromkeys(given, FALSE))

    def value(self, net: Bit, cycle: int) -> int:
        wiring, known = self._wiring, self._known[cycle]
        for held in [bit for bit in wiring.ordered([net], known) if bit in wiring.registers]:
            if cycle:
                known[held] = self.value(wiring.registers[held], cycle - 1)
            elif self._from_start:
                known[held] = TRUE if held in wiring.initially_high else FALSE
        return wiring.function(self.circuit, net, known)

    def is_stopped(self, masks: Sequence[Bit], cycle: int) -> int:
        """That the first mask would be zero whatever the cipher's state had been.

        It is the gated XOR of some bits of the state, and shares only the gate with the second.
        """
        if not cycle:
            return TRUE
        wiring = self._wiring
        first, second = (wiring.registers[bit] for bit in masks[:2])
        gate = {bit: self.value(bit, cycle - 1) for bit in wiring.cone(first) & wiring.cone(second)}
        tap, *others = wiring.cone(first) - gate.keys()
        known = gate | dict.fromkeys(others, FALSE) | {tap: TRUE}
        return wiring.function(self.circuit, first, known) ^ 1


def _exposed(wiring: Wiring, run: _Run, cycle: int, deadline: float) -> Bit | None:
    """A gadget's register that can take something other than zero when its masks have stopped."""
    circuit = run.circuit
    for masks in wiring.generators:
        drawn, stopped = frozenset(masks), run.is_stopped(masks, cycle)
        takers = [q for q in wiring.roles if wiring.cone(wiring.registers[q]) & drawn]
        inputs = {held: run.value(wiring.registers[held], cycle) for held in takers}
        solver = Solver(circuit, deadline)
        solver.assume([stopped])
        for held, taken in inputs.items():
            if solver.can_hold(taken):
                return held
    return None


def check_stopping(wiring: Wiring, deadline: float) -> None:
    started, anywhere = _Run(wiring, from_start=True), _Run(wiring, from_start=False)
    for cycles in range(1, _MOST_CYCLES + 1):
        if (held := _exposed(wiring, started, cycles - 1, deadline)) is not None:
            break
        if (held := _exposed(wiring, anywhere, cycles, deadline)) is None:
            return
    assert held is not None
    raise Refuted(f"{wiring.name_of(held)} may take a secret while its masks are stopped")
