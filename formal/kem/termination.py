"""Shows that a command ends: it plays out what the parts are proven to owe, and nothing more.

A move that is owed stays owed, and each part makes those that it owes. So if this one order of
moves reaches the end, then no stalls can stop the hardware short of it. The user is taken to
serve one stream after the other, `random` first.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from mc_hw.kem.engine.hazards import Hazards

from .contract import Behaviour
from .contracts.scratchpad import Scratchpad, final_read
from .execution import Execution, Turn
from .flow import Flow
from .network import RANDOM, Network
from .ports import Job, Port
from .verdicts import Refuted

_Owes = Callable[[], bool]


@dataclass(eq=False)
class _Stream:
    moved: int = 0
    valid: bool = False


class _Place:
    """A port's place among the frames that the execution found there."""

    def __init__(self, stream: _Stream, turns: Sequence[Turn], jobs: "_Place | None") -> None:
        self.stream, self.turns, self._jobs = stream, turns, jobs
        self._starts = [0, *accumulate(turn.words for turn in turns)]
        self._offsets = [[0, *accumulate(turn.sizes)] for turn in turns]

    @property
    def turn(self) -> int:
        whole = bisect_right(self._starts, self.stream.moved) - 1
        return whole if self._jobs is None else min(whole, self._jobs.turn)

    @property
    def word(self) -> int:
        word = self.stream.moved - self._starts[self.turn]
        return self._offsets[self.turn][word] if word and self.turns[self.turn].sizes else word

    @property
    def valid(self) -> bool:
        return self.stream.valid

    @property
    def job(self) -> Job:
        return self.turns[self.turn].job

    @property
    def done(self) -> bool:
        return self.stream.moved == self._starts[-1]

    def lead(self, other: "_Place") -> int:
        return self.turn - other.turn


class _Game:
    def __init__(self, network: Network, run: Execution, waits: Sequence[Hazards]) -> None:
        self._network, self._run, self._waits = network, run, waits
        self._places: dict[Port, _Place] = {RANDOM: _Place(_Stream(), run.turns[RANDOM], None)}
        streams = {taker: _Stream() for taker in run.wires.values()}
        streams |= {giver: streams[taker] for giver, taker in run.wires.items()}
        self._places[RANDOM].stream = streams.get(RANDOM, _Stream())
        self._owes: dict[Port, _Owes] = {RANDOM: lambda: True}
        self._may_end: dict[Port, _Owes] = {}
        for part in (network.shell, *network.units):
            for role, port in part.ports.items():
                jobs = self._places[part.ports[port.job]] if port.job else None
                self._places[port] = _Place(streams.get(port, _Stream()), run.turns[port], jobs)
                if isinstance(part, Behaviour):
                    self._owes[port] = partial(self._unit_owes, part, role)
                    self._may_end[port] = partial(self._unit_may_end, part, role)
        self._begun, self._ended = set[int](), set[int]()

    def _places_of(self, unit: Behaviour) -> dict[str, _Place]:
        return {role: self._places[port] for role, port in unit.ports.items()}

    def _unit_may_end(self, unit: Behaviour, role: str) -> bool:
        return not self._yields(unit) and bool(unit.may_end(role, self._places_of(unit)))

    def _yields(self, unit: Behaviour) -> bool:
        return bool(unit.yields_to) and any(
            end.unit.name in unit.yields_to and index not in self._ended
            for index, step in enumerate(self._run.program)
            for end in step.ends
        )

    def _unit_owes(self, unit: Behaviour, role: str) -> bool:
        if self._yields(unit):
            return False
        places = self._places_of(unit)
        reads = isinstance(unit, Scratchpad) and role in unit.readers
        if reads and self._write_in_the_way(places["i"], places[role]):
            return False
        return bool(unit.owes(role, places))

    @staticmethod
    def _write_in_the_way(writer: _Place, reader: _Place) -> bool:
        """An earlier step has yet to write a word that is needed. Later ones wait for the read."""
        first, last = reader.job["address"], final_read(reader.job, reader.word)
        for number, write in enumerate(writer.turns[writer.turn :]):
            start = write.job["address"]
            upcoming = start + (0 if number else writer.word)
            earlier = write.step < reader.turns[reader.turn].step
            if earlier and max(first, upcoming) <= min(last, start + write.words - 1):
                return True
        return False

    def _offers(self, port: Port, asked: bool) -> bool:
        """Let a giver offer its next word if it owes it. Returns that one is on offer."""
        place, drawn = self._places[port], self._places[RANDOM].done
        if not place.valid and not place.done:
            place.stream.valid = self._owes[port]() if port in self._owes else asked and drawn
        return place.valid

    def _takes(self, port: Port) -> bool:
        """That a taker owes it to take a word."""
        if port in self._owes:
            return not self._places[port].done and self._owes[port]()
        before = self._network.shell.before(self._run.op, port)
        return all(self._places[other].done for other in (RANDOM, *before))

    def _move(self, port: Port) -> None:
        stream = self._places[port].stream
        stream.moved, stream.valid = stream.moved + 1, False

    def _state(self) -> tuple[int, ...]:
        levels = (2 * place.stream.moved + place.valid for place in self._places.values())
        return (len(self._begun), len(self._ended), *levels)

    def _wire(self, giver: Port, taker: Port) -> Iterator[None]:
        while not self._places[giver].done:
            takes = self._takes(taker)
            if self._offers(giver, takes and taker.asked) and self._takes(taker):
                self._move(giver)
            else:
                yield

    def _step(self, index: int) -> Iterator[None]:
        step, wait, ends = self._run.program[index], self._waits[index], self._network.ends
        while not (wait.ended <= self._ended and wait.begun <= self._begun):
            yield
        self._begun.add(index)
        for end in (end for end in step.ends if end.unit.name in ends):
            if load := ends[end.unit.name].load:
                self._move(load)
        sink = ends[step.sink.unit.name].port
        if step.source is None or self._network.design.is_at_hand(step):
            self._places[sink].stream.valid = True
            while not self._takes(sink):
                yield
            self._move(sink)
        else:
            yield from self._frame(self._run.sizes[index], ends[step.source.unit.name].port, sink)
        while (task := ends[step.sink.unit.name].task) and not self._may_end[task]():
            yield
        self._ended.add(index)

    def _frame(self, size: int, source: Port, sink: Port) -> Iterator[None]:
        flow = Flow(size, *map(self._network.word_bytes, (source, sink)))
        taken = given = 0
        while flow.has_to_take(taken) or flow.has_to_give(given):
            before = taken + given
            valid = flow.has_to_take(taken) and self._offers(source, flow.owes_ready(taken, given))
            if flow.owes_offer(taken + valid, given):
                self._places[sink].stream.valid = True
                if self._takes(sink):
                    self._move(sink)
                    given += 1
            if valid and flow.owes_take(taken, given):
                self._move(source)
                taken += 1
            if taken + given == before:
                yield

    def play(self) -> None:
        players = [self._step(index) for index in range(len(self._run.program))]
        players += [self._wire(giver, taker) for giver, taker in self._run.wires.items()]
        while players:
            before = len(players), self._state()
            players = [player for player in players if next(player, player) is None]
            if (len(players), self._state()) == before:
                stuck = sorted(self._begun - self._ended)
                raise Refuted(f"{self._run.name} may never end: the steps {stuck} wait for ever")


def check_termination(network: Network, run: Execution, waits: Sequence[Hazards]) -> None:
    _Game(network, run, waits).play()
