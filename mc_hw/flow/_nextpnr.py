"""Place and route: the one way in which nextpnr is run."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._checks import check_range
from ._artix7 import chip_database_arguments, nextpnr
from ._parts import Part
from ._synthesis import Area, Synthesized
from ._tools import ToolError, cache_path, cached

# `static` leaves alone the cells that our placer has placed.
_PLACE_AND_ROUTE = ["--placer", "static", "--router", "router2"]
# A greedier search than the router's default, which takes far longer.
_SETTINGS = {"router2/estimateWeight": "1.75"}
_PLACER = Path(__file__).with_name("placer")
_RAM_CLOCK_HOOK = Path(__file__).with_name("_ram_clock_hook.py")
_TWIN = "$RAMB36"  # what that hook appends to a clock's name
# Left alone, nextpnr would reroute a hopeless path for 1,500 rounds.
_LAST_REROUTE = "iter=250 wires"
MAX_SEED = 2**31 - 1

Progress = Callable[[str], object]


@dataclass(frozen=True, kw_only=True)
class Timing:
    """nextpnr's estimate of the clock rate, and the ``area`` that it routed.

    Of several clocks, this is the one with the least margin. ``critical_path`` is text for people,
    and ``log`` is nextpnr's, in the cache.
    """

    part: str
    fmax_mhz: float
    area: Area
    critical_path: str
    log: Path


@dataclass(frozen=True, kw_only=True)
class Routed:
    """``block_rams`` has the parameters that are widths, for the RAMB36 at each grid position."""

    timing: Timing
    target_mhz: float
    met: bool
    holds: bool
    fasm: Path
    block_rams: Mapping[tuple[int, int], Mapping[str, int]]


def pin_constraints(pins: Iterable[tuple[str, str, Mapping[str, object]]]) -> str:
    """XDC for ports, each with its pin and its attributes."""
    return "".join(
        f"set_property {name} {value} [get_ports {{{port}}}]\n"
        for port, pin, attributes in pins
        for name, value in {"LOC": pin, **attributes}.items()
    )


def _add_settings(netlist: Path) -> None:
    """nextpnr has no options for these."""
    contents = json.loads(netlist.read_text())
    contents["modules"]["top"]["settings"] = _SETTINGS
    netlist.write_text(json.dumps(contents))


def _give_up_in_time(line: str) -> None:
    if _LAST_REROUTE in line:
        raise ToolError(f"nextpnr was stopped at {_LAST_REROUTE!r}")


def _block_rams(routed: Path) -> list[tuple[list[int], dict[str, int]]]:
    (module,) = json.loads(routed.read_text())["modules"].values()
    return [
        (
            [int(number) for number in re.findall(r"\d+", cell["attributes"]["NEXTPNR_BEL"])[:2]],
            {name: int(bits, 2) for name, bits in cell["parameters"].items() if "_WIDTH_" in name},
        )
        for cell in module["cells"].values()
        if cell["type"].startswith("RAMB36E1")
    ]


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
    netlist: Synthesized,
    part: Part,
    xdc: str,
    *,
    mhz: float,
    seed: int,
    progress: Progress,
    reroute_late: bool = False,
) -> Routed:
    """``mhz`` is the target of all clocks that ``xdc`` does not constrain. The result is cached.

    With ``reroute_late``, the router goes on until no path is late, or fails.
    """
    check_range("seed", seed, 1, MAX_SEED)
    part.check_fit(netlist)
    router = nextpnr()
    design = ["--device", str(part), "--json", "top.json", "-o", "xdc=top.xdc", "--quiet"]
    arguments = ["--freq", str(mhz), "--seed", str(seed), "--timing-allow-fail", *_PLACE_AND_ROUTE]
    arguments += ["-o", "fasm=routing/top.fasm", "--report", "routing/report.json"]
    arguments += ["--write", "routed.json"]
    if reroute_late:
        arguments.append("--tmg-ripup")
        design.remove("--quiet")  # so that it prints its rounds
    sources = [file.read_text() for file in (*sorted(_PLACER.glob("*.*")), _RAM_CLOCK_HOOK)]
    inputs = [netlist.folder.name, xdc, design, arguments, _SETTINGS, sources, router.version]
    # Outside the result, so that it can be followed, and outlives a failure.
    log = cache_path("nextpnr.log", inputs)

    def make(folder: Path) -> None:
        from .placer import place  # SciPy is slow to load

        progress(f"Placing on the {part}")
        (folder / "routing").mkdir()
        (folder / "top.xdc").write_text(xdc)
        netlist.unpack(folder / "top.json")
        _add_settings(folder / "top.json")
        common = [*chip_database_arguments(router, part.fabric), *design, "--log", str(log)]
        survey, assign = (str(_PLACER / f"_{job}_hook.py") for job in ("survey", "assign"))
        try:
            router.run(
                [*common, "--pre-pack", survey, "--pack-only", "--write", "packed.json"], folder
            )
            bels = place(folder / "packed.json", folder / "sites.json", mhz=mhz, seed=seed)
            (folder / "placement.json").write_text(json.dumps(bels))
            progress(f"Routing, with the log in {log}")
            hooks = ["--pre-place", assign, "--pre-place", str(_RAM_CLOCK_HOOK)]
            router.run([*common, *hooks, *arguments], folder, watch=_give_up_in_time)
        except ToolError as error:
            raise ToolError(f"{error}\nThe log is {log}") from error
        block_rams = _block_rams(folder / "routed.json")
        (folder / "routing/block_rams.json").write_text(json.dumps(block_rams))
        if "Hold/min time violation" in log.read_text(errors="replace"):
            (folder / "routing/hold_missed").touch()

    folder = cached("routing", inputs, make)
    report = json.loads((folder / "report.json").read_text())
    bounds = list(_bounds(report))
    if not bounds:
        raise ValueError("the design has no path from a register to a register, so no clock rate")
    achieved, target, path = min(bounds, key=lambda bound: bound[0] / bound[1])
    timing = Timing(
        part=str(part),
        fmax_mhz=int(achieved * 10) / 10,  # a miss must not round up to its target
        area=netlist.area,
        critical_path=_describe(path),
        log=log,
    )
    block_rams = json.loads((folder / "block_rams.json").read_text())
    return Routed(
        timing=timing,
        target_mhz=target,
        met=achieved >= target,
        holds=not (folder / "hold_missed").exists(),
        fasm=folder / "top.fasm",
        block_rams={(x, y): widths for (x, y), widths in block_rams},
    )
