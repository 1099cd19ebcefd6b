"""What the samplers' proofs share: the pipeline of draws, and the duplicate check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from ...logic.word import Number, Word, choose, join, long_division, some
from ..monitor import Monitor, Scope
from ..watch import TURN_BITS, Watch


@dataclass(frozen=True)
class Draw:
    """The port of draws in one cycle."""

    moves: Word
    data: Word
    word: Word
    final: Word

    @property
    def ends(self) -> Word:
        return self.moves & self.final


class Draws:
    """The port of draws as it was in each of the last ``latency`` cycles, by age.

    The specification is run on the ``oldest``, which is the same stream whatever the latency.
    ``turn`` counts its frames, and ``draining`` says that the end of one has yet to get there.
    """

    def __init__(self, p: Monitor, i: Watch, latency: int) -> None:
        self._p, self._port = p, i
        self._by_age = [
            Draw(*(p.past(value, age) for value in (i.moves, i.data, i.word, i.final)))
            for age in range(latency + 1)
        ]
        self.latency, self.oldest = latency, self._by_age[-1]
        self.turn = p.ghost("draws.turn", TURN_BITS)
        self.turn.set((self.turn + 1)[:TURN_BITS], self.oldest.ends)
        self.draining = p.word(some(draw.ends for draw in self._by_age[1:]))
        self._count_words()
        self._keep_frames_apart()

    def __getitem__(self, age: int) -> Draw:
        return self._by_age[age]

    @property
    def tracked(self) -> Word:
        return self._port.turns_since_tracked == self.draining

    def lead(self, o: Watch) -> Word:
        """As ``Watch.lead``, for the oldest."""
        return (self.turn - o.turn).signed(TURN_BITS)

    def _count_words(self) -> None:
        p, port = self._p, self._port.port
        most = port.length({}) or port.longest
        for newer, older in pairwise(self._by_age):
            following = choose(older.final, 0, older.word + 1)
            full = older.word == most - 1
            p.invariant(older.word < most, newer.word == choose(older.moves, following, older.word))
            p.invariant(
                older.final == full if port.words else older.final | ~full, when=older.moves
            )

    def _keep_frames_apart(self) -> None:
        p, i = self._p, self._port
        p.invariant(i.turn == (self.turn + self.draining)[:TURN_BITS])
        p.invariant(i.word == 0, when=~i.ready)
        followed = i.ready
        for draw in self._by_age[1:]:
            p.invariant(draw.final != followed, when=draw.moves)
            followed |= draw.moves


def divided(p: Monitor, hw: Scope, draws: Draws, steps: int, by: Callable[[Draw], Number]) -> None:
    """The registers ``reduced*`` hold the last ``steps`` remainders of a long division."""
    for age, shift in enumerate(reversed(range(steps)), 2):
        draw, register = draws[age], hw[f"reduced{shift}"]
        division = long_division(draw.data, by(draw))
        *_, (_, remainder) = islice(division, len(draw.data.bits) - shift)
        p.invariant(register == remainder, register < by(draw) << shift)
    p.invariant(hw.draw == draws[1].data)


@dataclass(frozen=True)
class Positions:
    """A set, for the specification's ``in``. ``has`` gives the condition for a member."""

    has: Callable[[Word], Word]

    def __contains__(self, position: object) -> bool:
        assert isinstance(position, Word)
        return bool(self.has(position))


class Recent:
    """Positions that move along ``entries`` on each push. Only those ``alive`` count.

    Solvers stall on a search of all entries, unless they have a lemma for each.
    """

    def __init__(self, p: Monitor, entries: Sequence[Word], alive: Word) -> None:
        self._p, self._entries, self._alive = p, entries, alive

    def _matches(self, position: Word) -> Word:
        return join([entry == position for entry in self._entries])

    def has(self, position: Word) -> Word:
        return self._alive & self._matches(position) != 0

    def alike(self, one: Word, other: Word) -> None:
        """The lemmas that equal positions have the same matches."""
        pairs = zip(self._matches(one), self._matches(other), strict=True)
        self._p.invariant(*(a == b for a, b in pairs), when=one == other)

    def follow(self, position: Word, becomes: Word, *, push: Word) -> None:
        """The lemmas that matches move with the entries, if ``becomes`` is the old ``position``."""
        p, before = self._p, self._matches(position)
        moved = p.past(choose(push, before, before >> 1))
        lemmas = (now == moved[age] for age, now in enumerate(self._matches(becomes)[1:]))
        p.invariant(*lemmas, when=becomes == p.past(position))


class History(Recent):
    """A ``DuplicateCheck``."""

    def __init__(self, p: Monitor, hw: Scope) -> None:
        planes = [hw[f"plane{bit}"] for bit in range(len(hw.probe.bits))]
        super().__init__(p, [join(bits) for bits in zip(*planes, strict=True)], hw.alive)
        self._hw = hw

    def probed_for(self, position: Word) -> None:
        """The lemmas that it finds ``position`` where it is."""
        hw, hits = self._hw, self._alive & self._matches(position)
        lemmas = (equal == hits[age] for age, equal in enumerate(hw.equal))
        self._p.require("an entry is compared with the probe", *lemmas, when=hw.probe == position)

    def spans_at_most(self, pushes: Word) -> Word:
        """That only the latest ``pushes`` entries may be alive."""
        return join([alive & (pushes <= age) for age, alive in enumerate(self._alive)]) == 0
