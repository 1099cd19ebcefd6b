"""Runs inside nextpnr, which provides ``ctx``: ties each packed cell to the place chosen for it."""

import json
from pathlib import Path
from typing import Any

context: Any = globals()["ctx"]
for cell, bel in json.loads(Path("placement.json").read_text()).items():
    context.cells[cell].setAttr("BEL", bel)
