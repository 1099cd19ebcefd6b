"""A part's contract: what it computes, what it waits for, and why the hardware does so."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from mc_hw.mutants import Mutant

from ..logic.word import Number, Word, every, some
from .board import Board
from .monitor import Monitor, Scope
from .ports import Job, Need, Place, Port, whole
from .premises import FORM
from .verdicts import Refuted
from .watch import TURN_BITS, Watch, pace

_CAUSE = "a word is offered only after the words that it is made of"

Watches = Mapping[str, Watch]


@dataclass(frozen=True)
class Frame:
    """The data of a frame's ``words``, of which ``size`` bytes are kept, and their ``settings``.

    A frame with gaps has just those bytes.
    """

    words: list[Word]
    size: int = 0
    settings: Job = field(default_factory=dict)


Frames = Mapping[str, Frame]
Results = Mapping[str, list[Word]]


@dataclass(frozen=True)
class Patience:
    """While its ports are still, a part does what it owes within ``cycles``, or ``rank`` falls.

    That is at the ports in ``roles``, or at all. ``tasks`` says of each that it is under way.
    ``quiet`` is about signals that are no ports, and it owes nothing while it ``waits`` for those.
    """

    cycles: int
    rank: Number = 0
    roles: Sequence[str] | None = None
    tasks: Mapping[str, Word] = field(default_factory=dict)
    quiet: Number = 1
    waits: Number = 0


class Piece:
    """Cells of ``part``, with ``ports`` by role. ``claim`` rests on the theorems ``axioms``."""

    claim: ClassVar[str]
    axioms: tuple[str, ...] = ()

    def __init__(self, part: str, ports: Mapping[str, Port]) -> None:
        self.part, self.ports = part, ports


class Part(Piece, ABC):
    """All cells of its ``part``, which have one proof.

    They are those of the engine's submodule of that name, or else of its ``modules``.
    """

    mutants: tuple[Mutant, ...]
    modules: Sequence[str] = ()

    @abstractmethod
    def watch(self, p: Monitor) -> None:
        """Put every claim about the part, and all that those assume, to ``p``."""


class Helper(Part):
    """Submodules of a unit that have a proof of their own. Nothing stalls them."""

    def __init__(self, part: str, modules: Sequence[str]) -> None:
        super().__init__(part, {})
        self.modules = modules


class Behaviour(Piece):
    """A unit, as programs see it. A port that brings jobs comes before those that depend on it.

    One that is no ``Contract`` lies in the sequencer's cells, and has all its claims in ``glue``.
    """

    glue_mutants: tuple[Mutant, ...] = ()
    """Those that the sequencer's proof must catch."""
    yields_to: tuple[str, ...] = ()
    """It owes nothing until the program's steps with these units are over."""

    def transact(self, algebra: Any, frames: Frames) -> Results:
        """One turn: the words that it gives for the frames that it takes, in an ``Algebra``."""
        return {}

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Any, Frames], Results]]]:
        """The inputs that have their turns together, with what it makes of them."""
        if inputs := [role for role, port in self.ports.items() if not port.gives]:
            yield inputs, self.transact

    def needs(self, role: str, at: Place) -> Iterable[Need]:
        """All that it may wait for, before it offers or takes the next word at a port."""
        return ()

    def needs_to_end(self, role: str) -> Iterable[Need]:
        """All that a task may wait for, from the place of its job once that has moved."""
        return ()

    def glue(self, p: Monitor, board: Board) -> None:
        """Promise, in the sequencer's proof, what it assumes beyond the rules of its ports."""

    def starts(self, p: Monitor, board: Board, start: Word, busy: Word) -> tuple[Word, Word]:
        """The scoreboard's ``start`` and ``busy``, if it stands between those and the shell's."""
        return start, busy

    def may_end(self, role: str, places: Mapping[str, Place]) -> Any:
        return every(need.met(places, places[role]) for need in self.needs_to_end(role))

    def owes(self, role: str, places: Mapping[str, Place]) -> Any:
        at = places[role]
        return every(need.met(places, at) for need in self.needs(role, at))


class Contract(Behaviour, Part):
    """``claim`` says in a sentence what ``transact`` says to programs and ``prove`` to a solver."""

    helpers: Sequence[Helper] = ()

    @abstractmethod
    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience | Sequence[Patience]:
        """Claim its function, and state the invariants from which all claims follow."""

    def watch(self, p: Monitor) -> None:
        tracked = p.constant("tracked_turn", TURN_BITS)
        ports: dict[str, Watch] = {}
        for role, port in self.ports.items():
            if port.overhears:
                continue
            ports[role] = watch = Watch(p, port, tracked, ports[port.job] if port.job else None)
            if not (port.pulse or port.shared):
                watch.hold(ours=port.gives)
            if port.gives:
                formed = watch.has_job & watch.well_formed
                watch.claim(f"{port.name} gives frames of the right form", formed, when=watch.valid)
            else:
                p.assume(FORM, watch.well_formed, when=watch.valid & watch.has_job)
            jobs = self.ports[port.job] if port.job else None
            if port.job and jobs and jobs.pulse and not jobs.task and "last" in watch.fields:
                p.invariant(pace(p, ports[port.job], watch, ours=False) == watch.has_job)
        proven = self.prove(p, p.scope(f"engine.{self.part}"), ports)
        self._settles(p, ports, [proven] if isinstance(proven, Patience) else proven)

    def _settles(self, p: Monitor, ports: Watches, patiences: Sequence[Patience]) -> None:
        streams = [role for role, watch in ports.items() if not watch.port.pulse]
        left = {*streams, *(role for role, watch in ports.items() if watch.port.task)}
        for each in patiences:
            roles = streams if each.roles is None else each.roles
            owed = some(self.owes(role, ports) & self._is_our_move(ports[role]) for role in roles)
            owed |= some(self.may_end(role, ports) & is_on for role, is_on in each.tasks.items())
            quiet = every(watch.still for watch in ports.values()) & each.quiet
            owed &= ~p.word(each.waits)
            p.settles(quiet=quiet, owed=owed, cycles=each.cycles, rank=each.rank)
            left -= {*roles, *each.tasks}
        if left:
            raise Refuted(f"nothing shows that {self.part} makes progress at {min(left)}")

    @staticmethod
    def _is_our_move(watch: Watch) -> Word:
        if watch.port.gives:
            return ~watch.valid
        return ~watch.ready if watch.port.asked else watch.valid


class FrameByFrame(Contract):
    """Owes a frame on ``o`` once that on ``i`` is whole, and takes the next once that has left."""

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")


def parts_of(units: Iterable[Behaviour]) -> list[Part]:
    contracts = (unit for unit in units if isinstance(unit, Contract))
    return [part for contract in contracts for part in (contract, *contract.helpers)]


def follows(p: Monitor, output: Watch, ports: Watches, *causes: Need) -> None:
    """Claim that ``output`` never runs ahead of its ``causes``, so what they captured is fresh."""
    p.promise(_CAUSE, *(need.met(ports, output) for need in causes), when=output.valid)
