"""``doctor``: the state of the outside tools."""

import click

from ..flow._tools import abc, cache_folder, compiler, nextpnr, yosys, z3
from ._common import BadInput, json_option, print_json, print_table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Show which tools were found, and how to get the others."""
    required, optional = [yosys(), compiler()], [abc(), z3(), nextpnr()]
    tools = [
        {
            "name": tool.name,
            "purpose": tool.purpose,
            "required": tool in required,
            "found": tool.command is not None,
            "version": tool.version,
            "remedy": None if tool.command else tool.remedy,
        }
        for tool in required + optional
    ]
    if as_json:
        print_json({"tools": tools, "cache": str(cache_folder())})
    else:
        rows = [(t["name"], t["purpose"], t["version"] or f"missing: {t['remedy']}") for t in tools]
        print_table(["tool", "needed for", "found"], rows)
        click.echo(f"\nBuilds are cached in {cache_folder()}")
    if missing := [tool.name for tool in required if tool.command is None]:
        raise BadInput(f"missing: {', '.join(missing)}")
