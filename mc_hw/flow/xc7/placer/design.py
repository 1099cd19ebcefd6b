"""The units and their nets as arrays."""

from collections import Counter

import numpy as np

from .fabric import Floats
from .timing import Timing
from .units import FLOP, RAM18, RAM36, Kind, Packing


class Design:
    """Net n joins the units ``pins[starts[n]:starts[n + 1]]``. Absent numbers are -1."""

    def __init__(self, packing: Packing, goal: float) -> None:
        self.units = units = packing.units
        index = {unit: number for number, unit in enumerate(units)}
        sets = {c: n for n, c in enumerate(dict.fromkeys(u.controls for u in units))} | {None: -1}
        self.kind = np.array([unit.kind for unit in units], np.int32)
        self.controls = np.array([sets[unit.controls] for unit in units], np.int32)
        self.above = np.array([index[u.above] if u.above else -1 for u in units], np.int32)

        # Nets between the same units are one net of more weight.
        nets: Counter[tuple[int, ...]] = Counter()
        for net, driver in packing.driver.items():
            ends = {packing.unit_of[cell] for cell in (driver, *(c for c, _ in packing.users[net]))}
            joined = tuple(sorted(index[unit] for unit in ends if unit.kind != Kind.PAD))
            if len(joined) > 1:
                nets[joined] += 1
        self.pins = np.array([unit for net in nets for unit in net], np.int32)
        self.starts = np.cumsum([0, *map(len, nets)]).astype(np.int32)
        self.weights = np.array(list(nets.values()), np.float32)
        # Block RAM needs its data held for longer than a neighbouring flip-flop holds it.
        hasty = {
            (index[packing.unit_of[driver]], index[packing.unit_of[cell]])
            for net, driver in packing.driver.items()
            for cell, port in packing.users[net]
            if driver.type == FLOP and cell.type in (RAM18, RAM36) and port.startswith("DI")
        }
        self.kept_apart = np.array(sorted(hasty), np.int32).reshape(-1, 2).T
        self.timing = Timing(packing, index, goal)

    @property
    def lut_area(self) -> Floats:
        """The share of a slice's LUTs that each unit takes."""
        return (self.kind == Kind.LOGIC) / 4 + np.isin(self.kind, (Kind.CARRY, Kind.MEMORY))

    @property
    def flop_area(self) -> Floats:
        """The share of the slices that its set of controls needs, which no other set can use."""
        member = (self.controls >= 0) & (self.kind <= Kind.FLOP)
        sets, is_flop = self.controls[member], self.kind[member] == Kind.FLOP
        paired = np.bincount(sets, ~is_flop)
        alone = np.bincount(sets, is_flop)
        slices = np.ceil((np.maximum(paired, alone) + np.minimum(paired, alone) / 2) / 4)
        area = np.isin(self.kind, (Kind.CARRY, Kind.MEMORY)).astype(float)
        area[member] = slices[sets] / np.bincount(sets)[sets]
        return area
