"""From the bits of the frames to the features of the tiles."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .database import Die, Pattern, Tile

_FRAME_WORDS = 101

# For each tile, the features that need a set bit and have it. One with an index is a number.
Features = dict[str, dict[str, int]]


def _tables(
    patterns: Sequence[Pattern], frames: int, places: int, start: int
) -> tuple[list[Pattern], sparse.csr_array]:
    """The patterns that fit a window, and for each bit +1 or -1 for those that want it or not."""
    fitting: list[Pattern] = []
    bits, columns, signs = [], [], []
    for pattern in patterns:
        inside = [
            [f * places + p - start for f, p in wanted if f < frames and 0 <= p - start < places]
            for wanted in (pattern.ones, pattern.zeros)
        ]
        if pattern.ones and len(inside[0]) == len(pattern.ones):
            for sign, found in zip((1, -1), inside, strict=True):
                bits += found
                columns += [len(fitting)] * len(found)
                signs += [sign] * len(found)
            fitting.append(pattern)
    shape = frames * places, len(fitting)
    return fitting, sparse.csr_array((np.array(signs, np.int8), (bits, columns)), shape=shape)


class FrameReader:
    """``features`` has all that the frames set."""

    def __init__(self, die: Die, frames: Mapping[int, int]) -> None:
        self._die, self._addresses = die, list(frames)
        self._row = {address: row for row, address in enumerate(frames)}
        # The last row stands for every frame that is empty.
        data = b"".join(bits.to_bytes(4 * _FRAME_WORDS, "little") for bits in (*frames.values(), 0))
        self._words = np.frombuffer(data, "<u4").reshape(-1, _FRAME_WORDS)
        self._unexplained = self._words.copy()
        self.features: Features = defaultdict(dict)
        alike: dict[Any, list[Tile]] = defaultdict(list)
        for tile in die.tiles.values():
            for bus, window in tile.windows.items():
                start = window.get("alias", {}).get("start_offset", 0)
                alike[tile.twin, bus, window["frames"], window["words"], start].append(tile)
        for (_, *shape), tiles in alike.items():
            self._read(tiles, *shape)

    def _read(self, tiles: Sequence[Tile], bus: str, frames: int, words: int, start: int) -> None:
        windows = [tile.windows[bus] for tile in tiles]
        firsts = [int(window["baseaddr"], 16) for window in windows]
        rows_of = {f: [self._row.get(f + n, -1) for n in range(frames)] for f in set(firsts)}
        rows = np.array([rows_of[first] for first in firsts])[:, :, None]
        columns = np.array([window["offset"] for window in windows])[:, None, None]
        columns = np.minimum(columns + np.arange(words), _FRAME_WORDS - 1)
        seen = np.ascontiguousarray(self._words[rows, columns]).reshape(len(tiles), -1)
        if not seen.any():
            return
        bits = np.unpackbits(seen.view(np.uint8), axis=1, bitorder="little").view(np.int8)
        patterns, signs = _tables(tiles[0].twin.patterns(bus), frames, 32 * words, 32 * start)
        scores = (sparse.csr_array(bits) @ signs).tocoo()
        complete = scores.data == np.array([len(each.ones) for each in patterns])[scores.col]
        where, which = scores.row[complete], scores.col[complete]
        for tile, number in zip(where.tolist(), which.tolist(), strict=True):
            found, pattern = self.features[tiles[tile].name], patterns[number]
            found[pattern.name] = found.get(pattern.name, 0) | 1 << pattern.bit

        matched = sparse.csr_array((np.ones(len(where), bool), (where, which)), shape=scores.shape)
        explained = np.packbits((matched @ (signs > 0).T).toarray(), axis=1, bitorder="little")
        masks = ~np.ascontiguousarray(explained).view("<u4").reshape(len(tiles), frames, words)
        np.bitwise_and.at(self._unexplained, (rows, columns), masks)

    def strays(self) -> Iterator[tuple[list[str], str]]:
        """One bit of each word that has some outside all features, after the tiles it lies in."""
        for row, word in np.argwhere(self._unexplained).tolist():
            address, bit = self._addresses[row], int(self._unexplained[row, word]).bit_length() - 1
            tiles = [
                tile.name
                for tile in self._die.tiles.values()
                for window in tile.windows.values()
                if 0 <= word - window["offset"] < window["words"]
                and 0 <= address - int(window["baseaddr"], 16) < window["frames"]
            ]
            yield tiles, f"bit {bit} of word {word} in frame {address:#010x}"
