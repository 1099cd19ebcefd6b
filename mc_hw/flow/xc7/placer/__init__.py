"""A placer for the cells that nextpnr has packed.

nextpnr's own placers overlook which slices can hold memory and which flip-flops can share one, and
do not finish a design that fills most of a part. This one spreads the design out, puts it in slots,
and anneals it, all with an eye on the longest paths. nextpnr then checks the result.
"""

from pathlib import Path

from ....tools.netlist import Netlist
from .anneal import Layout
from .bels import name_bels
from .design import Design
from .fabric import Fabric
from .spread import spread
from .units import Packing, UnknownCell

__all__: list[str] = []

_FEWEST_UNITS = 100
_MARGIN = 0.8  # the router's detours come on top of the estimated delays


def place(packed: Path, survey: Path, *, mhz: float, seed: int) -> dict[str, str]:
    """The bel of each cell. A design that is tiny or has unusual cells is left to nextpnr."""
    try:
        packing = Packing(Netlist(packed.read_text()))
    except UnknownCell:
        return {}
    if len(packing.units) < _FEWEST_UNITS:
        return {}
    design, fabric = Design(packing, goal=_MARGIN * 1000 / mhz), Fabric(survey)
    layout = Layout(design, fabric, spread(design, fabric, seed), seed)
    layout.anneal()
    return name_bels(design.units, fabric, layout)
