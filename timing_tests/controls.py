"""Positive controls: real components with a planted leak, which the tests must flag."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from random import Random

from amaranth.lib import wiring

from mc_hw.gates import RejectionSampler
from mc_hw.gates.hqc.segment_multiplier import SegmentMultiplier
from mc_hw.gates.hqc.serial_rm_decoder import SerialReedMullerDecoder
from mc_hw.gates.hqc.serial_rs_decoder import SerialReedSolomonDecoder
from mc_hw.gates.sampling.serial import SerialSampler
from mc_hw.kem.engine.rejection import ImplicitRejection
from mc_hw.mutants import EARLY_EXIT, EARLY_STOP, ONE_CYCLE, SHORT_SEARCH, Mutant
from mc_hw.spec.hqc import HQC_1

from .component import Inputs, measure_timing
from .result import LeakageResult

_WORDS = 16
_RING, _WEIGHT = 1283, 8
_LEAN_SAMPLES = 100


def _comparison(matches: bool, rng: Random) -> dict[str, list[int]]:
    differences = [0] * _WORDS
    differences[rng.randrange(_WORDS)] = 0 if matches else 1 << rng.randrange(64)
    return {"candidates": [rng.getrandbits(64) for _ in range(8)], "differences": differences}


def _draws(rng: Random) -> dict[str, list[int]]:
    return {"i": [rng.getrandbits(24) for _ in range(HQC_1.draws)]}


def _repeats(_: Random) -> dict[str, bytes]:
    """Draws that give each position twice in a row."""
    n = HQC_1.n
    draws = (((n // 2 + i // 2 - i) << 32) // (n - i) + 1 for i in range(HQC_1.wr))
    return {"i": b"".join(draw.to_bytes(4, "little") for draw in draws)}


def _zero_or_random(count: int) -> dict[str, Inputs]:
    """So many bytes for ``i``."""
    return {"zero": lambda _: {"i": bytes(count)}, "random": lambda r: {"i": r.randbytes(count)}}


def _product(step: int, rng: Random) -> dict[str, list[int]]:
    return {"sparse": rng.sample(range(0, _RING, step), _WEIGHT), "cmd": [0]}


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
    # The parts of the profiles `small` and `tiny`.
    Control(
        name="short-search",
        leak=SHORT_SEARCH,
        build=partial(SerialSampler, HQC_1, keys=False, noise=True),
        classes={"repeats": _repeats, "random": _zero_or_random(4 * HQC_1.wr)["random"]},
        outputs={"o": HQC_1.wr},
        samples=_LEAN_SAMPLES,
        stall=0.1,
    ),
    Control(
        name="short-pass",
        leak=Mutant(
            SegmentMultiplier._build, "reading & ending", "reading & (ending | jobs[0][0])"
        ),
        build=partial(SegmentMultiplier, length=_RING, weights=(_WEIGHT,)),
        classes={"even": partial(_product, 2), "any": partial(_product, 1)},
        outputs={"o": 1},
        samples=_LEAN_SAMPLES,
    ),
    Control(
        name="early-peak",
        leak=Mutant(
            SerialReedMullerDecoder._search, "symbol, first", "symbol, first | (height > 8)"
        ),
        build=partial(SerialReedMullerDecoder, HQC_1.rm),
        classes=_zero_or_random(HQC_1.rm.copies * HQC_1.rm.length // 8),
        outputs={"o": 1},
        samples=_LEAN_SAMPLES,
    ),
    Control(
        name="zero-discrepancy",
        leak=Mutant(
            SerialReedSolomonDecoder._decide,
            "return lengthen",
            "with m.If(time.iterating & time.has_first & ~cell.any()):\n"
            "        m.d.sync += time.has_top.eq(1)\n"
            "    return lengthen",
        ),
        build=partial(SerialReedSolomonDecoder, HQC_1.rs),
        classes=_zero_or_random(HQC_1.rs.length),
        outputs={"o": HQC_1.k},
        samples=_LEAN_SAMPLES,
    ),
)


def run_controls(seed: int) -> Iterator[LeakageResult]:
    return (control.run(seed) for control in CONTROLS)
