"""A state machine as one circuit, and what is claimed and assumed about it."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .gates import FALSE, TRUE, Circuit
from .word import Number, Word, choose

ClaimKind = Literal["invariant", "promise", "requirement"]


@dataclass(frozen=True)
class Claim:
    """``holds`` whenever ``when`` does. Both are bits. Its proof looks ``depth`` cycles back."""

    kind: ClaimKind
    label: str
    when: int
    holds: int
    depth: int


@dataclass(frozen=True)
class Progress:
    """If ``quiet`` for ``cycles`` cycles on end, nothing is ``owed`` or ``rank`` has fallen."""

    quiet: int
    owed: int
    cycles: int
    rank: list[int]
    label: str


@dataclass(frozen=True, eq=False)
class Access:
    """A memory's port. A read has variables for ``data``, a write an ``enable`` for each bit."""

    memory: str
    address: list[int]
    data: list[int]
    enable: list[int]


class Ghost(Word):
    """A register that only the proof has. It keeps its value unless it is ``set``."""

    __slots__ = ("_machine", "_name")

    def __init__(self, machine: "Machine", name: str, width: int) -> None:
        super().__init__(machine.circuit, Word.unknown(machine.circuit, width).bits)
        self._machine, self._name = machine, name
        machine.next |= dict(zip(self.bits, self.bits, strict=True))

    def set(self, value: Number, when: Number = 1) -> None:
        """The last call wins. That the value fits is proven, not assumed."""
        machine, width = self._machine, len(self.bits)
        value = machine.word(value)
        if (value >> width).nonzero != FALSE:
            machine.require(
                f"the count {self._name} fits", ~machine.word(when) | (value >> width == 0)
            )
        before = Word(self.logic, [machine.next[bit] for bit in self.bits])
        machine.next |= dict(zip(self.bits, choose(when, value, before).low(width), strict=True))


class Machine:
    """A variable with a ``next`` bit is state, and may have an ``initial`` one.

    Those of ``reads`` come from a memory. All others are inputs, free in each cycle. The memories
    in ``zeroed`` start with zeros, and the others with anything.
    """

    def __init__(self) -> None:
        self.circuit = Circuit()
        self.next: dict[int, int] = {}
        self.initial: dict[int, int] = {}
        self.reads: dict[int, Access] = {}
        self.writes: dict[str, list[Access]] = {}
        self.claims: list[Claim] = []
        self.assumptions: list[tuple[str, int]] = []
        self.instances: list[Claim] = []
        self.zeroed: set[str] = set()
        self.progress: list[Progress] = []
        self.names: dict[str, Word] = {}
        self._past: dict[tuple[int, ...], Ghost] = {}
        self._depth = 1

    @property
    def depths(self) -> list[int]:
        return sorted({1, *(claim.depth for claim in self.claims)}, reverse=True)

    @contextmanager
    def looking_back(self, cycles: int) -> Iterator[None]:
        """The claims made meanwhile follow from so many cycles in which they held.

        That spares the invariants of short pipelines. Claims that look less far back are no help.
        """
        before, self._depth = self._depth, cycles
        yield
        self._depth = before

    def word(self, value: Number) -> Word:
        return Word.of(self.circuit, value)

    def bit(self, condition: Any) -> int:
        return self.word(condition).nonzero

    def show(self, name: str, value: Word) -> None:
        """Have a value in the waveform of a failure."""
        while name in self.names:
            name += "_"
        self.names[name] = value

    def ghost(self, name: str, width: int, initial: Number | None = 0) -> Ghost:
        ghost = Ghost(self, name, width)
        if initial is not None:
            self.initial |= dict(zip(ghost.bits, self.word(initial).low(width), strict=True))
        self.show(f"proof.{name}", ghost)
        return ghost

    def constant(self, name: str, width: int) -> Word:
        """Any one value, for ever: what is claimed about it is claimed about all."""
        return self.ghost(name, width, None)

    def index(self, name: str, count: int) -> Word:
        """A constant that is any number below ``count``."""
        bits = self.constant(name, (count - 1).bit_length())
        return choose(bits < count, bits, 0)

    def past(self, value: Number, cycles: int = 1) -> Word:
        """An unsigned value some cycles ago, and zero before the first."""
        word = self.word(value)
        if word.sign != FALSE:
            raise TypeError("the past of a number that may be negative needs a width")
        for _ in range(cycles):
            key = tuple(word.bits)
            if key not in self._past:
                self._past[key] = ghost = Ghost(self, "past", len(key))
                self.initial |= dict.fromkeys(ghost.bits, FALSE)
                ghost.set(word)
            word = self._past[key]
        return word

    def read(self, memory: str, address: list[int], width: int) -> Word:
        data = Word.unknown(self.circuit, width)
        self.reads |= dict.fromkeys(data.bits, Access(memory, address, data.bits, []))
        return data

    def _claim(self, kind: ClaimKind, label: str, conditions: Any, when: Number) -> None:
        for condition in conditions:
            self.claims.append(Claim(kind, label, self.bit(when), self.bit(condition), self._depth))

    def invariant(self, *conditions: Any, when: Number = 1) -> None:
        """A fact about the state that the induction needs, from the second cycle on."""
        for number, condition in enumerate(conditions, 1):
            self._claim("invariant", f"invariant {number} at {_caller()}", [condition], when)

    def for_all(self, width: int, holds: Callable[[Word], Any], *instances: Number) -> None:
        """An invariant for every number of ``width`` bits. The proof uses it for ``instances``."""
        self.invariant(holds(self.constant("each", width)))
        for each in instances:
            bit = self.bit(holds(self.word(each)[:width]))
            self.instances.append(Claim("invariant", "", TRUE, bit, self._depth))

    def promise(self, label: str, *conditions: Any, when: Number = 1) -> None:
        """A claim that others may assume: it holds whatever the inputs are in its own cycle."""
        self._claim("promise", label, conditions, when)

    def require(self, label: str, *conditions: Any, when: Number = 1) -> None:
        """A claim that may rest on what is assumed in its own cycle."""
        self._claim("requirement", label, conditions, when)

    def assume(self, premise: str, *conditions: Any, when: Number = 1) -> None:
        """The result lists ``premise``, which something else has to establish."""
        unless = self.word(when) == 0
        self.assumptions += [(premise, self.bit(unless | (self.word(c) != 0))) for c in conditions]

    def settles(
        self,
        *,
        quiet: Number,
        owed: Number,
        cycles: int,
        rank: Number = 0,
        label: str = "what is owed comes",
    ) -> None:
        bits = [bit for piece in self.word(rank) for bit in piece.bits]
        self.progress.append(Progress(self.bit(quiet), self.bit(owed), cycles, bits, label))

    def awaits(self, label: str) -> None:
        """Its progress rests on that which another machine ``settles`` under this label."""
        self.assume(label, 1)

    def roots(self) -> Iterator[int]:
        """Every bit that is claimed or assumed."""
        for claim in self.claims:
            yield from (claim.when, claim.holds)
        for progress in self.progress:
            yield from (progress.quiet, progress.owed, *progress.rank)
        yield from (bit for _, bit in self.assumptions)
        yield from (instance.holds for instance in self.instances)

    def digest(self) -> str:
        """The same for machines that pose the same problem."""
        accesses = [*dict.fromkeys(self.reads.values())]
        accesses += [write for writes in self.writes.values() for write in writes]
        problem = (
            self.circuit.nodes,
            self.next,
            self.initial,
            [(a.memory, a.address, a.data, a.enable) for a in accesses],
            [(claim.kind, claim.when, claim.holds, claim.depth) for claim in self.claims],
            sorted(self.zeroed),
            self.assumptions,
            self.instances,
            self.progress,
        )
        return hashlib.sha256(repr(problem).encode()).hexdigest()


def _caller() -> str:
    """The place of the call, and of the one that led to it."""
    frame, places = inspect.currentframe(), list[str]()
    while frame is not None and len(places) < 2:
        if frame.f_code.co_filename != __file__:
            places.append(f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}")
        frame = frame.f_back
    return " from ".join(places)
