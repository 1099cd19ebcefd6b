"""Which point of which comparison comes nearest to its threshold, or passes it."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import stats

from .cropping import Crop
from .moments import Floats
from .statistics import FALSE_ALARM, Comparison, threshold

_RARE = 10  # counts of attempts seen less often are pooled, as the χ² test needs


class Finding(NamedTuple):
    t: float
    threshold: float
    point: int
    stratum: int
    crop: tuple[int, int] | None = None

    @property
    def excess(self) -> float:
        return self.t / self.threshold


def curves(strata: Sequence[Comparison]) -> list[Floats]:
    """t in each stratum. Amid noise, a few samples can be two constants by chance alone."""
    points, noisy, found = sum(s.points for s in strata), any(s.varies for s in strata), []
    for stratum in strata:
        a, b = (min(moments.count, 40) for moments in stratum.moments)
        by_chance = noisy and 2 / comb(a + b, a) > FALSE_ALARM / points
        found.append(np.where(np.isinf(stratum.t), 0.0, stratum.t) if by_chance else stratum.t)
    return found


def _peak(t: Floats, levels: Floats) -> tuple[float, float, int]:
    """The largest |t| of those past their levels, or else of all; its level; its point."""
    size = np.abs(t)
    passing = size > levels
    point = int(np.where(passing | ~passing.any(), size, 0).argmax())
    return float(size[point]), float(levels[point]), point


def strongest(strata: Sequence[Comparison], crops: Sequence[Sequence[Crop]]) -> Finding:
    """``crops`` are by stratum. Each point of each is one more test to share the false alarms."""
    tests = sum(s.points for s in strata) + sum(int(c.usable.sum()) for some in crops for c in some)
    plain, cropped = [], []
    for index, (stratum, t) in enumerate(zip(strata, curves(strata), strict=True)):
        level = threshold(tests, int(stratum.samples[0]))
        margin = stratum.margin if stratum.moments[0].order > 1 else np.ones(len(t))
        plain.append(Finding(*_peak(t, level * margin), index))
        for percentiles, points, kept, usable in crops[index]:
            levels = threshold(tests, int(kept.samples[usable].min())) * kept.margin[usable]
            size, level, place = _peak(kept.t[usable], levels)
            cropped.append(Finding(size, level, int(points[usable][place]), index, percentiles))
    best = max(plain, key=lambda finding: finding.excess)
    leaks = [finding for finding in cropped if finding.excess > 1 >= best.excess]
    return max(leaks, key=lambda finding: finding.excess, default=best)


def attempts_p(counts: Sequence[tuple[int, int]]) -> float | None:
    """From both classes' runs with each number of attempts: the odds of so uneven a table."""
    columns = [np.array(pair) for pair in counts]
    rare = [column for column in columns if column.sum() < _RARE]
    table = [column for column in columns if column.sum() >= _RARE] + [sum(rare)] * bool(rare)
    return float(stats.chi2_contingency(table).pvalue) if len(table) > 1 else None
