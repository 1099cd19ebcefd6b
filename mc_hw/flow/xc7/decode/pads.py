"""Pads, and the plain ways through the logic beside them."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping

from ..circuit import Cell, Kind
from ..parts import Part
from .chip import Chip, Site
from .database import Tile

_STEPDOWN = "LVCMOS12_LVCMOS15_LVCMOS18_SSTL135_SSTL15.STEPDOWN"
# These names join the currents of two standards. Vivado's LVCMOS33 has I12_I16 at 12 mA.
_JOINED_DRIVES = {
    "LVCMOS33_LVTTL.DRIVE.I12_I8": {("LVCMOS33", 8), ("LVTTL", 8), ("LVTTL", 12)},
    "LVCMOS33_LVTTL.DRIVE.I12_I16": {("LVCMOS33", 12), ("LVTTL", 16)},
}


def _drives(feature: str) -> set[tuple[str, int]]:
    standards, _, currents = feature.split(".")
    each = {(s, int(n)) for s in standards.split("_") for n in re.findall(r"\d+", currents)}
    return _JOINED_DRIVES.get(feature, each)


def _sites(chip: Chip, tile: Tile, kind: str) -> dict[int, Site]:
    """By the number in their features, which counts from the top, and as the tile's twin does."""
    if alias := tile.windows["CLB_IO_CLK"].get("alias"):
        half = 0 if alias["start_offset"] else 1
        return {half: Site(chip, tile, f"{kind}_X0Y0", f"{kind}_Y{half}")}
    return {half: Site(chip, tile, f"{kind}_X0Y{1 - half}", f"{kind}_Y{half}") for half in (0, 1)}


def decode_pads(chip: Chip, part: Part) -> None:
    banks = defaultdict(list)
    for pin in part.pins():
        banks[pin["bank"]].append(pin)
    places = json.loads((part.folder() / "part.json").read_text())["iobanks"]
    for bank, pins in banks.items():
        features = chip.features.get(f"HCLK_IOI3_{places[bank]}", {})
        is_low = "STEPDOWN" in features
        tiles = {p["tile"]: _sites(chip, chip.die.tiles[p["tile"]], "IOB") for p in pins}
        lowered = [site.take(_STEPDOWN) for sites in tiles.values() for site in sites.values()]
        if is_low:
            del features["STEPDOWN"]
        if any(bool(each) != is_low for each in lowered):
            next(iter(tiles[pins[0]["tile"]].values())).fault(
                f"lies in bank {bank}, of which only a part is set to 1.8 V or less"
            )
        for pin in pins:
            _decode_pad(tiles[pin["tile"]][int(pin["site"][-1]) % 2], pin, is_low)
    for tile in chip.die.starting("LIOI3", "RIOI3"):
        for site in _sites(chip, tile, "ILOGIC").values():
            _decode_input(site)
        for site in _sites(chip, tile, "OLOGIC").values():
            _decode_output(site)


def _decode_pad(site: Site, pin: Mapping[str, str], is_low: bool) -> None:
    def take(pattern: str) -> list[str]:
        return [name for name in site.names() if re.search(pattern, name) and site.take(name)]

    listens, drives = take(r"\.IN(_DIFF)?$"), take(r"\.DRIVE\.I\d")
    kind = "DIFF_" if any(name.endswith("DIFF") for name in listens) else ""
    if not drives and not (listens and take(r"\.IN_ONLY$")):
        if listens:
            site.fault("listens, but is neither an input nor an output")
        return
    cell = site.chip.circuit.cells[pin["pin"]] = Cell(Kind.PAD, {}, {}, {"stepdown": is_low})
    cell.settings |= {
        "direction": "inout" if listens and drives else "input" if listens else "output",
        "input standard": {kind + s for name in listens for s in name.split(".")[0].split("_")},
        "drive": {drive for name in drives for drive in _drives(name)},
        "slew": "SLOW" if take(r"SLEW\.SLOW$") else "FAST",
        "pull": site.choice("PULLTYPE.", ("NONE", "PULLUP", "KEEPER")) or "PULLDOWN",
    }
    if listens and not (kind and re.match(r"IO_L\d+N_", pin["pin_function"])):
        cell.outputs["in"] = site.node("I")
    if drives:
        cell.inputs |= {"out": site.input("O").net, "off": site.input("T").net}


def _decode_input(site: Site) -> None:
    site.drive("O", site.chip.invert(site.input("D"), not site.take("ZINV_D")))


def _decode_output(site: Site) -> None:
    needed = ("OQUSED", "OMUX.D1", "OSERDES.DATA_RATE_TQ.BUF")
    if set(needed) <= set(site.names()):
        for feature in needed:
            site.take(feature)
        site.drive("OQ", site.input("D1"))
        site.drive("TQ", site.chip.invert(site.input("T1"), not site.take("ZINV_T1")))
