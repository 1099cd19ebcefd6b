"""``report``: cycles, area and timing beside the published designs."""

from dataclasses import asdict
from typing import Any

import click

from ..flow import route, synthesize
from ..flow.xc7.artix7 import nextpnr
from ..flow.xc7.parts import Part
from ..flow.xc7.route import DEFAULT_PART
from ..kem.choice import CoreChoice
from ..report.cycles import COMMANDS, measure_cycles
from ..report.published import microseconds, published
from .build import seed_option, stages
from .common import (
    BadInput,
    core_options,
    is_given,
    json_option,
    print_json,
    print_table,
    simulate,
    working,
)

_NOTES = "\nOur cycles include all input and output. Our area is from Yosys, LUT-RAM included."


def _rows(designs: list[dict[str, Any]]) -> list[list[object]]:
    rows = [[f"{c}, cycles", *(d["cycles"].get(c) for d in designs)] for c in COMMANDS]
    for key, label in {"lut": "LUT", "ff": "FF", "bram": "BRAM36", "dsp": "DSP"}.items():
        rows.append([label, *((d.get("area") or {}).get(key) for d in designs)])
    rows.append(["Fmax, MHz", *(d.get("fmax_mhz") for d in designs)])
    rows += [[f"{c}, µs", *(d["microseconds"].get(c) for d in designs)] for c in COMMANDS]
    return [row for row in rows if any(cell is not None for cell in row[1:])]


def _is_rival(design: dict[str, Any], choice: CoreChoice, cycles: dict[str, int]) -> bool:
    """A module for one operation stands only beside a core with just that one."""
    is_module = design["design"].endswith("module")
    return not is_module or (len(choice.ops) == 1 and design["cycles"].keys() <= cycles.keys())


def _print_levels(by_level: list[dict[str, Any]]) -> None:
    """The area and the clock rate are the same at all, so only the times are left."""
    click.echo("\nThat is the highest level. The same core at each of its levels:\n")
    print_table(["", *(each["set"] for each in by_level)], _rows(by_level))


@click.command()
@core_options(default_width=128)
@click.option("--no-area", is_flag=True, help="Skip synthesis, which takes minutes the first time.")
@click.option("--route", "routed", is_flag=True, help="Place and route too, for the clock rate.")
@click.option(
    "--part",
    default=DEFAULT_PART,
    show_default=True,
    help="The Artix-7 to route on.",
)
@seed_option
@json_option
def report(
    choice: CoreChoice, no_area: bool, routed: bool, part: str, seed: int, as_json: bool
) -> None:
    """Measure a core, and show it beside the published designs."""
    try:
        chip = Part.parse(part)
        if routed:
            nextpnr().require()
            chip.folder()
    except ValueError as error:
        raise BadInput(str(error)) from error
    for option in ("part", "seed"):
        if is_given(option) and not routed:
            raise BadInput(f"--{option} needs --route")
    driver = simulate(choice)
    counted = {level: measure_cycles(choice, driver, level) for level in choice.each_level}
    cycles = counted[choice.each_level[-1]]
    ours: dict[str, Any] = {"cycles": cycles, "area": None, "fmax_mhz": None, "part": None}
    if not no_area:
        with working("Synthesizing", announce=True):
            ours["area"] = {**asdict(synthesize(choice.build())), "dsp": 0}
    if routed:
        with stages("Measuring the clock rate") as progress:
            timing = route(choice.build(), part=part, seed=seed, progress=progress)
        ours |= {"fmax_mhz": timing.fmax_mhz, "part": timing.part}
        ours |= {"critical_path": timing.critical_path, "log": str(timing.log)}

    ours["microseconds"] = microseconds(cycles, ours["fmax_mhz"])
    ours["by_level"] = choice.by_level(
        {
            level: {"cycles": each, "microseconds": microseconds(each, ours["fmax_mhz"])}
            for level, each in counted.items()
        }
    )
    others, notes = published(choice.params)
    if as_json:
        print_json({**choice.facts, **ours, "published": others})
        return
    # All of them would not fit a terminal.
    peers = [d for d in others if (d["compares_with"] == "tiny") == (choice.profile == "tiny")]
    shown = [d for d in peers or others if _is_rival(d, choice, cycles)]
    click.echo(f"{choice.title}\n")
    print_table(["", "mc-hw", *(d["design"] for d in shown)], _rows([ours, *shown]))
    if choice.levels:
        _print_levels(ours["by_level"])
    click.echo(f"{_NOTES}\n{notes}")
    if routed:
        click.echo(f"Our Fmax is by static timing of the routed design on the {ours['part']}.")
        click.echo(f"The critical path takes {ours['critical_path']}")
    else:
        click.echo("--route adds Fmax.")
