"""The area of HQC's exported Verilog, which is what most users synthesize."""

from dataclasses import asdict
from typing import Any

from mc_hw.flow.exported import exported_area
from mc_hw.kem import HQC

from .runs import WIDTHS

_CORES = (("hqc-1", ()), ("hqc-5", (1, 3, 5)))


def measure() -> dict[str, Any]:
    cores = [
        {
            "set": name,
            "levels": levels,
            "profile": profile,
            "area": asdict(exported_area(HQC(name, profile=profile, width=width, levels=levels))),
        }
        for name, levels in _CORES
        for profile, width in WIDTHS.items()
    ]
    return {"cores": cores}
