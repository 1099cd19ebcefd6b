"""Numbers in lanes. A plane holds one bit of each lane; a set of lanes is a mask, as an integer."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

LANES = 512
HALF = LANES // 2
ALL = (1 << LANES) - 1
PLANE_BYTES = LANES // 8
_HUGE_PAGE = 2 << 20

# A row of PLANE_BYTES for each bit of a value.
Planes: TypeAlias = NDArray[np.uint8]
# One number for all lanes, or a number for each.
Word: TypeAlias = int | Sequence[int]


def aligned_planes(count: int) -> Planes:
    """Zeros, of which each plane is a line of the processor's cache. Many get huge pages."""
    size = count * PLANE_BYTES
    alignment = _HUGE_PAGE if size > _HUGE_PAGE else PLANE_BYTES
    spare = np.zeros(size + alignment, np.uint8)
    return spare[-spare.ctypes.data % alignment :][:size].reshape(count, PLANE_BYTES)


def to_planes(word: Word, width: int, name: str) -> Planes:
    values = [word] if isinstance(word, int) else word
    if not isinstance(word, int) and len(word) != LANES:
        raise ValueError(f"{name} takes one number, or {LANES} of them, not {len(word)}")
    if any(value >> width for value in values):
        raise ValueError(f"a value for {name} must be unsigned and fit {width} bits")
    packed = b"".join(value.to_bytes(-(-width // 8), "little") for value in values)
    rows = np.frombuffer(packed, np.uint8).reshape(len(values), -1)
    bits = np.unpackbits(rows, axis=1, count=width, bitorder="little").T
    if isinstance(word, int):
        return np.repeat(bits * np.uint8(255), PLANE_BYTES, axis=1)
    return np.packbits(bits, axis=1, bitorder="little")


def from_planes(planes: Planes) -> list[int]:
    bits = np.unpackbits(planes, axis=1, bitorder="little").T
    rows = np.packbits(bits, axis=1, bitorder="little")
    packed, size = rows.tobytes(), rows.shape[1]
    return [int.from_bytes(packed[i * size : (i + 1) * size], "little") for i in range(LANES)]


def to_mask(plane: Planes) -> int:
    return int.from_bytes(plane.tobytes(), "little")


def from_mask(lanes: int) -> Planes:
    return np.frombuffer(lanes.to_bytes(PLANE_BYTES, "little"), np.uint8)
