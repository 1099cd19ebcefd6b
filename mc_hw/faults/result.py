"""What a campaign found."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .judge import LEAKING, OUTCOMES, WRONG
from .scenario import Flip
from .sites import CONTROL

_LISTED_FINDINGS = 50


class FaultRun(NamedTuple):
    """One ``flip``, of a bit of this ``kind`` in this ``unit``.

    ``kind`` is ``"control"``, ``"data"`` or ``"memory"``. ``outcome`` is ``"harmless"``,
    ``"detected"``, ``"wrong"`` or ``"leaking"``; for the last two, ``detail`` says how.
    """

    flip: Flip
    kind: str
    unit: str
    outcome: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class FaultResult:
    """The ``runs`` of a campaign, in the order in which they were drawn.

    ``bits`` has the design's number of each kind, and ``cycles`` the length of each scenario's
    step. ``unguarded`` names the control that is neither doubled nor voted, nor a ROM's output.
    """

    runs: Sequence[FaultRun] = field(repr=False)
    bits: Mapping[str, int]
    cycles: Mapping[str, int]
    unguarded: Sequence[str] = field(repr=False)

    @property
    def findings(self) -> list[FaultRun]:
        """The runs that leaked, and then those in which a flip of control went wrong."""
        leaks = [run for run in self.runs if run.outcome == LEAKING]
        return leaks + [run for run in self.runs if (run.kind, run.outcome) == (CONTROL, WRONG)]

    @property
    def verdict(self) -> str:
        """``"leaking"``, or else ``"wrong-control"``, or else ``"none-found"``."""
        if not (findings := self.findings):
            return "none-found"
        return LEAKING if findings[0].outcome == LEAKING else "wrong-control"

    def counts(self, **wanted: str) -> dict[str, int]:
        """The runs of each outcome, among those with a given ``kind``, ``unit`` or ``scenario``."""
        if unknown := wanted.keys() - {"kind", "unit", "scenario"}:
            raise TypeError(f"runs have a kind, a unit and a scenario, but no {min(unknown)}")
        return _counts([run for run in self.runs if wanted.items() <= _labels(run).items()])

    def summary(self) -> dict[str, Any]:
        """All but the single runs, as ``mc-hw faults --json`` gives it."""
        details = Counter((run.outcome, run.kind, run.detail) for run in self.runs if run.detail)
        return {
            "verdict": self.verdict,
            "runs": len(self.runs),
            "outcomes": self.counts(),
            "kinds": [{**row, "bits": self.bits[row["kind"]]} for row in self._table()],
            "units": self._table("unit"),
            "scenarios": [
                {**row, "cycles": self.cycles[row["scenario"]]} for row in self._table("scenario")
            ],
            "details": [
                {"outcome": outcome, "kind": kind, "detail": detail, "runs": runs}
                for (outcome, kind, detail), runs in sorted(details.items())
            ],
            "findings": [
                {**run.flip._asdict(), **_labels(run), "outcome": run.outcome, "detail": run.detail}
                for run in self.findings[:_LISTED_FINDINGS]
            ],
            "unguarded": len(self.unguarded),
        }

    def _table(self, *by: str) -> list[dict[str, Any]]:
        """A row for each kind, within each group."""
        groups = defaultdict(list)
        for run in self.runs:
            labels = _labels(run)
            groups[tuple(labels[key] for key in (*by, "kind"))].append(run)
        return [
            {**dict(zip((*by, "kind"), names, strict=True)), **_counts(runs)}
            for names, runs in sorted(groups.items())
        ]


def _labels(run: FaultRun) -> dict[str, str]:
    return {"kind": run.kind, "unit": run.unit, "scenario": run.flip.scenario}


def _counts(runs: Sequence[FaultRun]) -> dict[str, int]:
    return dict.fromkeys(OUTCOMES, 0) | Counter(run.outcome for run in runs)
