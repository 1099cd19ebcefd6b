"""Options and output that the commands share."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial, wraps
from threading import Timer
from typing import Any, Literal

import click
from click.core import ParameterSource
from rich import box
from rich.console import Console
from rich.table import Table

from ..bus.serial.wire import DEFAULT_BAUD
from ..host import Driver, Simulator
from ..kem import Op, frame_sizes
from ..kem.choice import Config, CoreChoice, can_be_masked, flag_of, profiles_of
from ..kem.hqc.config import MASKED, MaskedConfig
from ..kem.hqc.levels import level_sets
from ..kem.shell.ports import ADDITIONS, KEM_OPS, LEVEL_OPS, SLOT_OPS, WIDTHS
from ..spec import parameter_set
from ..spec.catalog import Parameters
from ..spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, scheme_of

Command = Callable[..., Any]

SIMULATOR = "sim"
_SLOW_SECONDS = 3
_BUILD_OPTIONS = (
    *("profile", "width", "ops", "no_export_key", "key_format"),
    *("levels", "key_slots", "peer_key", "batch", "secret_shares"),
)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_UNUSABLE_KEY = (
    "Warning: nobody can use this core's secret keys: --no-export-key keeps them inside, "
    "and it has no decap. Add decap to --ops, or drop --no-export-key."
)


class BadInput(click.ClickException):
    exit_code = 2


def is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def require(choice: CoreChoice, op: Op) -> None:
    if op not in choice.ops:
        raise BadInput(f"this command needs {op.name.lower()} among --ops")


def simulate(choice: CoreChoice) -> Driver:
    with working(f"Loading the simulator of {choice.params.name}; a first use compiles it"):
        return Driver(Simulator(choice.build()))


def _parse_ops(text: str) -> tuple[Op, ...]:
    known = [op.name.lower() for op in KEM_OPS]
    names = [name.strip().lower() for name in text.split(",")]
    if not set(names) <= set(known):
        raise ValueError(f"--ops takes some of {','.join(known)}, not {text!r}")
    return tuple(op for op in KEM_OPS if op.name.lower() in names)


def _parse_levels(text: str | None, params: Parameters) -> tuple[int, ...]:
    known = list(map(str, LEVEL_OPS))
    names = [] if text is None else [name.strip() for name in text.split(",")]
    if not set(names) <= set(known):
        raise ValueError(f"--levels takes some of {','.join(known)}, not {text!r}")
    try:
        return tuple(sorted(level_sets(params, map(int, names))))
    except ValueError as error:
        raise ValueError(f"--levels {text}: {error}") from error


def _parse_profile(text: str, params: Parameters, profiles: Mapping[str, Config]) -> Config:
    """A profile's name, ``knob=value`` settings, or the one followed by the others.

    Settings alone start from the defaults, which stay when a preset is tuned.
    """
    parts = [part.strip().lower() for part in text.split(",")]
    if can_be_masked(params):
        profiles = {**profiles, MASKED: MaskedConfig()}
    elif parts[0] == MASKED:
        raise ValueError(f"--profile masked is for hqc-1, hqc-3 and hqc-5, not {params.name}")
    base = profiles[parts.pop(0)] if parts[0] in profiles else type(profiles["fast"])()
    knobs = asdict(base)
    flags = [knob for knob, value in knobs.items() if isinstance(value, bool)]
    for part in parts:
        knob, _, value = part.partition("=")
        if knob in flags and value in _TRUTHS:
            knobs[knob] = _TRUTHS[value]
        elif knob in knobs and knob not in flags and value.isdecimal():
            knobs[knob] = int(value)
        else:
            names = ", ".join(f"{name}={'true|false' if name in flags else 'N'}" for name in knobs)
            presets = " or ".join(", ".join(profiles).rsplit(", ", 1))
            raise ValueError(f"--profile takes first {presets}, then {names}; not {part!r}")
    return type(base)(**knobs)


def _choose(
    name: str,
    *,
    profile: str,
    width: int,
    ops: str,
    no_export_key: bool,
    key_format: str,
    levels: str | None,
    key_slots: int | None,
    peer_key: bool,
    batch: bool,
    secret_shares: int,
) -> CoreChoice:
    params = parameter_set(name)
    frame_sizes(params, key_format)
    chosen_ops, chosen_levels = _parse_ops(ops), _parse_levels(levels, params)
    for flag, given, scheme, op in (
        ("--key-slots", key_slots, HQC_SCHEME, Op.DECAP),
        ("--peer-key", peer_key, MCELIECE_SCHEME, ADDITIONS["peer_key"]),
        ("--batch", batch, MCELIECE_SCHEME, ADDITIONS["batch"]),
    ):
        if given and scheme_of(params) != scheme:
            raise ValueError(f"{flag} is for {scheme.title}, not for {params.name}")
        if given and op not in chosen_ops:
            raise ValueError(f"{flag} needs {op.name.lower()} among --ops")
    config = _parse_profile(profile, params, profiles_of(params, chosen_ops, chosen_levels))
    if not isinstance(config, MaskedConfig) and secret_shares != 1:
        raise ValueError(f"--secret-shares {secret_shares} needs --profile masked")
    if isinstance(config, MaskedConfig) and (levels or key_slots):
        raise ValueError(f"--profile masked cannot have {'--levels' if levels else '--key-slots'}")
    if Op.KEYGEN in chosen_ops and Op.DECAP not in chosen_ops and no_export_key:
        click.echo(_UNUSABLE_KEY, err=True)
    return CoreChoice(
        params=params,
        config=config,
        key_format=key_format,
        ops=chosen_ops,
        width=width,
        export_key=not no_export_key,
        levels=chosen_levels,
        key_slots=key_slots or 0,
        peer_key=peer_key,
        batch=batch,
        secret_shares=secret_shares,
    )


def core_options(
    *, set_from: Command | None = None, set_name: str = "--set", default_width: int = 64
) -> Command:
    """Give a command SET and the build options. It receives them as a ``CoreChoice``.

    ``set_from`` replaces the argument SET, and is called ``set_name`` in messages. If it gives no
    name, the command receives ``None``.
    """
    decorators = [
        set_from or click.argument("name", metavar="SET"),
        click.option(
            "--profile",
            default="fast",
            show_default=True,
            help="fast, small or for HQC tiny; knobs such as lanes=8,rm_points=32; "
            "or both: small,lanes=4. For HQC v5.1 also masked, or masked,tile_bits=256.",
        ),
        click.option(
            "--width",
            type=click.Choice(WIDTHS),
            default=default_width,
            show_default=True,
            help="Bits in a word of the public streams.",
        ),
        click.option(
            "--ops", default="keygen,encap,decap", show_default=True, help="Operations to build."
        ),
        click.option("--no-export-key", is_flag=True, help="Keep generated secret keys inside."),
        click.option(
            "--key-format",
            default="standard",
            show_default=True,
            help="McEliece's secret key: standard, or its prefix, compact.",
        ),
        click.option(
            "--levels",
            metavar="1,3,5",
            help="Let an HQC core choose among these levels at run time. SET names the highest.",
        ),
        click.option(
            "--key-slots",
            type=click.IntRange(1, len(SLOT_OPS)),
            metavar="N",
            help="Let an HQC core keep N keys loaded.",
        ),
        click.option(
            "--peer-key", is_flag=True, help="Let a McEliece core store a public key for ENCAP."
        ),
        click.option(
            "--batch", is_flag=True, help="Let a McEliece core begin the next key while one leaves."
        ),
        click.option(
            "--secret-shares",
            type=click.Choice((1, 2)),
            default=1,
            show_default=True,
            help="With 2, a masked core takes and gives its secrets as two shares.",
        ),
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_core(*, name: str | None, **others: Any) -> Any:
            options = {option: others.pop(option) for option in _BUILD_OPTIONS}
            if name is None:
                for option in filter(is_given, options):
                    raise BadInput(f"{flag_of(option)} needs {set_name}")
                return command(None, **others)
            try:
                choice = _choose(name, **options)
            except ValueError as error:
                raise BadInput(str(error)) from error
            return command(choice, **others)

        decorated: Command = with_core
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, not in local processes."
)


def baud_option(text: str) -> Command:
    rates = click.IntRange(min=1)
    return click.option(
        "--baud", type=rates, default=DEFAULT_BAUD, show_default=True, metavar="N", help=text
    )


def device_options(command: Command) -> Command:
    """Give a command ``device`` and ``baud``."""

    @click.option(
        "--device",
        default=SIMULATOR,
        show_default=True,
        metavar="sim|PORT|FILE.bit",
        help="Where the core runs: in the simulator, on the board at a serial port, "
        "or in a simulation of a bitstream.",
    )
    @baud_option("The rate at which to look for the board first; the usual ones follow.")
    @wraps(command)
    def checked(*arguments: Any, device: str, **others: Any) -> Any:
        if device == SIMULATOR and is_given("baud"):
            raise BadInput("--baud needs --device PORT: the simulator has no serial line")
        return command(*arguments, device=device, **others)

    return checked


@contextmanager
def working(message: str, *, announce: bool = False) -> Iterator[Callable[[str], None]]:
    """Show a spinner on standard error, and yield a way to change its text.

    A log file gets the message instead: once the work turns out slow, or with ``announce`` now.
    """
    console = Console(stderr=True)
    log = partial(click.echo, f"{message}...", err=True)
    timer = Timer(_SLOW_SECONDS, log)
    if not console.is_terminal:
        (log if announce else timer.start)()
    try:
        with console.status(message) as status:
            yield status.update
    finally:
        timer.cancel()


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers get separators and line up on the right; ``None`` is an empty cell."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        # The first column has names, which people copy.
        justify: Literal["right", "left"] = "right" if numeric else "left"
        table.add_column(column, justify=justify, overflow="fold", no_wrap=index == 0)
    for row in rows:
        table.add_row(
            *(
                f"{c:,}".removesuffix(".0") if isinstance(c, int | float) else str(c or "")
                for c in row
            )
        )
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)
