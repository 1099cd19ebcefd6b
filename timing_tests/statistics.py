"""Welch's t on running sums, and the level at which it counts as a leak."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from mc_hw.checks import check_range

Floats = NDArray[np.float64]

# The odds of a false alarm in a whole test: those of TVLA's |t| > 4.5 at one point.
FALSE_ALARM = float(2 * stats.norm.sf(4.5))


class Moments:
    """The count, mean and spread of rows of numbers, in memory that does not grow with them."""

    def __init__(self, points: int) -> None:
        self.count = 0
        self.mean: Floats = np.zeros(points)
        self._squares: Floats = np.zeros(points)

    def add(self, rows: Floats) -> None:
        # Measured from the first row, so that a constant has no variance even after rounding.
        offsets = rows - rows[0]
        mean = offsets.mean(axis=0)
        self._pool(len(rows), rows[0] + mean, np.square(offsets - mean).sum(axis=0))

    def merge(self, other: "Moments") -> None:
        if other.count:
            self._pool(other.count, other.mean, other._squares)

    def _pool(self, count: int, mean: Floats, squares: Floats) -> None:
        step, share = mean - self.mean, count / (self.count + count)
        self._squares = self._squares + squares + np.square(step) * (self.count * share)
        self.mean = self.mean + step * share
        self.count += count

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self._squares / (self.count - 1))


def welch_t(a: Moments, b: Moments) -> Floats:
    """t at each point. Two constants give zero if they are equal, and otherwise infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = stats.ttest_ind_from_stats(
            a.mean, a.deviation, a.count, b.mean, b.deviation, b.count, equal_var=False
        ).statistic
    return np.where(a.mean == b.mean, 0.0, t)


def threshold(points: int, samples: int) -> float:
    """The |t| that noise passes at any of ``points`` as seldom as it passes 4.5 at one.

    ``samples`` is the size of the smaller class. Few samples give t heavier tails.
    """
    check_range("points", points, 1)
    check_range("samples", samples, 2)
    return float(stats.t.isf(FALSE_ALARM / 2 / points, samples - 1))
