"""The t-test's speed beside SCALib's, and the memory of ``leakage --measurements``."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scalib.metrics import Ttest

_SHAPES = [(1_000_000, 100), (100_000, 1_000), (10_000, 10_000), (2_000, 100_000)]
_FILES = [(10_000_000, 1, "float64"), (1_000_000, 5_000, "int16"), (2_500, 1_000_000, "float32")]
_REPEATS = 5
_BLOCK_VALUES = 10_000_000
# Started from a small process, since a child's peak begins at its parent's.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _seconds(test: Callable[[], object]) -> float:
    return min(timeit.repeat(test, number=1, repeat=_REPEATS))


def _scalib(traces: Any, classes: Any, order: int) -> None:
    test = Ttest(d=order)
    test.fit_u(traces, classes)
    test.get_ttest()


def _speeds() -> Iterator[dict[str, Any]]:
    welch_test = import_module("mc_hw.timing_tests").welch_test
    for count, points in _SHAPES:
        traces = np.random.default_rng(0).integers(0, 256, (count, points), np.int16)
        classes = np.repeat(np.arange(2, dtype=np.uint16), count // 2)
        halves = dict(zip("ab", np.split(traces, 2), strict=True))
        for order in (1, 2, 3):
            tests = {
                "ours": partial(welch_test, halves, order=order),
                "scalib": partial(_scalib, traces, classes, order),
            }
            rates = {name: round(count / _seconds(test)) for name, test in tests.items()}
            yield {"traces": count, "points": points, "order": order, **rates}


def _memory(count: int, points: int, dtype: str) -> dict[str, Any]:
    """Of a ``.npy`` file of noise, whose first column is the class."""
    rng, step = np.random.default_rng(0), _BLOCK_VALUES // points
    with TemporaryDirectory() as folder:
        path, header = Path(folder, "traces.npy"), {"fortran_order": False}
        with path.open("wb") as file:
            shape, descr = (count, 1 + points), np.dtype(dtype).str
            np.lib.format.write_array_header_1_0(file, {**header, "shape": shape, "descr": descr})
            for _ in range(count // step):
                rows = rng.integers(0, 256, (step, 1 + points), np.uint8)
                rows[:, 0] %= 2
                file.write(rows.astype(dtype).data)
        command = [sys.executable, "-m", "mc_hw", "leakage", "--measurements", str(path)]
        kib = int(subprocess.check_output([sys.executable, "-c", _PEAK, *command]))
        sizes = {"file_mb": round(path.stat().st_size / 1e6), "memory_mb": round(kib * 1024 / 1e6)}
    return {"traces": count, "points": points, "dtype": dtype, **sizes}


def measure() -> dict[str, Any]:
    speeds, memory = list(_speeds()), [_memory(*file) for file in _FILES]
    return {"processors": os.cpu_count(), "speed": speeds, "memory": memory}
