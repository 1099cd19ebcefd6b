"""``keygen``, ``encap`` and ``decap``: the KEM on files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..host import CommandError
from ..host.sizes import expectation
from ..kem import Op, Status
from ..kem.choice import CoreChoice
from .common import (
    BadInput,
    Command,
    core_options,
    device_options,
    json_option,
    print_json,
    require,
)
from .device import Target, open_target
from .files import Output, check_outputs, read_frame, write_outputs

force_option = click.option("--force", is_flag=True, help="Overwrite files that exist.")
level_option = click.option(
    "--at-level",
    "level",
    type=int,
    metavar="N",
    help="With --levels, the one to run at.  [default: the highest]",
)


def _to_path(_context: click.Context, option: click.Parameter, name: str) -> Path:
    # Many programs read it as a standard stream, so a secret must not land in a file of that name.
    if name == "-":
        raise BadInput(f"--{option.name} takes no '-'; name a file, /dev/stdin or /dev/stdout")
    return Path(name)


def _file(flag: str, text: str) -> Command:
    path = click.Path(readable=False)
    return click.option(
        flag, type=path, callback=_to_path, required=True, metavar="FILE", help=text
    )


@contextmanager
def _padding_of(path: Path, choice: CoreChoice, kind: str) -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        if error.status is not Status.BAD_PADDING:
            raise
        expected = expectation(choice.params, kind)
        raise BadInput(
            f"{path} has padding bits set; {expected}, with zeros for padding"
        ) from error


def _at_level(choice: CoreChoice, level: int | None) -> CoreChoice:
    """The core whose keys and ciphertexts the files hold."""
    if level is not None and not choice.levels:
        raise BadInput("--at-level needs --levels; on a board, name that level's set instead")
    if level is not None and level not in choice.levels:
        raise BadInput(f"--at-level takes one of --levels {choice.level_list}, not {level}")
    return choice.at(level)


@contextmanager
def _open(
    choice: CoreChoice, level: int | None, device: str, baud: int, op: Op
) -> Iterator[Target]:
    with open_target(choice, device, baud, [op]) as target:
        if level is not None:
            target.driver.set_level(level)
        yield target


def _report(target: Target, op: Op, as_json: bool) -> None:
    cycles, level = target.driver.cycles, getattr(target.driver.device, "level", None)
    if as_json:
        print_json({**target.facts, "op": op.name.lower(), "level": level, "cycles": cycles})
    else:
        command = op.name.lower() + (f" at level {level}" if level else "")
        click.echo(f"{target.title}: {command} took {cycles:,} cycles", err=True)


@click.command()
@core_options()
@_file("--pk", "Where to write the public key.")
@_file("--sk", "Where to write the secret key.")
@level_option
@device_options
@force_option
@json_option
def keygen(
    choice: CoreChoice,
    pk: Path,
    sk: Path,
    level: int | None,
    device: str,
    baud: int,
    force: bool,
    as_json: bool,
) -> None:
    """Generate a key pair on the core."""
    require(choice, Op.KEYGEN)
    if not _at_level(choice, level).export_key:
        raise BadInput("with --no-export-key the secret key would be lost when the command ends")
    outputs = [Output(sk, secret=True), Output(pk)]
    check_outputs(outputs, force=force)
    with _open(choice, level, device, baud, Op.KEYGEN) as target:
        if not target.facts["export_key"]:
            raise BadInput(
                f"the board on {device} keeps secret keys: it was built with --no-export-key"
            )
        public_key, secret_key = target.driver.keygen()
    assert secret_key is not None
    write_outputs(outputs, [secret_key, public_key], force=force)
    _report(target, Op.KEYGEN, as_json)


@click.command()
@core_options()
@_file("--pk", "The public key, raw or in hex.")
@_file("--ct", "Where to write the ciphertext.")
@_file("--ss", "Where to write the shared secret.")
@level_option
@device_options
@force_option
@json_option
def encap(
    choice: CoreChoice,
    pk: Path,
    ct: Path,
    ss: Path,
    level: int | None,
    device: str,
    baud: int,
    force: bool,
    as_json: bool,
) -> None:
    """Make a shared secret and its ciphertext."""
    require(choice, Op.ENCAP)
    in_use = _at_level(choice, level)
    public_key = read_frame(pk, in_use, "public_key")
    outputs = [Output(ct), Output(ss, secret=True)]
    check_outputs(outputs, inputs=[pk], force=force)
    with (
        _open(choice, level, device, baud, Op.ENCAP) as target,
        _padding_of(pk, in_use, "public_key"),
    ):
        results = target.driver.encap(public_key)
    write_outputs(outputs, results, force=force)
    _report(target, Op.ENCAP, as_json)


@click.command()
@core_options()
@_file("--sk", "The secret key, raw or in hex.")
@_file("--ct", "The ciphertext, raw or in hex.")
@_file("--ss", "Where to write the shared secret.")
@level_option
@device_options
@force_option
@json_option
def decap(
    choice: CoreChoice,
    sk: Path,
    ct: Path,
    ss: Path,
    level: int | None,
    device: str,
    baud: int,
    force: bool,
    as_json: bool,
) -> None:
    """Recover the shared secret from a ciphertext.

    A wrong key or a damaged ciphertext is no error: it gives a different secret.
    """
    require(choice, Op.DECAP)
    in_use = _at_level(choice, level)
    secret_key = read_frame(sk, in_use, "secret_key")
    ciphertext = read_frame(ct, in_use, "ciphertext")
    outputs = [Output(ss, secret=True)]
    check_outputs(outputs, inputs=[sk, ct], force=force)
    with (
        _open(choice, level, device, baud, Op.DECAP) as target,
        _padding_of(ct, in_use, "ciphertext"),
    ):
        target.driver.load_key(secret_key)
        shared_secret = target.driver.decap(ciphertext)
    write_outputs(outputs, [shared_secret], force=force)
    _report(target, Op.DECAP, as_json)
