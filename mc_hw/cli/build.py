"""``build``: a bitstream for a board."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..bus.serial.uart import divisor_for
from ..bus.serial.wire import BAUD_RATES
from ..flow import BuildError, ToolError, build_bitstream
from ..flow.xc7.build import KEPT_FILES, check_tools, make_room, part_of, synthesize_top
from ..flow.xc7.nextpnr import MAX_SEED
from ..flow.xc7.parts import DEVICES, DoesNotFit, Part
from ..flow.xc7.program import check_programmer, program
from ..kem.choice import CoreChoice
from .advice import larger_boards, smaller_core
from .common import BadInput, Command, baud_option, core_options, json_option, print_json, working
from .files import Output, check_outputs, write_outputs

seed_option = click.option(
    "--seed",
    type=click.IntRange(1, MAX_SEED),
    default=1,
    show_default=True,
    help="The placer's seed. The clock rate varies with it.",
)


def board_catalog() -> Any:
    return import_module("mc_hw.boards.catalog")


def boards() -> dict[str, Part]:
    return {name: part_of(platform()) for name, platform in board_catalog().BOARDS.items()}


@contextmanager
def stages(first: str) -> Iterator[Command]:
    """Yield a way to announce each stage of long work on standard error."""
    with working(first, announce=True) as update:
        yield update if sys.stderr.isatty() else lambda stage: click.echo(f"{stage}...", err=True)


def _advice(error: DoesNotFit, choice: CoreChoice, board: str, baud: int) -> str:
    catalog, room = board_catalog(), larger_boards(error, boards())
    with stages(f"It does not fit {board}. {room} Looking for a core that does") as progress:

        def synthesize(options: str, smaller: CoreChoice) -> None:
            top, platform = catalog.OnBoard(smaller.build(), baud), catalog.BOARDS[board]()
            synthesize_top(top, platform, lambda stage: progress(f"{stage} with {options}"))

        return f"{room} {smaller_core(choice, synthesize)}"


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
@click.option(
    "--keep",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help=f"Leave {', '.join(KEPT_FILES)} there.",
)
@baud_option("The rate of the serial link.")
@seed_option
@click.option("--until", type=click.Choice(["synth"]), help="Stop once the design is known to fit.")
@click.option("--program", "load", is_flag=True, help="Load the bitstream into the board.")
@json_option
def build(
    choice: CoreChoice,
    board: str,
    output: Path | None,
    keep: Path | None,
    baud: int,
    seed: int,
    until: str | None,
    load: bool,
    as_json: bool,
) -> None:
    """Make a bitstream for BOARD, with the core behind a serial link."""
    catalog, name = board_catalog(), board.lower().replace("_", "-")
    if name not in catalog.BOARDS:
        raise BadInput(f"BOARD must be one of {', '.join(catalog.BOARDS)}, not {board!r}")
    for option, given in {"--program": load, "--output": output, "--keep": keep}.items():
        if until and given:
            raise BadInput(f"--until synth makes no bitstream for {option}")
    if load and name in catalog.WITHOUT_PROGRAMMER:
        raise BadInput(f"{name} has no programmer of its own: load the file with your JTAG cable")
    if choice.secret_shares != 1:
        raise BadInput(
            "--secret-shares 2 is not for a board: its link has one wire for both shares"
        )
    platform = catalog.BOARDS[name]()
    try:
        divisor_for(catalog.CLOCK_HZ, baud)
    except ValueError as error:
        raise BadInput(f"--{error}") from error
    file = Output(output or Path(f"{choice.params.name}-{name}.bit"))
    if not until:
        try:
            if keep:
                make_room(keep)
        except OSError as error:
            raise BadInput(f"cannot keep files in {keep}: {error.strerror or error}") from error
        check_outputs([file], force=True)
        check_tools(part_of(platform))
    if load:
        check_programmer()

    try:
        with stages(f"Building {choice.title} for {name}") as progress:
            top = catalog.OnBoard(choice.build(), baud)
            if until:
                bitstream, area = None, synthesize_top(top, platform, progress).area
            else:
                bitstream = build_bitstream(top, platform, seed=seed, progress=progress, keep=keep)
                area = bitstream.timing.area
    except BuildError as error:
        advice = f". {_advice(error, choice, name, baud)}" if isinstance(error, DoesNotFit) else ""
        stale = not until and file.path.is_file()
        warning = f"\n{file.path} is from an earlier build." if stale else ""
        raise click.ClickException(f"{error}{advice}{warning}") from error

    result: dict[str, Any] = {"bitstream": None, **asdict(area), "fmax_mhz": None}
    result["verified"] = bool(bitstream and bitstream.verified)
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
            *(["Verified: the decoded bitstream equals the design"] if bitstream.verified else []),
            f"It reaches {timing.fmax_mhz} MHz; the board runs at {catalog.CLOCK_HZ / 1e6:g} MHz",
            f"The critical path takes {timing.critical_path}",
            f"Wrote {file.path}",
        ]
        if baud not in BAUD_RATES:
            click.echo(f"This rate is unusual: commands with --device need --baud {baud}", err=True)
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
