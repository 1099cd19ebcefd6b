"""The sizes and the timetable of the masked multiplier.

A product with a public operand is a Toeplitz matrix times a vector. One *level* halves both, and
leaves three products in place of four::

    | A B | |p|   | A(p+q) + (A+B)q |
    | C A | |q| = | A(p+q) + (A+C)p |

The outer levels cut the operands into *blocks*, and leave *jobs*: a sum of public blocks times a
sum of secret blocks, added to some blocks of the product. A job goes through its matrix in squares
of two *lines* by two, and one more level makes each square three tiles, of a cycle each. A line is
as wide as the tile: one word, or two.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

from ...checks import check_choice, check_range
from ..prim.logic import ceil_div
from ..prim.wipe import address_bits

WORD_BITS = 128
TILE_BITS = (128, 256)
SECRET_SLOTS, PUBLIC_SLOTS = 2, 3
TILES_PER_SQUARE = 3

_SPARE_WORDS = 16
_MOST_LEVELS = 6
_GATHER_CYCLES = 6  # from a sum's last term until the buffer can be read
_DRAIN_CYCLES = 10  # from the last tile until the product can be read, apart from the scattering

# A level's three products, by the halves of the result that they are added to.
_BOTH, _TOP, _BOTTOM = range(3)


@dataclass(frozen=True)
class Blocks:
    """The blocks ``first + k``, for each ``k`` that has no bit outside ``varying``."""

    first: int
    varying: int

    def __len__(self) -> int:
        return 1 << self.varying.bit_count()


@dataclass(frozen=True)
class Job:
    """One product of sums. It ``overwrites`` its blocks of the product if no earlier job has them.

    A public block is twice as long as the others, and overlaps the next by half.
    """

    public: Blocks
    secret: Blocks
    product: Blocks
    overwrites: bool


def _jobs(levels: int) -> tuple[Job, ...]:
    """The two orders take turns, so that the first job, which the tile awaits, has short sums."""
    orders = [(_TOP, _BOTTOM, _BOTH) if n % 2 else (_BOTH, _TOP, _BOTTOM) for n in range(levels)]
    every = (1 << levels) - 1
    jobs = []
    for parts in product(*orders):
        both, top, bottom = (
            sum((part == which) << level for level, part in enumerate(parts))
            for which in (_BOTH, _TOP, _BOTTOM)
        )
        jobs.append((Blocks(every - top, every - both), Blocks(top, both), Blocks(bottom, both)))
    first_written = jobs[0][2].varying
    return tuple(Job(*job, overwrites=job[2].varying == first_written) for job in jobs)


@dataclass(frozen=True)
class MultiplierPlan:
    """How :class:`MaskedMultiplier` multiplies modulo X^``length`` - 1."""

    length: int
    tile_bits: int = WORD_BITS

    def __post_init__(self) -> None:
        check_range("length", self.length, 1)
        check_choice("tile_bits", self.tile_bits, TILE_BITS)

    def _squares(self, levels: int) -> int:
        """Enough to hold the operand, and to hide a job's gathering and a row's scattering."""
        squares = ceil_div(self.length, 2 * self.tile_bits << levels)
        while (2 * squares << levels) + _GATHER_CYCLES > TILES_PER_SQUARE * squares**2:
            squares += 1
        return squares

    @cached_property
    def levels(self) -> int:
        """The outer levels: as many as give the fewest tiles."""
        return min(range(1, _MOST_LEVELS + 1), key=lambda n: 3**n * self._squares(n) ** 2)

    @cached_property
    def squares(self) -> int:
        """The squares in a row, and in a column, of a job."""
        return self._squares(self.levels)

    @cached_property
    def jobs(self) -> tuple[Job, ...]:
        return _jobs(self.levels)

    @property
    def block_lines(self) -> int:
        return 2 * self.squares

    @property
    def lines(self) -> int:
        """Of a secret operand, and of the product, with their padding."""
        return self.block_lines << self.levels

    @property
    def line_words(self) -> int:
        return self.tile_bits // WORD_BITS

    @property
    def words(self) -> int:
        return self.lines * self.line_words

    @property
    def tiles(self) -> int:
        return len(self.jobs) * TILES_PER_SQUARE * self.squares**2

    @property
    def cycles(self) -> int:
        """From ``start`` until the product can be read, and the next can start."""
        gathering = self.block_lines * len(self.jobs[0].secret)
        scattering = 2 * len(self.jobs[-1].product)
        return gathering + self.tiles + _DRAIN_CYCLES + scattering

    @property
    def secret_depth(self) -> int:
        """The words of the secret memory. Those after the slots are the user's."""
        return 1 << address_bits(SECRET_SLOTS * self.words + _SPARE_WORDS)

    @property
    def public_depth(self) -> int:
        return PUBLIC_SLOTS * 2 * self.words
