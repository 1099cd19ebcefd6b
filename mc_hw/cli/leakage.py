"""``leakage``: Welch's t-tests on the simulated core, on a board, or on a user's measurements."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click

from ..kem.choice import CoreChoice
from ..tools.cluster import Cluster
from .common import (
    SIMULATOR,
    BadInput,
    core_options,
    device_options,
    is_given,
    json_option,
    print_json,
    scheduler_option,
    working,
)
from .device import open_target
from .files import Output, check_outputs
from .leakage_tables import print_tests

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_FILE = click.Path(path_type=Path, readable=False)
# The options that only one source of measurements takes, by the names of their parameters.
_OF_CAMPAIGNS = ("samples", "tests", "stall", "power", "traces_out", "state", "scheduler", "device")
_OF_FILES = ("crop", "numbered_header")


class _Measured(NamedTuple):
    title: str
    facts: dict[str, Any]
    results: list[Any]


class _Command(click.Command):
    """Lets ``--measurements`` take a second file, which Click would read as SET."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--measurements" in args:
            second = args.index("--measurements") + 2
            if second < len(args) and not args[second].startswith("-"):
                args = [*args[:second], "--measurements", *args[second:]]
        return super().parse_args(ctx, args)


def _refuse(options: tuple[str, ...], reason: str) -> None:
    for option in click.get_current_context().command.params:
        if option.name in options and is_given(option.name):
            raise BadInput(f"{' or '.join(option.opts + option.secondary_opts)} {reason}")


def _measure_files(files: tuple[Path, ...], order: int, **options: Any) -> _Measured:
    if len(files) > 2:
        raise BadInput(f"--measurements takes one file or two, not {len(files)}")
    try:
        with working("Reading the measurements"):
            suite = import_module("mc_hw.timing_tests")
            result = suite.measure_files(*files, order=order, **options)
    except ValueError as error:
        remedy = "numbered_header=True or False", "--numbered-header or --no-numbered-header"
        raise BadInput(str(error).replace(*remedy)) from error
    except OSError as error:
        raise BadInput(
            f"cannot read {error.filename or files[0]}: {error.strerror or error}"
        ) from error
    if result.result == "too-few":
        raise BadInput(f"{min(result.samples)} samples in a class are too few for order {order}")
    facts = {"measure": "measurements", "files": list(map(str, files))}
    return _Measured("Measurements", facts, [result])


def _measure_core(
    campaign: Any, device: str, baud: int, scheduler: str | None, **options: Any
) -> _Measured:
    choice, power, stall = campaign.core, campaign.power, campaign.stall
    if power and stall:
        raise BadInput("--power and --stall exclude each other: traces must line up")
    if campaign.order > 1 and not power:
        raise BadInput("--order needs --power or --measurements")
    if device != SIMULATOR and (power or stall or scheduler):
        option = "power" if power else "stall" if stall else "scheduler"
        raise BadInput(f"--{option} needs the simulator, not --device {device}")
    title, facts = choice.title, choice.facts
    try:
        with ExitStack() as stack:
            names = campaign.names
            if device != SIMULATOR:
                target = stack.enter_context(open_target(choice, device, baud, choice.ops))
                title, facts, options["device"] = target.title, target.facts, target.driver.device
            if scheduler is not None:
                options["executor"] = stack.enter_context(Cluster(scheduler))
            with working(f"Running {len(names)} tests, which takes minutes", announce=True) as show:

                def progress(name: str, done: int) -> None:
                    show(f"[{names.index(name) + 1}/{len(names)}] {name}: {done} runs a class")

                results = campaign.run(progress, **options)
    except ValueError as error:
        raise BadInput(str(error)) from error
    except OSError as error:
        place = error.filename or options["state"] or options["traces_out"]
        raise BadInput(f"cannot use {place}: {error.strerror or error}") from error
    title = f"{title}, {'toggle' if power else 'cycle'} counts, seed {campaign.seed}"
    settings = {"measure": "power" if power else "timing", "seed": campaign.seed, "stall": stall}
    return _Measured(title, {**facts, **settings}, results)


def _run_controls(toggling: CoreChoice | None, seed: int) -> list[Any]:
    """Leaks in the masking of a core whose toggles were tested, and otherwise in the timing."""
    if toggling is not None and toggling.masked:
        return list(
            import_module("mc_hw.timing_tests.masked.controls").run_controls(toggling, seed)
        )
    return list(import_module("mc_hw.timing_tests.controls").run_controls(seed))


@click.command(cls=_Command)
@core_options(set_from=click.argument("name", metavar="[SET]", required=False), set_name="SET")
@click.option(
    "--samples",
    type=click.IntRange(min=2),
    metavar="N",
    help="Runs of each class; by default 10 to 1,024, by the core and the test.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**64 - 1), default=0, metavar="N", help="For all choices."
)
@click.option("--tests", default="*", metavar="GLOB", help="Such as 'decap/*' or '*/level-1'.")
@click.option(
    "--stall",
    type=click.FloatRange(0, 0.9),
    default=0.0,
    metavar="P",
    help="The probability that a stream stalls in a cycle.",
)
@click.option("--controls", is_flag=True, help="Also run the planted leaks, which must be flagged.")
@click.option(
    "--power", is_flag=True, help="Test toggle counts instead. Unmasked cores leak there."
)
@click.option(
    "--order",
    type=click.IntRange(1, 3),
    default=1,
    metavar="N",
    help="Compare the means (1), the variances (2) or the skewness (3).",
)
@click.option("--plot", type=_FILE, metavar="FILE", help="Draw the results.")
@click.option(
    "--traces-out", type=_FILE, metavar="FILE", help="Save one test's traces and classes."
)
@click.option(
    "--state", type=_FILE, metavar="FOLDER", help="Save progress here, and go on from it."
)
@scheduler_option
@device_options
@click.option(
    "--measurements",
    type=_FILE,
    multiple=True,
    metavar="FILE [FILE]",
    help="In place of SET, test your own: a file with two classes, or a file for each.",
)
@click.option("--crop/--no-crop", default=True, help="Also test them without their outliers.")
@click.option(
    "--numbered-header/--no-numbered-header",
    default=None,
    help="Whether their first row of 0, 1, 2, ... is a header.",
)
@json_option
def leakage(
    choice: CoreChoice | None,
    measurements: tuple[Path, ...],
    order: int,
    seed: int,
    controls: bool,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether timing or switching tells secrets apart."""
    if (choice is None) == (not measurements):
        raise BadInput("give either SET, such as hqc-1, or --measurements FILE [FILE]")
    if plot is not None and plot.suffix.lower() not in _PLOT_FORMATS:
        raise BadInput(f"--plot must end in {', '.join(_PLOT_FORMATS)}, unlike {plot}")
    outputs = [Output(path) for path in (plot, options["traces_out"]) if path is not None]
    check_outputs(outputs, inputs=measurements, force=True)
    of_files = {name: options.pop(name) for name in _OF_FILES}
    settings: dict[str, Any] = {}
    if choice is None:
        _refuse(_OF_CAMPAIGNS, "needs SET; it does not go with --measurements")
        title, facts, results = _measure_files(measurements, order, **of_files)
    else:
        _refuse(_OF_FILES, "needs --measurements")
        settings = {name: options.pop(name) for name in ("samples", "power", "stall")}
        # Loaded by name: the package lives outside this one in the source tree.
        campaign = import_module("mc_hw.timing_tests.core").campaign_for(
            choice, seed=seed, order=order, pattern=options.pop("tests"), **settings
        )
        title, facts, results = _measure_core(campaign, **options)
    planted = []
    if controls:
        with working("Running the planted leaks", announce=True):
            planted = _run_controls(choice if settings.get("power") else None, seed)

    verdict = "leak" if any(result.result == "leak" for result in results) else "none-found"
    missed = [result.name for result in planted if result.result != "leak"]
    tests, checks = ([result.summary() for result in group] for group in (results, planted))
    if as_json:
        print_json(
            {**facts, "order": order, "verdict": verdict, "tests": tests, "controls": checks}
        )
    else:
        click.echo(f"{title}{f', order {order}' * (order > 1)}\n")
        print_tests(tests + checks)
        if controls:
            click.echo(f"\n{len(planted) - len(missed)} of {len(planted)} planted leaks flagged")
        click.echo(f"\nVerdict on the {'measurements' if measurements else 'core'}: {verdict}")
    if plot is not None:
        try:
            import_module("mc_hw.timing_tests").plot(results + planted, plot)
        except OSError as error:
            raise BadInput(f"cannot write {plot}: {error.strerror}") from error
    if missed:
        raise click.ClickException(f"a planted leak was not flagged: {', '.join(missed)}")
    if verdict == "leak":
        raise click.exceptions.Exit(1)
