"""``leakage``: Welch's t-tests on the simulated core or a board."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..kem.choice import CoreChoice
from .common import (
    SIMULATOR,
    BadInput,
    core_options,
    device_options,
    json_option,
    print_json,
    print_table,
    working,
)
from .device import open_target
from .files import Output, check_outputs

_PLOT_FORMATS = (".png", ".svg", ".pdf")


def _figure(t: float | None) -> float | str:
    return "∞" if t is None else round(t, 1)


def _print_tests(tests: list[dict[str, Any]]) -> None:
    if all(test["result"] == "identical" for test in tests):
        rows = [
            (t["name"], " / ".join(t["classes"]), min(t["samples"]), t["result"]) for t in tests
        ]
        print_table(["test", "classes", "samples", "result"], rows)
        click.echo("\nIn each test both classes gave the same counts, so there is no t to compute.")
        return
    print_table(
        ["test", "classes", "samples", "points", "largest |t|", "threshold", "result"],
        [
            (
                test["name"],
                " / ".join(test["classes"]),
                min(test["samples"]),
                test["points"],
                None if test["result"] == "identical" else _figure(test["t"]),
                _figure(test["threshold"]),
                test["result"],
            )
            for test in tests
        ],
    )
    for test in tests:
        parts = {part: float("inf") if t is None else t for part, t in test["parts"].items()}
        leaking = sorted(
            (p for p in parts if parts[p] > test["threshold"]), key=lambda p: -parts[p]
        )
        if leaking:
            listed = ", ".join(f"{part} {_figure(test['parts'][part])}" for part in leaking)
            click.echo(f"\n{test['name']} leaks in: {listed}")


@click.command()
@core_options()
@click.option(
    "--samples",
    type=click.IntRange(min=2),
    metavar="N",
    help="Runs of each class; by default 200 for HQC, and 10 to 40 for McEliece.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**64 - 1), default=0, metavar="N", help="For all choices."
)
@click.option("--tests", "pattern", default="*", metavar="GLOB", help="Such as 'decap/*'.")
@click.option(
    "--stall",
    type=click.FloatRange(0, 0.9),
    default=0.0,
    metavar="P",
    help="The probability that a stream stalls in a cycle.",
)
@click.option("--controls", is_flag=True, help="Also run the planted leaks, which must be flagged.")
@click.option("--power", is_flag=True, help="Test toggle counts instead. The cores do leak there.")
@click.option("--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw the results.")
@device_options
@json_option
def leakage(
    choice: CoreChoice,
    samples: int | None,
    seed: int,
    pattern: str,
    stall: float,
    controls: bool,
    power: bool,
    plot: Path | None,
    device: str,
    baud: int,
    as_json: bool,
) -> None:
    """Test whether timing or switching tells secrets apart."""
    if power and stall:
        raise BadInput("--power and --stall exclude each other: traces must line up")
    if device != SIMULATOR and (power or stall):
        raise BadInput(
            f"--{'power' if power else 'stall'} needs the simulator, not --device {device}"
        )
    if plot is not None:
        if plot.suffix.lower() not in _PLOT_FORMATS:
            raise BadInput(f"--plot must end in {', '.join(_PLOT_FORMATS)}, unlike {plot}")
        check_outputs([Output(plot)], force=True)
    # Loaded by name: the package lives outside this one in the source tree.
    suite = import_module("mc_hw.timing_tests")
    campaign = import_module("mc_hw.timing_tests.campaign").Campaign(
        core=choice, samples=samples, seed=seed, pattern=pattern, power=power, stall=stall
    )
    title, facts, board = choice.title, choice.facts, None
    try:
        with ExitStack() as stack:
            if device != SIMULATOR:
                target = stack.enter_context(open_target(choice, device, baud, choice.ops))
                title, facts, board = target.title, target.facts, target.driver.device
            names = campaign.names
            with working(f"Running {len(names)} tests, which takes minutes", announce=True) as show:

                def progress(name: str, done: int) -> None:
                    show(f"[{names.index(name) + 1}/{len(names)}] {name}: {done} runs a class")

                results = campaign.run(progress, device=board)
    except ValueError as error:
        raise BadInput(str(error)) from error
    planted = []
    if controls:
        with working("Running the planted leaks", announce=True):
            planted = list(import_module("mc_hw.timing_tests.controls").run_controls(seed))

    verdict = "leak" if any(result.result == "leak" for result in results) else "none-found"
    missed = [result.name for result in planted if result.result != "leak"]
    tests, checks = ([result.summary() for result in group] for group in (results, planted))
    if as_json:
        settings = {"measure": "power" if power else "timing", "seed": seed, "stall": stall}
        print_json({**facts, **settings, "verdict": verdict, "tests": tests, "controls": checks})
    else:
        click.echo(f"{title}, {'toggle' if power else 'cycle'} counts, seed {seed}\n")
        _print_tests(tests + checks)
        if controls:
            click.echo(f"\n{len(planted) - len(missed)} of {len(planted)} planted leaks flagged")
        click.echo(f"\nVerdict on the core: {verdict}")
    if plot is not None:
        try:
            suite.plot(results + planted, plot)
        except OSError as error:
            raise BadInput(f"cannot write {plot}: {error.strerror}") from error
    if missed:
        raise click.ClickException(f"a planted leak was not flagged: {', '.join(missed)}")
    if verdict == "leak":
        raise click.exceptions.Exit(1)
