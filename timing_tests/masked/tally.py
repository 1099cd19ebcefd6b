"""The sums of the toggle counts' powers, at millions of points, and their t."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mc_hw.sim.sliced import Group, Sums
from mc_hw.sim.sliced.circuit import MOST_RUNS

from ..moments import Floats, Moments
from ..result import LeakageResult, Verdict
from ..statistics import Comparison, threshold
from ..verdict import Finding, curves
from .model import Model, plain_name

_CHECKPOINT_GROWTH = 1.4
# So few are compared at a time that the arrays stay in the processor's cache.
_BLOCK_POINTS = 1 << 14
_FACTS = ("classes", "groups", "left_out", "unmasked", "runs", "history")


class _Block(NamedTuple):
    """The ``points`` of some ``cycles`` at which any bit has toggled."""

    cycles: slice
    points: NDArray[np.intp]
    compared: Comparison


@dataclass
class GroupTally:
    """``sums`` are those of ``SlicedBench.count_toggles``, over ``runs`` of each class."""

    name: str
    classes: tuple[str, str]
    groups: Sequence[Group]
    left_out: tuple[str, ...]
    unmasked: tuple[str, ...]
    sums: Sums = field(repr=False)
    runs: int = 0
    history: list[tuple[int, float]] = field(default_factory=list)
    _latest: LeakageResult | None = None

    @classmethod
    def of(cls, name: str, classes: Sequence[str], model: Model, sums: Sums, runs: int) -> Self:
        labels, groups = (classes[0], classes[1]), model.circuit.groups
        return cls(name, labels, groups, model.left_out, model.unmasked, sums, runs)

    @property
    def samples(self) -> tuple[int, int]:
        return self.runs, self.runs

    def merge(self, other: Self) -> None:
        self.runs += other.runs
        if self.runs > MOST_RUNS:
            self.sums = self.sums.astype(np.uint64, copy=False)
        self.sums += other.sums

    def checkpoint(self) -> None:
        if not self.history or self.runs >= self.history[-1][0] * _CHECKPOINT_GROWTH:
            self.history = list(self.result().t_by_samples)

    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {key: getattr(self, key) for key in _FACTS}, {"sums": self.sums}

    @classmethod
    def unpack(cls, name: str, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        classes, groups, left_out, unmasked, runs, history = (facts[key] for key in _FACTS)
        groups = [Group(part, tuple(registers)) for part, registers in groups]
        names = tuple(classes), groups, tuple(left_out), tuple(unmasked)
        return cls(name, *names, arrays["sums"], runs, [tuple(entry) for entry in history])

    def _moments(self, sums: Sums) -> Moments:
        powers = np.vstack([np.full(len(sums), self.runs), sums.T], dtype=np.float64)
        return Moments(
            np.ascontiguousarray(powers), np.zeros(len(sums)), np.ones(len(sums)), self.runs
        )

    def _blocks(self) -> Iterator[_Block]:
        step = max(1, _BLOCK_POINTS // len(self.groups))
        for start in range(0, len(self.sums), step):
            cycles = slice(start, start + step)
            sums = self.sums[cycles].reshape(-1, *self.sums.shape[2:])
            if len(points := np.flatnonzero(sums[:, 0, 0] | sums[:, 1, 0])):
                sides = sums.take(points, axis=0).swapaxes(0, 1)
                yield _Block(cycles, points, Comparison(*map(self._moments, sides)))

    def _spread(self, block: _Block, values: Floats) -> Floats:
        """By cycle and group."""
        table = np.zeros(self.sums[block.cycles].shape[:2])
        table.flat[block.points] = values
        return table

    def result(self) -> LeakageResult:
        if self._latest is None or self._latest.samples != self.samples:
            self._latest = self._analyse()
        return self._latest

    def _analyse(self) -> LeakageResult:
        cycles, groups, _, powers = self.sums.shape
        level = threshold(cycles * groups, self.runs)
        names = sorted({group.part for group in self.groups})
        members = {name: np.flatnonzero([x.part == name for x in self.groups]) for name in names}
        t_by_cycle, t_by_group = np.zeros(cycles), np.zeros(groups)
        snr = {name: np.zeros(cycles) for name in names}
        best = Finding(0.0, level, 0, 0)
        verdict: Verdict = "identical"
        for block in self._blocks():
            compared = block.compared
            (t,), levels = curves([compared]), level * (compared.margin if powers > 2 else 1)
            levels = np.broadcast_to(levels, t.shape)
            peak = int((np.abs(t) / levels).argmax())
            point = block.cycles.start * groups + int(block.points[peak])
            found = Finding(float(abs(t[peak])), float(levels[peak]), point, 0)
            best = max(best, found, key=lambda finding: finding.excess)
            if compared.varies or compared.means_differ:
                verdict = "none-found"
            table, ratios = self._spread(block, t), self._spread(block, compared.snr)
            sizes = np.abs(table)
            t_by_cycle[block.cycles] = table[np.arange(len(table)), sizes.argmax(axis=1)]
            np.maximum(t_by_group, sizes.max(axis=0), out=t_by_group)
            for name, some in members.items():
                snr[name][block.cycles] = ratios[:, some].max(axis=1)
        first, second = (self.sums[:, :, side, 0].sum(axis=1) / self.runs for side in (0, 1))
        earlier = [entry for entry in self.history if entry[0] < self.runs]
        return LeakageResult(
            name=self.name,
            classes=self.classes,
            samples=self.samples,
            result="leak" if best.excess > 1 else verdict,
            t=best.t,
            point=best.point // groups,
            points=cycles * groups,
            threshold=best.threshold,
            attempts_p=None,
            parts={name: float(t_by_group[some].max()) for name, some in members.items()},
            t_by_point=t_by_cycle,
            t_by_samples=[*earlier, (self.runs, float(t_by_group.max()))],
            means=(first, second),
            histograms=({}, {}),
            order=powers // 2,
            snr_by_point=np.max(list(snr.values()), axis=0),
            snr_by_part=snr,
            registers=tuple(map(plain_name, self.groups[best.point % groups].registers)),
            left_out=self.left_out,
            unmasked=self.unmasked,
        )
