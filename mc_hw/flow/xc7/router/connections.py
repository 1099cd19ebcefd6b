"""What can be routed anew in a decoded design, and what must stay as it is."""

from typing import Any, NamedTuple

import numpy as np

from ..circuit import BUFFER, HIGH, LOW, Net
from ..decode.chip import Chip, Lut, Tap
from ..decode.clocks import enables
from ..decode.wires import Routing
from ..logic import depends_on, fix_input, simplify
from ..timing import Graph
from .boxes import Boxes

_FREE, _BLOCKED = -1, -2
_NEVER = -1e6
_LATE_OVER_EARLY, _HOLD_MARGIN = 1.25, 0.06  # of a wire's delay, and in ns


class Target(NamedTuple):
    """The last ``node`` that a switch box drives on the way to a pin, and the pin's own delay."""

    node: int
    delay: float


class Freed(NamedTuple):
    """A LUT whose first ``pins`` can trade places, with the connection of each that matters."""

    lut: Lut
    table: int
    pins: int
    connections: dict[int, int]


def _clock_nets(chip: Chip) -> set[Net]:
    """All that lead to a clock pin."""
    nets = {each.clock.net for each in chip.launches} | {each.clock.net for each in chip.checks}
    while more := {tap.net for tap, to in chip.arcs if to in nets} - nets:
        nets |= more
    return nets


class Connections:
    """Each is a net of ``nets`` and the ``targets`` of which it must reach one.

    ``relays`` are the LUTs, second pins and clock buffers that only repeat a net, and are skipped.
    ``kept`` marks the nodes of the routes that stay: clocks, constants, and the carries' own wires.
    ``pins`` has the nodes of the pins that a connection must end at, with its net.
    """

    def __init__(self, chip: Chip, boxes: Boxes) -> None:
        self._chip, self._boxes, routing = chip, boxes, chip.routing
        sources = boxes.spots("LOGIC_OUTS")
        roots = routing.root[boxes.node_of.flat[sources]]
        self.source_spot = dict(zip(roots.tolist(), sources.tolist(), strict=True))
        self._clocks = _clock_nets(chip)
        for clock in self._clocks:
            self.source_spot.pop(clock, None)
        self.plain = Routing(routing.nodes, {})
        ends = boxes.spots("IMUX", "BYP_ALT", "FAN_ALT", "CTRL")
        self._spot_of = np.full(routing.nodes.count, -1, np.int32)
        self._spot_of[boxes.node_of.flat[ends]] = ends

        self.nets: list[Net] = []
        self.targets: list[list[Target]] = []
        self.relays: dict[Net, Net] = {}
        self.idle_features: list[str] = []
        self.freed: dict[str, Freed] = {}
        self.pins: dict[int, Net] = {}
        # By a pin's node: its connection, and how much of a tap's delay that replaces.
        self._serving: dict[int, tuple[int, float]] = {}
        self._number: dict[tuple[Net, int], int] = {}
        loose = self._skip_relays() | self._free_luts()
        roots = {node: routing.root.item(node) for node in chip.ends}
        self._staying = {node for node, root in roots.items() if not self._is_movable(Tap(root))}
        for tap in self._taps():
            if tap.node not in loose and tap.node not in self._serving and self._is_movable(tap):
                self._add_fixed(tap)
        self.kept = routing.leading_to(list(self._staying - loose))
        before = enables(routing, routing.leading_to(chip.ends + chip.idle_ends))
        self.idle_features += map(".".join, before.keys() - enables(routing, self.kept).keys())

    def source_of(self, net: Net) -> Net:
        while net in self.relays:
            net = self.relays[net]
        return net

    def _taps(self) -> list[Tap]:
        taps = [tap for tap, _ in self._chip.arcs] + [check.data for check in self._chip.checks]
        return [tap for tap in taps if tap.node >= 0]

    def _is_movable(self, tap: Tap) -> bool:
        return tap.net in self.source_spot or tap.net in self.relays

    def last_in_box(self, node: int, routing: Routing | None = None) -> int:
        """Where the direct way to a pin, or that of ``routing``, leaves the switch boxes."""
        parent = (routing or self.plain).parent
        while self._spot_of.item(node) < 0 and parent.item(node) != node:
            node = parent.item(node)
        return node

    def _connect(self, net: Net, targets: list[Target]) -> int:
        key = self.source_of(net), targets[0].node
        if key not in self._number:
            self._number[key] = len(self.nets)
            self.nets.append(key[0])
            self.targets.append(targets)
        return self._number[key]

    def _add_fixed(self, tap: Tap) -> None:
        routing, end = self._chip.routing, self.last_in_box(tap.node)
        if self._spot_of.item(self.last_in_box(tap.node, routing)) < 0:
            self._staying.add(tap.node)
            return
        number = self._connect(tap.net, [Target(end, 0)])
        rest = self.plain.late.item(tap.node) - self.plain.late.item(end)
        self._serving[tap.node] = number, routing.late.item(tap.node) - rest
        self.pins[tap.node] = self.nets[number]

    def _skip_relays(self) -> set[int]:
        """Skip those that lead to no clock pin. Returns the nodes of the pins that they give up."""
        relays, loose = self._chip.relays, set()

        def chain(net: Net) -> list[Net]:
            return [net, *chain(relays[net].source)] if net in relays else [net]

        for net, (source, features, pins) in relays.items():
            if net not in self._clocks and chain(net)[-1] in self.source_spot:
                self.relays[net] = source
                self.idle_features += features
                loose |= set(pins)
        return loose

    def _free_luts(self) -> set[int]:
        """Fill ``freed``, skip the LUTs that are buffers, and return the nodes of their pins."""
        chip, loose = self._chip, set()
        inside = {tap.net for tap, to in chip.arcs if tap.node < 0 and to not in self.relays}
        inside |= {check.data.net for check in chip.checks if check.data.node < 0}
        for name, lut in chip.luts.items():
            # The halves of a split LUT stay where they are, so its sixth pin does too.
            table, inputs = lut.table, lut.inputs[: 5 if lut.is_split else 6]
            for place, tap in enumerate(inputs):
                table = fix_input(table, place, tap.net) if tap.net in (LOW, HIGH) else table
            needed = {n: tap for n, tap in enumerate(inputs) if depends_on(table, n)}
            if not all(map(self._is_movable, needed.values())):
                continue
            loose |= {tap.node for tap in inputs}
            alone = not lut.is_split and lut.output not in inside and lut.output in self.source_spot
            if alone and simplify(table, range(2, 14, 2)).table == BUFFER and len(needed) == 1:
                (self.relays[lut.output],) = (tap.net for tap in needed.values())
                self.idle_features.append(f"{name}.INIT")
            else:
                self.freed[name] = Freed(lut, table, len(inputs), dict.fromkeys(needed, 0))
        for lut, _, pins, connections in self.freed.values():
            ends = (self.last_in_box(tap.node) for tap in lut.inputs[:pins])
            targets = list(map(Target, ends, lut.pin_delays))
            for place in connections:
                tap = lut.inputs[place]
                connections[place] = self._connect(tap.net, targets)
                before = chip.routing.late.item(targets[place].node) + targets[place].delay
                self._serving[tap.node] = connections[place], before
        return loose

    def _split(self, taps: list[Tap], graph: Graph) -> tuple[Any, Any, Any]:
        """Each tap's net and connection, and the part of its delay that no route changes."""
        served = np.array([self._serving.get(tap.node, (-1, 0)) for tap in taps]).reshape(-1, 2)
        nets = [graph.number[self.source_of(tap.net)] for tap in taps]
        return np.array(nets, int), served[:, 0].astype(int), [t.late for t in taps] - served[:, 1]

    def net_fields(self) -> dict[str, Any]:
        """What the C code needs to route them. It numbers the nets in rising order."""
        nets, net_of = np.unique(np.array(self.nets, int), return_inverse=True)
        spots = np.array([self.source_spot[net] for net in nets.tolist()], int)
        targets = np.array([target for each in self.targets for target in each]).reshape(-1, 2)
        counts = np.array([len(each) for each in self.targets], int)
        first_target, target_node = np.r_[0, np.cumsum(counts)], targets[:, 0].astype(int)
        owner = np.where(self.kept, _BLOCKED, _FREE)
        owner[target_node[first_target[:-1][counts == 1]]] = net_of[counts == 1]
        return {
            "nets": len(nets),
            "connections": len(self.nets),
            "owner": owner,
            "net_of": net_of,
            "by_net": np.argsort(net_of, kind="stable"),
            "first_of_net": np.r_[0, np.cumsum(np.bincount(net_of))],
            "source_spot": spots,
            "source_delay": self._chip.routing.figures[self._boxes.node_of.flat[spots], 1],
            "first_target": first_target,
            "target_spot": self._spot_of[target_node],
            "target_delay": targets[:, 1],
        }

    def timing_fields(self, graph: Graph) -> dict[str, Any]:
        """What the C code needs to time the paths through them."""
        chip, checks = self._chip, self._chip.checks
        tail, through, arc_delay = self._split([tap for tap, _ in chip.arcs], graph)
        needed = ~np.isin(graph.head, [graph.number[net] for net in self.relays])
        arcs = graph.order[needed]
        end, ending, end_delay = self._split([check.data for check in checks], graph)
        setup, hold = np.array([(check.setup, check.hold) for check in checks]).reshape(-1, 2).T
        period = [1000 / graph.target_mhz(edge) for edge in graph.capturing.tolist()]
        delays = np.array([launch.delay for launch in chip.launches]).reshape(-1, 2).T
        soonest, latest = starts = np.full((2, len(graph.number)), [[np.inf], [_NEVER]])
        starts[:, graph.outputs] = graph.launched + delays

        # Only a register that feeds a cell directly can be too quick for it.
        inside = [check.data.early - chip.routing.early.item(check.data.node) for check in checks]
        lacking = graph.captured + graph.spread + hold - soonest[end] - inside
        least = np.zeros(len(self.nets) + 1)
        np.maximum.at(least, ending, lacking * _LATE_OVER_EARLY + _HOLD_MARGIN)
        return {
            "least": least,
            "signals": len(graph.number),
            "start": latest,
            "arcs": len(arcs),
            "arc_tail": tail[arcs],
            "arc_head": graph.head[needed],
            "arc_through": through[arcs],
            "arc_delay": arc_delay[arcs],
            "ends": len(end),
            "end_signal": end,
            "end_through": ending,
            "end_period": period,
            "end_due": period + graph.captured - graph.spread - setup - end_delay,
        }
