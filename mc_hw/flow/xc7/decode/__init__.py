"""From configuration frames to a circuit and its delays, by Project X-Ray's database alone."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import islice

import numpy as np

from ....garbage import uncollected
from ..parts import Part
from .block_rams import decode_block_rams
from .chip import Chip, Fault
from .clocks import decode_clock_buffers, enables
from .database import Die
from .features import FrameReader
from .pads import decode_pads
from .slices import decode_slices

__all__: list[str] = []

_STRAYS_NAMED = 20

_die = lru_cache(maxsize=1)(Die)


def die_of(part: Part) -> Die:
    return _die(part.folder().parent, part.fabric)


@uncollected()
def decode(part: Part, frames: Mapping[int, int]) -> Chip:
    """What ``frames`` make of the part. Every set bit that has no place in that is a fault."""
    reader = FrameReader(die_of(part), frames)
    chip = Chip(die_of(part), reader.features)
    decode_slices(chip)
    decode_block_rams(chip)
    decode_clock_buffers(chip)
    decode_pads(chip, part)
    routing = chip.routing
    used = routing.leading_to(chip.ends + chip.idle_ends)

    def report(tile: str, feature: str, text: str) -> None:
        chip.faults.append(Fault([tile], f"{tile}.{feature} {text}"))

    for (tile_name, name), must in enables(routing, used).items():
        if not chip.features[tile_name].pop(name, 0) and must:
            report(tile_name, name, "is not set, though a route depends on it")
    for tile, name in routing.shorts:
        report(tile.name, name, "drives a wire that another switch drives too")
    for tile, name in (routing.switches[n] for n in np.flatnonzero(~used[routing.sinks])):
        report(tile.name, name, "is on, but leads to no cell")
    for tile_name, features in chip.features.items():
        for name in features:
            report(tile_name, name, "is set, but belongs to no cell")
    for tiles, bit in islice(reader.strays(), _STRAYS_NAMED):
        chip.faults.append(Fault(tiles, f"{bit} is set, but is part of no feature"))
    return chip
