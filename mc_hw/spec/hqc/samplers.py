"""The fixed-weight samplers. ``read(L)`` gives the next L bytes of a stream."""

from collections.abc import Callable
from hashlib import shake_256

Read = Callable[[int], bytes]


def xof(seed: bytes) -> Read:
    offset = 0

    def read(size: int) -> bytes:
        nonlocal offset
        offset += size
        return shake_256(seed).digest(offset)[offset - size :]

    return read


def _draw(read: Read, size: int) -> int:
    drawn = read(size)
    if len(drawn) != size:
        raise ValueError("the stream ended before the vector was complete")
    return int.from_bytes(drawn, "little")


def sample_rejection(read: Read, n: int, weight: int) -> list[int]:
    """Unbiased positions, for y and x."""
    threshold = n * ((1 << 24) // n)
    positions: list[int] = []
    while len(positions) < weight:
        draw = _draw(read, 3)
        if draw < threshold and draw % n not in positions:
            positions.append(draw % n)
    return positions


def sample_constant_weight(read: Read, n: int, weight: int) -> list[int]:
    """Positions from exactly ``weight`` draws, for r2, e and r1."""
    return _repair([i + (_draw(read, 4) * (n - i) >> 32) for i in range(weight)])


def sample_remainders(read: Read, n: int, weight: int) -> list[int]:
    """What revision 2023-04-30 has in place of both samplers above."""
    return _repair([i + _draw(read, 4) % (n - i) for i in range(weight)])


def _repair(positions: list[int]) -> list[int]:
    for i in reversed(range(len(positions) - 1)):
        if positions[i] in positions[i + 1 :]:
            positions[i] = i
    return positions
