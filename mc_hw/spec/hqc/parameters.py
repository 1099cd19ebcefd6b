"""HQC's parameter sets and those of its two codes."""

from dataclasses import dataclass, replace

from ...checks import check_choice, check_range
from ..field import Field
from ..names import SetFinder
from ..sizes import FrameSizes

V5, ROUND_4 = "v5.1", "2023-04-30"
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
    ``revision`` is ``"v5.1"`` or, for round 4, ``"2023-04-30"``.
    """

    name: str
    n: int
    w: int
    wr: int
    draws: int
    rs: ReedSolomonCode
    rm: ReedMullerCode
    revision: str = V5

    def __post_init__(self) -> None:
        check_choice("revision", self.revision, (V5, ROUND_4))
        check_range("n", self.n, 8 * self.code_bytes, 1 << 16)
        check_range("w", self.w, 2, self.n)
        check_range("wr", self.wr, 2, self.n)
        check_range("draws", self.draws, 2 * self.w)
        if self.revision == ROUND_4:  # it rejects no draw
            check_choice(f"draws in revision {ROUND_4}", self.draws, [2 * self.w])

    @property
    def seed_bytes(self) -> int:
        return 40 if self.revision == ROUND_4 else 32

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
        public_key, round_4 = self.seed_bytes + self.ring_bytes, self.revision == ROUND_4
        return FrameSizes(
            public_key=public_key,
            secret_key=self.seed_bytes + (self.k + public_key if round_4 else 0),
            ciphertext=self.ring_bytes + self.code_bytes + SALT_BYTES,
            shared_secret=64 if round_4 else 32,
        )

    @property
    def keygen_requests(self) -> tuple[int, ...]:
        """Bytes in each request for randomness that key generation makes."""
        if self.revision == ROUND_4:
            return (self.seed_bytes, self.k, self.seed_bytes)  # the seed of x and y, σ, that of h
        return (self.seed_bytes,)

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


def as_round_4(params: HQCParameters, *, name: str, w: int, wr: int) -> HQCParameters:
    """The set of revision 2023-04-30 with the same lengths."""
    return replace(
        params,
        name=name,
        revision=ROUND_4,
        w=w,
        wr=wr,
        draws=2 * w,
        rs=replace(params.rs, field=Field(0x11D), alpha=0x02),
        rm=replace(params.rm, flip=0),
    )


HQC_128 = as_round_4(HQC_1, name="hqc-128", w=66, wr=75)
HQC_192 = as_round_4(HQC_3, name="hqc-192", w=100, wr=114)
HQC_256 = as_round_4(HQC_5, name="hqc-256", w=131, wr=149)
LEVELS = {1: HQC_1, 3: HQC_3, 5: HQC_5}
SETS = (HQC_1, HQC_3, HQC_5, HQC_128, HQC_192, HQC_256)
hqc_set = SetFinder(SETS, ", ".join(params.name for params in SETS))
