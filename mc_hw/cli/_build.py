"""``build``: a bitstream for a board."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..flow import BuildError, ToolError, build_bitstream
from ..flow._build import check_tools, part_of, synthesize_top
from ..flow._nextpnr import MAX_SEED
from ..flow._parts import DEVICES, DoesNotFit, Part
from ..flow._program import check_programmer, program
from ..kem._choice import CoreChoice, profiles_of
from ._common import BadInput, Command, core_options, json_option, print_json, working
from ._files import Output, check_outputs, write_outputs

seed_option = click.option(
    "--seed",
    type=click.IntRange(1, MAX_SEED),
    default=1,
    show_default=True,
    help="The placer's seed. The clock rate varies with it.",
)


def _catalog() -> Any:
    return import_module("mc_hw.boards._catalog")


def boards() -> dict[str, Part]:
    return {name: part_of(platform()) for name, platform in _catalog().BOARDS.items()}


@contextmanager
def stages(first: str) -> Iterator[Command]:
    """Yield a way to announce each stage of long work on standard error."""
    with working(first, announce=True) as update:
        yield update if sys.stderr.isatty() else lambda stage: click.echo(f"{stage}...", err=True)


def _advice(error: DoesNotFit, choice: CoreChoice) -> str:
    larger = [name for name, part in boards().items() if not part.shortages(error.netlist)]
    devices = [name for name in DEVICES if not Part(name, "", "").shortages(error.netlist)]
    if larger:
        room = f"It would fit {' or '.join(larger)}."
    else:
        room = f"It fits none of the boards{f', but an {devices[0]}' if devices else ''}."
    small = "small" in profiles_of(choice.params) and choice.profile != "small"
    options = [
        *(["--profile small"] if small else []),
        *(["fewer --ops"] if choice.ops[1:] else []),
    ]
    return f"{room} For a smaller core, try {' or '.join(options)}." if options else room


@click.command()
@click.argument("board")
@core_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Where to write the bitstream.  [default: SET-BOARD.bit]",
)
@seed_option
@click.option("--until", type=click.Choice(["synth"]), help="Stop once the design is known to fit.")
@click.option("--program", "load", is_flag=True, help="Load the bitstream into the board.")
@json_option
def build(
    choice: CoreChoice,
    board: str,
    output: Path | None,
    seed: int,
    until: str | None,
    load: bool,
    as_json: bool,
) -> None:
    """Make a bitstream for BOARD, with the core behind a serial link."""
    catalog, name = _catalog(), board.lower().replace("_", "-")
    if name not in catalog.BOARDS:
        raise BadInput(f"BOARD must be one of {', '.join(catalog.BOARDS)}, not {board!r}")
    if until and (load or output):
        raise BadInput(
            f"--until synth makes no bitstream for {'--program' if load else '--output'}"
        )
    platform = catalog.BOARDS[name]()
    file = Output(output or Path(f"{choice.params.name}-{name}.bit"))
    if not until:
        check_outputs([file], force=True)
        check_tools(part_of(platform))
    if load:
        check_programmer()

    try:
        with stages(f"Building {choice.title} for {name}") as progress:
            top = catalog.OnBoard(choice.build())
            if until:
                bitstream, area = None, synthesize_top(top, platform, progress).area
            else:
                bitstream = build_bitstream(top, platform, seed=seed, progress=progress)
                area = bitstream.timing.area
    except BuildError as error:
        advice = f". {_advice(error, choice)}" if isinstance(error, DoesNotFit) else ""
        stale = not until and file.path.is_file()
        warning = f"\n{file.path} is from an earlier build." if stale else ""
        raise click.ClickException(f"{error}{advice}{warning}") from error

    result: dict[str, Any] = {"bitstream": None, **asdict(area), "fmax_mhz": None}
    device = DEVICES[part_of(platform).device]
    lines = [
        f"{choice.title}, on {name}",
        f"{area.lut:,} of {device.lut:,} LUT, {area.ff:,} of {device.ff:,} FF, "
        f"{area.bram:g} of {device.bram} BRAM36",
    ]
    if bitstream:
        write_outputs([file], [bitstream.data], force=True)
        timing = bitstream.timing
        result |= {"bitstream": str(file.path), "fmax_mhz": timing.fmax_mhz}
        result |= {"critical_path": timing.critical_path, "log": str(timing.log)}
        lines += [
            f"nextpnr estimates {timing.fmax_mhz} MHz; "
            f"the board runs at {platform.default_clk_frequency / 1e6:g} MHz",
            f"The critical path takes {timing.critical_path}",
            f"Wrote {file.path}",
        ]
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(lines))
    if bitstream and load:
        try:
            with working(f"Programming {name}", announce=True):
                program(platform, bitstream.data)
        except ToolError as error:
            raise BadInput(f"{error}\nIs the board connected? {file.path} is kept.") from error
