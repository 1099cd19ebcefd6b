"""``report``: cycles, area and timing beside the published designs."""

from dataclasses import asdict
from itertools import count
from math import prod
from typing import Any

import click

from ..flow import route, synthesize
from ..flow.xc7.artix7 import nextpnr
from ..flow.xc7.parts import Part
from ..flow.xc7.route import DEFAULT_PART
from ..kem.choice import CoreChoice
from ..report.published import microseconds, published
from ..spec import McElieceParameters
from ..spec.mceliece.key_generation import attempts_until, expand, field_ordering, succeed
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
from .demo import exercise

_COMMANDS = (
    "keygen",
    "keygen_retry",
    "keygen_mean",
    "encap",
    "load_key",
    "decap",
    "load_key_and_decap",
)
_NOTES = "\nOur cycles include all input and output. Our area is from Yosys, LUT-RAM included."


def _lucky_inputs(params: McElieceParameters) -> tuple[bytes, bytes]:
    """A seed whose first attempt succeeds, and a round of FixedWeight that does."""
    draws = [*range(params.t), *[0] * (params.tau - params.t)]
    return succeed(params, bytes(32)).seed, b"".join(d.to_bytes(2, "little") for d in draws)


def _retries(choice: CoreChoice, params: McElieceParameters, first: int) -> dict[str, int]:
    """What a failed attempt costs, measured on a seed that fails, and the mean that follows."""
    seeds = (number.to_bytes(32, "little") for number in count())
    seed = next(s for s in seeds if not field_ordering(expand(params, s).ordering)[1])
    failures = attempts_until(params, seed, succeed(params, seed).seed) - 1
    driver = simulate(choice)
    driver.keygen(seed)
    retry = (driver.cycles - first) // failures
    distinct = prod(1 - taken / 2**32 for taken in range(params.q))
    invertible = prod(1 - 0.5**i for i in range(1 + params.spare_columns, 100))
    return {
        "keygen_retry": retry,
        "keygen_mean": round(first + retry * (1 / (distinct * invertible) - 1)),
    }


def _cycles(choice: CoreChoice) -> dict[str, int]:
    params = choice.params
    results = exercise(
        choice, _lucky_inputs(params) if isinstance(params, McElieceParameters) else None
    )
    if not all(result.matches for result in results.values()):
        raise click.ClickException("the core and the reference model differ")
    cycles = {command: results[command].cycles for command in _COMMANDS if command in results}
    if isinstance(params, McElieceParameters) and "keygen" in cycles:
        cycles |= _retries(choice, params, cycles["keygen"])
    if "decap" in cycles:
        cycles["load_key_and_decap"] = cycles["load_key"] + cycles["decap"]
    return cycles


def _rows(designs: list[dict[str, Any]]) -> list[list[object]]:
    rows = [[f"{c}, cycles", *(d["cycles"].get(c) for d in designs)] for c in _COMMANDS]
    for key, label in {"lut": "LUT", "ff": "FF", "bram": "BRAM36", "dsp": "DSP"}.items():
        rows.append([label, *((d.get("area") or {}).get(key) for d in designs)])
    rows.append(["Fmax, MHz", *(d.get("fmax_mhz") for d in designs)])
    rows += [[f"{c}, µs", *(d["microseconds"].get(c) for d in designs)] for c in _COMMANDS]
    return [row for row in rows if any(cell is not None for cell in row[1:])]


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
    cycles = _cycles(choice)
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
    others, notes = published(choice.params)
    if as_json:
        print_json({**choice.facts, **ours, "published": others})
        return
    click.echo(f"{choice.title}\n")
    print_table(["", "mc-hw", *(d["design"] for d in others)], _rows([ours, *others]))
    click.echo(f"{_NOTES}\n{notes}")
    if routed:
        click.echo(f"Our Fmax is by static timing of the routed design on the {ours['part']}.")
        click.echo(f"The critical path takes {ours['critical_path']}")
    else:
        click.echo("--route adds Fmax.")
