"""``list``: what there is to choose from."""

from collections.abc import Iterator
from dataclasses import asdict, astuple
from typing import Any

import click

from ..flow.xc7.parts import DEVICES
from ..kem import frame_sizes
from ..kem.choice import can_be_masked, profiles_of
from ..kem.hqc.config import MASKED, MaskedConfig
from ..spec import PARAMETER_SETS
from ..spec.catalog import Parameters
from ..spec.hqc.parameters import LEVELS
from ..spec.schemes import HQC_SCHEME, scheme_of
from .build import boards
from .common import json_option, print_json, print_table


def _row(params: Parameters) -> tuple[object, ...]:
    public_key, secret_key, *others = astuple(params.sizes)
    has_compact = "compact" in scheme_of(params).key_formats
    compact = frame_sizes(params, "compact").secret_key if has_compact else None
    return params.name, params.revision, public_key, secret_key, compact, *others


def _knobs(params: Parameters, levels: tuple[int, ...] = ()) -> dict[str, dict[str, Any]]:
    return {name: asdict(config) for name, config in profiles_of(params, levels=levels).items()}


def _exceptions(profiles: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The cores with all operations for which a profile is not the usual one of their scheme."""
    cores = {params.name: (params, tuple[int, ...]()) for params in PARAMETER_SETS.values()}
    highest = LEVELS[max(LEVELS)]
    cores[f"{highest.name} --levels {','.join(map(str, LEVELS))}"] = highest, tuple(LEVELS)
    for core, (params, levels) in cores.items():
        for name, knobs in _knobs(params, levels).items():
            if knobs != profiles[scheme_of(params).name][name]:
                yield {"profile": name, "core": core, "config": knobs}


def _print_profile(name: str, owner: str, knobs: dict[str, Any]) -> None:
    click.echo(f"Profile {name} of {owner}: {','.join(f'{k}={v}' for k, v in knobs.items())}")


@click.command("list")
@json_option
def list_sets(as_json: bool) -> None:
    """Show the parameter sets, the profiles and the boards."""
    sets = PARAMETER_SETS.values()
    profiles = {scheme_of(params).name: _knobs(params) for params in sets}  # of each last set
    exceptions = list(_exceptions(profiles))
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
        profiles[HQC_SCHEME.name][MASKED] = asdict(MaskedConfig())
        print_json(
            {"sets": rows, "profiles": profiles, "profile_exceptions": exceptions, "boards": fpgas}
        )
        return
    print_table(
        ["set", "revision", "public key", "secret key", "compact", "ciphertext", "shared"],
        map(_row, sets),
    )
    click.echo("\nSizes are in bytes. `compact` is the secret key under --key-format compact.\n")
    for scheme, named in profiles.items():
        for name, knobs in named.items():
            _print_profile(name, scheme, knobs)
    maskable = ", ".join(params.name for params in sets if can_be_masked(params))
    _print_profile(MASKED, maskable, asdict(MaskedConfig()))
    click.echo("\nWith all operations, these differ:")
    for each in exceptions:
        _print_profile(each["profile"], each["core"], each["config"])
    click.echo()
    print_table(["board", "part", "LUT", "FF", "BRAM36"], [list(row.values()) for row in fpgas])
