"""Place and route: the one way in which nextpnr is run."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...checks import check_range
from ...tools.cache import cache_path, cached, source_digest
from ...tools.errors import ToolError
from .artix7 import chip_database_arguments, nextpnr
from .constraints import Constraints
from .parts import Part

# `static` leaves alone the cells that our placer has placed.
_PLACE_AND_ROUTE = ["--placer", "static", "--router", "router2"]
_HERE = Path(__file__).parent
_PLACER = _HERE / "placer"
_HOOKS = [
    _PLACER / "assign_hook.py",
    _HERE / "byte_enable_hook.py",
    _HERE / "ram_clock_hook.py",
]
_TWIN = "$RAMB36"  # what the last hook appends to a clock's name
# Left alone, nextpnr would reroute a hopeless path for 1,500 rounds.
_LAST_REROUTE = "iter=250 wires"
MAX_SEED = 2**31 - 1

Progress = Callable[[str], object]


class Verdict(NamedTuple):
    """The clock with the least margin, its longest path as text, and a missed hold time if any."""

    fmax_mhz: float
    target_mhz: float
    critical_path: str
    race: str | None


class Bel(NamedTuple):
    """A place on the die's grid, a site there, and a part of that."""

    x: int
    y: int
    site: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Routed:
    """nextpnr's results, in the cache."""

    folder: Path
    log: Path

    def fasm(self) -> str:
        return (self.folder / "top.fasm").read_text()

    def bels(self) -> dict[str, Bel]:
        """Where it says that each cell is."""
        placed = json.loads((self.folder / "bels.json").read_text())
        return {cell: Bel(*bel) for cell, bel in placed.items()}

    def estimate(self) -> Verdict | None:
        """Its own timing, which leaves much out. ``None`` if no path joins two registers."""
        bounds = _bounds(json.loads((self.folder / "report.json").read_text()))
        worst = min(bounds, key=lambda bound: bound[0] / bound[1], default=None)
        race = "a path" if (self.folder / "hold_missed").exists() else None
        return worst and Verdict(worst[0], worst[1], _describe(worst[2]), race)


def _give_up_in_time(line: str) -> None:
    if _LAST_REROUTE in line:
        raise ToolError(f"nextpnr was stopped at {_LAST_REROUTE!r}")


def _bels(routed: Path) -> dict[str, Bel]:
    (module,) = json.loads(routed.read_text())["modules"].values()
    found = {
        name: re.fullmatch(r"X(\d+)Y(\d+)/(\w+)\.(.+)", cell["attributes"]["NEXTPNR_BEL"])
        for name, cell in module["cells"].items()
    }
    return {name: Bel(int(m[1]), int(m[2]), m[3], m[4]) for name, m in found.items() if m}


def _bounds(report: Mapping[str, Any]) -> Iterator[tuple[float, float, list[dict[str, Any]]]]:
    """Each rate that bounds a clock, with that clock's target and the path that sets the rate."""
    for found in report["critical_paths"]:
        clocks = [found[end].partition(" ")[2] for end in ("from", "to")]
        source, sink = (clock.removesuffix(_TWIN) for clock in clocks)
        if source == sink and source in report["fmax"]:
            rate = report["fmax"][source]["achieved"]
            if clocks != [source, sink]:
                rate = 1000 / sum(step["delay"] for step in found["path"])
            yield rate, report["fmax"][source]["constraint"], found["path"]


def _describe(path: list[dict[str, Any]]) -> str:
    """A path by the nets on it that have a name in the source."""
    total = sum(step["delay"] for step in path)
    wires = [step for step in path if step["type"] == "routing"]
    nets = [step["net"] for step in wires if not step["net"].startswith("$")]
    ends = [step["to"]["cell"] for step in path[-1:] if not step["to"]["cell"].startswith("$")]
    route = " -> ".join([*nets, *ends]) or "no net on it has a name"
    routing = sum(step["delay"] for step in wires)
    return f"{total:.1f} ns, of which {routing:.1f} in routing over {len(wires)} nets: {route}"


def place_and_route(
    netlist: str,
    part: Part,
    constraints: Constraints,
    *,
    seed: int,
    progress: Progress,
    reroute_late: bool = False,
) -> Routed:
    """``netlist`` is Yosys's JSON. The placement and the routing are cached apart.

    With ``reroute_late``, the router goes on until no path is late, or fails.
    """
    check_range("seed", seed, 1, MAX_SEED)
    router, xdc, mhz = nextpnr(), constraints.xdc(), constraints.mhz
    design = ["--device", str(part), "--json", "top.json", "-o", "xdc=top.xdc"]
    common = [hashlib.sha256(netlist.encode()).hexdigest(), xdc, design, mhz, seed, router.version]

    def run(folder: Path, arguments: list[str], log: Path) -> None:
        (folder / "top.xdc").write_text(xdc)
        (folder / "top.json").write_text(netlist)
        files = [*chip_database_arguments(router, part.fabric), *design, "--log", str(log)]
        try:
            router.run([*files, *arguments], folder, watch=_give_up_in_time)
        except ToolError as error:
            raise ToolError(f"{error}\nThe log is {log}") from error

    def make_placement(folder: Path) -> None:
        from .placer import place  # SciPy is slow to load

        progress(f"Placing on the {part}")
        arguments = ["--quiet", "--pre-pack", str(_PLACER / "survey_hook.py"), "--pack-only"]
        run(folder, [*arguments, "--write", "packed.json"], cache_path("packing.log", common))
        bels = place(folder / "packed.json", folder / "sites.json", mhz=mhz, seed=seed)
        (folder / "placement.json").write_text(json.dumps(bels))

    sources = source_digest(_PLACER, ["*.py", "*.c"])
    placement = cached("placement.json", [common, sources], make_placement).read_text()

    arguments = ["--freq", str(mhz), "--seed", str(seed), "--timing-allow-fail", *_PLACE_AND_ROUTE]
    arguments += ["-o", "fasm=routing/top.fasm", "--report", "routing/report.json"]
    # It prints its rounds unless it is quiet.
    arguments += ["--write", "routed.json", "--tmg-ripup" if reroute_late else "--quiet"]
    inputs = [common, placement, arguments, [hook.read_text() for hook in _HOOKS]]
    # Outside the result, so that it can be followed, and outlives a failure.
    log = cache_path("nextpnr.log", inputs)

    def make_routing(folder: Path) -> None:
        progress(f"Routing, with the log in {log}")
        (folder / "routing").mkdir()
        (folder / "placement.json").write_text(placement)
        hooks = [argument for hook in _HOOKS for argument in ("--pre-place", str(hook))]
        run(folder, [*hooks, *arguments], log)
        (folder / "routing/bels.json").write_text(json.dumps(_bels(folder / "routed.json")))
        if "Hold/min time violation" in log.read_text(errors="replace"):
            (folder / "routing/hold_missed").touch()

    return Routed(folder=cached("routing", inputs, make_routing), log=log)
