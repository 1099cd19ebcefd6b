"""Static timing of a decoded bitstream, at the slow corner of Project X-Ray's delays."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .circuit import HIGH, LOW, Net
from .constraints import Constraints
from .decode.chip import Check, Chip
from .logic import Literal, Literals, Logic, fix_input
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


def _ungated(logic: Logic, edge: Literal, sources: set[int]) -> Literal | None:
    """The edge of one of the clocks ``sources`` that gives this one, when a gate lets it pass."""
    if (gate := logic.nodes[edge >> 1]) is None:
        return edge if edge >> 1 in sources else None
    found = [(place, _ungated(logic, 2 * node, sources)) for place, node in enumerate(gate.inputs)]
    for place, source in found if sum(each is not None for _, each in found) == 1 else ():
        low, high = (fix_input(gate.table, place, value) for value in (0, 1))
        if source is not None and not (low & ~high and high & ~low):
            return source ^ edge & 1 ^ bool(low & ~high)
    return None


class Graph:
    """The chip's arcs, launches and checks as arrays, with its nets numbered by ``number``.

    The arcs are sorted by ``order``, so that each comes after those that lead to it. ``launched``
    and ``captured`` are when the clock's edge arrives, and ``launching`` and ``capturing`` say
    which edge that is. A clock is whatever registers share through buffers, inverters and gates.
    The edge of a check may come ``spread`` earlier or later than that of the launch.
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

        logic = Logic()
        literals = Literals(logic, chip.circuit.gates)
        pads = {pin: chip.circuit.cells.get(pin) for pin in constraints.pin_mhz()}
        self._mhz = constraints.mhz
        self._targets = {
            literals[pad.outputs["in"]]: constraints.pin_mhz()[pin]
            for pin, pad in pads.items()
            if pad and pad.outputs
        }
        own = [literals[clock.net] for clock in clocks]
        sources = {edge >> 1 for edge in {*own, *self._targets} if not logic.nodes[edge >> 1]}
        ungated = {edge: _ungated(logic, edge, sources - {0}) or edge for edge in set(own)}
        edges = np.array([ungated[edge] for edge in own], int)
        routes = np.array([(clock.early, clock.late) for clock in clocks]).reshape(-1, 2).T
        times = np.zeros((2, len(clocks)))
        for node in set(edges >> 1) - {0}:
            ours = edges >> 1 == node
            nets = (net for net, literal in literals.items() if literal >> 1 == node)
            source = self._at(next(nets))
            times[:, ours] = self._clock_times(source, clock_nets[ours], routes[:, ours])
        self.launched, self.captured = np.split(times[0], [len(chip.launches)])
        self.spread = times[1, len(chip.launches) :]
        self.launching, self.capturing = np.split(edges, [len(chip.launches)])

    def _clock_times(self, source: int, nets: Array, routes: Array) -> tuple[Array, Array]:
        """When an edge arrives at the latest, and its spread past the last net that all share."""
        starts = np.full(len(self.number), -np.inf)
        starts[source] = 0
        late, early = self.latest(starts.copy(), self.late), -self.latest(starts, -self.early)
        shared = set.intersection(*(set(self.back_from(net, late)) for net in set(nets)))
        common = max((late[net] - early[net] for net in shared), default=0)
        return late[nets] + routes[1], late[nets] - early[nets] - common + routes[1] - routes[0]

    def back_from(self, at: int, late: Array) -> Iterator[int]:
        """The nets of the path that makes ``at`` so ``late``."""
        for _ in range(_MAX_LEVELS):
            yield at
            arcs = np.flatnonzero(self.head == at)
            setting = arcs[late[self.tail[arcs]] + self.late[arcs] >= late[at]]
            if not len(setting):
                return
            at = self.tail[setting[0]]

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
        periods = late[graph.ends] + self._setups - graph.captured + graph.spread
        # The other edge of the same clock comes after half a period.
        periods[graph.capturing == edge ^ 1] *= 2
        periods[graph.capturing | 1 != edge | 1] = -np.inf
        if not np.isfinite(periods).any():
            return None
        worst, nets = int(np.argmax(periods)), list(graph.number)
        return Path(
            period=float(periods[worst]),
            target_mhz=graph.target_mhz(edge),
            nets=[nets[at] for at in graph.back_from(graph.ends[worst], late)][::-1],
            end=self._chip.checks[worst],
        )

    def _races_from(self, edge: Literal) -> Iterator[Race]:
        graph = self._graph
        shortfalls = (
            graph.captured
            + graph.spread
            + self._holds
            - self._arrivals(edge, late=False)[graph.ends]
        )
        for n in np.flatnonzero((graph.capturing == edge) & (shortfalls > 0)):
            yield Race(end=self._chip.checks[n], shortfall=float(shortfalls[n]))
