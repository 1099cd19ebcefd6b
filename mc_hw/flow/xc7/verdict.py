"""The timing of a verified bitstream, in the names of its design."""

from .compare import Comparison
from .decode.chip import Check
from .nextpnr import Verdict
from .timing import Analysis


def verdict_of(analysis: Analysis, names: Comparison) -> Verdict | None:
    """``None`` if no path joins two registers of one clock."""

    def pin_of(end: Check) -> str:
        return f"the input {end.pin} of {names.cell_name(end.cell)}"

    if (worst := analysis.worst) is None:
        return None
    route = dict.fromkeys(filter(None, map(names.net_name, worst.nets)))
    text = f"{worst.period:.1f} ns: {' -> '.join([*route, pin_of(worst.end)])}"
    race = f"the path to {pin_of(analysis.races[0].end)}" if analysis.races else None
    return Verdict(1000 / worst.period, worst.target_mhz, text, race)
