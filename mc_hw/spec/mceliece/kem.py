"""Encapsulation and decapsulation."""

from collections.abc import Callable, Iterable
from functools import reduce
from hashlib import shake_256
from io import BytesIO
from operator import add, or_

from ...checks import check_size
from .benes import permutation
from .decoding import decode
from .key_generation import elements, exchange, expand, field_ordering, support_of
from .parameters import (
    CONFIRMATION,
    HASH_BYTES,
    PIVOT_BYTES,
    REJECTION,
    SEED_BYTES,
    SHARED_SECRET,
    McElieceParameters,
    mceliece_set,
)

# A round fails less than 3 times in 4, so honest randomness needs more with odds below 2^-212.
ROUND_LIMIT = 512
STUCK = f"ENCAP rejected {ROUND_LIMIT} rounds of randomness in a row: the random generator is stuck"


def _hash(prefix: int, *parts: bytes) -> bytes:
    return shake_256(reduce(add, parts, bytes([prefix]))).digest(HASH_BYTES)


def _number(packed: bytes) -> int:
    return int.from_bytes(packed, "little")


def _vector(positions: Iterable[int]) -> int:
    return reduce(or_, (1 << position for position in positions))


def fixed_weight(params: str | McElieceParameters, random: bytes) -> list[int] | None:
    """One round: the positions of e in the order drawn, or ``None`` if the round is discarded."""
    params = mceliece_set.if_named(params)
    check_size("the randomness of a round", random, 2 * params.tau)
    positions = [draw for draw in elements(params, random) if draw < params.n][: params.t]
    return positions if len(set(positions)) == params.t else None


def encode(params: str | McElieceParameters, public_key: bytes, e: int) -> bytes:
    """C0 = (I | T) e. Raises ``ValueError`` if a row has padding bits set."""
    params = mceliece_set.if_named(params)
    check_size("the public key", public_key, params.sizes.public_key)
    syndrome, size = e & (1 << params.rows) - 1, params.row_bytes
    for i in range(params.rows):
        row = _number(public_key[i * size : (i + 1) * size])
        if row >> params.columns:
            raise ValueError(f"row {i} of the public key has padding bits set")
        syndrome ^= (row & e >> params.rows).bit_count() % 2 << i
    return syndrome.to_bytes(params.syndrome_bytes, "little")


def ciphertext_of(params: McElieceParameters, public_key: bytes, e: int) -> bytes:
    confirmation = _hash(CONFIRMATION, e.to_bytes(params.n // 8, "little"))
    return encode(params, public_key, e) + confirmation * params.confirmation


def encap(
    params: str | McElieceParameters, public_key: bytes, random: bytes | Callable[[int], bytes]
) -> tuple[bytes, bytes]:
    """The ciphertext and the shared secret. ``random`` is the rounds' bytes, or gives them."""
    params = mceliece_set.if_named(params)
    read = random if callable(random) else BytesIO(random).read
    rounds = (fixed_weight(params, read(2 * params.tau)) for _ in range(ROUND_LIMIT))
    if (positions := next((found for found in rounds if found is not None), None)) is None:
        raise ValueError(STUCK)
    e = _vector(positions)
    ciphertext = ciphertext_of(params, public_key, e)
    return ciphertext, _hash(SHARED_SECRET, e.to_bytes(params.n // 8, "little"), ciphertext)


def open_key(params: McElieceParameters, secret_key: bytes) -> tuple[list[int], list[int], bytes]:
    """g, the support and s, from a standard or a compact secret key."""
    g_start, g_end = SEED_BYTES + PIVOT_BYTES, params.sizes_for("compact").secret_key
    if len(secret_key) == g_end:
        expansion = expand(params, secret_key[:SEED_BYTES])
        pivots = _number(secret_key[SEED_BYTES:g_start])
        pi, s = exchange(params, field_ordering(expansion.ordering)[0], pivots), expansion.s
    else:
        check_size("the secret key", secret_key, params.sizes.secret_key)
        s_start = g_end + params.control_bytes
        pi, s = permutation(_number(secret_key[g_end:s_start]), params.m), secret_key[s_start:]
    return elements(params, secret_key[g_start:g_end]), support_of(params, pi), s


def decap(params: str | McElieceParameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    """The shared secret, or the rejection key. Raises ``ValueError`` if padding bits are set."""
    params = mceliece_set.if_named(params)
    check_size("the ciphertext", ciphertext, params.sizes.ciphertext)
    c0, c1 = _number(ciphertext[: params.syndrome_bytes]), ciphertext[params.syndrome_bytes :]
    if c0 >> params.rows:
        raise ValueError("the ciphertext has padding bits set")
    g, support, s = open_key(params, secret_key)
    e = decode(params, g, support, c0)
    if e is not None:
        packed = e.to_bytes(params.n // 8, "little")
        if not params.confirmation or _hash(CONFIRMATION, packed) == c1:
            return _hash(SHARED_SECRET, packed, ciphertext)
    return _hash(REJECTION, s, ciphertext)
