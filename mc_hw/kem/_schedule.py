"""Programs, and the logic that runs their steps as early as each can go.

A program is a list of steps that reads from top to bottom. Each step moves bytes from one unit of a
datapath to another. Which steps must wait for which is worked out here, at elaboration, from the
units and the memory that they use; all others overlap. Nothing in it sees data.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.wiring import In, Out

from ..gates._logic import gate, or_all
from ..gates._wipe import Wipeable


@dataclass(frozen=True)
class Store:
    """Somewhere to keep data, in words of ``word_bytes``.

    In a ``chased`` store a reader never overtakes the writer, so it may start right behind it.
    With a ``hash_reader`` of its own, hashing runs beside other work. A ``slotted`` store is a unit
    that takes whole operands.
    """

    name: str
    word_bytes: int = 1
    chased: bool = False
    hash_reader: bool = False
    slotted: bool = False


@dataclass(frozen=True)
class Region:
    """``size`` bytes of a store. Slicing gives a part of them."""

    store: Store
    start: int
    size: int

    def __getitem__(self, part: slice) -> "Region":
        start, stop, _ = part.indices(self.size)
        return Region(self.store, self.start + start, stop - start)

    @property
    def words(self) -> range:
        word = self.store.word_bytes
        return range(self.start // word, (self.start + self.size - 1) // word + 1)

    def overlaps(self, other: "Region") -> bool:
        ours, theirs = self.words, other.words
        return self.store == other.store and ours.start < theirs.stop and theirs.start < ours.stop


@dataclass(frozen=True)
class End:
    """Where a step takes its bytes or puts them: a ``unit``, and what that is told.

    ``regions`` is the memory that the step reads (at a source) or writes (at a sink).
    """

    unit: str
    job: Mapping[str, object] = field(default_factory=dict)
    region: Region | None = None


@dataclass(frozen=True)
class Step:
    """Moves a frame from ``source`` to ``sink``. Without a source, it gives the sink a command.

    ``operands`` is further memory that must be complete and stay as it is during the step.
    """

    source: End | None
    sink: End
    operands: tuple[Region, ...] = ()

    @property
    def ends(self) -> tuple[End, ...]:
        return (self.sink,) if self.source is None else (self.source, self.sink)

    @property
    def units(self) -> set[str]:
        return {end.unit for end in self.ends}

    @property
    def reads(self) -> Iterator[Region]:
        yield from self.operands
        if self.source is not None and self.source.region is not None:
            yield self.source.region

    @property
    def writes(self) -> Iterator[Region]:
        if self.sink.region is not None:
            yield self.sink.region


@dataclass(frozen=True)
class Waits:
    """The earlier steps that must have ``ended``, and those that need only have ``begun``."""

    ended: frozenset[int]
    begun: frozenset[int]


def _waits_for_end(step: Step, earlier: Step, in_turn: Collection[str]) -> bool | None:
    """Whether ``step`` waits for the end of ``earlier``, only for its start (False), or not."""
    if step.units & earlier.units:
        return True
    if not step.units.isdisjoint(in_turn) and not earlier.units.isdisjoint(in_turn):
        return True
    if any(w.overlaps(r) for w in step.writes for r in (*earlier.reads, *earlier.writes)):
        return True
    clashes = [(r, w) for r in step.reads for w in earlier.writes if r.overlaps(w)]
    if not clashes:
        return None
    return not all(r.store.chased and r.words.start <= w.words.start for r, w in clashes)


def find_waits(program: Sequence[Step], in_turn: Collection[str] = ()) -> list[Waits]:
    """What each step waits for, less what follows from the waits of others."""
    result: list[Waits] = []
    known_ended: list[set[int]] = []
    for index, step in enumerate(program):
        ended, begun, implied = set[int](), set[int](), set[int]()
        for other in reversed(range(index)):
            wait = _waits_for_end(step, program[other], in_turn)
            if wait is not None and other not in implied:
                (ended if wait else begun).add(other)
                implied |= known_ended[other]
        result.append(Waits(frozenset(ended), frozenset(begun)))
        known_ended.append(implied | ended)
    return result


class Schedule(Wipeable):
    """Runs one of ``programs`` on a pulse of its bit of ``start``.

    A step is ``active`` from the cycle in which its units see ``load`` up to that in which its
    sink reports ``finished``. The units ``in_turn`` work one at a time.
    """

    def __init__(self, programs: Sequence[Sequence[Step]], in_turn: Collection[str] = ()) -> None:
        self._programs, self._in_turn = programs, in_turn
        self.steps = [step for program in programs for step in program]
        self.units = sorted({unit for step in self.steps for unit in step.units})
        super().__init__(
            {
                "start": In(len(programs)),
                "busy": Out(1),
                "active": Out(len(self.steps)),
                "load": Out(len(self.units)),
                "finished": In(len(self.units)),
            }
        )

    def ends(self, unit: str) -> list[End]:
        return [end for step in self.steps for end in step.ends if end.unit == unit]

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
        for program, runs in zip(self._programs, running, strict=True):
            waits = find_waits(program, self._in_turn)
            for wait in waits:
                flags = [ended[base + i] for i in wait.ended] + [
                    begun[base + i] for i in wait.begun
                ]
                may_begin.append(Cat(flags).all() if flags else runs)
            awaited = {index for wait in waits for index in wait.ended}
            complete.append(
                Cat(ended[base + i] for i in range(len(waits)) if i not in awaited).all()
            )
            base += len(program)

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
