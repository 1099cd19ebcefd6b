"""``python -m benchmarks [GLOB ...]`` makes the runs that match, or all of them."""

import json
import subprocess
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from tempfile import TemporaryDirectory
from typing import Any

from . import (
    driver,
    exports,
    faults,
    front_end_areas,
    front_ends,
    knobs,
    sliced,
    systemizer,
    t_test,
)
from .runs import POWER, RUNS, path_of

_MODULES: dict[str, Callable[..., dict[str, Any]]] = {
    "driver": driver.measure,
    "exports": exports.measure,
    "faults": faults.measure,
    "front_end_areas": front_end_areas.measure,
    "front_ends": front_ends.measure,
    "knobs": knobs.measure,
    "sliced": sliced.measure,
    "systemizer": systemizer.measure,
    "t_test": t_test.measure,
}
# Paths on the measuring machine, and figures that are not ours.
_DROPPED = ("log", "bitstream", "published")


def _measure(run: str) -> dict[str, Any]:
    first, *arguments = run.split()
    if first in _MODULES:
        return _MODULES[first](*arguments)
    command = [sys.executable, "-m", "mc_hw", first, *arguments, "--json"]
    with TemporaryDirectory() as scratch:
        done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE)
    # Status 1 is a leak, which the power model is known to find.
    if not (run in POWER and done.returncode == 1):
        done.check_returncode()
    return {key: value for key, value in json.loads(done.stdout).items() if key not in _DROPPED}


def main(patterns: list[str]) -> None:
    for pattern in patterns:
        if not any(fnmatchcase(run, pattern) for run in RUNS):
            sys.exit("\n".join([f"no run matches {pattern!r}; there are:", *RUNS]))
    for run in RUNS:
        if any(fnmatchcase(run, pattern) for pattern in patterns):
            print(run, file=sys.stderr)
            text = json.dumps(_measure(run), indent=1, ensure_ascii=False)
            path_of(run).write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] or ["*"])
