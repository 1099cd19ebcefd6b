"""The result of one test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, Literal

import numpy as np

from .moments import Floats

Verdict = Literal["identical", "none-found", "leak", "too-few"]

_OF_GROUPS = ("registers", "left_out", "unmasked")


@dataclass(frozen=True, kw_only=True)
class LeakageResult:
    """One test between two classes, of the moments of this ``order``.

    ``t`` is the largest |t| and ``point`` is where it was. It is infinite where the classes are two
    different constants. ``result`` is ``"identical"`` if they are the same constants, and
    ``"leak"`` if ``t`` passed ``threshold`` or if the number of attempts depends on the class,
    which ``attempts_p`` tests. It is ``"too-few"`` if the samples allow no test. If only a test
    without the outliers found the leak, ``t`` is that test's, and ``crop`` has its percentiles.

    ``parts`` has the largest |t| of each component. ``snr_by_point`` is the signal-to-noise ratio
    of the whole, and ``snr_by_part`` that of each component in each cycle.

    A test of masking has a point for each cycle and group of bits. Then ``point`` is a cycle, the
    curves have each cycle's largest figure, and ``registers`` are those of the group with ``t``.
    It did not count ``left_out``, and took as public what is revealed for the reasons ``unmasked``.
    """

    name: str
    classes: tuple[str, str]
    samples: tuple[int, int]
    result: Verdict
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
    order: int = 1
    crop: tuple[int, int] | None = None
    snr_by_point: Floats = field(default_factory=lambda: np.zeros(1), repr=False)
    snr_by_part: Mapping[str, Floats] = field(default_factory=dict, repr=False)
    registers: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    unmasked: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The figures without the curves, fit for JSON: an infinite one becomes ``None``."""

        def figure(value: float) -> float | None:
            return round(value, 3) if isfinite(value) else None

        def peak(snr: Floats) -> dict[str, Any]:
            largest = float(f"{snr.max():.4g}")
            return {"snr": largest if isfinite(largest) else None, "snr_point": int(snr.argmax())}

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
            "order": self.order,
            "crop": self.crop and list(self.crop),
            **peak(self.snr_by_point),
            "snr_by_part": [{"part": part, **peak(snr)} for part, snr in self.snr_by_part.items()],
            **{key: list(getattr(self, key)) for key in _OF_GROUPS if self.registers},
        }
