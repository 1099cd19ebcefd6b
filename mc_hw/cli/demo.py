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

    Without a SET, it takes hqc-1. With --levels, it runs at each of them.
    """
    driver = simulate(choice)
    found = {level: exercise(choice, driver, level=level) for level in choice.each_level}
    if as_json:
        reports = {
            level: {"results": {op: result._asdict() for op, result in results.items()}}
            for level, results in found.items()
        }
        highest = reports[choice.each_level[-1]]
        print_json({**choice.facts, **highest, "by_level": choice.by_level(reports)})
    else:
        click.echo(choice.title)
        for level, results in found.items():
            click.echo(f"\nAt level {level}, as {choice.at(level).params.name}:\n" if level else "")
            print_table(
                ["command", "cycles", "reference model"],
                [(op, r.cycles, "agrees" if r.matches else "DIFFERS") for op, r in results.items()],
            )
    for results in found.values():
        require_agreement(results)
