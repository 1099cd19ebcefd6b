"""Every probe on a small component, for all values of its shares and masks.

A probe on a wire sees all that can glitch on it, in two cycles in a row. Nothing here knows what a
gadget is, so it checks the rules as much as the gadgets.
"""

import time
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from mc_hw.tools.netlist import Bit

from ..kem.verdicts import Refuted
from .wiring import Wiring

MOST_VARIABLES = 24
# A net in a cycle.
_Timed = tuple[Bit, int]
_Values = NDArray[np.uint8]


class _Probe:
    """Its view of each case, by the public inputs, then the secrets, and then the masks."""

    def __init__(self, wiring: Wiring, seen: list[_Timed], held: Mapping[Bit, int]) -> None:
        self._wiring, self._seen, self._held = wiring, seen, held
        inputs = set(self._inputs())
        self._partners = {
            (second, cycle): (first, cycle)
            for first, second in wiring.secrets
            for net, cycle in inputs
            if net == second and (first, cycle) in inputs
        }
        uniform = wiring.random | {bit for pair in wiring.secrets for bit in pair}
        masks = [each for each in inputs - self._partners.keys() if each[0] in uniform]
        plain = [each for each in inputs if each[0] in wiring.plain]
        public = [each for each in inputs if each[0] not in uniform and each not in plain]
        self._secrets = [*self._partners, *plain]
        self._groups = [public, self._secrets, masks]

    def _inputs(self) -> Iterator[_Timed]:
        wiring, pending, visited = self._wiring, list(self._seen), set[_Timed]()
        while pending:
            net, cycle = timed = pending.pop()
            if timed in visited or net in self._held:
                continue
            visited.add(timed)
            if net not in wiring.registers or net in wiring.generated:
                yield timed
            elif cycle:
                pending += [(bit, cycle - 1) for bit in wiring.cone(wiring.registers[net])]

    def leaks(self) -> bool:
        if not self._secrets:
            return False
        variables = [each for group in self._groups for each in group]
        if max(len(variables), len(self._seen) // 2) > MOST_VARIABLES:
            raise ValueError(
                f"a probe depends on {max(len(variables), len(self._seen) // 2)} bits, and only "
                f"{MOST_VARIABLES} can be tried; check a smaller component, or fewer cycles"
            )
        # Each variable has an axis, so a value is only as large as what it depends on.
        axes = np.indices([2] * len(variables), np.uint8, sparse=True)
        given = dict(zip(variables, axes, strict=True))
        given |= {second: given[second] ^ given[first] for second, first in self._partners.items()}

        @cache
        def value(net: Bit, cycle: int) -> _Values:
            if (net, cycle) in given:
                return given[net, cycle]
            if gate := self._wiring.gates.get(net):
                table = [gate.table >> row & 1 for row in range(1 << len(gate.inputs))]
                rows = sum(value(bit, cycle) << n for n, bit in enumerate(gate.inputs))
                return np.array(table, np.uint8)[rows]
            if net in self._wiring.registers and cycle:
                return value(self._wiring.registers[net], cycle - 1)
            is_high = net == "1" or net in self._wiring.initially_high
            return np.array(self._held.get(net, is_high), np.uint8)

        views = np.zeros([2] * len(variables), np.uint64)
        for place, timed in enumerate(self._seen):
            views |= value(*timed).astype(np.uint64) << np.uint64(place)
        spreads = np.sort(views.reshape([1 << len(group) for group in self._groups]))
        return bool((spreads != spreads[:, :1]).any())


def check_every_probe(
    wiring: Wiring, cycles: int, held: Mapping[Bit, int], deadline: float
) -> None:
    """In the first ``cycles`` cycles, with the inputs in ``held`` at those levels."""
    if wiring.memories:
        raise ValueError("probes cannot be tried on a component with a memory")
    ends = {d: f"the input of {wiring.name_of(q)}" for q, d in wiring.registers.items()}
    ends |= wiring.shown
    # A probe inside a cone sees no more than one at its end.
    cones = {wiring.cone(net): place for net, place in ends.items()}
    cones = {cone: place for cone, place in cones.items() if cone.isdisjoint(wiring.plain)}
    for cycle in range(1, cycles):
        for cone, place in cones.items():
            if time.monotonic() > deadline:
                raise TimeoutError
            seen = [(net, when) for net in cone for when in (cycle - 1, cycle)]
            if _Probe(wiring, seen, held).leaks():
                raise Refuted(f"a probe on {place} tells of a secret in cycle {cycle}")
