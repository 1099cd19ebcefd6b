"""The tuning knobs of the HQC core, and their presets."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ...checks import check_choice, check_range
from ...gates.masked.multiplier_plan import TILE_BITS
from ...spec import HQCParameters
from ...spec.hqc import HQC_1
from ..engine.config import HashConfig
from ..shell.ports import KEM_OPS, Op


@dataclass(frozen=True, kw_only=True)
class HQCConfig(HashConfig):
    """Trades area for cycles. No knob changes a result.

    The defaults are the profile ``"fast"`` of every set but hqc-1.
    """

    lanes: int = 16
    """Positions of a sparse vector that the multiplier handles in one pass."""

    rm_points: int = 16
    """Values of the Reed-Muller decoder's 128-point transform in a cycle."""

    rs_digit_bits: int = 2
    """Bits of each field product that the Reed-Solomon decoder handles in a cycle, or 0 for one
    product after the other."""

    datapath_bits: int = 128
    """Bits in a word between the units: 128, or 8 with a multiplier that works in segments."""

    serial_sampler: bool = False
    """One small sampler for all vectors, which takes several cycles for a draw."""

    store_readers: int = 2
    """Copies of the memory for keys and ciphertexts. With 2, hashing runs beside other work."""

    queue_draws: bool = False
    """In v5.1, keep draws in memory, so that the sponge does not wait for a sampler."""

    keep_h: bool = False
    """In v5.1, keep h with the loaded key in place of H(pk), which each DECAP then hashes anew."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("lanes", self.lanes, 1, 64)
        check_choice("rm_points", self.rm_points, (1, 2, 4, 8, 16, 32, 64))
        check_choice("rs_digit_bits", self.rs_digit_bits, (0, 1, 2, 4))
        check_choice("datapath_bits", self.datapath_bits, (8, 128))
        check_choice("store_readers", self.store_readers, (1, 2))
        for flag in ("serial_sampler", "queue_draws", "keep_h"):
            check_choice(flag, getattr(self, flag), (True, False))


@dataclass(frozen=True, kw_only=True)
class MaskedConfig:
    """Chooses the masked engine, and tunes it. The defaults are the profile ``"masked"``."""

    tile_bits: int = 128
    """Rows and columns of the tile that the multiplier handles in a cycle: 128 or 256."""

    def __post_init__(self) -> None:
        check_choice("tile_bits", self.tile_bits, TILE_BITS)


MASKED = "masked"
_TINY = HQCConfig(
    keccak_slices=8,
    lanes=1,
    rm_points=1,
    rs_digit_bits=0,
    datapath_bits=8,
    serial_sampler=True,
    store_readers=1,
)
_SMALL = replace(_TINY, lanes=4, store_readers=2, queue_draws=True)
_SMALL_WITH_LEVELS = replace(
    _SMALL, lanes=3, rm_points=4, rs_digit_bits=1, serial_sampler=False, queue_draws=False
)
_FASTEST = HQCConfig(lanes=26, rm_points=32, queue_draws=True, keep_h=True)


def hqc_profiles(
    params: HQCParameters, ops: Collection[Op] = KEM_OPS, levels: Collection[int] = ()
) -> Mapping[str, HQCConfig]:
    """The presets of the knobs, and so not ``MASKED``.

    More lanes would push a core without DECAP off an xc7a35t, and hqc-3 off an xc7a100t.
    """
    has_room = params == HQC_1 and Op.DECAP in ops
    return {
        "fast": _FASTEST if has_room else HQCConfig(),
        "small": _SMALL_WITH_LEVELS if len(levels) > 1 else _SMALL,
        "tiny": _TINY,
    }
