"""The tuning knobs of the HQC core."""

from dataclasses import dataclass

from ...checks import check_choice, check_range
from ..engine.config import HashConfig


@dataclass(frozen=True, kw_only=True)
class HQCConfig(HashConfig):
    """Trades area for cycles. No knob changes a result. The defaults are the profile ``"fast"``."""

    lanes: int = 16
    """Positions of a sparse vector that the multiplier handles in one pass."""

    rm_points: int = 16
    """Values of the Reed-Muller decoder's 128-point transform in a cycle."""

    rs_digit_bits: int = 2
    """Bits of a field product that the Reed-Solomon decoder handles in a cycle."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("lanes", self.lanes, 1, 64)
        check_choice("rm_points", self.rm_points, (2, 4, 8, 16, 32, 64))
        check_choice("rs_digit_bits", self.rs_digit_bits, (1, 2, 4))


PROFILES = {
    "fast": HQCConfig(),
    "small": HQCConfig(keccak_slices=8, lanes=2, rm_points=4, rs_digit_bits=1),
}
