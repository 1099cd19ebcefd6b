"""A second router, which knows the delays that nextpnr's does not.

nextpnr takes a LUT's pins, and a way through a LUT, to be all but free, though the slowest pin
costs half a nanosecond. This one routes the decoded design again by Project X-Ray's delays, and
gives each LUT's latest input its fastest pin. Clocks and constants keep nextpnr's routes.
"""

from pathlib import Path

import numpy as np

from ....tools.cache import cached, source_digest
from ..constraints import Constraints
from ..decode import decode
from ..fasm import Fabric, fasm_lines
from ..fasm_text import rewrite
from ..native import Shared
from ..nextpnr import Progress
from ..parts import Part
from ..timing import Graph
from .boxes import boxes_of
from .changes import changes
from .connections import Connections

__all__: list[str] = []

_HERE = Path(__file__).parent
_SHARED_MODULES = ("circuit", "constraints", "fasm_text", "logic", "native", "timing")
_SOURCES = ("router/*.*", "decode/*.py", *(f"{name}.py" for name in _SHARED_MODULES))
_PIPS_A_CONNECTION = 40


def _rerouted(fasm: str, part: Part, constraints: Constraints) -> str:
    chip = decode(part, Fabric(part).assemble(fasm_lines(fasm)))
    if chip.faults:
        return fasm  # for the check to report
    boxes = boxes_of(chip.routing.nodes)
    moved = Connections(chip, boxes)
    room = _PIPS_A_CONNECTION * len(moved.nets)
    shared = Shared(
        _HERE / "negotiate.c",
        **boxes.fields,
        **moved.net_fields(),
        **moved.timing_fields(Graph(chip, constraints)),
        room=room,
        chosen_pips=np.zeros((room, 3), np.int32),
        chosen_target=np.zeros(len(moved.nets)),
    )
    if (count := shared.call("negotiate")) < 0:
        return fasm
    pips, targets = shared.arrays["chosen_pips"][:count], shared.arrays["chosen_target"].tolist()
    return rewrite(fasm, changes(fasm, chip, boxes, moved, pips, targets), "rerouted")


def reroute(fasm: str, part: Part, constraints: Constraints, progress: Progress) -> str:
    """The same design with better routes, or with its old ones if none are found. It is cached."""

    def make(folder: Path) -> None:
        progress("Rerouting for the latest paths")
        (folder / "rerouted.fasm").write_text(_rerouted(fasm, part, constraints))

    sources = source_digest(_HERE.parent, _SOURCES)
    return cached("rerouted.fasm", [fasm, sources, part, constraints], make).read_text()
