"""Tests without the outliers, one of which can hide any leak.

Nothing here looks at a value's class, so a crop cannot make equal classes differ.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .moments import Floats, Moments, Rows, scale_for
from .statistics import FEWEST_FOR_POWERS, Comparison

Batches = Iterable[tuple[int, Rows]]

# Each crop keeps the values between two percentiles, and within `_REACH` times their distance.
# A cut right at a percentile would turn a difference in spread into one of means.
PERCENTILES = ((1, 99), (5, 95), (25, 75), (1, 50))
_REACH = 3
# A crop counts only at points where the outliers make up half of the variance.
_GAIN = 2**0.5
_PILOT_VALUES, _PILOT_ROWS, _PILOT_BYTES = 1 << 16, 64, 32 << 20
_VALUES_PER_STEP = 1 << 19


class Crop(NamedTuple):
    """``comparison`` is of these ``points``, and counts at those that are ``usable``."""

    percentiles: tuple[int, int]
    points: NDArray[np.intp]
    comparison: Comparison
    usable: NDArray[np.bool_]


class Pilot:
    """Evenly spaced rows of one class, from which the percentiles are estimated."""

    def __init__(self) -> None:
        self.rows: Rows = np.zeros((0, 0))
        self._seen, self._step = 0, 1

    def add(self, rows: Rows) -> None:
        most = max(_PILOT_VALUES // rows.shape[1], _PILOT_ROWS)
        most = max(min(most, _PILOT_BYTES // rows[0].nbytes), 4)
        while self._seen + len(rows) > most * self._step:
            self.rows, self._step = self.rows[::2], 2 * self._step
        if len(new := rows[-self._seen % self._step :: self._step]):
            self.rows = np.concatenate([self.rows, new]) if self._seen else new.copy()
        self._seen += len(rows)


class _Fences:
    """One crop's bounds, at the points where it promises to matter."""

    def __init__(self, percentiles: tuple[int, int], found: list[Floats], order: int) -> None:
        points, self._low, median, self._high = np.hstack(found)
        self._percentiles, self.points = percentiles, points.astype(np.intp)
        self._moments = [Moments.empty(len(points), order) for _ in range(2)]
        for moments in self._moments:
            moments.rescale(scale_for(np.maximum(np.abs(self._low), np.abs(self._high))))
            moments.origin = median * moments.scale

    def add(self, side: int, rows: Rows) -> None:
        step = max(1, _VALUES_PER_STEP // len(self.points))
        for start in range(0, len(rows), step):
            values = rows[start : start + step, self.points].astype(np.float64)
            self._moments[side].add(values, (self._low <= values) & (values <= self._high))

    def crop(self, deviation: Floats) -> Crop:
        kept = Comparison(*self._moments)
        gains = kept.deviation * _GAIN < deviation[self.points]
        return Crop(
            self._percentiles, self.points, kept, gains & (kept.samples >= FEWEST_FOR_POWERS)
        )


def _percentile(ranked: Floats, share: int) -> Floats:
    return ranked[:, [round((ranked.shape[1] - 1) * share / 100)]]


def _bounds(ranked: Floats, percentiles: tuple[int, int], deviation: Floats) -> Floats:
    """For the rows of ``ranked`` that gain by a crop: the number, the bounds and the median."""
    low, high, median = (_percentile(ranked, share) for share in (*percentiles, 50))
    low, high = low - _REACH * (high - low), high + _REACH * (high - low)
    inside = (low <= ranked) & (ranked <= high)
    offsets = (ranked - median) * inside / deviation[:, None]
    count = inside.sum(axis=1)
    spread = np.einsum("ij,ij->i", offsets, offsets) / count - (offsets.sum(axis=1) / count) ** 2
    table = np.vstack([np.arange(len(ranked)), low.T, median.T, high.T])
    return table[:, spread * _GAIN**2 < 1]


def _fences(pilots: list[Pilot], deviation: Floats, order: int) -> Iterator[_Fences]:
    found: dict[tuple[int, int], list[Floats]] = {pair: [] for pair in PERCENTILES}
    varying = np.flatnonzero(deviation)
    step = max(1, _VALUES_PER_STEP // sum(len(pilot.rows) for pilot in pilots))
    for start in range(0, len(varying), step):
        points = varying[start : start + step]
        ranked = np.hstack([pilot.rows[:, points].T for pilot in pilots]).astype(np.float64, "C")
        ranked.sort()
        # Where the bulk alone is as wide as the deviation, outliers add little to it.
        first, low, median, high = (_percentile(ranked, share)[:, 0] for share in (1, 25, 50, 75))
        narrow = np.minimum(high - low, median - first) < deviation[points]
        points, ranked = points[narrow], ranked[narrow]
        for pair, tables in found.items():
            table = _bounds(ranked, pair, deviation[points])
            table[0] = points[table[0].astype(np.intp)]
            tables += [table] * bool(table.size)
    return (_Fences(pair, tables, order) for pair, tables in found.items() if tables)


def crops(whole: Comparison, pilots: list[Pilot], batches: Batches) -> list[Crop]:
    """``batches`` are those of ``whole`` once more. They are read only if there are outliers."""
    deviation = whole.deviation
    fences = list(_fences(pilots, deviation, whole.moments[0].order))
    for side, rows in batches if fences else ():
        for each in fences:
            each.add(side, rows)
    return [crop for each in fences if (crop := each.crop(deviation)).usable.any()]
