"""The clock buffers, and the bits that switch on a stretch of clock or cascade wire."""

import re
from collections.abc import Iterator

import numpy as np

from ..circuit import HIGH, LOW
from ..native import Array
from .chip import Chip, Relay, Site
from .database import Tile, timings
from .wires import Routing

_ENABLE = re.compile(r"ENABLE_BUFFER\.(\w+)|(\w+)_(?:ACTIVE|USED)")
_TRACK = re.compile(r"(GCLK|BUFHCLK)\d+")


def decode_clock_buffers(chip: Chip) -> None:
    for tile in chip.die.starting("CLK_BUFG_TOP", "CLK_BUFG_BOT", "CLK_HROW"):
        for name in tile.type.sites:
            kind = name.partition("_")[0]
            site = Site(chip, tile, name, f"{kind}.{name}")
            features, pins = [f"{site.name}.{each}" for each in site.names()], len(chip.ends)
            if site.take("IN_USE"):
                pin = _global_input(site) if kind == "BUFGCTRL" else _regional_input(site)
                delays = timings(chip.die.folder / f"timings/{tile.type.name}.sdf")
                if pin:
                    site.drive("O", source := site.input(pin), delays[kind, "", "IOPATH", "I", "O"])
                    chip.relays[site.node("O")] = Relay(source.net, features, chip.ends[pins:])
                else:
                    site.fault("is switched off, or gates its clock")


def _level(site: Site, pin: str) -> int | None:
    net, inverted = site.input(pin).net, not site.take(f"ZINV_{pin}")
    return net ^ inverted if net in (LOW, HIGH) else None


def _regional_input(site: Site) -> str | None:
    return "I" if _level(site, "CE") == HIGH else None


def _global_input(site: Site) -> str | None:
    levels = [[_level(site, f"{pin}{n}") for pin in ("S", "CE")] for n in (0, 1)]
    for n in (0, 1):
        # These matter only at the moment of a switch between the two.
        site.take(f"IS_IGNORE{n}_INVERTED")
        site.input(f"IGNORE{n}")
    chosen = (n for n in (0, 1) if levels[n] == [HIGH, HIGH] and levels[1 - n][0] == LOW)
    return next((f"I{n}" for n in chosen), None)


def _needs(tile: Tile) -> Iterator[tuple[str, list[str]]]:
    """Each enable of a tile, and the wires that lead nowhere without it."""
    for name in (pattern.name for pattern in tile.twin.patterns("CLB_IO_CLK")):
        if port := re.fullmatch(r"CASCOUT_(ARD|BWR)_ACTIVE", name):
            yield name, [f"BRAM_CASCOUT_ADDR{port[1]}ADDRU{n}" for n in range(15)]
        elif wire := _ENABLE.fullmatch(name):
            yield name, [wire[1] or wire[2]]
        elif track := re.fullmatch(r"(GCLK\d+)_ENABLE_(ABOVE|BELOW)", name):
            yield name, [f"CLK_BUFG_REBUF_R_CK_{track[1]}_{end}" for end in ("TOP", "BOT")]


def enables(routing: Routing, used: Array) -> dict[tuple[str, str], bool]:
    """By tile and feature, the enables that go with the ``used`` nodes, and whether each is a must.

    The others are those of a clock track in use, which is commonly switched on from end to end.
    """
    nodes = routing.nodes
    passed = np.zeros(len(nodes.of_wire) + 1, bool)
    passed[routing.source_wire[used]] = True
    found, tracks = [], set()
    for kind, tiles in nodes.die.by_type.items():
        wanted = kind.startswith(("CLK_", "HCLK_", "BRAM_")) and tiles[0].windows
        for feature, wires in _needs(tiles[0]) if wanted else ():
            numbers = tiles[0].type.wires
            known = np.array([numbers[wire] for wire in wires if wire in numbers], int)
            own = nodes.firsts[kind][:, None] + known
            needed = used[nodes.of_wire[own]] if feature.startswith("CASCOUT") else passed[own]
            track = match[0] if (match := _TRACK.search(feature)) else None
            tracks |= {track} if track and needed.any() else set()
            musts = zip(tiles, needed.any(axis=1).tolist(), strict=True)
            found += [(tile.name, feature, track, must) for tile, must in musts]
    return {
        (tile, feature): must for tile, feature, track, must in found if must or track in tracks
    }
