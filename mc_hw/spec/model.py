"""The reference model of whichever scheme a set belongs to."""

from .catalog import Parameters
from .schemes import Draw, scheme_of


def keygen(params: Parameters, draw: Draw) -> tuple[bytes, bytes]:
    return scheme_of(params).keygen(params, b"".join(map(draw, params.keygen_requests)))


def encap(params: Parameters, public_key: bytes, draw: Draw) -> tuple[bytes, bytes]:
    return scheme_of(params).encap(params, public_key, draw)


def decap(params: Parameters, secret_key: bytes, ciphertext: bytes) -> bytes:
    return scheme_of(params).decap(params, secret_key, ciphertext)
