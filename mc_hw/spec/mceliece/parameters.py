"""The twenty parameter sets."""

from dataclasses import dataclass, replace

from ...checks import check_choice, check_range
from ..field import Field
from ..names import SetFinder
from ..sizes import FrameSizes

SEED_BYTES = 32
PIVOT_BYTES = 8
HASH_BYTES = 32
KEY_FORMATS = ("standard", "compact")
# The first byte of each input to SHAKE256.
REJECTION, SHARED_SECRET, CONFIRMATION, EXPANSION = 0, 1, 2, 64


@dataclass(frozen=True, kw_only=True)
class McElieceParameters:
    """A Classic McEliece parameter set: a Goppa code of length ``n`` that corrects ``t`` errors.

    ``extension`` is F(y) without its leading y^t, as pairs of degree and coefficient. The ``f``
    sets are ``semi_systematic``: their last ``mu`` pivots may lie among ``nu`` columns. The ``pc``
    sets have plaintext ``confirmation``.
    """

    name: str
    field: Field
    n: int
    t: int
    extension: tuple[tuple[int, int], ...]
    semi_systematic: bool = False
    confirmation: bool = False
    mu: int = 32
    nu: int = 64

    def __post_init__(self) -> None:
        check_range("the bits of the field", self.m, 4, 16)
        check_range("t", self.t, 2)
        check_range("n", self.n, self.rows + 1, self.q)
        if self.n % 8:
            raise ValueError(f"n must be a multiple of 8, not {self.n}")
        check_range("mu", self.mu, 1, self.rows if self.semi_systematic else 64)
        most = min(64, self.columns + self.mu) if self.semi_systematic else 64
        check_range("nu", self.nu, self.mu, most)

    @property
    def revision(self) -> str:
        return "round 4"

    @property
    def m(self) -> int:
        return self.field.bits

    @property
    def q(self) -> int:
        return 1 << self.m

    @property
    def rows(self) -> int:
        """mt, the rows of the public key."""
        return self.m * self.t

    @property
    def columns(self) -> int:
        """k, the columns of the public key."""
        return self.n - self.rows

    @property
    def spare_columns(self) -> int:
        """The columns beyond the first mt in which a pivot may lie."""
        return self.nu - self.mu if self.semi_systematic else 0

    @property
    def tau(self) -> int:
        """The draws in a round of FixedWeight."""
        return self.t if self.n == self.q else 2 * self.t

    @property
    def row_bytes(self) -> int:
        return -(-self.columns // 8)

    @property
    def syndrome_bytes(self) -> int:
        """Bytes in C0."""
        return -(-self.rows // 8)

    @property
    def control_bytes(self) -> int:
        return (2 * self.m - 1) * self.q // 16

    @property
    def sizes(self) -> FrameSizes:
        return self.sizes_for("standard")

    def sizes_for(self, key_format: str) -> FrameSizes:
        """A ``"compact"`` secret key is the first three fields of a ``"standard"`` one: δ, c, g."""
        check_choice("key_format", key_format, KEY_FORMATS)
        rest = self.control_bytes + self.n // 8 if key_format == "standard" else 0
        return FrameSizes(
            public_key=self.rows * self.row_bytes,
            secret_key=SEED_BYTES + PIVOT_BYTES + 2 * self.t + rest,
            ciphertext=self.syndrome_bytes + HASH_BYTES * self.confirmation,
            shared_secret=HASH_BYTES,
        )

    @property
    def keygen_requests(self) -> tuple[int, ...]:
        """Bytes in each request for randomness that key generation makes."""
        return (SEED_BYTES,)

    @property
    def encap_requests(self) -> tuple[int, ...]:
        """Bytes in encapsulation's request for randomness. Each failed round repeats it."""
        return (2 * self.tau,)


_GF12, _GF13 = Field(0x1009), Field(0x201B)
_F128 = ((7, 1), (2, 1), (1, 1), (0, 1))
_SIZES = [
    McElieceParameters(name=f"mceliece{n}{t}", field=field, n=n, t=t, extension=extension)
    for field, n, t, extension in (
        (_GF12, 3488, 64, ((3, 1), (1, 1), (0, 2))),
        (_GF13, 4608, 96, ((10, 1), (9, 1), (6, 1), (0, 1))),
        (_GF13, 6688, 128, _F128),
        (_GF13, 6960, 119, ((8, 1), (0, 1))),
        (_GF13, 8192, 128, _F128),
    )
]
SETS = tuple(
    replace(
        size, name=size.name + suffix, semi_systematic="f" in suffix, confirmation="pc" in suffix
    )
    for size in _SIZES
    for suffix in ("", "f", "pc", "pcf")
)
mceliece_set = SetFinder(SETS, "mceliece{348864,460896,6688128,6960119,8192128}{,f,pc,pcf}")
