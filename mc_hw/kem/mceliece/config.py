"""The tuning knobs of the Classic McEliece core."""

from dataclasses import dataclass

from ...checks import check_choice, check_range
from ...gates.gf.folded_vector import FOLDS
from ..engine.config import HashConfig


@dataclass(frozen=True, kw_only=True)
class McElieceConfig(HashConfig):
    """Trades area for cycles. No knob changes a result. The defaults are the profile ``"fast"``."""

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

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("mergers", self.mergers, 1, 16)
        check_choice("switches", self.switches, (1, 2, 4, 8))
        check_range("bm_digit_bits", self.bm_digit_bits, 1, 4)
        check_choice("block", self.block, (8, 16, 32, 64))
        check_choice("folds", self.folds, FOLDS)
        check_choice("look_ahead", self.look_ahead, (True, False))


PROFILES = {
    "fast": McElieceConfig(),
    "small": McElieceConfig(
        keccak_slices=8, mergers=1, switches=1, bm_digit_bits=1, block=16, folds=4, look_ahead=False
    ),
}
