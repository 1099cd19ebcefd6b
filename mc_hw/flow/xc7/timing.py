"""Static timing of a decoded bitstream, at the slow corner of Project X-Ray's delays."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .circuit import HIGH, LOW, Net
from .constraints import Constraints
from .decode.chip import Check, Chip
from .logic import Literal, Literals, Logic
from .native import Array

_MAX_LEVELS = 1000


def levels(nodes: int, tail: Array, head: Array) -> Array:
    """For each arc, the most arcs on any path to its head."""
    depth = np.zeros(nodes, int)
    for _ in range(_MAX_LEVELS):
        if (depth[head] > depth[tail]).all():
            break
        np.maximum.at(depth, head, depth[tail] + 1)
    return depth[head]


class Graph:
    """The chip's arcs, launches and checks as arrays, with its nets numbered by ``number``.

    The arcs are sorted by ``order``, so that each comes after those that lead to it. ``launched``
    and ``captured`` are when the clock's edge arrives, and ``launching`` and ``capturing`` say
    which edge that is. A clock is whatever registers share through buffers and inverters.
    """

    def __init__(self, chip: Chip, constraints: Constraints) -> None:
        self.number: dict[Net, int] = {LOW: LOW, HIGH: HIGH}
        arcs = [(self._at(tap.net), self._at(to), tap.early, tap.late) for tap, to in chip.arcs]
        self.outputs = np.array([self._at(each.output) for each in chip.launches], int)
        self.ends = np.array([self._at(each.data.net) for each in chip.checks], int)
        clocks = [each.clock for each in chip.launches] + [each.clock for each in chip.checks]
        clock_nets = np.array([self._at(clock.net) for clock in clocks], int)

        table = np.array(arcs).reshape(-1, 4)
        level = levels(len(self.number), *table[:, :2].astype(int).T)
        self.order = np.argsort(level, kind="stable")
        self.tail, self.head = table[self.order, :2].astype(int).T
        self.early, self.late = table[self.order, 2:].T
        bounds = np.flatnonzero(np.diff(level[self.order], prepend=-1, append=-1))
        self._levels = [slice(*pair) for pair in pairwise(bounds)]

        starts = np.zeros(len(self.number))
        starts[[LOW, HIGH]] = -np.inf
        times = self.latest(starts, self.late)[clock_nets] + [clock.late for clock in clocks]
        literals = Literals(Logic(), chip.circuit.gates)
        edges = np.array([literals[clock.net] for clock in clocks], int)
        self.launched, self.captured = np.split(np.maximum(times, 0), [len(chip.launches)])
        self.launching, self.capturing = np.split(edges, [len(chip.launches)])

        pads = {pin: chip.circuit.cells.get(pin) for pin in constraints.pin_mhz()}
        self._mhz = constraints.mhz
        self._targets = {
            literals[pad.outputs["in"]]: constraints.pin_mhz()[pin]
            for pin, pad in pads.items()
            if pad and pad.outputs
        }

    def _at(self, net: Net) -> int:
        return self.number.setdefault(net, len(self.number))

    def target_mhz(self, edge: Literal) -> float:
        return self._targets.get(edge & ~1, self._mhz)

    def latest(self, arrival: Array, delays: Array) -> Array:
        for arcs in self._levels:
            np.maximum.at(arrival, self.head[arcs], arrival[self.tail[arcs]] + delays[arcs])
        return arrival


@dataclass(frozen=True, kw_only=True)
class Path:
    """The ``nets`` from a register to ``end``. It fits a clock period of ``period`` ns."""

    period: float
    target_mhz: float
    nets: list[Net]
    end: Check


@dataclass(frozen=True, kw_only=True)
class Race:
    """Data that reaches ``end`` so many ns before its hold time is over."""

    end: Check
    shortfall: float


class Analysis:
    """``worst`` is the path with the least margin. ``races`` has the worst miss first.

    Paths between two clocks, and to and from pads, have no constraint.
    """

    def __init__(self, chip: Chip, constraints: Constraints) -> None:
        self._chip, self._graph = chip, Graph(chip, constraints)
        self._launch_delays = np.array([each.delay for each in chip.launches]).reshape(-1, 2).T
        self._setups = np.array([each.data.late + each.setup for each in chip.checks])
        self._holds = np.array([each.hold - each.data.early for each in chip.checks])
        edges = sorted(set(self._graph.launching.tolist()) - {LOW, HIGH})
        paths = filter(None, map(self._longest_from, edges))
        self.worst = max(paths, key=lambda path: path.period * path.target_mhz, default=None)
        races = (race for edge in edges for race in self._races_from(edge))
        self.races = sorted(races, key=lambda race: -race.shortfall)

    def _arrivals(self, edge: Literal, *, late: bool) -> Array:
        """The earliest arrival is the latest of the negated delays."""
        graph, sign = self._graph, 1 if late else -1
        ours, starts = graph.launching == edge, np.full(len(graph.number), -np.inf)
        starts[graph.outputs[ours]] = sign * (graph.launched + self._launch_delays[int(late)])[ours]
        return sign * graph.latest(starts, graph.late if late else -graph.early)

    def _longest_from(self, edge: Literal) -> Path | None:
        graph, late = self._graph, self._arrivals(edge, late=True)
        periods = late[graph.ends] + self._setups - graph.captured
        # The other edge of the same clock comes after half a period.
        periods[graph.capturing == edge ^ 1] *= 2
        periods[graph.capturing | 1 != edge | 1] = -np.inf
        if not np.isfinite(periods).any():
            return None
        worst = int(np.argmax(periods))
        return Path(
            period=float(periods[worst]),
            target_mhz=graph.target_mhz(edge),
            nets=[*self._back_from(graph.ends[worst], late)][::-1],
            end=self._chip.checks[worst],
        )

    def _races_from(self, edge: Literal) -> Iterator[Race]:
        graph = self._graph
        shortfalls = graph.captured + self._holds - self._arrivals(edge, late=False)[graph.ends]
        for n in np.flatnonzero((graph.capturing == edge) & (shortfalls > 0)):
            yield Race(end=self._chip.checks[n], shortfall=float(shortfalls[n]))

    def _back_from(self, at: int, late: Array) -> Iterator[Net]:
        graph, nets = self._graph, list(self._graph.number)
        for _ in range(_MAX_LEVELS):
            yield nets[at]
            arcs = np.flatnonzero(graph.head == at)
            setting = arcs[late[graph.tail[arcs]] + graph.late[arcs] >= late[at]]
            if not len(setting):
                return
            at = graph.tail[setting[0]]
