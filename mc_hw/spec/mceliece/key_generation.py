"""Key generation."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from hashlib import shake_256
from operator import add

from ...checks import check_size
from . import vectors as vectors
from .benes import control_bits
from .parameters import EXPANSION, PIVOT_BYTES, SEED_BYTES, McElieceParameters, mceliece_set

_MOST_ATTEMPTS = 1000


def elements(params: McElieceParameters, packed: bytes) -> list[int]:
    """16-bit words, cut to their low m bits."""
    return [word % params.q for (word,) in struct.iter_unpack("<H", packed)]


def support_of(params: McElieceParameters, pi: Sequence[int]) -> list[int]:
    return [int(f"{index:0{params.m}b}"[::-1], 2) for index in pi[: params.n]]


@dataclass(frozen=True, repr=False)
class Expansion:
    """What a seed expands to."""

    s: bytes
    ordering: bytes
    beta: bytes
    next_seed: bytes


def expand(params: McElieceParameters, seed: bytes) -> Expansion:
    sizes = (params.n // 8, 4 * params.q, 2 * params.t, SEED_BYTES)
    stream = shake_256(bytes([EXPANSION]) + seed).digest(sum(sizes))
    return Expansion(*struct.unpack("".join(f"{size}s" for size in sizes), stream))


def field_ordering(random: bytes) -> tuple[list[int], bool]:
    """π, which sorts 32-bit numbers, and whether those were distinct."""
    numbers = [number for (number,) in struct.iter_unpack("<I", random)]
    return sorted(range(len(numbers)), key=numbers.__getitem__), len(set(numbers)) == len(numbers)


def exchange(params: McElieceParameters, pi: Sequence[int], pivots: int) -> list[int]:
    """π after the exchanges that move the pivot columns, the set bits of c, to the left."""
    changed, first = list(pi), params.rows - params.mu
    columns = [first + j for j in range(params.nu) if pivots >> j & 1]
    for i, column in enumerate(columns if params.semi_systematic else (), first):
        changed[i], changed[column] = changed[column], changed[i]
    return changed


def minimal_polynomial(params: str | McElieceParameters, beta: Sequence[int]) -> list[int] | None:
    """g without its leading 1, from the linear system in β's powers, unless that is singular."""
    params = mceliece_set.if_named(params)
    field, t = params.field, params.t
    factor = vectors.planes_of(field, beta)
    tail = vectors.planes_of(field, [dict(params.extension).get(i, 0) for i in range(t)])
    # Each power carries, above its t coefficients, the polynomial in β that it stands for.
    basis: dict[int, vectors.Planes] = {}
    power = vectors.planes_of(field, [1])
    for degree in range(t + 1):
        row = [power[0] | 1 << t + degree, *power[1:]]
        for place, pivot_row in basis.items():
            row = vectors.add(row, vectors.scale(field, vectors.element(row, place), pivot_row))
        pivot = next((i for i in range(t) if vectors.element(row, i)), None)
        if pivot is None:
            return [vectors.element(row, t + i) for i in range(t)] if degree == t else None
        basis[pivot] = vectors.scale(field, field.inverse(vectors.element(row, pivot)), row)

        product = [0] * field.bits
        for i in reversed(range(t)):
            overflow = vectors.scale(field, vectors.element(product, t - 1), tail)
            product = vectors.add([plane << 1 & (1 << t) - 1 for plane in product], overflow)
            product = vectors.add(product, vectors.scale(field, vectors.element(power, i), factor))
        power = product
    raise AssertionError("t + 1 powers are always dependent")


def _parity_checks(params: McElieceParameters, g: Sequence[int], pi: Sequence[int]) -> list[int]:
    field, rows = params.field, []
    points = vectors.planes_of(field, support_of(params, pi))
    terms = vectors.invert(field, vectors.horner(field, g, points, params.n))
    for _ in range(params.t):
        rows += terms
        terms = vectors.multiply(field, terms, points)
    return rows


def _echelon(rows: Sequence[int]) -> dict[int, int]:
    """Independent rows with the same span, by the column of their lowest one."""
    basis: dict[int, int] = {}
    for row in rows:
        while row and (column := (row ^ row - 1).bit_length() - 1) in basis:
            row ^= basis[column]
        if row:
            basis[column] = row
    return basis


def _pivots(params: McElieceParameters, rows: Sequence[int]) -> int | None:
    """c, if the matrix has a systematic or semi-systematic form."""
    left = (1 << params.rows + params.spare_columns) - 1
    columns = sum(1 << column for column in _echelon([row & left for row in rows]))
    first = max(0, params.rows - params.mu)
    if columns.bit_count() < params.rows or ~columns & (1 << first) - 1:
        return None
    return columns >> first if params.semi_systematic else (1 << params.mu) - 1


def _public_key(params: McElieceParameters, rows: Sequence[int]) -> bytes:
    basis = _echelon(rows)
    for i in reversed(range(params.rows)):
        row = basis[i]
        for j, bit in enumerate(reversed(f"{row & (1 << params.rows) - 1:b}")):
            if bit == "1" and j > i:
                row ^= basis[j]
        basis[i] = row
    return b"".join(
        (basis[i] >> params.rows).to_bytes(params.row_bytes, "little") for i in range(params.rows)
    )


@dataclass(frozen=True, repr=False)
class Attempt:
    """An attempt that succeeds. ``pi`` is π after the exchanges."""

    seed: bytes
    pivots: int
    g: list[int]
    pi: list[int]
    s: bytes


def prepare(params: McElieceParameters, seed: bytes) -> Attempt | str:
    """The attempt from exactly this seed, or else the step in which it fails."""
    expansion = expand(params, seed)
    pi, distinct = field_ordering(expansion.ordering)
    if not distinct:
        return "ordering"
    g = minimal_polynomial(params, elements(params, expansion.beta))
    if g is None:
        return "polynomial"
    pivots = _pivots(params, _parity_checks(params, g, pi))
    if pivots is None:
        return "matrix"
    return Attempt(seed, pivots, g, exchange(params, pi, pivots), expansion.s)


def succeed(params: McElieceParameters, seed: bytes) -> Attempt:
    """The first attempt that succeeds along the chain of seeds."""
    while isinstance(attempt := prepare(params, seed), str):
        seed = expand(params, seed).next_seed
    return attempt


def attempts_until(params: McElieceParameters, seed: bytes, final_seed: bytes) -> int:
    """The attempts that it took to get from ``seed`` to a key that holds ``final_seed``."""
    for attempts in range(1, _MOST_ATTEMPTS):
        if seed == final_seed:
            return attempts
        seed = expand(params, seed).next_seed
    raise ValueError("the key does not come from this seed")


def keygen(params: str | McElieceParameters, random: bytes) -> tuple[bytes, bytes]:
    """The public key and the standard secret key, from 32 random bytes."""
    params = mceliece_set.if_named(params)
    check_size("the randomness", random, SEED_BYTES)
    attempt = succeed(params, random)
    fields = (
        attempt.seed,
        attempt.pivots.to_bytes(PIVOT_BYTES, "little"),
        struct.pack(f"<{params.t}H", *attempt.g),
        control_bits(attempt.pi).to_bytes(params.control_bytes, "little"),
        attempt.s,
    )
    return _public_key(params, _parity_checks(params, attempt.g, attempt.pi)), reduce(add, fields)
