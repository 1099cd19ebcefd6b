"""Positive controls: real components with a planted leak, which the tests must flag."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from random import Random

from amaranth.lib import wiring

from mc_hw.gates import RejectionSampler
from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.mutants import EARLY_EXIT, EARLY_STOP, ONE_CYCLE, Mutant
from mc_hw.spec.hqc import HQC_1

from .component import Inputs, measure_timing
from .result import LeakageResult

_WORDS = 16


def _comparison(matches: bool, rng: Random) -> dict[str, list[int]]:
    differences = [0] * _WORDS
    differences[rng.randrange(_WORDS)] = 0 if matches else 1 << rng.randrange(64)
    return {"candidates": [rng.getrandbits(64) for _ in range(8)], "differences": differences}


def _draws(rng: Random) -> dict[str, list[int]]:
    return {"i": [rng.getrandbits(24) for _ in range(HQC_1.draws)]}


@dataclass(frozen=True, kw_only=True)
class Control:
    name: str
    leak: Mutant
    build: Callable[[], wiring.Component]
    classes: Mapping[str, Inputs]
    outputs: Mapping[str, int]
    samples: int = 500
    stall: float = 0.0

    def run(self, seed: int, *, planted: bool = True) -> LeakageResult:
        with self.leak.planted() if planted else nullcontext():
            return measure_timing(
                self.build(),
                self.classes,
                outputs=self.outputs,
                samples=self.samples,
                seed=seed,
                stall=self.stall,
                name=f"control/{self.name}",
            )


_verdict = partial(ImplicitRejection, width=64, words=_WORDS)
_VALIDITY = {"valid": partial(_comparison, True), "invalid": partial(_comparison, False)}

CONTROLS = (
    Control(
        name="early-exit", leak=EARLY_EXIT, build=_verdict, classes=_VALIDITY, outputs={"o": 4}
    ),
    Control(
        name="early-stop",
        leak=EARLY_STOP,
        build=partial(
            RejectionSampler, length=HQC_1.n, weight=HQC_1.w, draws=HQC_1.draws, vectors=2
        ),
        classes={"fixed": lambda _: _draws(Random(0)), "random": _draws},
        outputs={"o": 2 * HQC_1.w},
    ),
    Control(
        name="one-cycle",
        leak=ONE_CYCLE,
        build=_verdict,
        classes=_VALIDITY,
        outputs={"o": 4},
        samples=40_000,
        stall=0.1,
    ),
)


def run_controls(seed: int) -> Iterator[LeakageResult]:
    return (control.run(seed) for control in CONTROLS)
