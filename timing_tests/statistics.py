"""Welch's t between the moments of two classes, and the level at which it counts as a leak."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats

from mc_hw.checks import check_range

from .moments import Floats, Moments

ORDERS = (1, 2, 3)
# The odds of a false alarm in a whole test: those of TVLA's |t| > 4.5 at one point.
FALSE_ALARM = float(2 * stats.norm.sf(4.5))
# Of fewer samples, the higher powers can be constant by chance.
FEWEST_FOR_POWERS = 16
_ROUNDING = 1e-12


def threshold(points: int, samples: int) -> float:
    """The |t| that noise passes at any of ``points`` as seldom as it passes 4.5 at one.

    ``samples`` is the size of the smaller class. Few samples give t heavier tails.
    """
    check_range("points", points, 1)
    check_range("samples", samples, 2)
    return float(stats.t.isf(FALSE_ALARM / 2 / points, samples - 1))


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 / 0 is 0."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(above == 0, 0.0, above / below)


class _Estimate(NamedTuple):
    """The mean and variance of what a test compares."""

    mean: Floats
    variance: Floats


def _estimate(central: Floats) -> _Estimate:
    """By order: the values, their squares about the mean, or their standardized cubes."""
    order, variance = len(central) // 2, np.maximum(central[2], 0)
    if order == 1:
        return _Estimate(central[1], variance)
    mean, square = central[order], central[2 * order]
    if order == 3:
        mean, square = (
            _ratio(x * (variance > 0), variance**p) for x, p in [(mean, 1.5), (square, 3)]
        )
    return _Estimate(mean, np.maximum(square - mean**2, _ROUNDING * np.abs(square)))


def _skewness_variance(central: Floats) -> Floats:
    """That of the sample's skewness, given that its mean and spread are estimates too."""
    variance = np.maximum(central[2], 0)
    m3, m4, m5, m6 = (_ratio(central[k] * (variance > 0), variance ** (k / 2)) for k in range(3, 7))
    return (m6 - 3 * m3 * m5 - 6 * m4 + 9 + m3**2 * (9 * m4 + 35) / 4) * (variance > 0)


class Comparison:
    """Two classes at each point, at the order of their moments."""

    def __init__(self, a: Moments, b: Moments) -> None:
        self.moments, self.points = (a, b), a.points
        self.scale = np.minimum(a.scale, b.scale)
        (origin_a, central_a), (origin_b, central_b) = (x.central(self.scale) for x in (a, b))
        self._central = central_a, central_b
        self._counts = np.maximum(a.sums[0], 2), np.maximum(b.sums[0], 2)
        self._gap = (origin_a - origin_b) + (central_a[1] - central_b[1])
        self._estimates = _estimate(central_a), _estimate(central_b)

    @property
    def samples(self) -> Floats:
        """The size of the smaller class."""
        return np.minimum(*(moments.sums[0] for moments in self.moments))

    @property
    def varies(self) -> bool:
        return any((central[2] > 0).any() for central in self._central)

    @property
    def means_differ(self) -> bool:
        return bool(self._gap.any())

    def _error(self, first: Floats, second: Floats) -> Floats:
        return first / (self._counts[0] - 1) + second / (self._counts[1] - 1)

    @cached_property
    def t(self) -> Floats:
        """Two constants give zero if they are equal, and otherwise infinity."""
        a, b = self._estimates
        gap = self._gap if self.moments[0].order == 1 else a.mean - b.mean
        return _ratio(gap, np.sqrt(self._error(a.variance, b.variance)))

    @cached_property
    def margin(self) -> Floats:
        """By how much Welch's error may fall short, and so the threshold must rise.

        Powers are skewed, so a small class with a low mean has a low variance too; the pooled one
        lacks that fault. And the cubes of nearly two-valued samples vary less than their mean does.
        """
        a, b = (estimate.variance for estimate in self._estimates)
        pooled = self._pool(a, b)
        error = self._error(pooled, pooled)
        if self.moments[0].order == 3:
            error = np.maximum(error, self._error(*map(_skewness_variance, self._central)))
        welch = self._error(a, b)
        return np.sqrt(np.maximum(1, _ratio(error * (welch > 0), welch)))

    def _pool(self, first: Floats, second: Floats) -> Floats:
        return (self._counts[0] * first + self._counts[1] * second) / np.add(*self._counts)

    @property
    def _signal(self) -> Floats:
        return self._gap**2 * np.multiply(*self._counts) / np.add(*self._counts) ** 2

    @property
    def _noise(self) -> Floats:
        return self._pool(*(np.maximum(central[2], 0) for central in self._central))

    @property
    def snr(self) -> Floats:
        """The variance between the classes' means, over that within the classes."""
        return _ratio(self._signal, self._noise)

    @property
    def deviation(self) -> Floats:
        """Of both classes as one."""
        return np.sqrt(self._signal + self._noise) / self.scale
