"""``faults``: single bit flips in the simulated core."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ..kem.choice import CoreChoice
from ..tools.cluster import Cluster
from .common import (
    BadInput,
    core_options,
    json_option,
    print_json,
    print_table,
    scheduler_option,
    working,
)

_SHOWN_FINDINGS = 10


def _print_rows(rows: list[dict[str, Any]], *columns: str) -> None:
    if rows:
        print_table(columns, ([row[column] for column in columns] for row in rows))
        click.echo()


def _place(finding: dict[str, Any]) -> str:
    word = "" if finding["word"] is None else f"[{finding['word']}]"
    return f"{finding['name']}{word}[{finding['bit']}]"


def _print_summary(summary: dict[str, Any]) -> None:
    outcomes = list(summary["outcomes"])
    _print_rows(summary["kinds"], "kind", "bits", *outcomes)
    _print_rows(summary["units"], "unit", "kind", *outcomes)
    _print_rows(summary["scenarios"], "scenario", "kind", *outcomes)
    _print_rows(summary["details"], "outcome", "kind", "detail", "runs")
    findings = [{**each, "flipped": _place(each)} for each in summary["findings"][:_SHOWN_FINDINGS]]
    _print_rows(findings, "flipped", "scenario", "cycle", "outcome", "detail")
    click.echo(f"Control registers in a single copy: {summary['unguarded']:,}")
    click.echo(f"Verdict: {summary['verdict']}")


@click.command()
@core_options()
@click.option(
    "--count",
    type=click.IntRange(min=1),
    default=1000,
    show_default=True,
    metavar="N",
    help="Runs, with one flip each.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**64 - 1), default=0, metavar="N", help="For all choices."
)
@click.option("--scenarios", default="*", metavar="GLOB", help="Such as 'decap/*' or 'keygen'.")
@click.option("--bits", default="*", metavar="GLOB", help="Such as 'engine.multiplier.*'.")
@click.option(
    "--kinds", default="control,data,memory", show_default=True, help="The kinds of bit to flip."
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes; by default one for each processor.",
)
@click.option(
    "--state",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Save progress here, and go on from it.",
)
@scheduler_option
@json_option
def faults(
    choice: CoreChoice,
    kinds: str,
    jobs: int | None,
    state: Path | None,
    scheduler: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Flip single bits in the simulated core, and count what comes of it."""
    # NumPy is slow to import.
    from ..faults.campaign import Selection
    from ..faults.parallel import run_on_core

    try:
        selection = Selection(kinds=[kind.strip().lower() for kind in kinds.split(",")], **choices)
        with ExitStack() as stack:
            executor = None if scheduler is None else stack.enter_context(Cluster(scheduler))
            show = stack.enter_context(working(f"Flipping {selection.count:,} bits"))

            def progress(done: int) -> None:
                show(f"Flipped {done:,} of {selection.count:,} bits")

            result = run_on_core(
                choice, selection, jobs=jobs, executor=executor, state=state, progress=progress
            )
    except ValueError as error:
        raise BadInput(str(error)) from error
    except OSError as error:
        raise BadInput(
            f"cannot use {error.filename or state}: {error.strerror or error}"
        ) from error
    if as_json:
        print_json({**choice.facts, "seed": selection.seed, **result.summary()})
    else:
        click.echo(f"{choice.title}, {selection.count:,} flips, seed {selection.seed}\n")
        _print_summary(result.summary())
    if result.findings:
        raise click.exceptions.Exit(1)
