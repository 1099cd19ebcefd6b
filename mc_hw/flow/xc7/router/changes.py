"""A new routing as changes to the lines of the FASM."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from ..circuit import Net
from ..decode.chip import Chip
from ..decode.database import TileType
from ..decode.wires import Routing
from ..logic import COLUMNS, substitute
from ..native import Array
from .boxes import Boxes
from .connections import Connections


@cache
def _pips_from(kind: TileType) -> dict[int, list[tuple[int, str]]]:
    pips = defaultdict(list)
    for name, pip in kind.pips.items():
        pips[pip.source].append((pip.sink, name))
    return pips


class _Namer:
    """Names the switches between a pin and its switch box, which need no bits."""

    def __init__(self, plain: Routing) -> None:
        self._routing, nodes = plain, plain.nodes
        self._tiles, firsts = list(nodes.first), list(nodes.first.values())
        self._tile_of = np.searchsorted(firsts, self._routing.source_wire, "right") - 1

    def between(self, start: int, node: int) -> Iterator[str]:
        routing = self._routing
        while node != start:
            tile = self._tiles[self._tile_of.item(node)]
            pips = _pips_from(tile.type)[routing.source_wire.item(node) - routing.nodes.first[tile]]
            name = next(name for sink, name in pips if routing.nodes.at(tile, sink) == node)
            yield f"{tile.name}.{name}"
            node = routing.parent.item(node)


def changes(
    fasm: str, chip: Chip, boxes: Boxes, moved: Connections, pips: Array, targets: list[int]
) -> dict[str, list[str]]:
    """By feature, the lines that replace it. A net's switches go where its first old one was."""
    namer, routing = _Namer(moved.plain), chip.routing
    nets = sorted(set(moved.nets))
    routes: dict[Net, list[str]] = {
        net: [*namer.between(net, boxes.node_of.item(moved.source_spot[net]))] for net in nets
    }
    for net, box, pip in pips.tolist():
        routes[nets[net]].append(f"{boxes.tiles[box].name}.{boxes.pip_names[pip]}")
    for node, net in moved.pins.items():
        routes[net] += namer.between(moved.last_in_box(node), node)

    lines: dict[str, list[str]] = {feature: [] for feature in moved.idle_features}
    for name, (lut, table, _, connections) in moved.freed.items():
        places = {old: targets[number] for old, number in connections.items()}
        table = substitute(table, [COLUMNS[places.get(old, old)] for old in range(6)])
        lines[f"{name}.INIT"] = [f"{name}.INIT[63:0] = 64'b{table:064b}"]
        for old, number in connections.items():
            node = lut.inputs[places[old]].node
            routes[moved.nets[number]] += namer.between(moved.last_in_box(node), node)

    for line in fasm.splitlines():
        name, _, feature = line.partition(".")
        if (tile := chip.die.tiles.get(name)) and (pip := tile.type.pips.get(feature)):
            node = routing.nodes.at(tile, pip.sink)
            if not moved.kept.item(node) and line not in lines:
                net = moved.source_of(routing.root.item(node))
                lines[line] = list(dict.fromkeys(routes.pop(net, ())))
    return lines
