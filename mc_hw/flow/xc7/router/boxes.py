"""The die's switch boxes as arrays, and how far each of their wires is from a box nearby."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from ..decode.database import Pip, TileType
from ..decode.wires import NS_PER_OHM_FF, Nodes
from ..native import Array

_KINDS = ("INT_L", "INT_R")
_CLOCK_WIRES = ("GCLK", "CLK", "GND", "VCC")
_ENDS = ("IMUX", "BYP_ALT", "FAN_ALT")
# Of the table of distances, in columns and rows to each side. Paths may stray a little further.
_REACH, _STRAY = np.array([10, 20]), 6
_TYPICAL_LOAD = 10  # fF: one switch
# A wire's price, in the ns of delay that are worth as much: for being one, and for each box passed.
_PRICE, _PRICE_PER_STEP = 0.07, 0.02


def _general_pips(kind: TileType) -> dict[str, Pip]:
    """By source. The database has no bits for a few, and clocks keep the routes that they have."""
    known = {pattern.name for pattern in kind.patterns("CLB_IO_CLK")} | set(kind.free_pips)
    usable = (
        name
        for name in kind.pips
        if name in known and not any(wire.startswith(_CLOCK_WIRES) for wire in name.split("."))
    )
    return {name: kind.pips[name] for name in sorted(usable, key=lambda n: kind.pips[n].source)}


class Boxes:
    """A spot is ``box * stride + wire``. The pips of both kinds of box are in one list.

    ``fields`` has what the C code needs of all this.
    """

    def __init__(self, nodes: Nodes) -> None:
        groups = [nodes.die.by_type[name] for name in _KINDS]
        self.tiles = [tile for group in groups for tile in group]
        self._types = [group[0].type for group in groups]
        self.stride = stride = max(len(kind.wires) for kind in self._types)
        self._kind = np.repeat([0, 1], [len(group) for group in groups])
        self._place = np.array([t.name.rpartition("X")[2].split("Y") for t in self.tiles], int)
        firsts = np.concatenate([nodes.firsts[name] for name in _KINDS])
        last = np.array([len(kind.wires) - 1 for kind in self._types])[self._kind, None]
        self.node_of = nodes.of_wire[firsts[:, None] + np.minimum(np.arange(stride), last)]

        tables = [_general_pips(kind) for kind in self._types]
        self.pip_names = [name for table in tables for name in table]
        self._pip_kind = np.repeat([0, 1], [len(table) for table in tables])
        pips = np.array([pip for table in tables for pip in table.values()])
        self._sources, self._sinks = pips[:, :2].astype(int).T
        delay, resistance, load = pips[:, 3:6].T
        first_pip = np.searchsorted(self._pip_kind * stride + self._sources, range(2 * stride + 1))
        leads_on = (np.diff(first_pip) > 0).reshape(2, stride)
        exits = np.flatnonzero(leads_on[self._kind])
        exits = exits[np.argsort(self.node_of.flat[exits], kind="stable")]

        centres = self._centres()
        driven = self.node_of[centres[self._pip_kind], self._sinks]
        own_resistance, own_load = nodes.resistance[driven], nodes.capacitance[driven]
        charging = resistance * (own_load + _TYPICAL_LOAD)
        charging += own_resistance * (own_load / 2 + _TYPICAL_LOAD)
        costs = np.stack([delay + NS_PER_OHM_FF * charging, self._prices(driven)], axis=1)
        self.fields: dict[str, Any] = {
            "nodes": nodes.count,
            "stride": stride,
            "node_of": self.node_of,
            "box_kind": self._kind,
            "box_place": self._place,
            "first_pip": first_pip,
            "pip_sink": self._sinks,
            "pip_costs": costs,
            "pip_delay": delay,
            "pip_resistance": resistance,
            "pip_load": load,
            "exits": exits,
            "first_exit": np.searchsorted(self.node_of.flat[exits], np.arange(nodes.count + 1)),
            "node_resistance": nodes.resistance,
            "node_capacitance": nodes.capacitance,
            "reach_x": _REACH[0],
            "reach_y": _REACH[1],
            "ahead": [self._distances(centre, costs) for centre in centres],
        }

    def spots(self, *prefixes: str) -> Array:
        """Those of all wires whose names start so."""
        named = np.zeros((2, self.stride), bool)
        for row, kind in zip(named, self._types, strict=True):
            row[[number for name, number in kind.wires.items() if name.startswith(prefixes)]] = True
        return np.flatnonzero(named[self._kind])

    def _centres(self) -> Array:
        """A box of each kind, side by side, with as few gaps round them as the die allows."""
        grid = np.zeros(self._place.max(axis=0) + 1)
        grid[*self._place.T] = 1
        near, far = (
            ndimage.uniform_filter(grid, 2 * reach + 1, mode="constant")[*self._place.T]
            for reach in (_REACH + 1, _REACH + _STRAY)
        )
        left = int(np.argmax((100 * near + far) * (self._kind == 0)))
        right = np.flatnonzero((self._place == self._place[left] + [1, 0]).all(axis=1))[0]
        return np.array([left, right])

    def _prices(self, driven: Array) -> Array:
        spots = np.flatnonzero(np.isin(self.node_of, driven))
        nodes, places = self.node_of.flat[spots], self._place[spots // self.stride]
        spans = {node: np.ptp(places[nodes == node], axis=0) @ [1.5, 1] for node in set(driven)}
        return _PRICE + _PRICE_PER_STEP * np.array([spans[node] for node in driven])

    def _distances(self, centre: int, costs: Array) -> Array:
        """By column, row and wire: the least delay, and the least price, to a pin of ``centre``."""
        offsets = self._place - self._place[centre]
        window = np.flatnonzero((abs(offsets) <= _REACH + _STRAY).all(axis=1))
        nodes, local = np.unique(self.node_of[window], return_inverse=True)
        local = local.reshape(len(window), -1)
        boxes, pips = np.nonzero(self._kind[window, None] == self._pip_kind)
        backwards = local[boxes, self._sinks[pips]], local[boxes, self._sources[pips]]
        # Of two switches between the same wires, a sparse matrix would take the sum.
        _, single = np.unique(backwards[0] * len(nodes) + backwards[1], return_index=True)
        ends = self.spots(*_ENDS)
        goals = np.searchsorted(nodes, self.node_of.flat[ends[ends // self.stride == centre]])
        inside = (abs(offsets[window]) <= _REACH).all(axis=1)
        table = np.full((*2 * _REACH + 1, self.stride, 2), np.inf, np.float32)
        for column in (0, 1):
            edges = costs[pips[single], column] + 1e-6, [end[single] for end in backwards]
            graph = sparse.csr_array(edges, shape=(len(nodes),) * 2)
            found = dijkstra(graph, indices=goals, min_only=True)
            table[*(offsets[window[inside]] + _REACH).T, :, column] = found[local[inside]]
        return np.minimum(table, 2 * table[np.isfinite(table)].max())


@lru_cache(maxsize=1)
def boxes_of(nodes: Nodes) -> Boxes:
    return Boxes(nodes)
