"""The tuning knobs of the Classic McEliece core."""

from dataclasses import dataclass

from ..._checks import check_choice, check_range
from ...gates._keccak import ROUNDS_PER_CYCLE


@dataclass(frozen=True, kw_only=True)
class McElieceConfig:
    """Trades area for cycles. No knob changes a result. The defaults are the profile ``"fast"``."""

    keccak_rounds: int = 1
    """Keccak rounds in a cycle."""

    mergers: int = 13
    """Levels of the field ordering's merge sort that work at once; a set has m of them."""

    switches: int = 4
    """Switches of the Beneš network in a cycle."""

    bm_digit_bits: int = 2
    """Bits of a field product that Berlekamp-Massey handles in a cycle."""

    block: int = 64
    """Columns that key generation eliminates in one sweep, and rows of the key that it makes."""

    def __post_init__(self) -> None:
        check_choice("keccak_rounds", self.keccak_rounds, ROUNDS_PER_CYCLE)
        check_range("mergers", self.mergers, 1, 16)
        check_choice("switches", self.switches, (1, 2, 4, 8))
        check_range("bm_digit_bits", self.bm_digit_bits, 1, 4)
        check_choice("block", self.block, (8, 16, 32, 64))


PROFILES = {"fast": McElieceConfig()}
