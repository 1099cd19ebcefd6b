"""A key, ciphertexts and a forgery from the reference model, and all their secrets by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from ..spec import HQCParameters, McElieceParameters, hqc, mceliece
from ..spec.hqc import round4, v5
from ..spec.hqc.parameters import ROUND_4, SALT_BYTES
from ..spec.hqc.ring import decrypt
from ..spec.hqc.samplers import sample_rejection, xof
from ..spec.mceliece import kem as mceliece_kem
from ..spec.mceliece.parameters import PIVOT_BYTES, SEED_BYTES, SHARED_SECRET
from ..spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme

_FORGED_BITS = 4
ACCEPTED = "the forgery's K"


@dataclass(frozen=True, kw_only=True, repr=False)
class Exchange:
    """``seed`` and ``coins`` are the requests of KEYGEN and ENCAP. ``coins`` give ``ciphertext``.

    ``later`` is another honest ciphertext. ``forgery`` is the first with several bits changed. It
    still decodes, so only the core's verdict withholds its K, which is among ``secrets``.
    """

    seed: list[bytes]
    coins: list[bytes]
    public_key: bytes
    secret_key: bytes
    ciphertext: bytes
    later: bytes
    forgery: bytes
    secrets: dict[str, bytes]


def _vector(positions: Iterable[int], size: int) -> bytes:
    return sum(1 << position for position in set(positions)).to_bytes(size, "little")


def _changed(text: bytes, bits: Iterable[int]) -> bytes:
    return bytes(a ^ b for a, b in zip(text, _vector(bits, len(text)), strict=True))


def _hqc_key(params: HQCParameters, seed: list[bytes]) -> tuple[list[int], dict[str, bytes]]:
    """The positions of y, and the secrets that the key's seed leads to."""
    if params.revision == ROUND_4:
        x, y = round4.sample_vectors(seed[0], params.n, params.w, 2)
        seeds = {"the seed": seed[0], "σ": seed[1]}
    else:
        seed_dk, _, sigma = v5.key_seeds(params, seed[0])
        seed_pke = xof(seed[0] + bytes([params.k]))(params.seed_bytes)
        read = xof(seed_dk)
        y, x = (sample_rejection(read, params.n, params.w) for _ in range(2))
        seeds = {"the seed": seed[0], "seed_pke": seed_pke, "seed_dk": seed_dk, "σ": sigma}
    return y, {**seeds, "y": _vector(y, params.ring_bytes), "x": _vector(x, params.ring_bytes)}


def _hqc_forgery(params: HQCParameters, y: list[int], ciphertext: bytes, rng: Random) -> bytes:
    """The bits lie in v, a power of two apart, so a comparison soon has them in a single bit."""
    first, length = 8 * params.ring_bytes, 8 * params.code_bytes
    stride = 1 << (length // _FORGED_BITS).bit_length() - 1
    while True:
        start = first + rng.randrange(stride)
        forgery = _changed(ciphertext, range(start, start + _FORGED_BITS * stride, stride))
        if decrypt(params, y, forgery) == decrypt(params, y, ciphertext):
            return forgery


def _hqc(params: HQCParameters, rng: Random) -> Exchange:
    seed = [rng.randbytes(size) for size in params.keygen_requests]
    public_key, secret_key = hqc.keygen(params, b"".join(seed))
    y, key_secrets = _hqc_key(params, seed)
    secrets, ciphertexts = {ACCEPTED: b"", **key_secrets}, []
    requests = [[rng.randbytes(size) for size in params.encap_requests] for _ in range(2)]
    for which, coins in zip(("", "the later "), map(b"".join, requests), strict=True):
        ciphertext, shared = hqc.encap(params, public_key, coins)
        u = int.from_bytes(ciphertext[: params.ring_bytes], "little")
        if params.revision == ROUND_4:
            theta = round4.encryption_seed(params, public_key, coins)
        else:
            theta = v5.encryption_seed(public_key, coins)[1]
        product = hqc.multiply(params.n, u, y).to_bytes(params.ring_bytes, "little")
        found = {"message": coins[: params.k], "K": shared, "θ": theta, "u·y": product}
        secrets |= {which + name: secret for name, secret in found.items()}
        ciphertexts.append(ciphertext)
    forgery = _hqc_forgery(params, y, ciphertexts[0], rng)
    secrets[ACCEPTED] = secrets["K"]
    if params.revision == ROUND_4:
        secrets[ACCEPTED] = round4._hash_k(secrets["message"] + forgery[:-SALT_BYTES])
    return Exchange(
        seed=seed,
        coins=requests[0],
        public_key=public_key,
        secret_key=secret_key,
        ciphertext=ciphertexts[0],
        later=ciphertexts[1],
        forgery=forgery,
        secrets=secrets,
    )


def _mceliece_round(params: McElieceParameters, rng: Random) -> tuple[bytes, list[int]]:
    """Randomness that is accepted at once, with two errors that are bits of the syndrome."""
    while True:
        coins = rng.randbytes(sum(params.encap_requests))
        errors = mceliece.fixed_weight(params, coins)
        if errors and sorted(errors)[1] < params.rows:
            return coins, sorted(errors)


def _mceliece(params: McElieceParameters, rng: Random) -> Exchange:
    """The forgery has two errors too few."""
    seed, size = rng.randbytes(sum(params.keygen_requests)), params.n // 8
    public_key, secret_key = mceliece.keygen(params, seed)
    (coins, errors), (later_coins, later_errors) = (_mceliece_round(params, rng) for _ in range(2))
    ciphertext, shared = mceliece.encap(params, public_key, coins)
    later, later_shared = mceliece.encap(params, public_key, later_coins)
    forgery = _changed(ciphertext, errors[:2])
    # Its locator also has the root zero, and the core sets bit 0 for a root that is missing.
    _, support, _ = mceliece_kem.open_key(params, secret_key)
    decoded = {0, *errors[2:], *(x for x, point in enumerate(support) if point == 0)}
    secrets = {
        ACCEPTED: mceliece_kem._hash(SHARED_SECRET, _vector(sorted(decoded), size), forgery),
        "the seed": seed,
        "δ": secret_key[:SEED_BYTES],
        "the secret key": secret_key[SEED_BYTES + PIVOT_BYTES :],
        "e": _vector(errors, size),
        "K": shared,
        "the later e": _vector(later_errors, size),
        "the later K": later_shared,
    }
    return Exchange(
        seed=[seed],
        coins=[coins],
        public_key=public_key,
        secret_key=secret_key,
        ciphertext=ciphertext,
        later=later,
        forgery=forgery,
        secrets=secrets,
    )


EXCHANGES: dict[Scheme, Callable[[Any, Random], Exchange]] = {
    HQC_SCHEME: _hqc,
    MCELIECE_SCHEME: _mceliece,
}
