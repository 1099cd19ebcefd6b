"""``list``: what there is to choose from."""

from dataclasses import asdict, astuple

import click

from ..flow.xc7.parts import DEVICES
from ..kem import frame_sizes
from ..kem.choice import CORES
from ..spec import PARAMETER_SETS
from ..spec.catalog import Parameters
from ..spec.schemes import scheme_of
from .build import boards
from .common import json_option, print_json, print_table


def _row(params: Parameters) -> tuple[object, ...]:
    public_key, secret_key, *others = astuple(params.sizes)
    has_compact = "compact" in scheme_of(params).key_formats
    compact = frame_sizes(params, "compact").secret_key if has_compact else None
    return params.name, params.revision, public_key, secret_key, compact, *others


@click.command("list")
@json_option
def list_sets(as_json: bool) -> None:
    """Show the parameter sets, the profiles and the boards."""
    sets = PARAMETER_SETS.values()
    profiles = {
        scheme.name: {name: asdict(config) for name, config in core.profiles.items()}
        for scheme, core in CORES.items()
    }
    fpgas = [
        {
            "name": name,
            "part": str(part),
            **{key: getattr(DEVICES[part.device], key) for key in ("lut", "ff", "bram")},
        }
        for name, part in boards().items()
    ]
    if as_json:
        rows = [{"name": p.name, "revision": p.revision, "sizes": asdict(p.sizes)} for p in sets]
        print_json({"sets": rows, "profiles": profiles, "boards": fpgas})
        return
    print_table(
        ["set", "revision", "public key", "secret key", "compact", "ciphertext", "shared"],
        map(_row, sets),
    )
    click.echo("\nSizes are in bytes. `compact` is the secret key under --key-format compact.\n")
    for scheme, named in profiles.items():
        for name, knobs in named.items():
            click.echo(
                f"Profile {name} of {scheme}: {','.join(f'{k}={v}' for k, v in knobs.items())}"
            )
    click.echo()
    print_table(["board", "part", "LUT", "FF", "BRAM36"], [list(row.values()) for row in fpgas])
