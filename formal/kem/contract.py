"""A part's contract: what it computes, what it waits for, and why the hardware does so."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from mc_hw.mutants import Mutant

from ..logic.word import Number, Word, every, some
from .monitor import Monitor, Scope
from .ports import Job, Need, Place, Port, whole
from .premises import FORM
from .watch import TURN_BITS, Watch, pace

_CAUSE = "a word is offered only after the words that it is made of"

Watches = Mapping[str, Watch]


@dataclass(frozen=True)
class Frame:
    """The data of a frame's ``words``, of which ``size`` bytes are kept, and their ``settings``."""

    words: list[Word]
    size: int = 0
    settings: Job = field(default_factory=dict)


Frames = Mapping[str, Frame]
Results = Mapping[str, list[Word]]


@dataclass(frozen=True)
class Patience:
    """While its ports are still, a part does what it owes within ``cycles``, or ``rank`` falls."""

    cycles: int
    rank: Number = 0


class Part(ABC):
    """The cells of ``part``, with ``ports`` by role. ``claim`` rests on the theorems ``axioms``."""

    claim: ClassVar[str]
    mutants: tuple[Mutant, ...]
    axioms: ClassVar[tuple[str, ...]] = ()

    def __init__(self, part: str, ports: Mapping[str, Port]) -> None:
        self.part, self.ports = part, ports

    @abstractmethod
    def watch(self, p: Monitor) -> None:
        """Put every claim about the part, and all that those assume, to ``p``."""


class Contract(Part):
    """A unit. A port that brings jobs comes before the ports that depend on it.

    ``claim`` says in a sentence what ``transact`` says to the programs, and ``prove`` to a solver.
    """

    @abstractmethod
    def transact(self, algebra: Any, frames: Frames) -> Results:
        """One turn: the words that it gives for the frames that it takes, in an ``Algebra``."""

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Any, Frames], Results]]]:
        """The inputs that have their turns together, with what it makes of them."""
        yield [role for role, port in self.ports.items() if not port.gives], self.transact

    @abstractmethod
    def needs(self, role: str, at: Place) -> Iterable[Need]:
        """All that it may wait for, before it offers or takes the next word at a port."""

    @abstractmethod
    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        """Claim its function, and state the invariants from which all claims follow."""

    def owes(self, role: str, places: Mapping[str, Place]) -> Any:
        at = places[role]
        return every(need.met(places, at) for need in self.needs(role, at))

    def watch(self, p: Monitor) -> None:
        tracked = p.constant("tracked_turn", TURN_BITS)
        ports: dict[str, Watch] = {}
        for role, port in self.ports.items():
            ports[role] = watch = Watch(p, port, tracked, ports[port.job] if port.job else None)
            if not port.pulse:
                watch.hold(ours=port.gives)
            if port.gives:
                formed = watch.has_job & watch.well_formed
                p.promise(f"{port.name} gives frames of the right form", formed, when=watch.valid)
            else:
                p.assume(FORM, watch.well_formed, when=watch.valid & watch.has_job)
            if port.job and self.ports[port.job].pulse and "last" in watch.fields:
                p.invariant(pace(p, ports[port.job], watch, ours=False) == watch.has_job)
        patience = self.prove(p, p.scope(f"engine.{self.part}"), ports)
        streams = {role: watch for role, watch in ports.items() if not watch.port.pulse}
        owed = some(
            self.owes(role, ports) & self._is_our_move(watch) for role, watch in streams.items()
        )
        quiet = every(watch.still for watch in ports.values())
        p.settles(quiet=quiet, owed=owed, cycles=patience.cycles, rank=patience.rank)

    @staticmethod
    def _is_our_move(watch: Watch) -> Word:
        if watch.port.gives:
            return ~watch.valid
        return ~watch.ready if watch.port.asked else watch.valid


class FrameByFrame(Contract):
    """Owes a frame on ``o`` once that on ``i`` is whole, and takes the next once that has left."""

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")


def follows(p: Monitor, output: Watch, ports: Watches, *causes: Need) -> None:
    """Claim that ``output`` never runs ahead of its ``causes``, so what they captured is fresh."""
    p.promise(_CAUSE, *(need.met(ports, output) for need in causes), when=output.valid)
