"""The fixed-weight samplers. ``read(L)`` gives the next L bytes of a stream."""

from collections.abc import Callable, Container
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
    positions: list[int] = []
    while len(positions) < weight:
        position, accepted = judge_draw(_draw(read, 3), n, positions)
        if accepted:
            positions.append(position)
    return positions


def sample_constant_weight(read: Read, n: int, weight: int) -> list[int]:
    """Positions from exactly ``weight`` draws, for r2, e and r1."""
    return _repair([scale_draw(_draw(read, 4), n, i) for i in range(weight)])


def sample_remainders(read: Read, n: int, weight: int) -> list[int]:
    """What revision 2023-04-30 has in place of both samplers above."""
    return _repair([reduce_draw(_draw(read, 4), n, i) for i in range(weight)])


def judge_draw(draw: int, n: int, earlier: Container[int]) -> tuple[int, bool]:
    """The position that a draw of 24 bits gives, and whether that is unbiased and new."""
    position, threshold = draw % n, n * ((1 << 24) // n)
    return position, draw < threshold and position not in earlier


def scale_draw(draw: int, n: int, i: int) -> int:
    """A position from i to n - 1, by scaling a draw of 32 bits."""
    return i + (draw * (n - i) >> 32)


def reduce_draw(draw: int, n: int, i: int) -> int:
    """A position from i to n - 1, by a remainder."""
    return i + draw % (n - i)


def repair_position(position: int, i: int, later: Container[int]) -> int:
    """Position i gives way to a later one. All those are above i, so i itself is free."""
    return i if position in later else position


def _repair(positions: list[int]) -> list[int]:
    for i in reversed(range(len(positions))):
        positions[i] = repair_position(positions[i], i, positions[i + 1 :])
    return positions
