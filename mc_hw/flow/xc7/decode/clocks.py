"""The clock buffers, and the bits that switch on a stretch of clock or cascade wire."""

import re
from collections.abc import Iterator

import numpy as np

from ..circuit import HIGH, LOW
from ..native import Array
from .chip import Chip, Fault, Site
from .database import Tile, timings

_ENABLE = re.compile(r"ENABLE_BUFFER\.(\w+)|(\w+)_(?:ACTIVE|USED)")
_TRACK = re.compile(r"(GCLK|BUFHCLK)\d+")


def decode_clock_buffers(chip: Chip) -> None:
    for tile in chip.die.starting("CLK_BUFG_TOP", "CLK_BUFG_BOT", "CLK_HROW"):
        for name in tile.type.sites:
            kind = name.partition("_")[0]
            site = Site(chip, tile, name, f"{kind}.{name}")
            if site.take("IN_USE"):
                pin = _global_input(site) if kind == "BUFGCTRL" else _regional_input(site)
                delays = timings(chip.die.folder / f"timings/{tile.type.name}.sdf")
                if pin:
                    site.drive("O", site.input(pin), delays[kind, "", "IOPATH", "I", "O"])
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
            yield name, [f"BRAM_ADDR{port[1]}ADDRU{n}" for n in range(15)]
        elif wire := _ENABLE.fullmatch(name):
            yield name, [wire[1] or wire[2]]
        elif track := re.fullmatch(r"(GCLK\d+)_ENABLE_(ABOVE|BELOW)", name):
            yield name, [f"CLK_BUFG_REBUF_R_CK_{track[1]}_{end}" for end in ("TOP", "BOT")]


def check_enables(chip: Chip, used: Array) -> None:
    """Demand each enable that a ``used`` node depends on, and take those of tracks in use."""
    nodes = chip.routing.nodes
    passed = np.zeros(len(nodes.of_wire) + 1, bool)
    passed[chip.routing.source_wire[used]] = True
    spare, tracks = [], set()
    for kind, tiles in chip.die.by_type.items():
        wanted = kind.startswith(("CLK_", "HCLK_", "BRAM_")) and tiles[0].windows
        for feature, wires in _needs(tiles[0]) if wanted else ():
            numbers = tiles[0].type.wires
            if feature.startswith("CASCOUT"):
                exits = [numbers[wire.replace("_", "_CASCOUT_")] for wire in wires]
                needed = used[nodes.of_wire[nodes.firsts[kind][:, None] + exits]]
            else:
                known = [numbers[wire] for wire in wires if wire in numbers]
                needed = passed[nodes.firsts[kind][:, None] + np.array(known, int)]
            track = _TRACK.search(feature)
            for tile, need in zip(tiles, needed.any(axis=1), strict=True):
                features = chip.features.get(tile.name, {})
                if need and not features.pop(feature, 0):
                    chip.faults.append(Fault([tile.name], f"{tile.name}.{feature} is not set"))
                if track and need:
                    tracks.add(track[0])
                elif track and feature in features:
                    spare.append((features, feature, track[0]))
    # A track is commonly switched on from end to end.
    for features, feature, name in spare:
        if name in tracks:
            del features[feature]
