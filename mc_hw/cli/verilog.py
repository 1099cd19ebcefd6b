"""``verilog``: export a core."""

import re
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

from ..bus.mmio.ports import FLAGS, SidePorts
from ..flow import companion_files, to_verilog
from ..flow.export.companions import ENDINGS, stem_of
from ..flow.export.verilog import (
    BUSES,
    DEFAULT_NAME,
    MEMORIES,
    check_bus,
    check_module_name,
    check_ours,
    is_generated,
)
from ..kem import Op
from ..kem.choice import CoreChoice, flag_of
from ..kem.shell.commands import check_plain_ports
from ..spec.randomness import DEFAULT_MIN_ENTROPY
from .common import BadInput, core_options, working
from .files import Output, check_outputs, write_outputs

_KNOWS_SEEDS = (
    "Warning: the processor supplies the random bytes, so it can work out the keys that this core "
    "makes, and ENCAP's secrets. Add --random-port or --entropy-port."
)


def _check_ours(path: Path) -> None:
    try:
        check_ours(path)
    except FileExistsError as error:
        raise BadInput(f"{error}; use --force to overwrite it") from error
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _warn_of_leftovers(written: list[Path]) -> None:
    for path in (written[0].with_name(stem_of(written[0].name) + ending) for ending in ENDINGS):
        with suppress(OSError):
            if path not in written and is_generated(path):
                click.echo(f"{path} is from an earlier export, and may not fit this one", err=True)


def _with_flags(message: str) -> str:
    """An error about the front end's arguments, in the command line's spelling."""
    names = "|".join((*FLAGS[1:], "min_entropy", "secret_shares"))
    if not re.match(names, message):
        return message
    return re.sub(names, lambda name: flag_of(name[0]), message).replace("shares=", "shares ")


def _list_memories(verilog: str) -> None:
    listed = takewhile(bool, verilog.partition(MEMORIES)[2].splitlines())
    click.echo("Memories, as the file's heading lists them:", err=True)
    for line in listed:
        click.echo(line.removeprefix("// "), err=True)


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
    "and for a bus a C header and driver, and the registers in SystemRDL and CMSIS-SVD.",
)
@click.option("--dma", is_flag=True, help="Beside a bus, keep the public data on AXI4-Stream.")
@click.option(
    "--secret-ports",
    is_flag=True,
    help="Beside a bus, keep secret keys and shared secrets on AXI4-Stream, out of all registers.",
)
@click.option("--random-port", is_flag=True, help="Beside a bus, take randomness from a port.")
@click.option(
    "--entropy-port", is_flag=True, help="Beside a bus, build in a generator for a noise source."
)
@click.option(
    "--min-entropy",
    type=float,
    default=DEFAULT_MIN_ENTROPY,
    show_default=True,
    metavar="BITS",
    help="What you claim for each 8-bit sample on the entropy port.",
)
@click.option(
    "--ram-macros",
    is_flag=True,
    help="For an ASIC: make each memory a module to replace, and give no initial values.",
)
@click.option("--testbench", is_flag=True, help="Also write a self-checking testbench, FILE_tb.v.")
@click.option("--force", is_flag=True, help="Overwrite files that mc-hw did not write.")
def verilog(
    choice: CoreChoice,
    output: Path,
    top: str,
    resetn: bool,
    bus: str | None,
    ram_macros: bool,
    testbench: bool,
    force: bool,
    **options: Any,
) -> None:
    """Write a core as one Verilog file.

    Its ports are AXI4-Stream, AXI4-Lite, Wishbone or APB.
    """
    files = [] if str(output) == "-" else [Output(output)]
    check_outputs(files, force=True)
    kind, companions = bus or "stream", {}
    core = choice.build()
    core._MustUse__silence = True  # one error is enough
    try:
        check_module_name(top)
        check_bus(kind, ports := SidePorts(**options))
        if kind != "stream":
            check_plain_ports(core, "a bus")
        settings = {"name": top, "resetn": resetn, "bus": kind, **asdict(ports)}
        if (bus or testbench) and files and not files[0].is_stream:
            with working("Working out the known answers"):
                companions = companion_files(core, output.name, testbench=testbench, **settings)
        elif testbench:
            raise ValueError("--testbench needs -o FILE, beside which it is written")
    except ValueError as error:
        raise BadInput(_with_flags(str(error))) from error
    if ports.secret_ports and "random" in ports.windows(core) and choice.ops != (Op.DECAP,):
        click.echo(_KNOWS_SEEDS, err=True)
    files += [Output(output.with_name(name)) for name in companions]
    check_outputs(files, force=True)
    for file in files:
        if not (force or file.is_stream):
            _check_ours(file.path)
    if bus and not companions:
        click.echo("Only the Verilog is written; the files beside it need -o FILE", err=True)
    with working(f"Exporting {choice.title}"):
        text = to_verilog(core, ram_macros=ram_macros, **settings)
    if ram_macros:
        _list_memories(text)
    if not files:
        click.echo(text, nl=False)
        return
    write_outputs(files, [each.encode() for each in (text, *companions.values())], force=True)
    if not files[0].is_stream:
        click.echo(f"Wrote {', '.join(str(file.path) for file in files)}", err=True)
        _warn_of_leftovers([file.path for file in files])
