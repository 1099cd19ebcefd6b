"""The area of HQC's exported Verilog, which is what most users synthesize."""

from dataclasses import asdict
from typing import Any

from mc_hw.flow.exported import exported_area
from mc_hw.kem import HQC

from .runs import WIDTHS

CORES = [
    (name, levels, profile)
    for name, levels in (("hqc-1", ()), ("hqc-5", (1, 3, 5)))
    for profile in ("fast", "small", "tiny")
]


def measure() -> dict[str, Any]:
    cores = [
        {
            "set": name,
            "levels": levels,
            "profile": profile,
            "area": asdict(
                exported_area(HQC(name, profile=profile, width=WIDTHS[profile], levels=levels))
            ),
        }
        for name, levels, profile in CORES
    ]
    return {"cores": cores}
