"""The sizes of what a KEM takes and gives."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FrameSizes:
    """Bytes in each frame of a parameter set."""

    public_key: int
    secret_key: int
    ciphertext: int
    shared_secret: int
