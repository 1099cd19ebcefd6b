"""The KEM of revision 2023-04-30, with the rejection of PQClean from December 2024 on."""

from hashlib import shake_256
from io import BytesIO

from .parameters import SALT_BYTES, HQCParameters
from .ring import decrypt, encrypt, sample_dense, syndrome
from .samplers import Read, sample_remainders, xof


def expander(seed: bytes) -> Read:
    """This revision's XOF. Each read discards the rest of its last eight bytes."""
    read = xof(seed + b"\2")
    return lambda size: read(size + -size % 8)[:size]


def _hash_g(text: bytes) -> bytes:
    return shake_256(text + b"\3").digest(64)


def _hash_k(text: bytes) -> bytes:
    return shake_256(text + b"\4").digest(64)


def sample_vectors(seed: bytes, n: int, weight: int, count: int) -> list[list[int]]:
    read = expander(seed)
    return [sample_remainders(BytesIO(read(4 * weight)).read, n, weight) for _ in range(count)]


def encryption_seed(params: HQCParameters, public_key: bytes, random: bytes) -> bytes:
    """The part of θ that is used."""
    message, salt = random[: params.k], random[params.k :]
    return _hash_g(message + public_key + salt)[: params.seed_bytes]


def keygen(params: HQCParameters, random: bytes) -> tuple[bytes, bytes]:
    sk_seed, sigma, pk_seed = map(BytesIO(random).read, params.keygen_requests)
    x, y = sample_vectors(sk_seed, params.n, params.w, 2)
    h = sample_dense(expander(pk_seed), params)
    public_key = pk_seed + syndrome(params, h, x=x, y=y)
    return public_key, sk_seed + sigma + public_key


def encap(params: HQCParameters, public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    message, salt = random[: params.k], random[params.k :]
    pk_seed, s = public_key[: params.seed_bytes], public_key[params.seed_bytes :]
    h = sample_dense(expander(pk_seed), params)
    theta = encryption_seed(params, public_key, random)
    r1, r2, e = sample_vectors(theta, params.n, params.wr, 3)
    u_and_v = encrypt(params, h, s, message, r1=r1, r2=r2, e=e)
    return u_and_v + salt, _hash_k(message + u_and_v)


def decap(params: HQCParameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    read = BytesIO(secret_key).read
    sk_seed, sigma, public_key = read(params.seed_bytes), read(params.k), read()
    _, y = sample_vectors(sk_seed, params.n, params.w, 2)
    message = decrypt(params, y, ciphertext)
    again, shared_secret = encap(params, public_key, message + ciphertext[-SALT_BYTES:])
    if again == ciphertext:
        return shared_secret
    return _hash_k(sigma + ciphertext[:-SALT_BYTES])
