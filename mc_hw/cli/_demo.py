"""``demo``: one key exchange on the simulated core."""

import os
from typing import NamedTuple

import click

from ..kem import Op
from ..kem._choice import CoreChoice
from ..spec import hqc
from ._common import core_options, json_option, print_json, print_table, simulate


class Result(NamedTuple):
    cycles: int
    matches: bool


def exercise(choice: CoreChoice) -> dict[str, Result]:
    """Run each command of the core on fresh random input, beside the reference model."""
    params, driver = choice.params, simulate(choice)
    seed, coins = os.urandom(sum(params.keygen_requests)), os.urandom(sum(params.encap_requests))
    public_key, secret_key = hqc.keygen(params, seed)
    ciphertext, shared_secret = hqc.encap(params, public_key, coins)
    results = {}
    if Op.KEYGEN in choice.ops:
        matches = driver.keygen(seed) == (public_key, secret_key if choice.export_key else None)
        results["keygen"] = Result(driver.cycles, matches)
    if Op.ENCAP in choice.ops:
        matches = driver.encap(public_key, coins) == (ciphertext, shared_secret)
        results["encap"] = Result(driver.cycles, matches)
    if Op.DECAP in choice.ops:
        driver.zeroize()
        driver.load_key(secret_key)
        load_cycles = driver.cycles
        matches = driver.decap(ciphertext) == shared_secret
        results["load_key"] = Result(load_cycles, matches)
        results["decap"] = Result(driver.cycles, matches)
        forged = bytes([ciphertext[0] ^ 1]) + ciphertext[1:]
        matches = driver.decap(forged) == hqc.decap(params, secret_key, forged)
        results["decap_forged"] = Result(driver.cycles, matches)
    return results


@click.command()
@core_options(set_from=click.argument("name", metavar="[SET]", default="hqc-1"), default_width=128)
@json_option
def demo(choice: CoreChoice, as_json: bool) -> None:
    """Run the KEM on the simulated core, beside the reference model."""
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
