"""The routing: which pin drives each wire, and how late.

The wires of neighbouring tiles join into nodes, and each switch that is on gives a node its parent.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..circuit import HIGH, LOW
from ..native import Array
from .database import Die, Pip, Tile
from .features import Features

NS_PER_OHM_FF = 1e-6
_LONGEST_ROUTE_BITS = 12
_UNBUFFERED_IN_A_ROW = 4


class Nodes:
    """Tile t has the wires from ``first[t]`` on. ``of_wire`` numbers their nodes as nets."""

    def __init__(self, die: Die) -> None:
        self.die = die
        self.first: dict[Tile, int] = {}
        self.firsts: dict[str, Array] = {}
        total = 0
        for name, tiles in die.by_type.items():
            size = len(tiles[0].type.wires)
            self.firsts[name] = total + size * np.arange(len(tiles), dtype=np.int32)
            self.first.update(zip(tiles, self.firsts[name].tolist(), strict=True))
            total += size * len(tiles)
        ends = np.concatenate(list(self._joints()), axis=1)
        graph = sparse.coo_array((np.ones(ends.shape[1], bool), ends), shape=(total, total))
        count, labels = connected_components(graph, directed=False)
        self.count, self.of_wire = count + 2, labels + 2
        for wire, constant in (("GND_WIRE", LOW), ("VCC_WIRE", HIGH)):
            for name in ("INT_L", "INT_R"):
                self.of_wire[self.firsts[name] + die.by_type[name][0].type.wires[wire]] = constant

        self.resistance, self.capacitance = np.zeros((2, self.count), np.float32)
        for name, (tile, *_) in die.by_type.items():
            pins = [pin for site in tile.type.sites.values() for pin in site.values()]
            loads = np.array(tile.type.wire_loads, np.float32).reshape(-1, 2)
            np.add.at(loads[:, 0], [pin.wire for pin in pins], [pin.resistance for pin in pins])
            loaded = np.flatnonzero(loads.any(axis=1))
            nodes = self.of_wire[self.firsts[name][:, None] + loaded]
            for sums, values in zip((self.resistance, self.capacitance), loads.T, strict=True):
                np.add.at(sums, nodes.ravel(), np.tile(values[loaded], len(nodes)))

    def _joints(self) -> Iterator[Array]:
        at = {(tile.x, tile.y): tile for tile in self.die.tiles.values()}
        neighbours: dict[tuple[str, int, int], dict[str, list[tuple[int, int]]]] = {}
        for rule in self.die.connections():
            (here, there), (right, down) = rule["tile_types"], rule["grid_deltas"]
            if (here, right, down) not in neighbours:
                found = neighbours.setdefault((here, right, down), {})
                for tile in self.die.by_type.get(here, ()):
                    if other := at.get((tile.x + right, tile.y + down)):
                        pair = self.first[tile], self.first[other]
                        found.setdefault(other.type.name, []).append(pair)
            if tiles := neighbours[here, right, down].get(there):
                ours, theirs = (self.die.by_type[name][0].type.wires for name in (here, there))
                wires = np.array([(ours[a], theirs[b]) for a, b in rule["wire_pairs"]], np.int32)
                yield (np.array(tiles, np.int32)[:, None] + wires).reshape(-1, 2).T

    def at(self, tile: Tile, wire: int) -> int:
        return int(self.of_wire.item(self.first[tile] + wire))


@lru_cache(maxsize=1)
def nodes_of(die: Die) -> Nodes:
    return Nodes(die)


def free_pips(tile: Tile, kind: str) -> list[Pip]:
    """The switches of a tile's type that are ``always`` on, or on by ``default``."""
    listed = tile.twin.free_pips | tile.type.free_pips
    # A RAMB36's pins are those of its two halves over again.
    names = (name for name in listed if listed[name] == kind and ".BRAM_FIFO36_" not in name)
    return [tile.type.pips[name] for name in names if name in tile.type.pips]


class Routing:
    """Takes the switches out of ``features``. All arrays are by node.

    ``root`` is the node at the start of its route, ``early`` and ``late`` the delay from there,
    and ``switched`` whether its route needs a bit. ``shorts`` names switches that drive a
    node which has a driver already.
    """

    def __init__(self, nodes: Nodes, features: Features) -> None:
        self.nodes = nodes
        self.parent = np.arange(nodes.count, dtype=np.int32)
        self.source_wire = np.full(nodes.count, -1, np.int32)
        self.figures = np.zeros((nodes.count, 5), np.float32)  # the rest of its switch's `Pip`
        for kind in ("default", "always"):
            for name, (tile, *_) in nodes.die.by_type.items():
                if pips := free_pips(tile, kind):
                    self._connect(nodes.firsts[name][:, None], pips)

        self.switches = [
            (tile, name)
            for tile in map(nodes.die.tiles.__getitem__, features)
            for name in features[tile.name]
            if name in tile.type.pips
        ]
        for tile, name in self.switches:
            del features[tile.name][name]
        firsts = np.array([nodes.first[tile] for tile, _ in self.switches], np.int32)
        self.sinks = self._connect(firsts, [tile.type.pips[name] for tile, name in self.switches])
        shorted = np.bincount(self.sinks, minlength=nodes.count)[self.sinks] > 1
        self.shorts = [self.switches[number] for number in np.flatnonzero(shorted)]
        self._follow()

    def _connect(self, firsts: Array, pips: Sequence[Pip]) -> Array:
        table = np.array(pips, np.float32).reshape(-1, len(Pip._fields))
        sources, sinks = (firsts + table[:, end].astype(np.int32) for end in (0, 1))
        driven = self.nodes.of_wire[sinks]
        self.parent[driven], self.source_wire[driven] = self.nodes.of_wire[sources], sources
        self.figures[driven] = table[:, 2:]
        return driven

    def _steps(self) -> Array:
        """The delay from each node's parent to it: its switch's own, and Elmore's for its load."""
        early, late, resistance, capacitance, buffered = self.figures.T
        own = self.nodes.capacitance
        passing = np.flatnonzero((self.source_wire >= 0) & (buffered == 0))
        load = direct = own + np.bincount(self.parent, capacitance, self.nodes.count)
        for _ in range(_UNBUFFERED_IN_A_ROW):
            load = direct + np.bincount(self.parent[passing], load[passing], self.nodes.count)
        charging = NS_PER_OHM_FF * (resistance * load + self.nodes.resistance * (load - own / 2))
        return np.stack([early + charging, late + charging], axis=1).astype(np.float32)

    def _follow(self) -> None:
        """Each round doubles how far up its route every node has looked."""
        steps = self._steps()
        starts = self.parent == np.arange(self.nodes.count)
        sums = np.column_stack([steps, np.zeros(self.nodes.count, np.float32)])
        sums[self.sinks, 2] = 1
        sums[starts] = 0
        self.root = self.parent.copy()
        moving = np.flatnonzero(~starts)
        for _ in range(_LONGEST_ROUTE_BITS):
            moving = moving[~starts[self.root[moving]]]
            above = self.root[moving]
            sums[moving] += sums[above]
            self.root[moving] = self.root[above]
        self.early, self.late = (sums[:, :2] + steps[self.root]).T
        self.switched = sums[:, 2] > 0
        self.switched[self.root[self.sinks]] = True

    def leading_to(self, ends: Sequence[int]) -> Array:
        """Whether each node lies on the route to one of ``ends``."""
        used = np.zeros(self.nodes.count, bool)
        front = np.array(ends, np.int32)
        while len(front := front[~used[front]]):
            used[front] = True
            front = self.parent[front]
        return used
