"""Leakage tests on any component whose ports are streams."""

from collections.abc import Callable, Iterable, Mapping
from random import Random

import numpy as np
from amaranth.lib import wiring

from mc_hw.checks import check_range
from mc_hw.host import Bench

from .moments import Rows
from .result import LeakageResult
from .tally import Tally

# Gives the words of one run, by the name of their input stream.
Inputs = Callable[[Random], Mapping[str, Iterable[int]]]


def interleaved(samples: int, rng: Random) -> list[int]:
    """``samples`` turns for each of two classes, in a random order."""
    sides = [0, 1] * samples
    rng.shuffle(sides)
    return sides


def toggle_row(bench: Bench, cycles: int | None = None) -> Rows:
    """The latest cycles' toggles as a tally takes them: the sum, and then each part."""
    parts = np.array([np.asarray(trace) for trace in bench.collect_toggles().values()], np.int32)
    parts = parts[:, -(cycles or 0) :]
    return np.vstack([parts.sum(axis=0, dtype=np.int32), parts]).reshape(1, -1)


def _submodule_of(register: str) -> str:
    return register.partition(".")[0] if "." in register else "top"


def _measure(
    component: wiring.Component,
    classes: Mapping[str, Inputs],
    outputs: Mapping[str, int],
    *,
    samples: int,
    seed: int,
    stall: float,
    power: bool,
    order: int = 1,
    name: str | None,
) -> LeakageResult:
    check_range("samples", samples, 2)
    check_range("the number of output words", sum(outputs.values()), 1)
    rng, makers = Random(seed), list(classes.values())
    with Bench(component, stall=stall, seed=seed) as bench:
        parts = bench.count_toggles(_submodule_of) if power else []
        tally = Tally(name or type(component).__name__, list(classes), parts, order=order)
        for turn, side in enumerate(interleaved(samples, rng)):
            start, inputs = bench.cycle, makers[side](rng)
            for stream, words in inputs.items():
                bench.send(stream, words)
            times = [
                transfer.cycle - start
                for stream, count in outputs.items()
                for transfer in bench.wait(stream, count)[:count]
            ]
            if power:
                tally.add(side, toggle_row(bench))
            else:
                tally.add(side, np.array([times]), cycles=max(times))
            # A run that ended early must not spill into the next.
            bench.reset()
            bench.collect_toggles()
            if turn % 20 == 19:
                tally.checkpoint()
    return tally.result()


def measure_timing(
    component: wiring.Component,
    classes: Mapping[str, Inputs],
    *,
    outputs: Mapping[str, int],
    samples: int = 1000,
    seed: int = 0,
    stall: float = 0.0,
    name: str | None = None,
) -> LeakageResult:
    """Simulate ``samples`` runs of each of two classes, and test the cycle of each output word.

    A class is a function from a ``random.Random`` to the words of a run, such as ``{"i": [1, 2]}``.
    A run ends when each stream in ``outputs`` has given that many words; then comes a reset.
    """
    options = {"samples": samples, "seed": seed}
    return _measure(component, classes, outputs, stall=stall, power=False, name=name, **options)


def measure_power(
    component: wiring.Component,
    classes: Mapping[str, Inputs],
    *,
    outputs: Mapping[str, int],
    samples: int = 1000,
    seed: int = 0,
    name: str | None = None,
    order: int = 1,
) -> LeakageResult:
    """As :func:`measure_timing`, but test how many register bits toggle in each cycle.

    All runs must take as many cycles. The result's ``parts`` are the component's submodules.
    ``order`` is that of :func:`welch_test`.
    """
    options = {"samples": samples, "seed": seed, "order": order}
    return _measure(component, classes, outputs, stall=0.0, power=True, name=name, **options)
