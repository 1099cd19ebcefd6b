"""``list``: what there is to choose from."""

from dataclasses import asdict, astuple

import click

from ..kem._choice import PROFILES
from ..spec import PARAMETER_SETS
from ._common import json_option, print_json, print_table


@click.command("list")
@json_option
def list_sets(as_json: bool) -> None:
    """Show the parameter sets, their sizes, and the profiles."""
    sets = PARAMETER_SETS.values()
    profiles = {
        scheme: {name: asdict(config) for name, config in named.items()}
        for scheme, named in PROFILES.items()
    }
    if as_json:
        rows = [{"name": p.name, "revision": p.revision, "sizes": asdict(p.sizes)} for p in sets]
        print_json({"sets": rows, "profiles": profiles, "boards": []})
        return
    print_table(
        ["set", "revision", "public key", "secret key", "ciphertext", "shared secret"],
        [(p.name, p.revision, *astuple(p.sizes)) for p in sets],
    )
    click.echo("\nSizes are in bytes. A compact McEliece secret key has 40 + 2t.\n")
    for scheme, named in profiles.items():
        for name, knobs in named.items():
            click.echo(
                f"Profile {name} of {scheme}: {','.join(f'{k}={v}' for k, v in knobs.items())}"
            )
