"""``keygen``, ``encap`` and ``decap``: the KEM on files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..host import CommandError, Driver
from ..host._sizes import expectation
from ..kem import Op, Status
from ..kem._choice import CoreChoice
from ._common import (
    BadInput,
    Command,
    core_options,
    device_option,
    json_option,
    print_json,
    require,
    simulate,
)
from ._files import Output, check_outputs, read_frame, write_outputs

force_option = click.option("--force", is_flag=True, help="Overwrite files that exist.")


def _file(flag: str, text: str) -> Command:
    path = click.Path(path_type=Path, readable=False)
    return click.option(flag, type=path, required=True, metavar="FILE", help=text)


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


def _report(choice: CoreChoice, op: Op, driver: Driver, as_json: bool) -> None:
    if as_json:
        print_json({**choice.facts, "op": op.name.lower(), "cycles": driver.cycles})
    else:
        click.echo(f"{choice.title}: {op.name.lower()} took {driver.cycles:,} cycles", err=True)


@click.command()
@core_options()
@_file("--pk", "Where to write the public key.")
@_file("--sk", "Where to write the secret key.")
@device_option
@force_option
@json_option
def keygen(choice: CoreChoice, pk: Path, sk: Path, force: bool, as_json: bool) -> None:
    """Generate a key pair on the core."""
    require(choice, Op.KEYGEN)
    if not choice.export_key:
        raise BadInput("with --no-export-key the secret key would be lost with the simulated core")
    outputs = [Output(sk, secret=True), Output(pk)]
    check_outputs(outputs, force=force)
    driver = simulate(choice)
    public_key, secret_key = driver.keygen()
    assert secret_key is not None
    write_outputs(outputs, [secret_key, public_key], force=force)
    _report(choice, Op.KEYGEN, driver, as_json)


@click.command()
@core_options()
@_file("--pk", "The public key, raw or in hex.")
@_file("--ct", "Where to write the ciphertext.")
@_file("--ss", "Where to write the shared secret.")
@device_option
@force_option
@json_option
def encap(choice: CoreChoice, pk: Path, ct: Path, ss: Path, force: bool, as_json: bool) -> None:
    """Make a shared secret and its ciphertext."""
    require(choice, Op.ENCAP)
    public_key = read_frame(pk, choice, "public_key")
    outputs = [Output(ct), Output(ss, secret=True)]
    check_outputs(outputs, inputs=[pk], force=force)
    driver = simulate(choice)
    with _padding_of(pk, choice, "public_key"):
        results = driver.encap(public_key)
    write_outputs(outputs, results, force=force)
    _report(choice, Op.ENCAP, driver, as_json)


@click.command()
@core_options()
@_file("--sk", "The secret key, raw or in hex.")
@_file("--ct", "The ciphertext, raw or in hex.")
@_file("--ss", "Where to write the shared secret.")
@device_option
@force_option
@json_option
def decap(choice: CoreChoice, sk: Path, ct: Path, ss: Path, force: bool, as_json: bool) -> None:
    """Recover the shared secret from a ciphertext.

    A wrong key or a damaged ciphertext is no error: it gives a different secret.
    """
    require(choice, Op.DECAP)
    secret_key = read_frame(sk, choice, "secret_key")
    ciphertext = read_frame(ct, choice, "ciphertext")
    outputs = [Output(ss, secret=True)]
    check_outputs(outputs, inputs=[sk, ct], force=force)
    driver = simulate(choice)
    driver.load_key(secret_key)
    with _padding_of(ct, choice, "ciphertext"):
        shared_secret = driver.decap(ciphertext)
    write_outputs(outputs, [shared_secret], force=force)
    _report(choice, Op.DECAP, driver, as_json)
