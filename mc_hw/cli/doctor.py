"""``doctor``: the state of the outside tools."""

from dataclasses import replace

import click

from ..flow.xc7 import debian
from ..flow.xc7.artix7 import bitread, database, frames2bit, nextpnr, version_warning
from ..flow.xc7.program import loader
from ..tools.cache import cache_folder
from ..tools.errors import ToolError
from ..tools.programs import Tool, abc, compiler, yosys, z3
from .build import stages
from .common import BadInput, json_option, print_json, print_table


def _artix7_tools() -> list[Tool]:
    try:
        folder, remedy = str(database()), ""
    except ToolError as error:
        folder, remedy = None, str(error).partition(": ")[2]
    data = Tool(
        name="X-Ray database",
        purpose="routed timing, bitstreams",
        remedy=remedy,
        command=() if folder else None,
        version=folder,
    )
    # Project X-Ray's programs tell no version, so show where they are.
    programs = [
        replace(tool, version=tool.command[-1] if tool.command else None)
        for tool in (frames2bit(), bitread())
    ]
    return [nextpnr(), *programs, data]


@click.command()
@click.option("--install", is_flag=True, help="Fetch the Artix-7 tools from Debian into the cache.")
@click.option(
    "--mirror", metavar="URL", help="The Debian mirror; by default the one that apt uses."
)
@json_option
def doctor(install: bool, mirror: str | None, as_json: bool) -> None:
    """Show which tools were found, and how to get the others."""
    if mirror is not None and not install:
        raise BadInput("--mirror needs --install")
    if install and (debian.is_damaged() or any(tool.command is None for tool in _artix7_tools())):
        with stages("Installing the Artix-7 tools") as progress:
            debian.install(mirror, progress)
    required, artix7 = [yosys(), compiler()], _artix7_tools()
    optional = [abc(), z3(), *artix7, loader()]
    tools = [
        {
            "name": tool.name,
            "purpose": tool.purpose,
            "required": tool in required,
            "found": tool.command is not None,
            "version": tool.version,
            "remedy": tool.remedy if tool.command is None else None,
        }
        for tool in required + optional
    ]
    warnings = [text] if (text := version_warning()) else []
    if as_json:
        print_json({"tools": tools, "cache": str(cache_folder()), "warnings": warnings})
    else:
        rows = [(t["name"], t["purpose"], t["version"] or f"missing: {t['remedy']}") for t in tools]
        print_table(["tool", "needed for", "found"], rows)
        click.echo(f"\nBuilds are cached in {cache_folder()}")
        for warning in warnings:
            click.echo(f"\nWarning: {warning}")
    needed = required + artix7 if install else required
    if missing := [tool.name for tool in needed if tool.command is None]:
        raise BadInput(f"missing: {', '.join(missing)}")
