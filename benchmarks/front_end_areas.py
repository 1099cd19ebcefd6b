"""What a front end adds to a core: its area round a stand-in, less that of the stand-in."""

from dataclasses import asdict
from typing import Any

from formal.claims.buses import StandIn
from mc_hw.bus import APB, AXI4Lite, Wishbone
from mc_hw.flow import synthesize

_FRONT_ENDS: dict[str, tuple[Any, int, dict[str, bool]]] = {
    "AXI4-Lite, width 64": (AXI4Lite, 64, {}),
    "Wishbone, width 512": (Wishbone, 512, {}),
    "APB, width 64": (APB, 64, {}),
    "the same with `--entropy-port`": (APB, 64, {"entropy_port": True}),
}


def measure() -> dict[str, Any]:
    added = {}
    for label, (kind, width, ports) in _FRONT_ENDS.items():
        whole = asdict(synthesize(kind(StandIn(width=width), **ports)))
        core = asdict(synthesize(StandIn(width=width)))
        added[label] = {resource: whole[resource] - core[resource] for resource in whole}
    return added
