"""The published designs that ``report`` compares with."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..spec.catalog import Parameters
from ..spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, scheme_of

_HQC_COMMANDS = ("keygen", "encap", "decap")
_MCELIECE_COMMANDS = ("keygen_mean", "encap", "load_key_and_decap")


def microseconds(cycles: Mapping[str, int], mhz: float | None) -> dict[str, float]:
    return {command: round(count / mhz, 1) for command, count in cycles.items()} if mhz else {}


def _design(
    commands: Sequence[str],
    name: str,
    cycles: Sequence[int] = (),
    area: Sequence[float] = (),
    mhz: int | None = None,
    *,
    times: Sequence[int] = (),
    compares_with: str = "fast",
) -> dict[str, Any]:
    counts = dict(zip(commands, cycles, strict=False))
    return {
        "design": name,
        "compares_with": compares_with,
        "cycles": counts,
        "area": dict(zip(("lut", "bram", "ff", "dsp"), area, strict=False)) or None,
        "fmax_mhz": mhz,
        "microseconds": microseconds(counts, mhz) | dict(zip(commands, times, strict=False)),
    }


_hqc, _mceliece = partial(_design, _HQC_COMMANDS), partial(_design, _MCELIECE_COMMANDS)


def _compact(name: str, area: Sequence[float], mhz: int, times: Sequence[int]) -> dict[str, Any]:
    return _hqc(name, (), area, mhz, times=times, compares_with="tiny")


def _module(
    name: str, command: str, cycles: int, area: Sequence[float], mhz: int, *times: int
) -> dict[str, Any]:
    """One operation alone, without its hash."""
    return _design([command], f"Chen et al., {name} module", [cycles], area, mhz, times=times)


_BALANCED, _HIGH_SPEED = "Deshpande et al., Balanced", "Deshpande et al., HighSpeed"
_CHEN, _MCKEYCUTTER = "Chen et al., single modules", "Mckeycutter, UltraScale+, batched"
_DESIGNS = {
    "hqc-1": [
        _hqc(_HIGH_SPEED, (15759, 22423, 37197), (15214, 24, 7293, 8), 178),
        _hqc(_BALANCED, (15759, 33438, 48212), (13865, 22, 6897, 8), 164, compares_with="small"),
        _hqc("Parameterizable HQC", times=(20, 40, 81)),
        _compact("Aguilar-Melchor et al., HighSpeed", (20169, 25, 16374, 0), 148, (270, 590, 1270)),
        _compact(
            "Aguilar-Melchor et al., LightWeight", (8876, 28, 6405, 0), 132, (5010, 11850, 17210)
        ),
        _compact("HQC team, HighSpeed", (20000, 12.5, 16000, 0), 148, (300, 600, 1200)),
        _compact("HQC team, LightWeight", (8900, 14, 6400, 0), 132, (4800, 12000, 16000)),
        _compact("Schöffel et al., co-design", (8000, 3, 2400, 0), 100, (560, 1300, 5600)),
    ],
    "hqc-3": [_hqc(_HIGH_SPEED, (42106, 57314, 92773), times=(220, 290, 500))],
    "hqc-5": [_hqc(_HIGH_SPEED, (82331, 108527, 179711), times=(440, 550, 970))],
    "mceliece348864": [
        _mceliece("Chen et al., joint HS", (970_000, 30_000, 100_000), (40018, 177.5, 61881), 113),
        _mceliece(
            "Chen et al., joint LW",
            (8_880_000, 130_000, 170_000),
            (23890, 138.5),
            112,
            compares_with="small",
        ),
        _module("KeyGen", "keygen_mean", 1_000_000, (25822, 165, 37185, 4), 142, 6800),
        _module("Encap", "encap", 15_750, (1186, 7.5, 577), 174),
        _module("Decap", "load_key_and_decap", 100_200, (15871, 34.5, 29984), 180),
        _mceliece("Mckeycutter, keygen only", (255_000,), (58208, 77, 63561), 151),
        _mceliece("Mckeycutter, UltraScale+", (183_000,), (69428, 64.5), 278),
    ],
    "mceliece460896": [_mceliece(_MCKEYCUTTER, (425_400,), (73765, 116), 262)],
    "mceliece6688128": [_mceliece(_MCKEYCUTTER, (1_077_100,), (74271, 158.5), 259)],
    "mceliece6960119": [_mceliece(_MCKEYCUTTER, (958_500,), (73821, 137), 258)],
    "mceliece8192128": [
        _mceliece(_CHEN, (3_100_000, 70_020, 219_100)),
        _mceliece(_MCKEYCUTTER, (1_236_000,), (74110, 158.5), 259),
    ],
}
_SAME_LEVEL = {"hqc-128": "hqc-1", "hqc-192": "hqc-3", "hqc-256": "hqc-5"}
_HQC_NOTES = """\
The published designs are an older revision of HQC, built with Vivado, which counts
about a quarter fewer LUTs than Yosys, for the fastest speed grade."""
_MCELIECE_NOTES = """\
Our keygen and encap are for a first attempt that succeeds. keygen_mean adds keygen_retry
for the failures that the odds predict. The published designs are round 3 without `f`,
with the compact key. Their encap is a mean over retries, with a 160-bit key port for the
single module; the modules' areas leave out SHAKE. They were built with Vivado, which
counts about a quarter fewer LUTs."""
_NOTES = {HQC_SCHEME: _HQC_NOTES, MCELIECE_SCHEME: _MCELIECE_NOTES}


def published(params: Parameters) -> tuple[list[dict[str, Any]], str]:
    """The designs for a set's size, and how they differ from ours."""
    notes = _NOTES[scheme_of(params)]
    return _DESIGNS[_SAME_LEVEL.get(params.name, params.name.rstrip("pcf"))], notes
