"""Random bytes from noise: Hash_DRBG of NIST SP 800-90A, and the cutoffs of SP 800-90B."""

from dataclasses import dataclass
from hashlib import sha3_256
from math import ceil, comb

from ..checks import check_range

__all__ = ["HashDRBG"]

SEED_BYTES, DIGEST_BYTES = 55, 32
# What Hash_df puts before its input, for each of its two blocks.
DERIVATION_HEADERS = tuple(bytes([block]) + (8 * SEED_BYTES).to_bytes(4) for block in (1, 2))
STARTUP_SAMPLES = 1024
DEFAULT_MIN_ENTROPY = 0.5
# 256 bits of entropy input, and 128 for the nonce.
_SEED_ENTROPY = 384
_LEAST_ENTROPY = 0.125


@dataclass(frozen=True)
class NoiseSource:
    """Samples of ``bits`` bits, each with at least ``min_entropy`` bits of min-entropy.

    A health test fails such a source with probability 2^-``rarity`` for each sample or window.
    """

    bits: int = 8
    min_entropy: float = DEFAULT_MIN_ENTROPY
    rarity: int = 40

    def __post_init__(self) -> None:
        check_range("sample_bits", self.bits, 1, 8)
        entropy = self.min_entropy
        if isinstance(entropy, bool) or not isinstance(entropy, int | float):
            raise TypeError(f"min_entropy must be a number, not {entropy!r}")
        if not _LEAST_ENTROPY <= entropy <= self.bits:
            raise ValueError(
                f"min_entropy must be from {_LEAST_ENTROPY} to {self.bits}, not {entropy!r}"
            )

    @property
    def seed_samples(self) -> int:
        return ceil(_SEED_ENTROPY / self.min_entropy)

    @property
    def repetition_cutoff(self) -> int:
        """So many equal samples in a row fail the repetition count test (section 4.4.1)."""
        return 1 + ceil(self.rarity / self.min_entropy)

    @property
    def window(self) -> int:
        return 1024 if self.bits == 1 else 512

    @property
    def proportion_cutoff(self) -> int:
        """So many of a window's first sample fail the adaptive proportion test (section 4.4.2)."""
        p, count, tail = 2**-self.min_entropy, self.window + 1, 0.0
        while tail <= 2**-self.rarity:
            count -= 1
            tail += comb(self.window, count) * p**count * (1 - p) ** (self.window - count)
        return count + 1


def _hash_df(text: bytes) -> bytes:
    blocks = (sha3_256(header + text).digest() for header in DERIVATION_HEADERS)
    return b"".join(blocks)[:SEED_BYTES]


class HashDRBG:
    """Over SHA3-256, with no personalization or additional input. ``seed`` is entropy ‖ nonce."""

    _v: bytes
    _c: bytes
    _reseed_counter: int

    def __init__(self, seed: bytes) -> None:
        self._start(seed)

    def reseed(self, entropy: bytes) -> None:
        self._start(b"\x01" + self._v + entropy)

    def generate(self) -> bytes:
        """One request, of 32 bytes."""
        output, h = (sha3_256(prefix + self._v).digest() for prefix in (b"", b"\x03"))
        total = sum(map(int.from_bytes, (self._v, h, self._c))) + self._reseed_counter
        self._v = (total % (1 << 8 * SEED_BYTES)).to_bytes(SEED_BYTES)
        self._reseed_counter += 1
        return output

    def _start(self, material: bytes) -> None:
        self._v = _hash_df(material)
        self._c = _hash_df(b"\x00" + self._v)
        self._reseed_counter = 1
