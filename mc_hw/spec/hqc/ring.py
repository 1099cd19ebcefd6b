"""The ring, and the public-key encryption over it that all revisions share."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from .codes import decode, encode
from .parameters import SALT_BYTES, HQCParameters
from .samplers import Read

Positions = Iterable[int]


def _unpack(packed: bytes) -> int:
    return int.from_bytes(packed, "little")


def _low(element: int, size: int) -> bytes:
    return (element & (1 << 8 * size) - 1).to_bytes(size, "little")


def set_bit(element: Any, position: Any) -> Any:
    return element | 1 << position


def _sparse(positions: Positions) -> int:
    return reduce(set_bit, positions, 0)


def sample_dense(read: Read, params: HQCParameters) -> int:
    return _unpack(read(params.ring_bytes)) & (1 << params.n) - 1


def multiply(n: int, dense: Any, positions: Iterable[Any]) -> Any:
    """The product in GF(2)[X]/(X^n - 1) of a dense element and a sparse one.

    It is the sum of one rotation of ``dense`` for each position. A rotation folds once, as the HQC
    team's code does. That shows only if ``dense`` has padding bits set.
    It takes integers or symbolic values.
    """
    product, mask = 0, (1 << n) - 1
    for position in positions:
        shifted = dense << position
        product ^= (shifted ^ shifted >> n) & mask
    return product


def syndrome(params: HQCParameters, h: int, *, x: Positions, y: Positions) -> bytes:
    """s = x + h·y."""
    return _low(_sparse(x) ^ multiply(params.n, h, y), params.ring_bytes)


def encrypt(
    params: HQCParameters,
    h: int,
    s: bytes,
    message: bytes,
    *,
    r1: Positions,
    r2: list[int],
    e: Positions,
) -> bytes:
    """u ‖ v."""
    v = encode(params, message) ^ multiply(params.n, _unpack(s), r2) ^ _sparse(e)
    return syndrome(params, h, x=r1, y=r2) + _low(v, params.code_bytes)


def decrypt(params: HQCParameters, y: Positions, ciphertext: bytes) -> bytes:
    """Decode(v + low(u·y))."""
    u = _unpack(ciphertext[: params.ring_bytes])
    v = _unpack(ciphertext[params.ring_bytes : -SALT_BYTES])
    return decode(params, v ^ multiply(params.n, u, y))
