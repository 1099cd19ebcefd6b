"""The reference model of whichever scheme a set belongs to."""

from collections.abc import Callable

from . import hqc, mceliece
from .catalog import Parameters
from .hqc import HQCParameters

# Answers a request for so many random bytes.
Draw = Callable[[int], bytes]


def keygen(params: Parameters, draw: Draw) -> tuple[bytes, bytes]:
    random = b"".join(map(draw, params.keygen_requests))
    if isinstance(params, HQCParameters):
        return hqc.keygen(params, random)
    return mceliece.keygen(params, random)


def encap(params: Parameters, public_key: bytes, draw: Draw) -> tuple[bytes, bytes]:
    if isinstance(params, HQCParameters):
        return hqc.encap(params, public_key, b"".join(map(draw, params.encap_requests)))
    return mceliece.encap(params, public_key, draw)


def decap(params: Parameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    if isinstance(params, HQCParameters):
        return hqc.decap(params, secret_key, ciphertext)
    return mceliece.decap(params, secret_key, ciphertext)
