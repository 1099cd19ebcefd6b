"""The stream cipher Trivium, which makes masks. Bits are anything that has ``^`` and ``&``."""

from collections.abc import Iterator, Sequence
from typing import Any

__all__ = ["key_stream"]

KEY_BITS, IV_BITS, WARM_UP_STEPS = 80, 80, 1152


def initial_state(key: Sequence[Any], iv: Sequence[Any]) -> list[Any]:
    """s1 to s288."""
    return [*key, *[0] * 13, *iv, *[0] * 112, 1, 1, 1]


def step(state: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The output bit, and the next state."""
    s: list[Any] = [None, *state]
    a, b, c = s[66] ^ s[93], s[162] ^ s[177], s[243] ^ s[288]
    return a ^ b ^ c, [
        *(c ^ s[286] & s[287] ^ s[69], *s[1:93]),
        *(a ^ s[91] & s[92] ^ s[171], *s[94:177]),
        *(b ^ s[175] & s[176] ^ s[264], *s[178:288]),
    ]


def key_stream(key: int, iv: int) -> Iterator[int]:
    """Bit 0 of ``key`` is s1, and that of ``iv`` s94."""
    state = initial_state(*([value >> n & 1 for n in range(KEY_BITS)] for value in (key, iv)))
    for _ in range(WARM_UP_STEPS):
        _, state = step(state)
    while True:
        bit, state = step(state)
        yield bit
