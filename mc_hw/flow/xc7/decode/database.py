"""Project X-Ray's description of a die. The assembler reads the same files with code of its own."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

_SUFFIXES = {"CLB_IO_CLK": "db", "BLOCK_RAM": "block_ram.db"}
_NUMBERS = r"\((\S*?)::(\S*?)\)"


class Delay(NamedTuple):
    """The least and the most, in ns, at the slow corner."""

    early: float
    late: float


INSTANT = Delay(0, 0)


class Pattern(NamedTuple):
    """A feature, or bit ``bit`` of one, is set when these bits are: each a frame and a place."""

    name: str
    bit: int
    ones: list[tuple[int, int]]
    zeros: list[tuple[int, int]]


class Pip(NamedTuple):
    """A switch between two wires of a tile. Resistances are in ohms, capacitances in fF."""

    source: int
    sink: int
    early: float
    late: float
    resistance: float
    capacitance: float
    buffered: bool


class SitePin(NamedTuple):
    wire: int
    delay: Delay
    resistance: float


def _rows(file: Path) -> list[list[str]]:
    """The lines of a file that some tile types lack, without the type's name in front."""
    lines = file.read_text().splitlines() if file.exists() else []
    return [line.partition(".")[2].split() for line in lines]


def _slow(corners: list[str] | None) -> Delay:
    return Delay(float(corners[2]), float(corners[3])) if corners else INSTANT


class TileType:
    """``wires`` numbers the wires, and ``pips`` has the switches by their feature's name."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self._folder = name, folder
        described = json.loads((folder / f"tile_type_{name}.json").read_text())
        self.wires = {wire: number for number, wire in enumerate(described["wires"])}
        self.wire_loads = [
            (float(load["res"]), float(load["cap"])) if load else (0.0, 0.0)
            for load in described["wires"].values()
        ]
        self.pips: dict[str, Pip] = {}
        for pip in described["pips"].values():
            # A pseudo pip is a way through a site, and the site's own decoder models that.
            if pip["is_pseudo"] == "0":
                self._add_pip(pip, pip["src_wire"], pip["dst_wire"], pip["src_to_dst"])
                if pip["is_directional"] == "0":
                    self._add_pip(pip, pip["dst_wire"], pip["src_wire"], pip["dst_to_src"])
        self.sites = {
            f"{site['prefix']}_{site['name']}": {
                name: SitePin(
                    self.wires[pin["wire"]], _slow(pin["delay"]), float(pin.get("res", 0))
                )
                for name, pin in site["site_pins"].items()
                if pin
            }
            for site in described["sites"]
        }

    def _add_pip(self, pip: Any, source: str, sink: str, way: Any) -> None:
        ends, loads = (self.wires[source], self.wires[sink]), (way["res"], way["in_cap"])
        resistance, capacitance = (float(load or 0) for load in loads)
        self.pips[f"{sink}.{source}"] = Pip(
            *ends, *_slow(way["delay"]), resistance, capacitance, not pip["is_pass_transistor"]
        )

    @cached_property
    def free_pips(self) -> dict[str, str]:
        """The switches that need no bit: each ``always`` on, or the ``default`` of its wire."""
        rows = _rows(self._folder / f"ppips_{self.name.lower()}.db")
        unset = {each.name: "default" for each in self.patterns("CLB_IO_CLK") if not each.ones}
        return unset | {name: kind for name, kind in rows if kind != "hint"}

    def patterns(self, bus: str) -> list[Pattern]:
        return _patterns(self._folder / f"segbits_{self.name.lower()}.{_SUFFIXES[bus]}")


@cache
def _patterns(file: Path) -> list[Pattern]:
    patterns = []
    for feature, *bits in _rows(file):
        name, _, index = feature.rstrip("]").partition("[")
        patterns.append(pattern := Pattern(name, int(index or 0), [], []))
        for bit in bits:
            frame, place = map(int, bit.lstrip("!").split("_"))
            (pattern.zeros if bit[0] == "!" else pattern.ones).append((frame, place))
    return patterns


@dataclass(frozen=True, eq=False)
class Tile:
    """``twin`` lends its features to a tile that has none of its own, and is else its ``type``."""

    name: str
    type: TileType
    twin: TileType
    x: int
    y: int
    windows: dict[str, Any]


class Die:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self._name = folder, name
        kind = cache(lambda name: TileType(folder, name))
        self.tiles: dict[str, Tile] = {}
        self.by_type: dict[str, list[Tile]] = defaultdict(list)
        for tile_name, tile in json.loads((folder / name / "tilegrid.json").read_text()).items():
            twin = tile["bits"].get("CLB_IO_CLK", {}).get("alias", tile)["type"]
            self.tiles[tile_name] = made = Tile(
                tile_name,
                kind(tile["type"]),
                kind(twin),
                tile["grid_x"],
                tile["grid_y"],
                tile["bits"],
            )
            self.by_type[tile["type"]].append(made)

    def starting(self, *prefixes: str) -> list[Tile]:
        """The tiles whose type's name starts with one of these."""
        groups = (tiles for name, tiles in self.by_type.items() if name.startswith(prefixes))
        return [tile for tiles in groups for tile in tiles]

    def connections(self) -> Any:
        return json.loads((self.folder / self._name / "tileconn.json").read_text())


@cache
def timings(file: Path) -> dict[tuple[str, ...], Delay]:
    """An SDF file's delays, by cell type, bel, kind of entry, and the entry's two pins.

    Project X-Ray puts the fast corner where SDF has a rising edge, and the slow one after it. A
    setup or hold time has only the slow corner, and Vivado applies its second figure.
    """
    entries: dict[tuple[str, ...], Delay] = {}
    for cell in file.read_text().split("(CELL\n")[1:]:
        kind, site = re.findall(r'\(CELLTYPE "(\w+)"\)\s*\(INSTANCE (\S+)\)', cell)[0]
        pattern = rf"\(([A-Z]+) (\w+) (?:\(posedge )?(\w+)\)? (?:{_NUMBERS})+\)"
        plain = re.sub(r"(?<=[A-Z]) \((?:pos|neg)edge (\w+)\)(?= \(\w)", r" \1", cell)
        for entry, first, second, early, late in re.findall(pattern, plain):
            key = kind, site.partition("/")[2], entry, first, second
            entries[key] = Delay(float(early), float(late))
    return entries
