"""The published designs that ``report`` compares with."""

from typing import Any

from ..spec import HQCParameters
from ..spec._catalog import Parameters


def _design(
    name: str, area: tuple[float, ...] = (), mhz: int | None = None, **cycles: int
) -> dict[str, Any]:
    resources = dict(zip(("lut", "bram", "ff", "dsp"), area, strict=False))
    return {"design": name, "cycles": cycles, "area": resources or None, "fmax_mhz": mhz}


_BALANCED, _HIGH_SPEED = "Deshpande et al., Balanced", "Deshpande et al., HighSpeed"
_CHEN, _MCKEYCUTTER = "Chen et al., single modules", "Mckeycutter, UltraScale+, batched"
_DESIGNS = {
    "hqc-1": [
        _design(_HIGH_SPEED, (15214, 24, 7293, 8), 178, keygen=15759, encap=22423, decap=37197),
        _design(_BALANCED, (13865, 22, 6897, 8), 164, keygen=15759, encap=33438, decap=48212),
    ],
    "hqc-3": [_design(_HIGH_SPEED, keygen=42106, encap=57314, decap=92773)],
    "hqc-5": [_design(_HIGH_SPEED, keygen=82331, encap=108527, decap=179711)],
    "mceliece348864": [
        _design(
            "Chen et al., joint HS",
            (40018, 177.5),
            113,
            keygen_mean=970_000,
            encap=30_000,
            load_key_and_decap=100_000,
        ),
        _design(_CHEN, keygen_mean=1_000_000, encap=15_750, load_key_and_decap=100_200),
        _design("Mckeycutter, keygen only", (58208, 77), 151, keygen_mean=255_000),
    ],
    "mceliece460896": [_design(_MCKEYCUTTER, (73765, 116), 262, keygen_mean=425_400)],
    "mceliece6688128": [_design(_MCKEYCUTTER, (74271, 158.5), 259, keygen_mean=1_077_100)],
    "mceliece6960119": [_design(_MCKEYCUTTER, (73821, 137), 258, keygen_mean=958_500)],
    "mceliece8192128": [
        _design(_CHEN, keygen_mean=3_100_000, encap=70_020, load_key_and_decap=219_100),
        _design(_MCKEYCUTTER, (74110, 158.5), 259, keygen_mean=1_236_000),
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
single module. They were built with Vivado, which counts about a quarter fewer LUTs."""


def published(params: Parameters) -> tuple[list[dict[str, Any]], str]:
    """The designs for a set's size, and how they differ from ours."""
    notes = _HQC_NOTES if isinstance(params, HQCParameters) else _MCELIECE_NOTES
    return _DESIGNS[_SAME_LEVEL.get(params.name, params.name.rstrip("pcf"))], notes
