"""``report``: cycles, area and timing beside the published designs."""

from dataclasses import asdict
from typing import Any

import click

from ..flow import route, synthesize
from ..flow._tools import nextpnr
from ..kem._choice import CoreChoice
from ._common import core_options, json_option, print_json, print_table, working
from ._demo import exercise

_COMMANDS = ("keygen", "encap", "load_key", "decap")


def _published(name: str, keygen: int, encap: int, decap: int, **others: object) -> dict[str, Any]:
    return {"design": name, "cycles": {"keygen": keygen, "encap": encap, "decap": decap}, **others}


_BALANCED, _HIGH_SPEED = "Deshpande et al., Balanced", "Deshpande et al., HighSpeed"
_PUBLISHED = {
    "hqc-1": [
        _published(
            _HIGH_SPEED,
            15759,
            22423,
            37197,
            area={"lut": 15214, "ff": 7293, "bram": 24, "dsp": 8},
            fmax_mhz=178,
        ),
        _published(
            _BALANCED,
            15759,
            33438,
            48212,
            area={"lut": 13865, "ff": 6897, "bram": 22, "dsp": 8},
            fmax_mhz=164,
        ),
    ],
    "hqc-3": [_published(_HIGH_SPEED, 42106, 57314, 92773)],
    "hqc-5": [_published(_HIGH_SPEED, 82331, 108527, 179711)],
}
_NOTES = """
Our cycles include all input and output. Our area is from Yosys, LUT-RAM included.
The published designs are an older revision of HQC, built with Vivado, which counts
about a quarter fewer LUTs than Yosys, for the fastest speed grade."""


def _rows(designs: list[dict[str, Any]]) -> list[list[object]]:
    def microseconds(design: dict[str, Any], command: str) -> float | None:
        cycles, fmax = design["cycles"].get(command), design.get("fmax_mhz")
        return cycles and fmax and round(cycles / fmax, 1)

    rows = [[f"{c}, cycles", *(d["cycles"].get(c) for d in designs)] for c in _COMMANDS]
    for key, label in {"lut": "LUT", "ff": "FF", "bram": "BRAM36", "dsp": "DSP"}.items():
        rows.append([label, *((d.get("area") or {}).get(key) for d in designs)])
    rows.append(["Fmax, MHz", *(d.get("fmax_mhz") for d in designs)])
    rows += [[f"{c}, µs", *(microseconds(d, c) for d in designs)] for c in _COMMANDS]
    return [row for row in rows if any(cell is not None for cell in row[1:])]


@click.command()
@core_options(default_width=128)
@click.option("--no-area", is_flag=True, help="Skip synthesis, which takes minutes the first time.")
@click.option("--route", "routed", is_flag=True, help="Place and route too, for the clock rate.")
@json_option
def report(choice: CoreChoice, no_area: bool, routed: bool, as_json: bool) -> None:
    """Measure a core, and show it beside the published designs."""
    if routed:
        nextpnr().require()
    results = exercise(choice)
    if not all(result.matches for result in results.values()):
        raise click.ClickException("the core and the reference model differ")
    cycles = {command: results[command].cycles for command in _COMMANDS if command in results}
    ours: dict[str, Any] = {"cycles": cycles, "area": None, "fmax_mhz": None, "part": None}
    if not no_area:
        with working("Synthesizing", announce=True):
            ours["area"] = {**asdict(synthesize(choice.build())), "dsp": 0}
    if routed:
        with working("Placing and routing", announce=True):
            timing = route(choice.build())
        ours |= {"fmax_mhz": timing.fmax_mhz, "part": timing.part}

    published = _PUBLISHED[choice.params.name]
    if as_json:
        print_json({**choice.facts, **ours, "published": published})
        return
    click.echo(f"{choice.title}\n")
    print_table(["", "mc-hw", *(d["design"] for d in published)], _rows([ours, *published]))
    click.echo(_NOTES)
    click.echo(
        f"Our Fmax is nextpnr's estimate for {ours['part']}." if routed else "--route adds Fmax."
    )
