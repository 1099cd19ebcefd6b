"""``demo``: one key exchange on the simulated core."""

import secrets
from io import BytesIO
from random import Random
from typing import NamedTuple

import click

from ..kem import Op
from ..kem.choice import CoreChoice
from ..spec import model
from .common import core_options, json_option, print_json, print_table, simulate


class Result(NamedTuple):
    cycles: int
    matches: bool


def exercise(choice: CoreChoice, random: tuple[bytes, bytes] | None = None) -> dict[str, Result]:
    """Run each command of the core beside the reference model, on fresh randomness unless given."""
    params, driver = choice.params, simulate(choice)
    seed = secrets.randbits(128)

    def draw(purpose: str) -> model.Draw:
        """The same bytes each time, for the model and for the core."""
        if random is None:
            return Random(f"{purpose} {seed}").randbytes
        return BytesIO(random[purpose == "encap"]).read

    public_key, secret_key = model.keygen(params, draw("keygen"))
    ciphertext, shared_secret = model.encap(params, public_key, draw("encap"))
    secret_key = secret_key[: choice.sizes.secret_key]
    results = {}
    if Op.KEYGEN in choice.ops:
        matches = driver.keygen(draw("keygen")) == (
            public_key,
            secret_key if choice.export_key else None,
        )
        results["keygen"] = Result(driver.cycles, matches)
    if Op.ENCAP in choice.ops:
        matches = driver.encap(public_key, draw("encap")) == (ciphertext, shared_secret)
        results["encap"] = Result(driver.cycles, matches)
    if Op.DECAP in choice.ops:
        driver.zeroize()
        driver.load_key(secret_key)
        load_cycles = driver.cycles
        matches = driver.decap(ciphertext) == shared_secret
        results["load_key"] = Result(load_cycles, matches)
        results["decap"] = Result(driver.cycles, matches)
        forged = bytes([ciphertext[0] ^ 1]) + ciphertext[1:]
        matches = driver.decap(forged) == model.decap(params, secret_key, forged)
        results["decap_forged"] = Result(driver.cycles, matches)
    return results


@click.command()
@core_options(set_from=click.argument("name", metavar="[SET]", default="hqc-1"), default_width=128)
@json_option
def demo(choice: CoreChoice, as_json: bool) -> None:
    """Run the KEM on the simulated core, beside the reference model.

    Without a SET, it takes hqc-1.
    """
    results = exercise(choice)
    if as_json:
        print_json({**choice.facts, "results": {op: r._asdict() for op, r in results.items()}})
    else:
        click.echo(f"{choice.title}\n")
        print_table(
            ["command", "cycles", "reference model"],
            [(op, r.cycles, "agrees" if r.matches else "DIFFERS") for op, r in results.items()],
        )
    if not all(result.matches for result in results.values()):
        raise click.ClickException("the core and the reference model differ")
