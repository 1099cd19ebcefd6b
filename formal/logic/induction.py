"""Proves a machine's claims for every cycle: in the first few, and from any few to the next."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from .gates import FALSE, TRUE, Circuit, Ternary
from .machine import Claim, Machine, Progress
from .solver import Solver
from .word import Word, choose


@dataclass(frozen=True)
class Answer:
    """``trace`` is a counterexample, if there is one: each named value in each cycle."""

    label: str
    seconds: float
    trace: list[dict[str, int]] | None

    @property
    def is_invariant(self) -> bool:
        return self.label.startswith("invariant ")


class Cycles:
    """A machine's cycles side by side. The first has any state, or else that of ``start``."""

    def __init__(
        self, machine: Machine, deadline: float, start: Mapping[int, int] | None = None
    ) -> None:
        self.circuit = Circuit()
        self.solver = Solver(self.circuit, deadline)
        self._machine = machine
        self._start = {} if start is None else {**machine.initial, **start}
        self._zeroed = set[str]() if start is None else machine.zeroed
        self._copies: dict[int, dict[int, int]] = {}
        self._first_reads: dict[str, dict[tuple[int, ...], Word]] = {}

    def at(self, cycle: int, bits: Sequence[int]) -> list[int]:
        copies = self._copies.setdefault(cycle, {})
        return self._machine.circuit.copy(bits, self.circuit, copies, partial(self._leaf, cycle))

    def holds(self, cycle: int, claim: Claim) -> int:
        when, holds = self.at(cycle, [claim.when, claim.holds])
        return self.circuit.and_(when, holds ^ 1) ^ 1

    def assume_inputs(self, cycle: int) -> None:
        self.solver.assume(self.at(cycle, [bit for _, bit in self._machine.assumptions]))

    def assume_invariants(self, cycle: int = 0, depth: int = 1) -> None:
        """Those that look at least ``depth`` cycles back."""
        claims = (*self._machine.claims, *self._machine.instances)
        facts = (claim for claim in claims if claim.kind != "requirement" and claim.depth >= depth)
        self.solver.assume([self.holds(cycle, claim) for claim in facts])

    def assume_history(self, depth: int) -> None:
        """All that is known in the last of ``depth`` cycles, but for its own requirements."""
        claims = self._machine.claims
        required = [c for c in claims if c.kind == "requirement" and c.depth >= depth]
        for cycle in range(depth):
            self.assume_invariants(cycle, depth)
            self.assume_inputs(cycle)
            if cycle < depth - 1:
                self.solver.assume([self.holds(cycle, claim) for claim in required])

    def prepare(self, cycle: int, bits: Sequence[int]) -> None:
        """Copy what ``bits`` need from the first cycle forwards, so that no call goes deep."""
        machine, needed = self._machine, [list(bits)]
        for _ in range(cycle):
            cone = machine.circuit.cone(needed[-1])
            needed.append([machine.next[2 * node] for node in cone if 2 * node in machine.next])
        for earlier, each in enumerate(reversed(needed)):
            self.at(earlier, each)

    def _word(self, cycle: int, bits: Sequence[int]) -> Word:
        return Word(self.circuit, self.at(cycle, bits))

    def _leaf(self, cycle: int, variable: int) -> int:
        machine = self._machine
        if read := machine.reads.get(variable):
            address = self._word(cycle, read.address)
            data = self._content(cycle, read.memory, address, len(read.data)).low(len(read.data))
            self._copies[cycle] |= {b >> 1: copy for b, copy in zip(read.data, data, strict=True)}
            return self._copies[cycle][variable >> 1]
        if cycle > 0 and variable in machine.next:
            return self.at(cycle - 1, [machine.next[variable]])[0]
        if cycle == 0 and variable in self._start:
            return self.at(0, [self._start[variable]])[0]
        return self.circuit.variable()

    def _content(self, cycle: int, memory: str, address: Word, width: int) -> Word:
        earlier, key = self._first_reads.setdefault(memory, {}), tuple(address.bits)
        if memory in self._zeroed:
            earlier[key] = Word(self.circuit, [])
        elif key not in earlier:
            # Any value, unless the address has been read before.
            value = Word.unknown(self.circuit, width)
            for other, theirs in earlier.items():
                value = choose(address == Word(self.circuit, other), theirs, value)
            earlier[key] = value
        bits = earlier[key].low(width)
        for before in range(cycle):
            for write in self._machine.writes[memory]:
                here = (address == self._word(before, write.address)).nonzero
                enables = [self.circuit.and_(here, bit) for bit in self.at(before, write.enable)]
                bits = list(map(self.circuit.mux, enables, self.at(before, write.data), bits))
        return Word(self.circuit, bits)

    def prove(self, label: str, goal: int, cycles: int) -> Answer:
        """What has been proven helps to prove the rest."""
        start = time.monotonic()
        if self.solver.can_hold(goal ^ 1):
            return Answer(label, time.monotonic() - start, self._trace(cycles))
        self.solver.assume([goal])
        return Answer(label, time.monotonic() - start, None)

    def _trace(self, cycles: int) -> list[dict[str, int]]:
        true, values = self.solver.true_variables(), dict[int, int]()

        def value(cycle: int, word: Word) -> int:
            bits = self.at(cycle, word.bits)
            found = self.circuit.copy(bits, Ternary(), values, lambda v: TRUE * (v in true))
            return sum(bit << place for place, bit in enumerate(found))

        names = self._machine.names
        return [{name: value(cycle, names[name]) for name in names} for cycle in range(cycles)]


def _base(machine: Machine, start: Mapping[int, int], deadline: float) -> Iterator[Answer]:
    cycles = Cycles(machine, deadline, start)
    for cycle in range(machine.depths[0] + 1):
        for claim in machine.claims:
            first = claim.kind == "invariant"
            if claim.kind != "requirement" and first <= cycle <= claim.depth:
                yield _early(cycles, claim, cycle)
        cycles.assume_inputs(cycle)
        for claim in machine.claims:
            if claim.kind == "requirement" and cycle < claim.depth:
                yield _early(cycles, claim, cycle)


def _early(cycles: Cycles, claim: Claim, cycle: int) -> Answer:
    return cycles.prove(f"{claim.label}, in cycle {cycle}", cycles.holds(cycle, claim), cycle + 1)


def _step(machine: Machine, depth: int, deadline: float) -> Iterator[Answer]:
    cycles = Cycles(machine, deadline)
    cycles.assume_history(depth)
    claims = (claim for claim in machine.claims if claim.depth == depth)
    for claim in sorted(claims, key=lambda claim: claim.kind != "requirement"):
        cycle = depth - (claim.kind == "requirement")
        yield cycles.prove(claim.label, cycles.holds(cycle, claim), depth + 1)


def _settles(machine: Machine, progress: Progress, deadline: float) -> Answer:
    cycles, end = Cycles(machine, deadline), progress.cycles
    cycles.assume_invariants()
    for cycle in range(end + 1):
        cycles.assume_inputs(cycle)
        cycles.assume_invariants(cycle, 2)  # one cycle does not imply them for the next
        cycles.solver.assume(cycles.at(cycle, [progress.quiet]))
    cycles.prepare(end, [progress.owed, *progress.rank])
    before, after = (Word(cycles.circuit, cycles.at(cycle, progress.rank)) for cycle in (0, end))
    [owed] = cycles.at(end, [progress.owed])
    stuck = FALSE if owed == FALSE else cycles.circuit.and_(owed, (after >= before).nonzero)
    return cycles.prove(progress.label, stuck ^ 1, end + 1)


def answers(
    machine: Machine, starts: Sequence[Mapping[int, int]], deadline: float, *, step: bool = True
) -> Iterator[Answer]:
    """One for each goal. The claims are proven if none has a trace.

    Each of ``starts`` gives the variables of the hardware's registers a first value. Without
    ``step``, only those first cycles are checked.
    """
    if step:
        for depth in machine.depths:
            yield from _step(machine, depth, deadline)
        yield from (_settles(machine, progress, deadline) for progress in machine.progress)
    for start in starts:
        yield from _base(machine, start, deadline)
