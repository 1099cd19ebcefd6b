"""Runs a core's tests, in chunks that have their own seeds, on all processors."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from mc_hw.host import CommandError, Device, Simulator
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.text import matches
from mc_hw.workers import Workers

from .classes import contrasts
from .component import interleaved, toggle_row
from .contrast import Contrast
from .tally import LeakageResult, Tally

_CHUNK = 20


@cache
def _contrasts(core: CoreChoice, seed: int) -> dict[str, Contrast]:
    return {
        contrast.name: contrast
        for contrast in contrasts(core, Random(seed))
        if (Op.DECAP if contrast.op is Op.LOAD_KEY else contrast.op) in core.ops
    }


def _part_of(register: str) -> str:
    """The engine's unit that a register is in, or else the shell."""
    outer, *inner = register.split(".")
    if outer != "engine":
        return "shell"
    return inner[0] if len(inner) > 1 else "links"


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """The tests of ``core`` whose names match ``pattern``, with ``samples`` a class if given."""

    core: CoreChoice
    samples: int | None = None
    seed: int = 0
    pattern: str = "*"
    power: bool = False
    stall: float = 0.0

    @property
    def names(self) -> list[str]:
        known = list(_contrasts(self.core, self.seed))
        names = [name for name in known if matches(name, self.pattern)]
        if not names:
            raise ValueError(f"no test matches {self.pattern!r}; there are {', '.join(known)}")
        return names

    def _samples(self, name: str) -> int:
        return self.samples or _contrasts(self.core, self.seed)[name].samples

    def run(
        self,
        progress: Callable[[str, int], object] = lambda *_: None,
        *,
        jobs: int | None = None,
        device: Device | None = None,
    ) -> list[LeakageResult]:
        """``progress`` is told a test's name and its samples so far. ``jobs`` changes no result.

        A ``device`` takes the simulator's place, for timing without stalls.
        """
        if device is not None and (self.power or self.stall):
            raise ValueError("toggle counts and stalls need the simulator")
        chunks = [
            (name, start) for name in self.names for start in range(0, self._samples(name), _CHUNK)
        ]
        tallies = (
            self._measure_all(chunks, jobs)
            if device is None
            else (self._measure(*chunk, device) for chunk in chunks)
        )
        results, total = [], None
        for (name, start), tally in zip(chunks, tallies, strict=True):
            if total is None:
                total = tally
            else:
                total.merge(tally)
            total.checkpoint()
            progress(name, min(start + _CHUNK, self._samples(name)))
            if start + _CHUNK >= self._samples(name):
                results.append(total.result())
                total = None
        return results

    def _measure_all(self, chunks: list[tuple[str, int]], jobs: int | None) -> Iterator[Tally]:
        """In order, and only a few ahead, so that finished chunks do not pile up."""
        Simulator(self.core.build()).close()  # compiled once, before the workers ask for it
        pool = Workers(tasks=len(chunks), jobs=jobs)
        pending = deque[Future[Tally]]()
        try:
            for chunk in chunks:
                pending.append(pool.submit(self._measure, *chunk))
                if len(pending) > 2 * pool.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _measure(self, name: str, start: int, device: Device | None = None) -> Tally:
        contrast = _contrasts(self.core, self.seed)[name]
        rng, makers = Random(f"{self.seed} {name} {start}"), list(contrast.classes.values())
        stall_seed = rng.getrandbits(64)
        with ExitStack() as stack:
            if device is None:
                device = simulator = Simulator(self.core.build(), stall=self.stall, seed=stall_seed)
                bench = stack.enter_context(simulator).bench
            parts = bench.count_toggles(_part_of) if self.power else []
            tally = Tally(name, list(contrast.classes), parts)
            if contrast.key is not None:
                device.execute(Op.LOAD_KEY, frame=contrast.key)
            for side in interleaved(min(_CHUNK, self._samples(name) - start), rng):
                stimulus = makers[side](rng)
                if stimulus.key is not None:
                    device.execute(Op.LOAD_KEY, frame=stimulus.key)
                got = device.execute(contrast.op, random=stimulus.random, frame=stimulus.frame)
                if got.status is not Status.OK:
                    raise CommandError(contrast.op, got.status)
                attempts = contrast.attempts(stimulus, got)
                if self.power:
                    tally.add(side, toggle_row(bench, got.cycles + 1), attempts=attempts)
                else:
                    times = np.array([[*got.word_cycles, got.cycles]], float)
                    tally.add(side, times, attempts=attempts, cycles=got.cycles)
        return tally
