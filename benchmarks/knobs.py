"""What each knob costs: the area of the parts that it sizes, in both profiles."""

import warnings
from collections.abc import Iterator
from typing import Any

from amaranth.hdl import UnusedElaboratable

from mc_hw.flow import synthesize
from mc_hw.kem import HQC, HQCConfig, McEliece

_PARTS = {
    (HQC, "hqc-1"): {
        "sponge": "keccak_slices",
        "multiplier": "lanes",
        "rm_decoder": "rm_points",
        "rs_decoder": "rs_digit_bits",
    },
    (McEliece, "mceliece348864f"): {
        "sorter": "mergers",
        "benes": "switches",
        "berlekamp_massey": "bm_digit_bits",
        "matrix": "block folds",
        "transposer": "block folds",
        "syndrome": "folds",
        "evaluator": "folds",
        "goppa_polynomial": "folds",
        "tables": "look_ahead",
    },
}
HEADINGS = ["knobs, `fast` → `small`", "LUT, `fast`", "`small`", "BRAM36, `fast`", "`small`"]


def sponge_luts(*, rounds_per_cycle: int) -> int:
    warnings.simplefilter("ignore", UnusedElaboratable)
    core: Any = HQC("hqc-1", profile=HQCConfig(keccak_rounds_per_cycle=rounds_per_cycle))
    return synthesize(core._engine().parts["sponge"]).lut


def rows() -> Iterator[list[object]]:
    warnings.simplefilter("ignore", UnusedElaboratable)
    for (scheme, name), parts in _PARTS.items():
        cores: list[Any] = [scheme(name, profile=profile) for profile in ("fast", "small")]
        engines = [core._engine() for core in cores]
        for part, knobs in parts.items():
            fast, small = (synthesize(engine.parts[part]) for engine in engines)
            changes = (
                f"`{knob}` {' → '.join(str(getattr(core.config, knob)) for core in cores)}"
                for knob in knobs.split()
            )
            label = f"{name.removeprefix('mceliece')}: {part.replace('_', ' ')}"
            yield [label, ", ".join(changes), fast.lut, small.lut, fast.bram, small.bram]
