"""Runs inside nextpnr, which provides ``ctx``: lists the part's slices and block RAMs."""

import json
from pathlib import Path
from typing import Any

context: Any = globals()["ctx"]
sites = []
for bel in context.getBels():
    site, _, name = bel.rpartition(".")
    if name in ("A6LUT", "RAMB36E1", "DSP48E1"):
        place = context.getBelLocation(bel)
        stores = name == "A6LUT" and bool(context.getBelPinWire(bel, "WE"))
        sites.append([site, "memory" if stores else name, place.x, place.y])
Path("sites.json").write_text(json.dumps(sites))
