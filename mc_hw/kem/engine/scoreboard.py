"""The scoreboard, which starts each step of a program as soon as its hazards are past.

Steps that need not wait for each other overlap. Nothing in it sees data.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import gate, or_all
from ...gates.prim.wipe import Wipeable
from .hazards import find_hazards
from .microcode import Endpoint, Step
from .units import Unit


class Scoreboard(Wipeable):
    """Runs one of ``programs`` on a pulse of its bit of ``start``.

    A step is ``active`` from the cycle in which its units see ``load`` up to that in which its
    sink reports ``finished``. ``load`` and ``finished`` have a bit for each of ``units``.

    ``variants`` are the same programs at a core's other levels and key slots, where only the jobs
    differ.
    """

    def __init__(
        self, programs: Sequence[Sequence[Step]], *variants: Sequence[Sequence[Step]]
    ) -> None:
        self._programs = list(zip(programs, *variants, strict=True))
        self.variants = [list(chain(*each)) for each in (programs, *variants)]
        self.steps = self.variants[0]
        if len({tuple(frozenset(s.units) for s in steps) for steps in self.variants}) != 1:
            raise ValueError("the programs must have the same steps at all levels")
        self.units = sorted({u for step in self.steps for u in step.units}, key=attrgetter("name"))
        super().__init__(
            {
                "start": In(len(programs)),
                "busy": Out(1),
                "active": Out(len(self.steps)),
                "load": Out(len(self.units)),
                "finished": In(len(self.units)),
            }
        )

    def ends(self, unit: Unit) -> list[Endpoint]:
        """In any variant."""
        steps = chain(*self.variants)
        return [end for step in steps for end in step.ends if end.unit == unit]

    def during(self, condition: Callable[[Step], object]) -> Value:
        """Whether a step that meets ``condition`` is active."""
        return (self.active & self._mask(condition)).any()

    def _mask(self, condition: Callable[[Step], object]) -> int:
        return sum(1 << index for index, step in enumerate(self.steps) if condition(step))

    def _build(self, m: Module) -> None:
        running = Signal.like(self.start, name="running")
        begun = Signal(len(self.steps))
        ended = Signal(len(self.steps))
        may_begin, complete, base = [], [], 0
        for variants, runs in zip(self._programs, running, strict=True):
            waits = find_hazards(*variants)
            for wait in waits:
                flags = [ended[base + i] for i in wait.ended] + [
                    begun[base + i] for i in wait.begun
                ]
                may_begin.append(Cat(flags).all() if flags else runs)
            awaited = {index for wait in waits for index in wait.ended}
            complete.append(
                Cat(ended[base + i] for i in range(len(waits)) if i not in awaited).all()
            )
            base += len(waits)

        begins, ends = Signal.like(begun, name="begins"), Signal.like(begun, name="ends")
        sinks = [self._mask(lambda step, u=unit: step.sink.unit == u) for unit in self.units]  # type: ignore[misc]
        users = [self._mask(lambda step, u=unit: u in step.units) for unit in self.units]  # type: ignore[misc]
        m.d.comb += [
            begins.eq(Cat(may_begin) & ~begun),
            ends.eq(self.active & or_all(map(gate, self.finished, sinks))),
            self.busy.eq(running.any()),
        ]
        m.d.sync += [
            running.eq(self.start | (running & ~Cat(complete))),
            self.active.eq((self.active | begins) & ~ends),
            self.load.eq(Cat((begins & mask).any() for mask in users)),
            begun.eq(begun | begins),
            ended.eq(ended | ends),
        ]
        with m.If(~self.busy):
            m.d.sync += [begun.eq(0), ended.eq(0)]
