"""What is measured, and where each run's record lies."""

import json
import re
from pathlib import Path
from typing import Any

RECORDS = Path(__file__).parent / "records"

WIDTHS = {"fast": 128, "small": 32, "tiny": 32, "masked": 128}
_PROFILES = {name: f"--profile {name} --width {width}" for name, width in WIDTHS.items()}
_COMPACT, _ROUTE, _NO_AREA = "--key-format compact", "--route", "--no-area"
_LEVELS = "--levels 1,3,5"


def _reports(name: str, options: str = "", **extents: str) -> list[str]:
    """``extents`` says for each profile what is measured beyond cycles."""
    lines = (f"report {name} {_PROFILES[p]} {options} {extent}" for p, extent in extents.items())
    return [" ".join(line.split()) for line in lines]


# A run is the arguments of `mc-hw`, or the name of a module here and those of its `measure`.
MASKED = {
    name: _reports(name, masked=extent)[0]
    for name, extent in {"hqc-1": _ROUTE, "hqc-3": _NO_AREA, "hqc-5": _NO_AREA}.items()
}
HQC = [
    *_reports("hqc-1", fast=_ROUTE, small=_ROUTE, tiny=_ROUTE),
    MASKED["hqc-1"],
    "report hqc-1 --profile masked,tile_bits=256 --width 128",
    *_reports("hqc-128", fast=_ROUTE, small=_ROUTE, tiny=""),
    *_reports("hqc-3", fast=_ROUTE, small=_ROUTE, tiny=""),
    MASKED["hqc-3"],
    *_reports("hqc-192", fast=_NO_AREA, small=_NO_AREA, tiny=_NO_AREA),
    *_reports("hqc-5", fast=_ROUTE, small=_ROUTE, tiny=""),
    MASKED["hqc-5"],
    *_reports("hqc-256", fast=_NO_AREA, small=_NO_AREA, tiny=_NO_AREA),
    *_reports("hqc-1", "--key-slots 8", fast="", small=""),
    *_reports("hqc-5", _LEVELS, fast="", small="", tiny=""),
]
# The papers have no `f`, so the sets without it come first, and are the ones compared with them.
_MIDDLE = "--profile small,folds=2,mergers=13 --width 128"
MCELIECE = [
    *_reports("mceliece348864", _COMPACT, fast=_ROUTE, small=_ROUTE),
    f"report mceliece348864 {_MIDDLE} {_COMPACT} {_ROUTE}",
    f"report mceliece348864 {_MIDDLE} {_COMPACT} --ops keygen",
    "report mceliece348864 --profile fast --width 256 --ops encap",
    f"report mceliece348864 --profile small,mergers=13 --width 32 {_COMPACT} --ops decap {_ROUTE}",
    *_reports("mceliece348864", "--ops encap", fast=""),
    *_reports("mceliece348864", "--ops encap --peer-key", fast=_ROUTE),
    *_reports("mceliece348864f", _COMPACT, fast=_ROUTE, small=_NO_AREA),
    *_reports("mceliece348864f", f"{_COMPACT} --batch", fast=""),
    *_reports("mceliece348864f", fast=_ROUTE),
    *_reports("mceliece6960119", fast=_NO_AREA),
    *_reports("mceliece8192128", _COMPACT, fast=_NO_AREA),
    *_reports("mceliece8192128f", _COMPACT, fast="", small=_NO_AREA),
    *_reports("mceliece8192128", "--ops encap", small=_ROUTE),
]
BOARDS = [
    "build arty-a7-100 hqc-1 --width 128",
    f"build arty-a7-100 hqc-1 {_PROFILES['masked']}",
    f"build arty-a7-100 hqc-5 {_LEVELS} --width 128",
    f"build arty-a7-100 mceliece348864f {_COMPACT} --width 128",
    "build arty-a7-100 mceliece348864f --width 128",
    f"build arty-a7-35 hqc-1 {_PROFILES['small']}",
    f"build arty-a7-35 hqc-1 {_PROFILES['tiny']}",
    f"build arty-a7-35 mceliece348864f {_COMPACT} {_PROFILES['small']}",
    f"build nitefury-ii mceliece8192128f {_PROFILES['small']}",
]
FRONT_ENDS = {"AXI4-Lite": "front_ends AXI4Lite", "Wishbone": "front_ends Wishbone"}
DRIVERS = {name: f"driver {name}" for name in ("hqc-1", "mceliece348864f")}
POWER = [
    "leakage hqc-1 --samples 1000 --power --tests decap/key",
    f"leakage mceliece348864f --width 128 {_COMPACT} --samples 100 --power --tests decap/key",
]
CONTROLS = "leakage hqc-1 --samples 10 --tests decap/key --controls"
_MASKED_POWER = f"leakage hqc-1 {_PROFILES['masked']} --power"
MASKED_CONTROLS = f"{_MASKED_POWER} --samples 2048 --controls"
MASKED_POWER = [
    f"{_MASKED_POWER} --tests decap/key --samples 500000",
    f"{_MASKED_POWER} --tests */fixed --samples 50000",
    MASKED_CONTROLS,
]
FAULTS = [
    f"faults hqc-1 {_PROFILES['masked']} --count 100000",
    f"faults hqc-1 {_PROFILES['fast']} --count 20000",
]
SLICED = "sliced"
FRONT_END_AREAS = "front_end_areas"
EXPORTS, KNOBS, SYSTEMIZER, T_TEST = "exports", "knobs", "systemizer", "t_test"

RUNS = [*HQC, *MCELIECE, *BOARDS, *FRONT_ENDS.values(), *DRIVERS.values(), *POWER, CONTROLS]
RUNS += [*MASKED_POWER, *FAULTS, SLICED, FRONT_END_AREAS, EXPORTS, KNOBS, SYSTEMIZER, T_TEST]


def path_of(run: str) -> Path:
    return RECORDS / f"{re.sub(r'[ /,=*-]+', '-', run)}.json"


def record(run: str) -> dict[str, Any]:
    return json.loads(path_of(run).read_text(encoding="utf-8"))
