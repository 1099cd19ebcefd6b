"""The KEM of revision v5.1."""

from hashlib import sha3_256, sha3_512

from .parameters import SALT_BYTES, HQCParameters
from .ring import decrypt, encrypt, sample_dense, syndrome
from .samplers import sample_constant_weight, sample_rejection, xof


def _hash_g(text: bytes) -> bytes:
    return sha3_512(text + b"\0").digest()


def _hash_h(text: bytes) -> bytes:
    return sha3_256(text + b"\1").digest()


def _hash_i(text: bytes) -> bytes:
    return sha3_512(text + b"\2").digest()


def _hash_j(text: bytes) -> bytes:
    return sha3_256(text + b"\3").digest()


def key_seeds(params: HQCParameters, seed: bytes) -> tuple[bytes, bytes, bytes]:
    """The seed of y and x, that of h, and σ."""
    read = xof(seed + bytes([params.k]))
    seed_pke, sigma = read(params.seed_bytes), read(params.k)
    seeds = _hash_i(seed_pke)
    return seeds[: params.seed_bytes], seeds[params.seed_bytes :], sigma


def encryption_seed(public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    """The shared secret, and θ."""
    digest = _hash_g(_hash_h(public_key) + random)
    return digest[:32], digest[32:]


def expand(params: HQCParameters, seed: bytes) -> tuple[bytes, list[int], bytes]:
    """The public key, y and σ."""
    seed_dk, seed_ek, sigma = key_seeds(params, seed)
    read = xof(seed_dk)
    y = sample_rejection(read, params.n, params.w)
    x = sample_rejection(read, params.n, params.w)
    h = sample_dense(xof(seed_ek), params)
    return seed_ek + syndrome(params, h, x=x, y=y), y, sigma


def keygen(params: HQCParameters, random: bytes) -> tuple[bytes, bytes]:
    return expand(params, random)[0], random


def encap(params: HQCParameters, public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    message, salt = random[: params.k], random[params.k :]
    shared_secret, theta = encryption_seed(public_key, random)
    seed_ek, s = public_key[: params.seed_bytes], public_key[params.seed_bytes :]
    h = sample_dense(xof(seed_ek), params)
    read = xof(theta)
    r2, e, r1 = (sample_constant_weight(read, params.n, params.wr) for _ in range(3))
    return encrypt(params, h, s, message, r1=r1, r2=r2, e=e) + salt, shared_secret


def decap(params: HQCParameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    public_key, y, sigma = expand(params, secret_key)
    message = decrypt(params, y, ciphertext)
    again, shared_secret = encap(params, public_key, message + ciphertext[-SALT_BYTES:])
    if again == ciphertext:
        return shared_secret
    return _hash_j(_hash_h(public_key) + sigma + ciphertext)
