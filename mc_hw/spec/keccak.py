"""Keccak-f[1600] (FIPS 202). A state is 25 lanes of 64 bits; lane (x, y) has index x + 5y."""

from collections.abc import Sequence
from typing import Any

__all__ = ["ROTATIONS", "ROUND_CONSTANTS", "keccak_f", "keccak_round"]

_LANE = (1 << 64) - 1


def _round_constants() -> tuple[int, ...]:
    """Algorithms 5 and 6."""
    constants, register = [], 1
    for _ in range(24):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = register << 1 ^ (0x171 if register & 0x80 else 0)
        constants.append(constant)
    return tuple(constants)


def _rotations() -> tuple[int, ...]:
    """Algorithm 2."""
    offsets, x, y = [0] * 25, 1, 0
    for t in range(24):
        offsets[x + 5 * y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return tuple(offsets)


ROUND_CONSTANTS = _round_constants()
ROTATIONS = _rotations()


def _rotate(lane: Any, amount: int) -> Any:
    return (lane << amount | lane >> (64 - amount)) & _LANE


def keccak_round(state: Sequence[Any], constant: Any) -> list[Any]:
    """Rnd of section 3.3, on integers or on Amaranth values."""
    grid = [(x, y) for y in range(5) for x in range(5)]
    c = [state[x] ^ state[x + 5] ^ state[x + 10] ^ state[x + 15] ^ state[x + 20] for x in range(5)]
    theta = {(x, y): state[x + 5 * y] ^ c[x - 1] ^ _rotate(c[(x + 1) % 5], 1) for x, y in grid}
    rho = {(x, y): _rotate(theta[x, y], ROTATIONS[x + 5 * y]) for x, y in grid}
    pi = {(x, y): rho[(x + 3 * y) % 5, x] for x, y in grid}
    chi = [pi[x, y] ^ (pi[(x + 1) % 5, y] ^ _LANE) & pi[(x + 2) % 5, y] for x, y in grid]
    return [chi[0] ^ constant, *chi[1:]]


def keccak_f(state: Sequence[int]) -> list[int]:
    """The whole permutation."""
    lanes = list(state)
    for constant in ROUND_CONSTANTS:
        lanes = keccak_round(lanes, constant)
    return lanes
