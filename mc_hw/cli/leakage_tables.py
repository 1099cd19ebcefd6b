"""The results of ``leakage``, for people."""

from typing import Any

import click

from .common import print_table


def _figure(value: float | None, digits: int = 1) -> float | str:
    return "∞" if value is None else round(value, digits)


def print_tests(tests: list[dict[str, Any]]) -> None:
    if all(test["result"] == "identical" for test in tests):
        rows = [
            (t["name"], " / ".join(t["classes"]), min(t["samples"]), t["result"]) for t in tests
        ]
        print_table(["test", "classes", "samples", "result"], rows)
        click.echo("\nIn each test both classes gave the same counts, so there is no t to compute.")
        return
    print_table(
        ["test", "classes", "samples", "points", "largest |t|", "threshold", "result"],
        [
            (
                test["name"],
                " / ".join(test["classes"]),
                min(test["samples"]),
                test["points"],
                None if test["result"] == "identical" else _figure(test["t"]),
                _figure(test["threshold"]),
                test["result"],
            )
            for test in tests
        ],
    )
    for test in tests:
        if test["crop"]:
            click.echo(f"\n{test['name']} leaks once its outliers are left out.")
        _print_parts(test)
    for key, heading in (
        ("unmasked", "Taken as public"),
        ("left_out", "Unprotected, and left out"),
    ):
        if names := dict.fromkeys(name for test in tests for name in test.get(key, ())):
            click.echo(f"\n{heading}: {'; '.join(names)}")


def _print_parts(test: dict[str, Any]) -> None:
    t = {part: float("inf") if t is None else t for part, t in test["parts"].items()}
    leaking = [x for x in test["snr_by_part"] if t[x["part"]] > (test["threshold"] or float("inf"))]
    if leaking:
        click.echo(f"\n{test['name']} leaks in:")
        print_table(
            ["part", "largest |t|", "largest SNR", "in cycle"],
            [
                (x["part"], _figure(test["parts"][x["part"]]), _figure(x["snr"], 3), x["snr_point"])
                for x in sorted(leaking, key=lambda x: -t[x["part"]])
            ],
        )
        if "registers" in test:
            click.echo(f"Most in cycle {test['point']}, among {', '.join(test['registers'])}")
