"""The back half of a ``DistinctSampler``: from its stack, through the repair, to its port."""

from typing import Any

from mc_hw.spec.hqc.samplers import repair_position

from ...logic.word import Word, choose, merged
from ..contracts.shapes import Queue, ahead_of
from ..monitor import Monitor, Scope
from ..watch import Watch
from .sampling import History, Positions


def repaired(candidate: Word, number: Word, is_taken: Word) -> Word:
    """The specification's position for draw ``number``, if a later one ``is_taken`` or not."""

    def has(position: Word) -> Word:
        if position.bits != candidate.bits:
            raise ValueError("only the candidate is looked for among the later positions")
        return is_taken

    arguments: Any = (candidate, number, Positions(has))
    return merged(lambda: [repair_position(*arguments)])[0]


class Repair:
    """Follows ``candidate``, which draw ``number`` of the tracked turn gave.

    The frame on ``o`` is of the draws from ``top`` down. So the later positions, which the
    specification compares the candidate with, are the words before it, and ``expected`` is right if
    those were.
    """

    def __init__(
        self, p: Monitor, hw: Scope, o: Watch, *, top: Word, number: Word, candidate: Word
    ) -> None:
        self._p, self._hw, self._o = p, hw, o
        self._top, self._number, self._candidate = top, number, candidate
        given = p.ghost("candidate_given", 1)
        given.set(1, o.moves & (o.data == candidate))
        given.set(0, o.ends)
        self.expected = self._repaired(given)

        queue = Queue(p, hw / "queue")
        self._decided = o.word + queue.count
        self._pop()
        self._find_first_match()
        self._compare(History(p, hw / "history"))
        queue.each(self._is_right)
        p.invariant(given == self._matched_before(o.word), when=o.tracked)

    def _repaired(self, is_taken: Word) -> Word:
        return repaired(self._candidate, self._number, is_taken)

    def _pop(self) -> None:
        """A frame goes down the stages without a gap."""
        p, hw, top = self._p, self._hw, self._top
        ahead = self._decided
        for to_go, data in enumerate((hw.unrepaired, hw.candidate, hw["stack.reads.0.data"])):
            valid, index = ahead_of(hw, "repairing", to_go), ahead_of(hw, "repair_index", to_go)
            p.invariant(choose(valid, index + ahead == top, (ahead == 0) | (ahead == top + 1)))
            p.invariant(data == self._candidate, when=valid & self._is_tracked(index))
            ahead += valid
        p.invariant(
            ahead + choose(hw.popping, hw.index + 1, 0) == choose(hw.delivering, top + 1, 0)
        )
        p.invariant(self._o.word <= top)

    def _is_tracked(self, index: Word) -> Word:
        return self._o.tracked & (index == self._number)

    def _find_first_match(self) -> None:
        """The first word that equals the candidate links the history to the port."""
        p, o, entering = self._p, self._o, self._hw / "queue.i"
        self._matched = p.ghost("matched", 1)
        self._first_match = p.ghost("first_match", len(o.word.bits))
        matches = entering.valid & (o.split(entering.payload)["data"] == self._candidate)
        self._matched.set(1, matches)
        self._matched.set(0, o.ends)
        self._first_match.set(self._decided[: len(o.word.bits)], ~self._matched)
        p.invariant(self._first_match < self._decided, when=self._matched)

    def _matched_before(self, word: Word) -> Word:
        return self._matched & (self._first_match < word)

    def _compare(self, history: History) -> None:
        p, hw = self._p, self._hw
        history.follow(self._candidate, self._candidate, push=hw.repairing)
        history.probed_for(self._candidate)
        p.invariant(history.spans_at_most(self._decided))
        under_way = self._o.tracked & (self._decided <= self._top)
        p.invariant(history.has(self._candidate) == self._matched, when=under_way)
        deciding = hw.repairing & self._is_tracked(hw.repair_index)
        p.invariant(hw.duplicate == self._matched, when=deciding)

    def _is_right(self, ahead: Word, payload: Word) -> Word:
        o = self._o
        word, fields = o.word + ahead, o.split(payload)
        data = self._is_match_noted(word, fields["data"]) & self._is_repaired(word, fields["data"])
        return (fields["last"] == (word == self._top)) & (~o.tracked | data)

    def _is_match_noted(self, word: Word, data: Word) -> Word:
        is_first = self._matched & (self._first_match == word)
        return self._matched_before(word) | (is_first == (data == self._candidate))

    def _is_repaired(self, word: Word, data: Word) -> Word:
        is_another = word + self._number != self._top
        return is_another | (data == self._repaired(self._matched_before(word)))
