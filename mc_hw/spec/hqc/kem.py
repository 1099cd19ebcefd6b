"""Key generation, encapsulation and decapsulation, in the revision that a set belongs to."""

from ...checks import check_size
from . import round4, v5
from .parameters import ROUND_4, HQCParameters, hqc_set


def keygen(params: str | HQCParameters, random: bytes) -> tuple[bytes, bytes]:
    """The public key and the secret key. ``random`` answers ``params.keygen_requests`` in order."""
    params = hqc_set.if_named(params)
    check_size("the randomness", random, sum(params.keygen_requests))
    run = round4.keygen if params.revision == ROUND_4 else v5.keygen
    return run(params, random)


def encap(params: str | HQCParameters, public_key: bytes, random: bytes) -> tuple[bytes, bytes]:
    """The ciphertext and the shared secret. ``random`` is the message and then the salt."""
    params = hqc_set.if_named(params)
    check_size("the public key", public_key, params.sizes.public_key)
    check_size("the randomness", random, sum(params.encap_requests))
    run = round4.encap if params.revision == ROUND_4 else v5.encap
    return run(params, public_key, random)


def decap(params: str | HQCParameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    """The shared secret, or the rejection key if the ciphertext does not re-encrypt."""
    params = hqc_set.if_named(params)
    check_size("the ciphertext", ciphertext, params.sizes.ciphertext)
    check_size("the secret key", secret_key, params.sizes.secret_key)
    run = round4.decap if params.revision == ROUND_4 else v5.decap
    return run(params, secret_key, ciphertext)
