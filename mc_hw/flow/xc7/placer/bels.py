"""From units in slots to nextpnr's names of bels."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from .anneal import SLOTS, Layout
from .fabric import Fabric
from .units import Kind, Unit


def _bels_of_site(site: str, units: Sequence[Unit]) -> Iterator[tuple[str, str]]:
    if units[0].kind == Kind.HALF_RAM:
        for half, unit in enumerate(units):
            for cell, bel in unit.cells.items():
                yield cell.name, f"{site.partition('/')[0]}/RAMB18_X0Y{half}.{bel}"
        return
    if units[0].kind >= Kind.CARRY:
        yield from ((cell.name, f"{site}.{bel}") for cell, bel in units[0].cells.items())
        return
    # The LUTs fill the slice from one end and the lone flip-flops from the other.
    luts = sorted(
        (unit for unit in units if unit.kind == Kind.LOGIC),
        key=lambda unit: unit.controls is None,
    )
    flops: list[Unit | None] = [unit for unit in units if unit.kind == Kind.FLOP]
    for letter, lut, flop in zip_longest("ABCD", luts, [None] * (4 - len(flops)) + flops):
        bels = dict(lut.cells) if lut else {}
        for cell in flop.cells if flop else ():
            bels[cell] = "5FF" if "FF" in bels.values() else "FF"
        yield from ((cell.name, f"{site}.{letter}{bel}") for cell, bel in bels.items())


def name_bels(units: Sequence[Unit], fabric: Fabric, layout: Layout) -> dict[str, str]:
    """The bel of each cell."""
    slots = layout.occupant.reshape(-1, SLOTS)
    return {
        cell: bel
        for site in np.flatnonzero((slots >= 0).any(axis=1))
        for cell, bel in _bels_of_site(
            fabric.names[site], [units[n] for n in slots[site] if n >= 0]
        )
    }
