"""The tuning knobs of the Classic McEliece core."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...checks import check_choice, check_range
from ...gates.gf.folded_vector import FOLDS
from ...spec import McElieceParameters
from ..engine.config import HashConfig


@dataclass(frozen=True, kw_only=True)
class McElieceConfig(HashConfig):
    """Trades area for cycles. No knob changes a result. ``"fast"`` starts from the defaults."""

    mergers: int = 13
    """Levels of the field ordering's merge sort that work at once; a set has m of them."""

    switches: int = 4
    """Switches of the Beneš network in a cycle."""

    bm_digit_bits: int = 2
    """Bits of a field product that Berlekamp-Massey handles in a cycle."""

    block: int = 64
    """Columns that key generation eliminates in one sweep, and rows of the key that it makes."""

    folds: int = 1
    """Cycles for a column of the matrix, or for a value of a polynomial: fewer multipliers."""

    look_ahead: bool = True
    """Whether key generation prepares the next attempt meanwhile, in a second set of tables."""

    paired_fill: bool = True
    """Whether key generation fills two of its tables of sums at once."""

    half_syndrome: bool = True
    """Whether DECAP's syndrome visits only C0's ones or only its zeros, whichever are fewer."""

    wide_search: bool = True
    """Whether a search for roots without folds tries 15 points in a cycle, or 6 if m = 13."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("mergers", self.mergers, 1, 16)
        check_choice("switches", self.switches, (1, 2, 4, 8))
        check_range("bm_digit_bits", self.bm_digit_bits, 1, 4)
        check_choice("block", self.block, (8, 16, 32, 64))
        check_choice("folds", self.folds, FOLDS)
        for switch in ("look_ahead", "paired_fill", "half_syndrome", "wide_search"):
            check_choice(switch, getattr(self, switch), (True, False))


PROFILES = {
    "fast": McElieceConfig(),
    "small": McElieceConfig(
        keccak_slices=8,
        mergers=1,
        switches=1,
        bm_digit_bits=1,
        block=16,
        folds=4,
        look_ahead=False,
        paired_fill=False,
        half_syndrome=False,
        wide_search=False,
    ),
}


def mceliece_profiles(params: McElieceParameters) -> Mapping[str, McElieceConfig]:
    """A paired fill takes three flip-flops for each row, and saves the larger sets less."""
    return PROFILES if params.m <= 12 else PROFILES | {"fast": McElieceConfig(paired_fill=False)}
