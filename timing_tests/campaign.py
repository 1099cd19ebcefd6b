"""Runs a core's tests, in chunks that have their own seeds, on any executor."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np

from mc_hw.checks import check_choice, check_range
from mc_hw.host import CommandError, Device, Driver, Simulator
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import commands_of
from mc_hw.text import matches
from mc_hw.tools.cluster import own_digest
from mc_hw.workers import ELABORATING, Workers, in_order

from .classes import contrasts
from .component import interleaved, toggle_row
from .contrast import Contrast
from .files.writing import TraceWriter
from .moments import Rows
from .result import LeakageResult
from .state import State, Totals
from .statistics import FEWEST_FOR_POWERS, ORDERS
from .tally import Tally


class _Run(NamedTuple):
    side: int
    attempts: int
    trace: Rows


class Chunk(NamedTuple):
    tally: Totals
    runs: list[_Run]


@cache
def _contrasts(core: CoreChoice, seed: int) -> dict[str, Contrast]:
    commands = commands_of(core.ops, peer_key=core.peer_key, batch=core.batch)
    return {each.name: each for each in contrasts(core, Random(seed)) if each.op in commands}


def part_of(register: str) -> str:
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
    order: int = 1

    _chunk: ClassVar[int] = 20  # runs of each class
    _totals: ClassVar[type[Totals]] = Tally

    @property
    def names(self) -> list[str]:
        known = list(self._usual_samples())
        names = [name for name in known if matches(name, self.pattern)]
        if not names:
            raise ValueError(f"no test matches {self.pattern!r}; there are {', '.join(known)}")
        return names

    def _usual_samples(self) -> Mapping[str, int]:
        return {name: each.samples for name, each in _contrasts(self.core, self.seed).items()}

    def _samples(self, name: str) -> int:
        return self.samples or self._usual_samples()[name]

    def run(
        self,
        progress: Callable[[str, int], object] = lambda *_: None,
        *,
        jobs: int | None = None,
        executor: Executor | None = None,
        device: Device | None = None,
        state: Path | None = None,
        traces_out: Path | None = None,
    ) -> list[LeakageResult]:
        """``progress`` is told a test's name and its samples so far.

        Chunks are merged in one order, so neither ``jobs``, ``executor`` nor a resumed ``state``
        changes a bit of a result. A ``device`` takes the simulator's place.
        """
        self._check(device, state, traces_out)
        with ExitStack() as stack:
            writer = stack.enter_context(TraceWriter(traces_out)) if traces_out else None
            saved = State(state, self._settings(device)) if state else None
            totals = {name: self._resumed(saved, name) for name in self.names}
            tasks = [
                (name, start, writer is not None)
                for name, total in totals.items()
                for start in range(
                    total.samples[0] if total else 0, self._samples(name), self._chunk
                )
            ]
            if device is not None or not tasks:
                chunks = (self._measure(*task, device) for task in tasks)
            else:
                self._prepare(is_local=executor is None)
                if executor is None:
                    executor = stack.enter_context(Workers(tasks=len(tasks), jobs=jobs))
                chunks = stack.enter_context(
                    closing(in_order(executor, self._measure, tasks, jobs))
                )
            return [
                self._finish(name, totals.pop(name), chunks, progress, saved, writer)
                for name in self.names
            ]

    def _prepare(self, *, is_local: bool) -> None:
        """Does once what each worker would do."""
        if is_local:
            Simulator(self.core.build()).close()

    def _check(self, device: Device | None, state: Path | None, traces_out: Path | None) -> None:
        check_choice("order", self.order, ORDERS)
        if self.samples is not None:
            check_range("samples", self.samples, 2)
        if self.power and self.stall:
            raise ValueError("toggle counts and stalls exclude each other: traces must line up")
        if self.order > 1 and not self.power:
            raise ValueError("a higher order is for power; it would miss a leak in the timing")
        if self.order > 1 and min(map(self._samples, self.names)) < FEWEST_FOR_POWERS:
            raise ValueError(f"order {self.order} needs {FEWEST_FOR_POWERS} samples or more")
        if device is not None and (self.power or self.stall):
            raise ValueError("toggle counts and stalls need the simulator")
        if traces_out is not None and state is not None:
            raise ValueError("a campaign that writes its traces cannot be resumed from a state")
        if traces_out is not None and len(self.names) > 1:
            raise ValueError(
                f"a file holds the traces of one test; pick one of {', '.join(self.names)}"
            )

    def _settings(self, device: Device | None) -> dict[str, object]:
        return {
            "core": self.core.options,
            "device": type(device).__name__,
            "seed": self.seed,
            "measure": "power" if self.power else "timing",
            "stall": self.stall,
            "order": self.order,
            "version of mc-hw": own_digest(),
        }

    def _resumed(self, state: State | None, name: str) -> Totals | None:
        tally = state.load(name, self._totals) if state else None
        if tally and tally.samples[0] > self._samples(name):
            raise ValueError(
                f"the state has {tally.samples[0]} samples of {name}; ask for no fewer"
            )
        return tally

    def _finish(
        self,
        name: str,
        total: Totals | None,
        chunks: Iterator[Chunk],
        progress: Callable[[str, int], object],
        state: State | None,
        writer: TraceWriter | None,
    ) -> LeakageResult:
        attempts = None
        while total is None or total.samples[0] < self._samples(name):
            tally, runs = next(chunks)
            if total is None:
                total = tally
            else:
                total.merge(tally)
            total.checkpoint()
            done = total.samples[0]
            # Only whole chunks are saved, so that a later run may ask for more samples.
            if state and done % self._chunk == 0:
                state.save(total, now=done + self._chunk > self._samples(name))
            if writer:
                # Runs with other numbers of attempts differ by design.
                attempts = attempts or next(run.attempts for run in runs if run.side == 0)
                for run in runs:
                    if run.attempts == attempts:
                        writer.add(run.side, run.trace)
            progress(name, done)
        if writer:
            writer.finish(total.classes)
        return total.result()

    def _measure(self, name: str, start: int, traces: bool, device: Device | None = None) -> Chunk:
        contrast = _contrasts(self.core, self.seed)[name]
        rng, makers = Random(f"{self.seed} {name} {start}"), list(contrast.classes.values())
        stall_seed, runs = rng.getrandbits(64), []
        with ExitStack() as stack:
            if device is None:
                with ELABORATING:
                    simulator = Simulator(self.core.build(), stall=self.stall, seed=stall_seed)
                device, bench = simulator, stack.enter_context(simulator).bench
            parts = bench.count_toggles(part_of) if self.power else []
            tally = Tally(name, list(contrast.classes), parts, order=self.order)
            if contrast.level is not None:
                Driver(device).set_level(contrast.level)
            if contrast.key is not None:
                device.execute(Op.LOAD_KEY, frame=contrast.key)
            for side in interleaved(min(self._chunk, self._samples(name) - start), rng):
                stimulus = makers[side](rng)
                if stimulus.key is not None:
                    device.execute(Op.LOAD_KEY, frame=stimulus.key)
                if stimulus.before is not None:
                    device.execute(stimulus.before[0], frame=stimulus.before[1])
                got = device.execute(contrast.op, random=stimulus.random, frame=stimulus.frame)
                if got.status is not Status.OK:
                    raise CommandError(contrast.op, got.status)
                attempts = contrast.attempts(stimulus, got)
                if self.power:
                    row, cycles = toggle_row(bench, got.cycles + 1), None
                else:
                    row, cycles = np.array([[*got.word_cycles, got.cycles]]), got.cycles
                tally.add(side, row, attempts=attempts, cycles=cycles)
                if traces:
                    runs.append(_Run(side, attempts, row[0, : row.size // (len(parts) + 1)].copy()))
        return Chunk(tally, runs)
