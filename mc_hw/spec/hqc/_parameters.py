"""HQC's parameter sets and those of its two codes."""

from dataclasses import dataclass

from ..._checks import check_range
from .._field import Field
from .._sizes import FrameSizes

SEED_BYTES = 32
SALT_BYTES = 16


@dataclass(frozen=True, kw_only=True)
class ReedSolomonCode:
    """A shortened systematic code, parity first, whose generator has the roots α^1 .. α^2δ."""

    length: int
    dimension: int
    field: Field = Field(0x11B)  # noqa: RUF009 (frozen)
    alpha: int = 0x03

    def __post_init__(self) -> None:
        check_range("length", self.length, 3, (1 << self.field.bits) - 1)
        check_range("dimension", self.dimension, 1, self.length - 2)
        if self.parity % 2:
            raise ValueError(f"length - dimension must be even, not {self.parity}")

    @property
    def parity(self) -> int:
        return self.length - self.dimension

    @property
    def errors(self) -> int:
        """δ, the number of wrong symbols that the code corrects."""
        return self.parity // 2


@dataclass(frozen=True, kw_only=True)
class ReedMullerCode:
    """RM(1, ``order``), each word sent ``copies`` times; bit j stands for point j XOR ``flip``."""

    copies: int
    order: int = 7
    flip: int = 7

    def __post_init__(self) -> None:
        check_range("copies", self.copies, 1)
        check_range("order", self.order, 2)
        check_range("flip", self.flip, 0, self.length - 1)
        if self.copies % 2 == 0:
            raise ValueError(f"copies must be odd, not {self.copies}")

    @property
    def length(self) -> int:
        """Bits in one copy."""
        return 1 << self.order


@dataclass(frozen=True, kw_only=True)
class HQCParameters:
    """An HQC parameter set.

    ``n`` is the ring's length, ``w`` the weight of x and y, and ``wr`` that of r1, r2 and e.
    ``draws`` is the number of draws that the hardware spends on y and x together.
    """

    name: str
    n: int
    w: int
    wr: int
    draws: int
    rs: ReedSolomonCode
    rm: ReedMullerCode

    def __post_init__(self) -> None:
        check_range("n", self.n, 8 * self.code_bytes, 1 << 16)
        check_range("w", self.w, 2, self.n)
        check_range("wr", self.wr, 2, self.n)
        check_range("draws", self.draws, 2 * self.w)

    @property
    def revision(self) -> str:
        return "v5.1"

    @property
    def k(self) -> int:
        """Bytes in a message."""
        return self.rs.dimension

    @property
    def ring_bytes(self) -> int:
        """Bytes in h, s and u."""
        return -(-self.n // 8)

    @property
    def code_bytes(self) -> int:
        """Bytes in v."""
        return self.rs.length * self.rm.copies * self.rm.length // 8

    @property
    def sizes(self) -> FrameSizes:
        return FrameSizes(
            public_key=SEED_BYTES + self.ring_bytes,
            secret_key=SEED_BYTES,
            ciphertext=self.ring_bytes + self.code_bytes + SALT_BYTES,
            shared_secret=32,
        )

    @property
    def keygen_requests(self) -> tuple[int, ...]:
        """Bytes in each request for randomness that key generation makes."""
        return (SEED_BYTES,)

    @property
    def encap_requests(self) -> tuple[int, ...]:
        """Bytes in each request for randomness that encapsulation makes: m, then the salt."""
        return (self.k, SALT_BYTES)


# The draws run out with probability below 2^-128, 2^-192 and 2^-256.
HQC_1 = HQCParameters(
    name="hqc-1",
    n=17669,
    w=67,
    wr=76,
    draws=160,
    rs=ReedSolomonCode(length=46, dimension=16),
    rm=ReedMullerCode(copies=3),
)
HQC_3 = HQCParameters(
    name="hqc-3",
    n=35851,
    w=101,
    wr=114,
    draws=244,
    rs=ReedSolomonCode(length=56, dimension=24),
    rm=ReedMullerCode(copies=5),
)
HQC_5 = HQCParameters(
    name="hqc-5",
    n=57637,
    w=132,
    wr=150,
    draws=310,
    rs=ReedSolomonCode(length=90, dimension=32),
    rm=ReedMullerCode(copies=5),
)
