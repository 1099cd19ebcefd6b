"""The generators behind the known-answer files."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from ..spec.catalog import Parameters
from ..spec.hqc.parameters import ROUND_4
from ..spec.hqc.samplers import xof
from ..spec.schemes import Draw

SEED_BYTES = 48
_KEY_BYTES, _BLOCK_BYTES = 32, 16


class NistDrbg:
    """AES-256 CTR_DRBG without a derivation function. Call it with the number of bytes wanted."""

    def __init__(self, seed: bytes) -> None:
        self._key, self._counter = bytes(_KEY_BYTES), 0
        self._update(seed)

    def __call__(self, size: int) -> bytes:
        output = self._blocks(size)
        self._update(bytes(SEED_BYTES))
        return output

    def _blocks(self, size: int) -> bytes:
        first = ((self._counter + 1) % 2**128).to_bytes(_BLOCK_BYTES, "big")
        self._counter += -(-size // _BLOCK_BYTES)
        return Cipher(algorithms.AES(self._key), modes.CTR(first)).encryptor().update(bytes(size))

    def _update(self, data: bytes) -> None:
        mixed = bytes(a ^ b for a, b in zip(self._blocks(SEED_BYTES), data, strict=True))
        self._key, self._counter = mixed[:_KEY_BYTES], int.from_bytes(mixed[_KEY_BYTES:], "big")


def generator(params: Parameters, seed: bytes) -> Draw:
    """The one that made a set's official file. HQC's round 4 has SHAKE256 in place of NIST's."""
    return xof(seed + b"\1") if params.revision == ROUND_4 else NistDrbg(seed)
