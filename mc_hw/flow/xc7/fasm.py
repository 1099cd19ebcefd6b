"""From FASM features to configuration frames, by Project X-Ray's database."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .errors import BuildError
from .parts import Part

FRAME_WORDS = 101

# The bits of each frame that has any set, as one number, by the frame's address.
Frames = dict[int, int]
# A bit's frame and place within a tile, and its value.
_Bit = tuple[int, int, bool]

_BUSES = {"CLB_IO_CLK": "db", "BLOCK_RAM": "block_ram.db"}
_LINE = re.compile(r"(\w+)\.([\w.]+)(?:\[(?:\d+:)?(\d+)\])?(?: *= *(?:\d+'([bh]))?(\w+))?")
_RADIX = {"b": 2, "h": 16, None: 10}


class Fabric:
    """The tiles of a part, and the bits behind their features."""

    def __init__(self, part: Part) -> None:
        self._database = part.folder().parent
        grid = self._database / part.fabric / "tilegrid.json"
        self.tiles: dict[str, Any] = json.loads(grid.read_text())
        self._features: dict[str, dict[tuple[str, int], tuple[str, list[_Bit]]]] = {}

    def _rows(self, name: str) -> Iterator[tuple[tuple[str, int], list[str]]]:
        file = self._database / name
        for line in file.read_text().splitlines() if file.exists() else ():
            feature, *rest = line.split()
            feature, _, index = feature.partition(".")[2].partition("[")
            yield (feature, int(index[:-1] or 0)), rest

    def _features_of(self, tile: Any) -> dict[tuple[str, int], tuple[str, list[_Bit]]]:
        if tile["type"] not in self._features:
            self._features[tile["type"]] = features = {}
            kinds = [tile["type"]]
            for bus, place in tile["bits"].items():
                kinds.append(place.get("alias", tile)["type"])
                for key, bits in self._rows(f"segbits_{kinds[-1].lower()}.{_BUSES[bus]}"):
                    features[key] = bus, [_bit(text) for text in bits]
            # Connections that are always there.
            for kind in set(kinds):
                features |= {key: ("", []) for key, _ in self._rows(f"ppips_{kind.lower()}.db")}
        return self._features[tile["type"]]

    def bits(self, line: str) -> Iterator[_Bit]:
        """The bits that a line of FASM decides, each with its frame's address."""
        match = _LINE.fullmatch(line)
        if not match or match[1] not in self.tiles:
            raise BuildError(f"cannot read this line of FASM: {line[:100]}")
        name, feature, first, radix, digits = match.groups()
        tile = self.tiles[name]
        features, value = self._features_of(tile), int(digits or "1", _RADIX[radix])
        for index in range(value.bit_length()):
            if not value >> index & 1:
                continue
            if (entry := features.get((feature, int(first or 0) + index))) is None:
                raise BuildError(f"the X-Ray database does not know {name}.{feature}")
            bus, bits = entry
            for frame, bit, high in bits:
                place = tile["bits"][bus]
                # A tile at the end of a column is half of its alias.
                bit -= 32 * place.get("alias", {}).get("start_offset", 0)
                if 0 <= bit < 32 * place["words"]:
                    yield int(place["baseaddr"], 16) + frame, 32 * place["offset"] + bit, high
                elif high:
                    raise BuildError(f"{name}.{feature} lies outside its tile")

    def assemble(self, lines: Iterable[str]) -> Frames:
        ones: Frames = defaultdict(int)
        zeros: Frames = defaultdict(int)
        for line in lines:
            for address, bit, high in self.bits(line):
                same, opposite = (ones, zeros) if high else (zeros, ones)
                if opposite.get(address, 0) >> bit & 1:
                    raise BuildError(f"{line[:100]} contradicts an earlier line of the FASM")
                same[address] |= 1 << bit
        return dict(ones)


def _bit(text: str) -> _Bit:
    frame, bit = text.removeprefix("!").split("_")
    return int(frame), int(bit), not text.startswith("!")


def fasm_lines(text: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    return [line for line in lines if line]


def frames_text(frames: Frames) -> str:
    """The format that xc7frames2bit reads."""
    return "".join(
        f"{address:#010x} "
        + ",".join(f"{bits >> 32 * word & 0xFFFFFFFF:#010x}" for word in range(FRAME_WORDS))
        + "\n"
        for address, bits in sorted(frames.items())
    )
