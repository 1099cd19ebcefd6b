"""An estimate of the paths' delays, and from it how much each connection matters."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from ....tools.netlist import Bit, Cell
from ..timing import levels
from .fabric import Floats, Integers
from .units import CARRY, FLOP, LUT, RAM18, RAM36, Kind, Packing, Unit, pins

# In ns, after Project X-Ray's delays of the cells and a fit to routed wires.
_CLOCK_TO_OUTPUT = {FLOP: 0.5, LUT: 1.3, RAM18: 2.45, RAM36: 2.45}
# A late signal gets one of a LUT's fast pins, but an address of LUT-RAM has no choice.
_LUT_DELAY, _READ_DELAY = 0.25, 0.5
_INTO_CHAIN, _ALONG_CHAIN, _OUT_OF_CHAIN = 0.55, 0.12, 0.48
_FLOP_SETUP, _MEMORY_SETUP = {"D": 0.05, "CE": 0.2, "SR": 0.5}, 0.6
_WIRE_DISTANCES, _WIRE_DELAYS = (0, 1, 6, 24, 48, 400), (0.3, 0.4, 0.65, 1.35, 2.0, 10.5)

_SOFTNESS = 0.2  # ns: paths this close to the longest share its weight
_GAIN = 0.35  # for each ns that a path is late, its weight grows by this exponent
_MEMORY = 0.7
_LEAST, _MOST = 0.004, 60.0
_BUDGET = 0.25  # of the weight of all wires


def _arcs_from(cell: Cell, port: str) -> Iterator[tuple[Bit | None, float]]:
    """The nets that an input reaches, with the delays. ``None`` is the end of a path."""
    if cell.type == LUT and port.startswith("A"):
        delay = _READ_DELAY if cell.inputs.get("WE") else _LUT_DELAY
        yield from ((net, delay) for _, net in pins(cell.outputs))
    elif cell.type == CARRY:
        for output, net in pins(cell.outputs):
            if port == "CIN":
                yield net, _ALONG_CHAIN if output == "CO3" else _OUT_OF_CHAIN
            elif port == "CYINIT" or port[-1] <= output[-1]:
                yield net, _INTO_CHAIN
    elif cell.type in (FLOP, LUT, RAM18, RAM36):
        yield None, _FLOP_SETUP.get(port, 0) if cell.type == FLOP else _MEMORY_SETUP


class Timing:
    """Lagrangian relaxation: a late path's end gains weight, which flows back along the path."""

    def __init__(self, packing: Packing, index: Mapping[Unit, int], goal: float) -> None:
        self._goal = goal
        node = {net: number for number, net in enumerate(packing.driver)}
        arcs, nodes = [], len(node)
        for net, driver in packing.driver.items():
            source = packing.unit_of[driver]
            for cell, port in packing.users[net] if source.kind != Kind.PAD else ():
                sink = packing.unit_of[cell]
                direct = cell.type == CARRY and port != "CYINIT"
                direct |= port == "D" and sink is source and driver.type != FLOP
                for reached, delay in _arcs_from(cell, port):
                    if reached is None or reached in node:
                        head = nodes if reached is None else node[reached]
                        arcs.append((node[net], head, index[source], index[sink], direct, delay))
                        nodes += reached is None
        self._ends = slice(len(node), nodes)
        self._start = np.zeros(nodes)
        self._start[: len(node)] = [
            0
            if cell.type == LUT and not cell.inputs.get("WE")
            else _CLOCK_TO_OUTPUT.get(cell.type, 0)
            for cell in packing.driver.values()
        ]

        table = np.array(arcs).reshape(-1, 6).T
        level = levels(nodes, *table[:2].astype(int))
        table = table[:, np.lexsort((table[1], level))]
        self._tail, self._head, self._source, self._sink, direct = table[:5].astype(int)
        self._wired, self._cell_delay = 1 - direct, table[5]
        bounds = np.flatnonzero(np.diff(np.sort(level), prepend=-1, append=-1))
        self._levels = [slice(*pair) for pair in pairwise(bounds)]
        self._end_weights = np.full(nodes - len(node), _LEAST)
        self._weights = np.zeros(len(arcs))

    def weigh(self, position: Floats) -> tuple[Integers, Integers, Floats]:
        """Take one step. Returns the units at the ends of the connections that matter, and how."""
        distance = np.abs(position[:, self._source] - position[:, self._sink]).sum(axis=0)
        delay = self._cell_delay + self._wired * np.interp(distance, _WIRE_DISTANCES, _WIRE_DELAYS)
        arrival = self._start.copy()
        for arcs in self._levels:
            np.maximum.at(arrival, self._head[arcs], arrival[self._tail[arcs]] + delay[arcs])

        lateness = np.clip(arrival[self._ends] - self._goal, -1, 2)
        ends = self._end_weights * np.exp(_GAIN * lateness)
        ends *= min(1, _BUDGET * self._ends.start / max(1, ends.sum()))
        self._end_weights = np.clip(ends, _LEAST, _MOST)

        share = np.exp((arrival[self._tail] + delay - arrival[self._head]) / _SOFTNESS)
        share /= np.bincount(self._head, share)[self._head]
        through = np.zeros_like(arrival)
        through[self._ends] = self._end_weights
        for arcs in reversed(self._levels):
            share[arcs] *= through[self._head[arcs]]
            np.add.at(through, self._tail[arcs], share[arcs])
        self._weights += (1 - _MEMORY) * (share - self._weights)
        kept = (self._weights > 8 * _LEAST) & (self._source != self._sink)
        return self._source[kept], self._sink[kept], np.minimum(self._weights[kept], 4 * _MOST)
