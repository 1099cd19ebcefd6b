"""What each knob costs: the area of the parts that it sizes, in both profiles."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from amaranth.hdl import UnusedElaboratable

from mc_hw.flow import synthesize
from mc_hw.kem import HQC, HQCConfig, McEliece

_PARTS = {
    (HQC, "hqc-1"): {
        "sponge": "keccak_slices datapath_bits",
        "multiplier": "lanes datapath_bits",
        "rm_decoder": "rm_points",
        "rs_decoder": "rs_digit_bits",
    },
    (McEliece, "mceliece348864f"): {
        "sorter": "mergers",
        "benes": "switches",
        "berlekamp_massey": "bm_digit_bits",
        "matrix": "block folds paired_fill",
        "transposer": "block folds",
        "syndrome": "folds",
        "ciphertext_bits": "half_syndrome",
        "evaluator": "folds wide_search",
        "goppa_polynomial": "folds",
        "tables": "look_ahead",
    },
}


def _parts() -> Iterator[dict[str, Any]]:
    for (scheme, name), parts in _PARTS.items():
        cores: dict[str, Any] = {each: scheme(name, profile=each) for each in ("fast", "small")}
        engines = {profile: core._engine() for profile, core in cores.items()}
        for part, knobs in parts.items():
            found: dict[str, Any] = {"set": name, "part": part}
            for profile, core in cores.items():
                settings = {knob: getattr(core.config, knob) for knob in knobs.split()}
                area = synthesize(engines[profile].parts[part])
                found[profile] = {"knobs": settings, **asdict(area)}
            yield found


def measure() -> dict[str, Any]:
    warnings.simplefilter("ignore", UnusedElaboratable)
    core: Any = HQC("hqc-1", profile=HQCConfig(keccak_rounds_per_cycle=2))
    sponge = synthesize(core._engine().parts["sponge"])
    return {"parts": list(_parts()), "sponge_of_two_rounds": asdict(sponge)}
