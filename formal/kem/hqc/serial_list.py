"""The back of a ``SerialSampler``: its list of positions, and the two uses of a search."""

from typing import Any

from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import judge_draw

from ...logic.word import Word, choose, join, merged, select, some
from ..monitor import Monitor, Scope
from ..watch import Watch
from .rejection import Loop
from .repair import repaired
from .sampling import Draw, Positions
from .serial_draws import Intake


class Listing:
    """The ``entries`` of each vector, with the write that is under way.

    ``matches`` says of each slot that it is before the list's ``slot`` and holds the position.
    """

    def __init__(self, p: Monitor, hw: Scope, *, weight: int, vectors: int) -> None:
        self._p, self._hw, self._list = p, hw, hw / "list"
        self.slot, self.searching = self._list.slot, self._list.search
        self.busy = self.searching | hw.deciding
        self.vector = self._list.vector if vectors > 1 else p.word(0)
        self.bank_bits = len(self._list.writing.bits).bit_length() - 1
        self._row_bits = len(self.slot.bits) - self.bank_bits
        self.entries = [[self._entry(v, slot) for slot in range(weight)] for v in range(vectors)]
        self.current = [select(self.vector, each) for each in zip(*self.entries, strict=True)]
        self.matches = [
            (self.slot > slot) & (entry == hw.position) for slot, entry in enumerate(self.current)
        ]
        if vectors == 1:
            p.invariant(~hw.full)
        p.invariant(self._list.writing == 0, when=~hw.waiting)
        p.invariant(self._list.hits == 0, hw.rows == 0, when=~self.busy)
        p.invariant(self._points_at(self.slot >> self.bank_bits), ~hw.spoiled, when=hw.fetching)

    def _address(self, vector: Any, row: Any) -> Any:
        return (vector << self._row_bits | row) ^ (1 << len(self._list.address.bits)) - 1

    def _points_at(self, row: Word) -> Word:
        return self._list.address == self._address(self.vector, row)

    def _entry(self, vector: int, slot: int) -> Word:
        row, bank = divmod(slot, 1 << self.bank_bits)
        address = self._address(vector, row)
        is_written = self._list.writing[bank] & (self._list.address == address)
        entry: Word = choose(is_written, self._hw.position, self._list(f"bank{bank}", address))
        return entry

    def search(self, *, was_made: Word, biased: Word) -> None:
        """A position is spoiled just if it is ``biased``, or matches in a row that was read."""
        p, hw, banks = self._p, self._hw, len(self._list.live.bits)
        first, bank = self.slot >> self.bank_bits, self.slot[: self.bank_bits]
        live = choose((first > 0) & (hw.rows > 0), (1 << banks) - 1, (1 << bank) - 1)
        row = choose(first > hw.rows, first - hw.rows, 0)
        p.invariant(self._points_at(row), self._list.live == live, when=self.searching)
        p.invariant(*(each == p.past(each) for each in self.matches), when=p.past(self.searching))
        is_made = self.busy & was_made
        for slot, match in enumerate(self.matches):
            its_row, its_bank = divmod(slot, banks)
            is_read = self.searching & self._points_at(p.word(its_row))
            p.invariant(self._list.hitting[its_bank] == match, when=is_read)
            was_read = hw.deciding | (hw.rows + its_row > first)
            p.invariant(hw.is_spoiled, when=is_made & was_read & match)
        p.invariant(hw.is_spoiled, when=is_made & biased)
        p.invariant(some(self.matches), when=self._list.hitting)
        p.invariant(biased | some(self.matches), when=is_made & hw.is_spoiled)


class Rejection:
    """``sample_rejection`` judges a draw when it arrives, and its loop steps when that is decided.

    In a frame that is ``active``, ``is_right`` is the claim about the word on ``o``.
    """

    def __init__(
        self, p: Monitor, hw: Scope, params: HQCParameters, listing: Listing, *, active: Word
    ) -> None:
        self._p, self._hw, self._params, self._listing = p, hw, params, listing
        self._active, self._drawing = active, active & ~hw.sending
        self._loop = loop = Loop(p, params)
        self._position = p.ghost("judged", loop.bits)
        self._good, self.biased = p.ghost("good", 1), p.ghost("biased", 1)
        loop.step(Draw(self._drawing & hw.deciding, self._position, hw.count, hw.final), self._good)
        self._vector = [p.ghost(f"vector{slot}", loop.bits) for slot in range(params.w)]
        for slot, entry in enumerate(self._vector):
            entry.set(self._position, loop.accepts & (loop.held == slot))
        self._point()

    def _point(self) -> None:
        p, hw, loop, listing, w = self._p, self._hw, self._loop, self._listing, self._params.w
        p.invariant(loop.total == 0, when=~self._drawing)
        p.invariant(hw.full == loop.complete, ~loop.complete | (loop.held == 0))
        done = choose(hw.sending, hw.count, choose(loop.complete, w, loop.total))
        p.invariant(listing.vector == self._active & (done >= w))
        p.invariant(listing.slot == choose(done < w, done, done - w), when=self._active)
        for slot, (ours, theirs) in enumerate(zip(self._vector, listing.current, strict=False)):
            p.invariant(ours == theirs, when=loop.held > slot)

    def judge(self, intake: Intake) -> None:
        p, hw, listing, n = self._p, self._hw, self._listing, self._params.n
        draw: Any = intake.draw[:24]
        position, good = merged(lambda: judge_draw(draw, n, Positions(self._is_repeated)))
        [unbiased] = merged(lambda: judge_draw(draw, n, ())[1:])
        repeats = p.ghost("repeats", len(self._vector))
        self._position.set(position[: self._loop.bits], intake.arrives)
        self._good.set(good, intake.arrives)
        self.biased.set(~unbiased, intake.arrives)
        repeats.set(self._repeats(position), intake.arrives)
        p.invariant(position < n, self._position < n)
        p.invariant(
            hw.position == self._position,
            self._good == ~self.biased & ~repeats,
            *(repeats[slot] == match for slot, match in enumerate(listing.matches)),
            when=self._drawing & listing.busy,
        )
        p.invariant(~hw.is_spoiled, when=self._active & hw.sending & hw.deciding)

    def _repeats(self, position: Word) -> Word:
        held = self._loop.held
        return join([(held > slot) & (each == position) for slot, each in enumerate(self._vector)])

    def _is_repeated(self, position: Word) -> Word:
        return self._repeats(position) != 0

    def is_right(self, o: Watch) -> Word:
        p, hw, loop, n, w = self._p, self._hw, self._loop, self._params.n, self._params.w
        number = p.index("tracked_word", 2 * w)
        expected, sufficed = p.ghost("expected", loop.bits), p.ghost("sufficed", 1)
        expected.set(self._position, loop.accepts & (loop.total == number))
        sufficed.set(loop.completes, self._drawing & hw.deciding & hw.final)
        kept = self._active & hw.sending & sufficed
        y, x = self._listing.entries
        p.invariant(expected < n)
        for word, entry in enumerate(y[:w] + x[:w]):
            p.invariant(entry == expected, when=(number == word) & (kept | (loop.total > word)))
        p.invariant(hw.position == expected, when=kept & hw.deciding & (hw.count == number))
        is_claimed = self._active & sufficed & (o.word == number)
        return ~is_claimed | (o.data == expected) & (o.data < n)


class Repairs:
    """Follows the ``candidate`` of one draw. The later positions are the words before its own."""

    def __init__(
        self, p: Monitor, hw: Scope, listing: Listing, *, n: int, top: Word, active: Word
    ) -> None:
        self._p, self._hw, self._listing = p, hw, listing
        self._n, self._top, self._active = n, top, active
        self._number = p.index("tracked_draw", len(listing.current))
        self._candidate = p.ghost("candidate", (n - 1).bit_length())
        self._drawing, self._sending = active & ~hw.sending, active & hw.sending

    def stack(self, intake: Intake, position: Word) -> None:
        """The final draw goes to the first slot."""
        p, hw, listing = self._p, self._hw, self._listing
        number, candidate, top = self._number, self._candidate, self._top
        arrives = intake.arrives & self._active & (intake.index == number)
        candidate.set(position, arrives)
        p.invariant(candidate < self._n)
        p.invariant(listing.slot == top - hw.count, when=self._drawing & hw.deciding)
        p.invariant(listing.slot == hw.count, when=self._sending)
        p.invariant(listing.slot == 0, when=hw.waiting & (hw.count == 0))
        p.invariant(
            hw.position == candidate, when=self._drawing & hw.deciding & (hw.count == number)
        )
        for slot, entry in enumerate(listing.entries[0]):
            is_there = self._drawing & (hw.count > number) | self._sending & (hw.count <= slot)
            p.invariant(entry == candidate, when=is_there & (number + slot == top))

    def is_right(self, o: Watch) -> Word:
        p, hw, listing, candidate = self._p, self._hw, self._listing, self._candidate
        deciding = self._sending & listing.busy & (hw.count + self._number == self._top)
        p.invariant(hw.position == candidate, when=deciding)
        given = [p.ghost(f"given{word}", 1) for word in range(len(listing.current))]
        for word, (same, entry) in enumerate(zip(given, listing.entries[0], strict=True)):
            same.set(o.data == candidate, o.moves & (o.word == word))
            same.set(0, o.ends)
            p.invariant(entry == o.data, when=self._sending & o.valid & (o.word == word))
            p.invariant(~same, when=o.word <= word)
            p.invariant(same == (entry == candidate), when=self._sending & (o.word > word))
            p.invariant(same == listing.matches[word], when=deciding)
        expected = repaired(candidate, self._number, join(given) != 0)
        is_claimed = self._active & (o.word + self._number == self._top)
        return ~is_claimed | (o.data == expected) & (o.data < self._n)
