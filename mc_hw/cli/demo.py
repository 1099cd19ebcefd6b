"""``demo``: one key exchange on the simulated core."""

import click

from ..kem.choice import CoreChoice
from ..report.exercise import exercise, require_agreement
from .common import core_options, json_option, print_json, print_table, simulate


@click.command()
@core_options(set_from=click.argument("name", metavar="[SET]", default="hqc-1"), default_width=128)
@json_option
def demo(choice: CoreChoice, as_json: bool) -> None:
    """Run the KEM on the simulated core, beside the reference model.

    Without a SET, it takes hqc-1.
    """
    results = exercise(choice, simulate(choice))
    if as_json:
        print_json({**choice.facts, "results": {op: r._asdict() for op, r in results.items()}})
    else:
        click.echo(f"{choice.title}\n")
        print_table(
            ["command", "cycles", "reference model"],
            [(op, r.cycles, "agrees" if r.matches else "DIFFERS") for op, r in results.items()],
        )
    require_agreement(results)
