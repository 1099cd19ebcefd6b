"""Where a part has slices and block RAMs."""

import json
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

# A step between columns costs this many rows, in delay and in wires alike.
COLUMN_PITCH = 1.5
_RAM_ROWS = 5


class Site(IntEnum):
    LOGIC = 0
    MEMORY = 1  # a slice whose LUTs can be RAM
    RAM = 2


_SITES = {"A6LUT": Site.LOGIC, "memory": Site.MEMORY, "RAMB36E1": Site.RAM}


class Fabric:
    """The sites, on a grid that counts only the columns and rows that have switch boxes."""

    def __init__(self, survey: Path) -> None:
        found = sorted(json.loads(survey.read_text()))
        columns = np.unique([x for _, _, x, _ in found])
        rows = np.unique([y for _, _, _, y in found])
        self.shape = len(columns), len(rows)
        names, kinds, x, y = zip(*(site for site in found if site[1] in _SITES), strict=True)
        self.names: tuple[str, ...] = names
        self.kind = np.array([_SITES[kind] for kind in kinds], np.int32)
        self.column = np.searchsorted(columns, x).astype(np.int32)
        self.row = np.searchsorted(rows, y).astype(np.int32)
        self.row[self.kind == Site.RAM] -= _RAM_ROWS // 2  # named after its lowest row
        self.position = np.stack([COLUMN_PITCH * self.column, self.row]).astype(np.float32)

        # A tile has two slices. A carry chain runs up one of them.
        self.at = np.full((*self.shape, 2), -1, np.int32)
        half = np.array([name.endswith("SLICE_X1Y0") for name in names], np.int32)
        self.at[self.column, self.row, half] = np.arange(len(names))
        self.above = np.where(self.row > 0, self.at[self.column, self.row - 1, half], -1)
