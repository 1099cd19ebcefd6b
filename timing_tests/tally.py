"""The measurements of two classes, summed up as they come, and the test's result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import comb, isfinite
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .statistics import FALSE_ALARM, Floats, Moments, threshold, welch_t

_CHECKPOINT_GROWTH = 1.05
_VALUES_PER_BATCH = 1 << 20
_RARE = 10  # counts of attempts seen less often are pooled, as the χ² test needs


@dataclass(frozen=True, kw_only=True)
class LeakageResult:
    """One test between two classes.

    ``t`` is the largest |t| and ``point`` is where it was. It is infinite where the classes are two
    different constants. ``result`` is ``"identical"`` if they are the same constants, and
    ``"leak"`` if ``t`` passed ``threshold`` or if the number of attempts depends on the class,
    which ``attempts_p`` tests. It is ``"too-few"`` if no number of attempts came up twice in both.
    ``parts`` has the largest |t| of each component.
    """

    name: str
    classes: tuple[str, str]
    samples: tuple[int, int]
    result: Literal["identical", "none-found", "leak", "too-few"]
    t: float
    point: int
    points: int
    threshold: float
    attempts_p: float | None
    parts: Mapping[str, float]
    t_by_point: Floats = field(repr=False)
    t_by_samples: Sequence[tuple[int, float]] = field(repr=False)
    means: tuple[Floats, Floats] = field(repr=False)
    histograms: tuple[Mapping[int, int], Mapping[int, int]] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """The figures without the curves, fit for JSON: an infinite t becomes ``None``."""

        def figure(value: float) -> float | None:
            return round(value, 3) if isfinite(value) else None

        return {
            "name": self.name,
            "classes": list(self.classes),
            "samples": list(self.samples),
            "result": self.result,
            "t": figure(self.t),
            "point": self.point,
            "points": self.points,
            "threshold": figure(self.threshold),
            "attempts_p": self.attempts_p,
            "parts": {part: figure(t) for part, t in self.parts.items()},
        }


def _varies(strata: Sequence[tuple[Moments, Moments]]) -> bool:
    return any(moments.deviation.any() for stratum in strata for moments in stratum)


def _curves(strata: Sequence[tuple[Moments, Moments]]) -> list[Floats]:
    """t in each stratum. Amid noise, a few samples can be two constants by chance alone."""
    points, noisy, curves = sum(len(a.mean) for a, _ in strata), _varies(strata), []
    for a, b in strata:
        t = welch_t(a, b)
        splits = comb(min(a.count, 40) + min(b.count, 40), min(a.count, 40))
        by_chance = noisy and 2 / splits > FALSE_ALARM / points
        curves.append(np.where(np.isinf(t) & by_chance, 0.0, t))
    return curves


class Tally:
    """Collects rows of measurements. Only those with as many attempts are compared.

    With ``parts``, a row is a whole trace followed by a trace for each part.
    """

    def __init__(self, name: str, classes: Sequence[str], parts: Sequence[str] = ()) -> None:
        if len(classes) != 2:
            raise ValueError(f"a test needs two classes, not {len(classes)}")
        self._name, self._classes, self._parts = name, (classes[0], classes[1]), parts
        self._strata: dict[int, tuple[Moments, Moments]] = {}
        self._histograms = (Counter[int](), Counter[int]())
        self._history: list[tuple[int, float]] = []

    def _stratum(self, attempts: int, points: int) -> tuple[Moments, Moments]:
        if attempts not in self._strata:
            self._strata[attempts] = (Moments(points), Moments(points))
        return self._strata[attempts]

    def add(self, side: int, rows: Floats, *, attempts: int = 1, cycles: int | None = None) -> None:
        """Add rows to the class ``side``. ``cycles`` goes into its histogram."""
        moments = self._stratum(attempts, rows.shape[1])[side]
        if len(moments.mean) != rows.shape[1]:
            raise ValueError(
                f"{self._name}: a trace of class {self._classes[side]!r} has {rows.shape[1]} "
                f"points, but an earlier one had {len(moments.mean)}"
            )
        moments.add(rows)
        if cycles is not None:
            self._histograms[side][cycles] += 1

    def merge(self, other: "Tally") -> None:
        for attempts, theirs in other._strata.items():
            for side, moments in enumerate(self._stratum(attempts, len(theirs[0].mean))):
                moments.merge(theirs[side])
        for side, histogram in enumerate(self._histograms):
            histogram.update(other._histograms[side])

    @property
    def _samples(self) -> tuple[int, int]:
        first, second = (sum(s[side].count for s in self._strata.values()) for side in (0, 1))
        return first, second

    def _comparable(self) -> list[tuple[Moments, Moments]]:
        return [(a, b) for _, (a, b) in sorted(self._strata.items()) if min(a.count, b.count) > 1]

    def checkpoint(self) -> None:
        """Note the largest |t| so far, for the plot, ever more seldom."""
        samples, strata = min(self._samples), self._comparable()
        if strata and (not self._history or samples >= self._history[-1][0] * _CHECKPOINT_GROWTH):
            self._history.append((samples, max(np.abs(t).max() for t in _curves(strata))))

    def _attempts_p(self) -> float | None:
        columns = [np.array([a.count, b.count]) for a, b in self._strata.values()]
        rare = [column for column in columns if column.sum() < _RARE]
        table = [column for column in columns if column.sum() >= _RARE] + [sum(rare)] * bool(rare)
        return float(stats.chi2_contingency(table).pvalue) if len(table) > 1 else None

    def result(self) -> LeakageResult:
        strata, attempts_p = self._comparable(), self._attempts_p()
        dependent = attempts_p is not None and attempts_p < FALSE_ALARM
        points = sum(len(a.mean) for a, _ in strata)
        curves = [
            (t, threshold(points, min(a.count, b.count)), (a.mean, b.mean))
            for t, (a, b) in zip(_curves(strata), strata, strict=True)
        ] or [(np.zeros(len(self._parts) + 1), float("inf"), (np.zeros(1), np.zeros(1)))]
        t, level, means = max(curves, key=lambda curve: np.abs(curve[0]).max() / curve[1])
        traces = t.reshape(len(self._parts) + 1, -1)
        length, largest = traces.shape[1], float(np.abs(t).max())
        leaks = largest > level or dependent
        earlier = [entry for entry in self._history if entry[0] < min(self._samples)]
        return LeakageResult(
            name=self._name,
            classes=self._classes,
            samples=self._samples,
            result="leak"
            if leaks
            else "too-few"
            if not strata
            else "none-found"
            if _varies(strata)
            else "identical",
            t=largest,
            point=int(np.abs(t).argmax()) % length,
            points=points,
            threshold=level,
            attempts_p=attempts_p,
            parts={
                part: float(np.abs(trace).max())
                for part, trace in zip(self._parts, traces[1:], strict=True)
            },
            t_by_point=traces[0],
            t_by_samples=[*earlier, (min(self._samples), largest)],
            means=(means[0][:length], means[1][:length]),
            histograms=self._histograms,
        )


def welch_test(classes: Mapping[str, ArrayLike], *, name: str = "measurements") -> LeakageResult:
    """Test two classes of measurements: each a list of numbers, or an array with a trace a row.

    Arrays are read in batches, so memory-mapped ones may be of any size.
    """
    tally = Tally(name, list(classes))
    tables = [_table(label, values) for label, values in classes.items()]
    steps = max(100, max(table.size for table in tables) // _VALUES_PER_BATCH)
    for step in range(steps):
        for side, (label, table) in enumerate(zip(classes, tables, strict=True)):
            start = step * len(table) // steps
            rows = table[start : (step + 1) * len(table) // steps].astype(np.float64)
            if not np.isfinite(rows).all():
                row = start + int(np.isfinite(rows).all(axis=1).argmin()) + 1
                raise ValueError(f"class {label!r}, row {row}: a value is not a finite number")
            if len(rows):
                tally.add(side, rows)
        tally.checkpoint()
    return tally.result()


def _table(label: str, values: Any) -> Any:
    try:
        table = np.asarray(values)
    except ValueError:
        sizes = [np.size(row) for row in values]
        row = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
        raise ValueError(
            f"class {label!r}, row {row + 1}: {sizes[row]} points, but row 1 has {sizes[0]}"
        ) from None
    if table.dtype.kind not in "biuf" or table.ndim not in (1, 2):
        raise ValueError(f"class {label!r} must be a list of numbers, or rows of them")
    if len(table) < 2 or not table.size:
        cause = "has only one sample" if table.size else "is empty"
        raise ValueError(f"class {label!r} {cause}; a test needs at least two")
    return table.reshape(len(table), -1)
