"""Welch's t-tests for leakage, run by ``mc-hw leakage`` or on a design or measurements of yours."""

from .component import measure_power, measure_timing
from .core import measure_core
from .masked.component import measure_masking
from .measurements import measure_files, read_measurements, read_traces
from .plots import plot
from .recorded import welch_test
from .result import LeakageResult
from .statistics import threshold

__all__ = [
    "LeakageResult",
    "measure_core",
    "measure_files",
    "measure_masking",
    "measure_power",
    "measure_timing",
    "plot",
    "read_measurements",
    "read_traces",
    "threshold",
    "welch_test",
]
