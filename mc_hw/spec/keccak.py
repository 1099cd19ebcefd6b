"""Keccak-f[1600] (FIPS 202). A state is 25 lanes of 64 bits; lane (x, y) has index x + 5y."""

import struct
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

__all__ = ["ROTATIONS", "ROUND_CONSTANTS", "keccak_f", "keccak_round"]

_LANE = (1 << 64) - 1
_LANES = struct.Struct("<25Q")
_GRID = [(x, y) for y in range(5) for x in range(5)]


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


def theta(state: Sequence[Any]) -> list[Any]:
    """The first step of a round."""
    c = [state[x] ^ state[x + 5] ^ state[x + 10] ^ state[x + 15] ^ state[x + 20] for x in range(5)]
    return [state[x + 5 * y] ^ c[x - 1] ^ _rotate(c[(x + 1) % 5], 1) for x, y in _GRID]


def after_theta(state: Sequence[Any], constant: Any) -> list[Any]:
    """The other steps of a round: ρ, π, χ and ι."""
    rho = {(x, y): _rotate(state[x + 5 * y], ROTATIONS[x + 5 * y]) for x, y in _GRID}
    pi = {(x, y): rho[(x + 3 * y) % 5, x] for x, y in _GRID}
    chi = [pi[x, y] ^ (pi[(x + 1) % 5, y] ^ _LANE) & pi[(x + 2) % 5, y] for x, y in _GRID]
    return [chi[0] ^ constant, *chi[1:]]


def keccak_round(state: Sequence[Any], constant: Any) -> list[Any]:
    """Rnd of section 3.3, on integers or on Amaranth values."""
    return after_theta(theta(state), constant)


def keccak_f(state: Sequence[int]) -> list[int]:
    """The whole permutation."""
    lanes = list(state)
    for constant in ROUND_CONSTANTS:
        lanes = keccak_round(lanes, constant)
    return lanes


class Function(NamedTuple):
    """A block has ``rate`` bytes. ``suffix`` is the function's own bits and the padding's first.

    The methods have no branches, so that the proofs can run them on symbolic values.
    """

    rate: Any
    suffix: Any

    def is_final(self, left: Any) -> Any:
        """Whether a block is the last, if ``left`` bytes of the message remain at its start."""
        return left < self.rate

    def padded_byte(self, left: Any, place: Any, byte: Any) -> Any:
        """Byte ``place`` of the 200 that such a block adds. The message may have ``byte`` there."""
        opened = byte * (place < left) | self.suffix * (place == left)
        closing = self.is_final(left) & (place + 1 == self.rate)
        return opened * (place < self.rate) | 0x80 * closing


# Sections 6.1, 6.2 and B.2. The capacity is twice the number in the name.
FUNCTIONS = {
    **{f"SHA3_{bits}": Function(200 - bits // 4, 0x06) for bits in (224, 256, 384, 512)},
    **{f"SHAKE{bits}": Function(200 - bits // 4, 0x1F) for bits in (128, 256)},
}


def add_block(state: Sequence[Any], block: Sequence[Any]) -> list[Any]:
    """``block`` is in lanes, and may have fewer than the state."""
    return [lane ^ added for lane, added in zip_longest(state, block, fillvalue=0)]


def sponge(function: Function, message: bytes, size: int) -> bytes:
    """The first ``size`` bytes that algorithm 8 squeezes."""
    state, start, absorbing = [0] * 25, 0, True
    while absorbing:
        left, text = len(message) - start, message[start : start + 200].ljust(200)
        block = bytes(function.padded_byte(left, place, byte) for place, byte in enumerate(text))
        state = keccak_f(add_block(state, _LANES.unpack(block)))
        start, absorbing = start + function.rate, not function.is_final(left)
    output = _LANES.pack(*state)[: function.rate]
    while len(output) < size:
        state = keccak_f(state)
        output += _LANES.pack(*state)[: function.rate]
    return output[:size]
