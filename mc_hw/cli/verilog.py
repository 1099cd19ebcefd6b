"""``verilog``: export a core."""

from contextlib import suppress
from pathlib import Path

import click

from ..flow import companion_files, to_verilog
from ..flow.export.verilog import BUSES, DEFAULT_NAME, GENERATED, check_bus, check_module_name
from ..kem.choice import CoreChoice
from .common import BadInput, core_options, working
from .files import Output, check_outputs, write_outputs

_HEADING_BYTES = 1000


def _is_generated(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return GENERATED.encode() in file.read(_HEADING_BYTES)


def _check_ours(path: Path) -> None:
    """``-o main.v`` must not cost the user a ``main.v`` or a ``main.c``."""
    try:
        if path.exists() and path.stat().st_size and not _is_generated(path):
            raise BadInput(f"{path} exists and is not from mc-hw; use --force to overwrite it")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _warn_of_leftovers(written: list[Path]) -> None:
    for path in (written[0].with_suffix(suffix) for suffix in (".core", ".h", ".c")):
        with suppress(OSError):
            if path not in written and _is_generated(path):
                click.echo(f"{path} is from an earlier export, and may not fit this one", err=True)


@click.command()
@core_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    required=True,
    metavar="FILE",
    help="Where to write; - is standard output.",
)
@click.option(
    "--name",
    "top",
    default=DEFAULT_NAME,
    show_default=True,
    help="The top module, and the prefix of the C driver's names.",
)
@click.option("--resetn", is_flag=True, help="Have aclk and aresetn in place of clk and rst.")
@click.option(
    "--bus",
    type=click.Choice(BUSES),
    help="The kind of ports; stream if not given. Also writes a FuseSoC .core file beside FILE, "
    "and for axi-lite and wishbone a C header and driver.",
)
@click.option("--dma", is_flag=True, help="Beside a bus, keep the public data on AXI4-Stream.")
@click.option("--force", is_flag=True, help="Overwrite files that mc-hw did not write.")
def verilog(
    choice: CoreChoice,
    output: Path,
    top: str,
    resetn: bool,
    bus: str | None,
    dma: bool,
    force: bool,
) -> None:
    """Write a core as one Verilog file.

    Its ports are AXI4-Stream, AXI4-Lite or Wishbone.
    """
    files = [] if str(output) == "-" else [Output(output)]
    check_outputs(files, force=True)
    kind, companions = bus or "stream", {}
    core = choice.build()
    core._MustUse__silence = True  # one error is enough
    try:
        check_module_name(top)
        check_bus(kind, dma=dma)
        if bus and files and not files[0].is_stream:
            companions = companion_files(core, output.name, name=top, bus=kind, dma=dma)
    except ValueError as error:
        raise BadInput(str(error)) from error
    files += [Output(output.with_name(name)) for name in companions]
    check_outputs(files, force=True)
    for file in files:
        if not (force or file.is_stream):
            _check_ours(file.path)
    if bus and not companions:
        click.echo("Only the Verilog is written; the files beside it need -o FILE", err=True)
    with working(f"Exporting {choice.title}"):
        text = to_verilog(core, name=top, resetn=resetn, bus=kind, dma=dma)
    if not files:
        click.echo(text, nl=False)
        return
    write_outputs(files, [each.encode() for each in (text, *companions.values())], force=True)
    if not files[0].is_stream:
        click.echo(f"Wrote {', '.join(str(file.path) for file in files)}", err=True)
        _warn_of_leftovers([file.path for file in files])
