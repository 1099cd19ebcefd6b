"""The measured tables of the masked core's leakage and of the fault campaigns."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchmarks import runs

from .markdown import table

_OUTCOMES = ("harmless", "detected", "wrong", "leaking")


def _judged(test: dict[str, Any]) -> list[object]:
    return [test["t"] and round(test["t"], 1), round(test["threshold"], 1), test["result"]]


def _leakage() -> str:
    """Each test in its largest campaign."""
    tests: dict[str, Any] = {}
    for run in runs.MASKED_POWER:
        record = runs.record(run)
        for test in (*record["tests"], *record.get("controls", ())):
            tests.setdefault(test["name"], test)
    rows = (
        [f"`{name}`", sum(test["samples"]), test["points"], *_judged(test)]
        for name, test in tests.items()
    )
    return table(["hqc-1, width 128", "runs", "points", "|t|", "threshold", "result"], rows)


def _by_kind() -> Iterator[list[object]]:
    for record in map(runs.record, runs.FAULTS):
        for row in record["kinds"]:
            yield [f"`{record['profile']}`", row["kind"], row["bits"], *map(row.get, _OUTCOMES)]


def _by_unit() -> Iterator[list[object]]:
    units: dict[str, Counter[str]] = {}
    for row in runs.record(runs.FAULTS[0])["units"]:
        units.setdefault(row["unit"], Counter()).update({each: row[each] for each in _OUTCOMES})
    return ([f"`{unit}`", *map(counts.get, _OUTCOMES)] for unit, counts in units.items())


def blocks() -> dict[str, str]:
    rate = runs.record(runs.SLICED)["decaps_per_processor_hour"]
    return {
        "masked-power": _leakage(),
        "sliced-rate": f"One processor with AVX-512 runs {rate:,} DECAPs of hqc-1 in an hour.",
        "faults": table(["hqc-1, width 128", "kind", "bits", *_OUTCOMES], _by_kind()),
        "faults-by-unit": table(["unit of `masked`", *_OUTCOMES], _by_unit()),
    }
