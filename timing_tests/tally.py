"""The measurements of two classes, summed up as they come."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mc_hw.checks import check_choice

from .cropping import Crop, Pilot, crops
from .moments import Moments, Rows
from .result import LeakageResult, Verdict
from .statistics import FALSE_ALARM, FEWEST_FOR_POWERS, ORDERS, Comparison
from .verdict import Finding, attempts_p, curves, strongest

_CHECKPOINT_GROWTH = 1.05
_ARRAYS = ("sums", "origin", "scale")


@dataclass
class Stratum:
    """Both classes' runs with one number of attempts, and how many took each number of cycles."""

    moments: tuple[Moments, Moments]
    cycles: tuple[Counter[int], Counter[int]] = field(
        default_factory=lambda: (Counter(), Counter())
    )

    @property
    def counts(self) -> tuple[int, int]:
        return self.moments[0].count, self.moments[1].count

    def cropped_cycles(self) -> list[Crop]:
        """The crops of the whole runs' times, which are those at the latest point."""
        if not all(self.cycles):
            return []
        runs = [np.array(sorted(seen.items())).T for seen in self.cycles]
        times = [np.repeat(cycles, counts)[:, None] for cycles, counts in runs]
        moments, pilots = (
            [Moments.empty(1, self.moments[0].order) for _ in times],
            [Pilot(), Pilot()],
        )
        for side, rows in enumerate(times):
            moments[side].add(rows)
            pilots[side].add(rows)
        latest = self.moments[0].mean.argmax(axis=0, keepdims=True)
        found = crops(Comparison(*moments), pilots, enumerate(times))
        return [crop._replace(points=latest) for crop in found]


class Tally:
    """Collects rows of measurements. Only those with as many attempts are compared.

    With ``parts``, a row is a whole trace followed by a trace for each part.
    """

    def __init__(
        self, name: str, classes: Sequence[str], parts: Sequence[str] = (), *, order: int = 1
    ) -> None:
        if len(classes) != 2:
            raise ValueError(f"a test needs two classes, not {len(classes)}")
        check_choice("order", order, ORDERS)
        self.name, self.classes = name, (classes[0], classes[1])
        self.parts, self.order = tuple(parts), order
        self.strata: dict[int, Stratum] = {}
        self.history: list[tuple[int, float]] = []

    def _stratum(self, attempts: int, points: int, side: int) -> Stratum:
        if attempts not in self.strata:
            a, b = (Moments.empty(points, self.order) for _ in range(2))
            self.strata[attempts] = Stratum((a, b))
        if points != (known := self.strata[attempts].moments[side].points):
            raise ValueError(
                f"{self.name}: a trace of class {self.classes[side]!r} has {points} "
                f"points, but an earlier one had {known}"
            )
        return self.strata[attempts]

    def add(self, side: int, rows: Rows, *, attempts: int = 1, cycles: int | None = None) -> None:
        """Add rows to the class ``side``. ``cycles`` goes into its histogram."""
        stratum = self._stratum(attempts, rows.shape[1], side)
        stratum.moments[side].add(rows)
        if cycles is not None:
            stratum.cycles[side][cycles] += 1

    def merge(self, other: Self) -> None:
        for attempts, theirs in other.strata.items():
            for side, moments in enumerate(theirs.moments):
                ours = self._stratum(attempts, moments.points, side)
                ours.moments[side].merge(moments)
                ours.cycles[side].update(theirs.cycles[side])

    @property
    def samples(self) -> tuple[int, int]:
        first, second = (sum(s.counts[side] for s in self.strata.values()) for side in (0, 1))
        return first, second

    def _comparable(self) -> list[Stratum]:
        fewest = 2 if self.order == 1 else FEWEST_FOR_POWERS
        return [s for _, s in sorted(self.strata.items()) if min(s.counts) >= fewest]

    def checkpoint(self, growth: float = _CHECKPOINT_GROWTH) -> None:
        """Note the largest |t| so far, for the plot, if the samples have grown by that factor."""
        samples, strata = min(self.samples), self._comparable()
        if strata and (not self.history or samples >= self.history[-1][0] * growth):
            found = curves([Comparison(*stratum.moments) for stratum in strata])
            self.history.append((samples, float(max(np.abs(t).max() for t in found))))

    def result(self, crop: Callable[[Comparison], list[Crop]] | None = None) -> LeakageResult:
        """``crop`` is for one who can read the rows again. Otherwise only cycles are cropped."""
        strata = self._comparable()
        compared = [Comparison(*stratum.moments) for stratum in strata]
        odds = attempts_p([stratum.counts for _, stratum in sorted(self.strata.items())])
        verdict: Verdict = "too-few"
        finding, t = Finding(0.0, float("inf"), 0, 0), np.zeros(len(self.parts) + 1)
        snr, means = t, [t, t]
        if strata:
            cropped = [*map(crop, compared)] if crop else [s.cropped_cycles() for s in strata]
            finding = strongest(compared, cropped)
            t, chosen = curves(compared)[finding.stratum], compared[finding.stratum]
            snr, means = chosen.snr, [moments.mean for moments in chosen.moments]
            same = not any(each.varies or each.means_differ for each in compared)
            verdict = "identical" if same else "none-found"
        if finding.excess > 1 or (odds is not None and odds < FALSE_ALARM):
            verdict = "leak"
        (whole_t, *parts_t), (whole_snr, *parts_snr) = (
            np.split(curve, len(self.parts) + 1) for curve in (t, snr)
        )
        length, fewer = len(whole_t), min(self.samples)
        earlier = [entry for entry in self.history if entry[0] < fewer]
        a, b = (
            sum((s.cycles[side] for s in self.strata.values()), Counter[int]()) for side in (0, 1)
        )
        return LeakageResult(
            name=self.name,
            classes=self.classes,
            samples=self.samples,
            result=verdict,
            t=finding.t,
            point=finding.point % length,
            points=sum(each.points for each in compared),
            threshold=finding.threshold,
            attempts_p=odds,
            parts={p: float(np.abs(t).max()) for p, t in zip(self.parts, parts_t, strict=True)},
            t_by_point=whole_t,
            t_by_samples=[*earlier, (fewer, float(np.abs(t).max()))],
            means=(means[0][:length], means[1][:length]),
            histograms=(a, b),
            order=self.order,
            crop=finding.crop,
            snr_by_point=whole_snr,
            snr_by_part=dict(zip(self.parts, parts_snr, strict=True)),
        )

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        strata, arrays = {}, dict[str, Any]()
        for attempts, stratum in self.strata.items():
            sides = list(zip(stratum.moments, stratum.cycles, strict=True))
            strata[attempts] = [(m.count, m.whole, list(cycles.items())) for m, cycles in sides]
            for side, moments in enumerate(stratum.moments):
                arrays |= {f"{attempts} {side} {each}": getattr(moments, each) for each in _ARRAYS}
        facts = {key: getattr(self, key) for key in ("classes", "parts", "order", "history")}
        return {**facts, "strata": strata}, arrays

    @classmethod
    def unpack(cls, name: str, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        tally = cls(name, facts["classes"], facts["parts"], order=facts["order"])
        tally.history = [(samples, t) for samples, t in facts["history"]]
        for attempts, sides in facts["strata"].items():
            a, b = (
                Moments(
                    count=n, whole=whole, **{k: arrays[f"{attempts} {side} {k}"] for k in _ARRAYS}
                )
                for side, (n, whole, _) in enumerate(sides)
            )
            first, second = (Counter[int](dict(cycles)) for *_, cycles in sides)
            tally.strata[int(attempts)] = Stratum((a, b), (first, second))
        return tally
