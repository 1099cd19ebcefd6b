"""Checks that the waits of a program's steps leave its result that of one step after the other.

The waits are those that the sequencer's proof finds in the netlist. What a step touches comes from
its job and the contracts, not from the regions that the program declares.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from mc_hw.kem import Op
from mc_hw.kem.engine.hazards import Hazards

from .algebra import Touch
from .design import Program
from .execution import Execution
from .verdicts import Refuted

# With the programs that they go on to.
_SETTERS = (Op.KEYGEN, Op.KEYGEN_AHEAD, Op.LOAD_KEY)


def _implied(waits: Sequence[Hazards]) -> tuple[list[set[int]], list[set[int]]]:
    """For each step, all that have ended when it begins, and all that have begun."""
    ended: list[set[int]] = []
    begun: list[set[int]] = []
    for wait in waits:
        direct = wait.ended | wait.begun
        ended.append(set(wait.ended).union(*(ended[step] for step in direct)))
        begun.append(set(direct).union(*(begun[step] for step in direct)))
    return ended, begun


def _words(touch: Touch, word_bytes: int) -> range:
    return range(touch.cells[0] // word_bytes, touch.cells[-1] // word_bytes + 1)


def check_order(run: Execution, waits: Sequence[Hazards], scratchpads: Mapping[str, int]) -> None:
    """``scratchpads`` has the bytes in a word of each. In them, a read may chase a write."""
    ended, begun = _implied(waits)

    def fault(first: int, second: int, what: str) -> Refuted:
        return Refuted(f"steps {first} and {second} of {run.name} {what}, but may overlap")

    for (first, earlier), (second, later) in combinations(enumerate(run.program), 2):
        if first not in ended[second] and (shared := earlier.units & later.units):
            raise fault(first, second, f"both use {shared.pop().name}")
    touches = sorted(run.touches, key=lambda each: each[0])
    for (first, a), (second, b) in combinations(touches, 2):
        if a.space != b.space or not (a.writes or b.writes) or first in ended[second]:
            continue
        ours, theirs = (_words(touch, scratchpads.get(a.space, 1)) for touch in (a, b))
        if ours.stop <= theirs.start or theirs.stop <= ours.start:
            continue
        if a.space not in scratchpads and first == second:
            continue
        chases = a.space in scratchpads and not b.writes and theirs.start <= ours.start
        if not (chases and first in begun[second]):
            raise fault(first, second, f"touch the same words of {a.space}")


def check_keys_stay(slots: Sequence[Mapping[Program, Execution]]) -> None:
    """Only a slot's KEYGEN and LOAD_KEY write what its DECAP reads without having written it."""
    for ours in (runs for runs in slots if Op.DECAP in runs):
        key, written = set[tuple[str, int]](), set[tuple[str, int]]()
        for _, touch in ours[Op.DECAP].touches:
            cells = {(touch.space, cell) for cell in touch.cells}
            written |= cells if touch.writes else set()
            key |= cells - written
        setters = [run for name, run in ours.items() if name in _SETTERS or isinstance(name, str)]
        for run in (run for runs in slots for run in runs.values() if run not in setters):
            for step, touch in run.touches:
                if touch.writes and any((touch.space, cell) in key for cell in touch.cells):
                    raise Refuted(f"step {step} of {run.name} overwrites a part of the loaded key")
