"""Welch's t-tests for leakage, run by ``mc-hw leakage`` or on a design or measurements of yours."""

from .component import measure_power, measure_timing
from .measurements import read_measurements, read_traces
from .plots import plot
from .statistics import threshold
from .tally import LeakageResult, welch_test

__all__ = [
    "LeakageResult",
    "measure_power",
    "measure_timing",
    "plot",
    "read_measurements",
    "read_traces",
    "threshold",
    "welch_test",
]
