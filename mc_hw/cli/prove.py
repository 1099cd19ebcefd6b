"""``prove``: the formal proofs."""

import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..kem.choice import CoreChoice
from ..tools.cluster import Cluster
from ..tools.programs import abc, z3
from .common import (
    BadInput,
    core_options,
    is_given,
    json_option,
    print_json,
    print_table,
    scheduler_option,
    working,
)


def _require_provers() -> None:
    """Name all that are missing at once, and before the slow search for the proofs."""
    if missing := [tool for tool in (abc(), z3()) if tool.command is None]:
        raise BadInput("\n".join(f"{tool.name} is missing: {tool.remedy}" for tool in missing))


def _check_coverage_usage(choice: CoreChoice | None) -> None:
    if choice is None:
        raise BadInput("--coverage needs --set, such as --set hqc-1")
    if choice.masked:
        raise BadInput("--coverage does not take the profile masked; --mutants does")
    others = {
        "pattern": "GLOB",
        "only_list": "--list",
        "mutants": "--mutants",
        "workdir": "--workdir",
    }
    for name, spelling in others.items():
        if is_given(name):
            raise BadInput(f"--coverage and {spelling} exclude each other")


def _coverage(
    choice: CoreChoice | None,
    faults: int,
    seed: int,
    timeout: float,
    scheduler: str | None,
    *,
    as_json: bool,
) -> None:
    coverage, fates = import_module("mc_hw.formal.coverage"), []
    try:
        with (
            nullcontext() if scheduler is None else Cluster(scheduler) as cluster,
            working("Proving the core, and then its parts again with each fault"),
        ):
            for fate in coverage.fates(
                choice, faults, seed=seed, seconds=timeout, executor=cluster
            ):
                fates.append(fate)
                print(f"[{len(fates)}/{faults}] {fate.result}: {fate.fault}", file=sys.stderr)
    except (coverage.Refuted, TimeoutError) as error:
        reason = str(error) or "it timed out"
        raise click.ClickException(f"the proof fails even without a fault: {reason}") from error
    summary = coverage.summary(fates)
    if as_json:
        print_json(summary)
    else:
        for survivor in summary["survivors"]:
            click.echo(f"survived: {survivor['fault']}: {survivor['detail']}")
        counts = f"{summary['caught']} caught, {summary['harmless']} harmless"
        click.echo(f"{faults} faults planted: {counts}, {len(summary['survivors'])} survived")
    if summary["survivors"]:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("pattern", metavar="[GLOB]", default="*")
@click.option("--list", "only_list", is_flag=True, help="Show the proofs without running them.")
@click.option("--mutants", is_flag=True, help="Show instead that each catches its planted bugs.")
@click.option("--all", "every_set", is_flag=True, help="Take every set, and the slowest proofs.")
@click.option(
    "--coverage",
    "faults",
    type=click.IntRange(min=1),
    metavar="N",
    help="Plant N random faults in a core's netlist, and count those that its proof catches.",
)
@click.option("--seed", default=0, show_default=True, help="Chooses the faults of --coverage.")
@core_options(
    set_from=click.option("--set", "name", metavar="SET", help="Prove exactly this core.")
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="The time allowed for each proof, or for each stage of a whole core's.",
)
@click.option(
    "--workdir",
    type=click.Path(path_type=Path, file_okay=False),
    help="Where failed proofs leave their files; by default a new temporary folder.",
)
@scheduler_option
@json_option
def prove(
    choice: CoreChoice | None,
    pattern: str,
    only_list: bool,
    mutants: bool,
    every_set: bool,
    faults: int | None,
    seed: int,
    timeout: float,
    workdir: Path | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run the proofs whose names match GLOB, such as 'rs-*'."""
    if choice is not None and every_set:
        raise BadInput("--set and --all exclude each other")
    if faults is not None:
        _check_coverage_usage(choice)
        _coverage(choice, faults, seed, timeout, scheduler, as_json=as_json)
        return
    if is_given("seed"):
        raise BadInput("--seed needs --coverage")
    if not only_list and scheduler is None:
        _require_provers()
    # Loaded by name: the package lives outside this one in the source tree.
    selection = import_module("mc_hw.formal.selection")
    try:
        chosen = selection.Selection(pattern, core=choice, every_set=every_set)
    except LookupError as error:
        advice = (
            "`--list --all` shows their names, and `--set SET` takes those of one core"
            if choice is None
            else "`--list` shows those of this core; the wipe and the buses need no --set"
        )
        raise BadInput(f"{error}; {advice}") from error

    rows: list[dict[str, Any]] = chosen.rows()
    if not only_list:
        try:
            with (
                nullcontext() if scheduler is None else Cluster(scheduler) as cluster,
                working(f"Running {len(rows)} of the proofs; a whole core takes minutes"),
            ):
                ended = chosen.run(workdir, seconds=timeout, mutants=mutants, executor=cluster)
                for done, row in enumerate(ended, 1):
                    result = f"{row['name']}: {row['result']} in {row['seconds']} s"
                    # Unlike Click's echo, this goes above the spinner.
                    print(f"[{done}/{len(rows)}] {result}", file=sys.stderr)
        except OSError as error:
            raise BadInput(f"cannot use {error.filename}: {error.strerror}") from error
        rows = chosen.rows()
    failed = [row for row in rows if not only_list and row["result"] != "pass"]
    if as_json:
        print_json(rows)
    else:
        columns = ["name", "kind", "size", "depth", "claim" if only_list else "result"]
        print_table(columns, [[str(row[column]) for column in columns] for row in rows])
        for row in failed:
            waveform = f"\n  waveform: {row['waveform']}" if row["waveform"] else ""
            click.echo(f"\n{row['name']}: {row['result']}: {row['detail']}{waveform}")
        for row in rows:
            for mutant in row["caught_by_invariant"]:
                click.echo(f"\n{row['name']}: breaks an invariant, not the claim: {mutant}")
        if not only_list:
            outcome = "caught all their mutants" if mutants else "passed"
            click.echo(f"\n{len(rows) - len(failed)} of {len(rows)} proofs {outcome}")
    if failed:
        raise click.exceptions.Exit(1)
