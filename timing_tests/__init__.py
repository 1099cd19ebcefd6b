"""Welch's t-tests for leakage, run by ``mc-hw leakage`` or on a design or measurements of yours."""

from ._component import measure_power, measure_timing
from ._measurements import read_measurements, read_traces
from ._plot import plot
from ._statistics import threshold
from ._tally import LeakageResult, welch_test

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
