"""Key generation, encapsulation and decapsulation."""

from collections.abc import Iterable
from hashlib import sha3_256, sha3_512, shake_256
from typing import Any

from ..._checks import check_size
from ._codes import decode, encode
from ._parameters import SALT_BYTES, SEED_BYTES, HQCParameters
from ._samplers import Read, sample_constant_weight, sample_rejection


def xof(seed: bytes) -> Read:
    offset = 0

    def read(size: int) -> bytes:
        nonlocal offset
        offset += size
        return shake_256(seed).digest(offset)[offset - size :]

    return read


def _hash_g(text: bytes) -> bytes:
    return sha3_512(text + b"\0").digest()


def _hash_h(text: bytes) -> bytes:
    return sha3_256(text + b"\1").digest()


def _hash_i(text: bytes) -> bytes:
    return sha3_512(text + b"\2").digest()


def _hash_j(text: bytes) -> bytes:
    return sha3_256(text + b"\3").digest()


def _element(packed: bytes) -> int:
    return int.from_bytes(packed, "little")


def _low(element: int, size: int) -> bytes:
    return (element & (1 << 8 * size) - 1).to_bytes(size, "little")


def _sparse(positions: Iterable[int]) -> int:
    return sum(1 << position for position in positions)


def _dense(params: HQCParameters, seed: bytes) -> int:
    return _element(xof(seed)(params.ring_bytes)) & (1 << params.n) - 1


def multiply(n: int, dense: Any, positions: Iterable[Any]) -> Any:
    """The product in GF(2)[X]/(X^n - 1) of a dense element and a sparse one.

    It folds once, as the HQC team's code does. That shows only if ``dense`` has padding bits set.
    It takes integers or Amaranth values.
    """
    product = 0
    for position in positions:
        product ^= dense << position
    return (product ^ product >> n) & (1 << n) - 1


def key_seeds(params: HQCParameters, seed: bytes) -> tuple[bytes, bytes, bytes]:
    """The seed of y and x, that of h, and σ."""
    check_size("the secret key", seed, SEED_BYTES)
    read = xof(seed + bytes([params.k]))
    seed_pke, sigma = read(SEED_BYTES), read(params.k)
    seeds = _hash_i(seed_pke)
    return seeds[:SEED_BYTES], seeds[SEED_BYTES:], sigma


def encryption_seed(public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    """The shared secret, and θ."""
    digest = _hash_g(_hash_h(public_key) + random)
    return digest[:32], digest[32:]


def _expand(params: HQCParameters, seed: bytes) -> tuple[bytes, list[int], bytes]:
    """The public key, y and σ."""
    seed_dk, seed_ek, sigma = key_seeds(params, seed)
    read = xof(seed_dk)
    y = sample_rejection(read, params.n, params.w)
    x = sample_rejection(read, params.n, params.w)
    s = _sparse(x) ^ multiply(params.n, _dense(params, seed_ek), y)
    return seed_ek + _low(s, params.ring_bytes), y, sigma


def _encrypt(params: HQCParameters, public_key: bytes, message: bytes, theta: bytes) -> bytes:
    """u ‖ v."""
    h, s = _dense(params, public_key[:SEED_BYTES]), _element(public_key[SEED_BYTES:])
    read = xof(theta)
    r2, e, r1 = (sample_constant_weight(read, params.n, params.wr) for _ in range(3))
    u = _sparse(r1) ^ multiply(params.n, h, r2)
    v = encode(params, message) ^ multiply(params.n, s, r2) ^ _sparse(e)
    return _low(u, params.ring_bytes) + _low(v, params.code_bytes)


def keygen(params: HQCParameters, random: bytes) -> tuple[bytes, bytes]:
    """The public key and the secret key, which is the 32 random bytes."""
    return _expand(params, random)[0], random


def encap(params: HQCParameters, public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    """The ciphertext and the shared secret. ``random`` is the message and then the salt."""
    check_size("the public key", public_key, params.sizes.public_key)
    check_size("the randomness", random, params.k + SALT_BYTES)
    message, salt = random[: params.k], random[params.k :]
    shared_secret, theta = encryption_seed(public_key, random)
    return _encrypt(params, public_key, message, theta) + salt, shared_secret


def decap(params: HQCParameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    """The shared secret, or the rejection key if the ciphertext does not re-encrypt."""
    check_size("the ciphertext", ciphertext, params.sizes.ciphertext)
    u = _element(ciphertext[: params.ring_bytes])
    v = _element(ciphertext[params.ring_bytes : -SALT_BYTES])
    salt = ciphertext[-SALT_BYTES:]
    public_key, y, sigma = _expand(params, secret_key)
    message = decode(params, v ^ multiply(params.n, u, y))
    again, shared_secret = encap(params, public_key, message + salt)
    if again == ciphertext:
        return shared_secret
    return _hash_j(_hash_h(public_key) + sigma + ciphertext)
