"""The tuning knobs that both schemes have."""

from dataclasses import dataclass

from ...checks import check_choice
from ...gates.keccak.permutation import ROUNDS_PER_CYCLE


@dataclass(frozen=True, kw_only=True)
class HashConfig:
    keccak_rounds_per_cycle: int = 1
    """Keccak rounds in a cycle."""

    keccak_slices: int = 64
    """Bits of each Keccak lane in a cycle: all 64, or 8."""

    def __post_init__(self) -> None:
        check_choice("keccak_rounds_per_cycle", self.keccak_rounds_per_cycle, ROUNDS_PER_CYCLE)
        check_choice("keccak_slices", self.keccak_slices, (8, 64))
        if self.keccak_slices != 64:
            check_choice(
                "keccak_rounds_per_cycle, with keccak_slices=8,", self.keccak_rounds_per_cycle, (1,)
            )
