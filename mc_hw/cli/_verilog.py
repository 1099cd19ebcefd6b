"""``verilog``: export a core."""

from pathlib import Path

import click

from ..flow import to_verilog
from ..flow._verilog import DEFAULT_NAME, check_module_name
from ..kem._choice import CoreChoice
from ._common import BadInput, core_options, working
from ._files import Output, check_outputs, write_outputs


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
@click.option("--name", "top", default=DEFAULT_NAME, show_default=True, help="The top module.")
@click.option("--resetn", is_flag=True, help="Have aclk and aresetn in place of clk and rst.")
@click.option(
    "--bus",
    type=click.Choice(["stream"]),
    default="stream",
    show_default=True,
    expose_value=False,
    help="The kind of ports.",
)
def verilog(choice: CoreChoice, output: Path, top: str, resetn: bool) -> None:
    """Write a core as one Verilog file with AXI4-Stream ports."""
    try:
        check_module_name(top)
    except ValueError as error:
        raise BadInput(str(error)) from error
    files = [] if str(output) == "-" else [Output(output)]
    check_outputs(files, force=True)
    with working(f"Exporting {choice.title}"):
        text = to_verilog(choice.build(), name=top, resetn=resetn)
    if files:
        write_outputs(files, [text.encode()], force=True)
    else:
        click.echo(text, nl=False)
