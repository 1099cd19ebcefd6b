"""The stored key's sum: one bit of it, from the positions to its word."""

from typing import NamedTuple

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, some
from ..contracts.shapes import counted, counter, delay_line, falling, stored
from ..monitor import Monitor, Scope
from ..premises import FORM
from ..watch import Watch

CLAIM = "Each bit of the frame is the sum, over the positions, of its row of (I | T)"
SLAB = 256
ADDS = 6
"""Cycles from the step of a position until its column is added."""


class Entry(NamedTuple):
    """The key's ``bit`` in a ``column``, and in the row that has a ``place`` in a ``slab``."""

    slab: Word
    place: Word
    column: Word
    bit: Word

    @property
    def row(self) -> Word:
        return self.slab * SLAB + self.place


class Sum:
    """Each slab takes the positions in turn. Since it was ``asked``, it has ``heard`` so many."""

    def __init__(
        self, p: Monitor, hw: Scope, params: McElieceParameters, asked: Word, o: Watch, entry: Entry
    ) -> None:
        self._p, self._hw, self._params, self._o, self._entry = p, hw, params, o, entry
        self._slabs, self._asked = -(-params.rows // SLAB), asked
        with p.looking_back(ADDS + 1):
            index, ends = counted(p, hw, "index", params.t, hw.step)
            self._slab, is_over = counted(p, hw, "slab", self._slabs, ends)
        self._is_listing = is_listing = p.ghost("is_listing", 1)
        is_listing.set(0, is_over)
        is_listing.set(1, asked)
        self._ending = [p.past(ends, age) for age in range(1, ADDS + 2)]
        self._stepped = choose(o.has_job & ~is_listing, self._slabs, self._slab)
        self.heard = self._list(index)
        self._send(self._add())
        self.rank = [*falling(index), *falling(self._slab), is_listing]

    def _list(self, index: Word) -> Word:
        p, hw, o, t, is_listing = self._p, self._hw, self._o, self._params.t, self._is_listing
        hears, heard = hw["positions.valid"], p.ghost("heard", t.bit_length())
        heard.set(heard + 1, hears)
        heard.set(0, self._asked)
        p.assume(FORM, o.has_job, heard < t, hw["positions.payload"] < self._params.n, when=hears)
        p.invariant(
            heard <= t,
            hw.arrived == choose(is_listing, heard, 0),
            hw.readable == hw.arrived - p.past(hears),
            index <= hw.readable,
            is_listing | (self._slab == 0),
            o.has_job | ~is_listing,
        )
        p.invariant(heard == t, ~p.past(hears), when=self._stepped)
        number, position = p.index("tracked_position", t), p.ghost("position", self._params.m)
        position.set(hw["positions.payload"], hears & (heard == number))
        listed = hw / "listed"
        p.invariant(stored(listed, number) == position, when=is_listing & (heard > number))
        p.invariant(listed.enable == p.past(hears), ~listed.enable | (listed.address + 1 == heard))
        is_read = hw.step & (index == number)
        p.becomes("A step has the next position", listed["reads.0.data"], position, when=is_read)
        return heard

    def _add(self) -> Word:
        """Returns the sum so far."""
        p, hw, o, entry, ending = self._p, self._hw, self._o, self._entry, self._ending
        rows, position = self._params.rows, p.past(hw["listed.reads.0.data"], ADDS - 1)
        is_ours = p.past(hw.step, ADDS) & (p.past(self._slab, ADDS) == entry.slab)
        adds = (hw.added ^ hw.partial).pick(entry.place)

        def is_still(cycles: int) -> Word:
            return ~p.word(some(p.past(hw["key.valid"], age) for age in range(1, cycles + 3)))

        with p.looking_back(ADDS + 1):
            p.promise(CLAIM, ~adds, when=~p.past(hw.step, ADDS))
            in_key = (position == rows + entry.column) & (entry.row < rows) & is_still(ADDS)
            in_identity = (position >= rows) | (adds == (position == entry.row))
            p.promise(CLAIM, in_identity, ~in_key | (adds == entry.bit), when=is_ours)
        for age in range(1, ADDS + 1):
            p.invariant(
                o.has_job,
                is_still(age),
                p.past(self._slab, age) == self._stepped - sum(ending[:age]),
                self._is_listing | some(ending[:age]),
                when=p.past(hw.step, age),
            )
            p.invariant(p.past(hw.step, age), when=ending[age - 1])

        total, partial = p.ghost("total", 1), hw.partial.pick(entry.place)
        total.set(total ^ adds, is_ours)
        total.set(0, self._asked)
        adding = self._stepped - sum(ending[:ADDS])
        p.invariant(~total, when=o.has_job & (adding < entry.slab))
        p.invariant(partial == total, when=o.has_job & (adding == entry.slab))
        p.invariant(~partial, when=~o.has_job | (adding == self._slabs))
        return total

    def _send(self, total: Word) -> None:
        p, hw, o, entry, ending = self._p, self._hw, self._o, self._entry, self._ending
        for name, cycles in (("summed", ADDS + 1), ("ending", ADDS - 1)):
            p.invariant(*(flag == ending[age - 1] for age, flag in delay_line(hw, name, cycles)))
        banks, length, made = len(o.data.bits), o.port.length({}), o.word + o.valid
        group, sent = len(hw.total.bits) // banks, self._stepped - hw.due
        p.invariant(
            hw.closing == ending[ADDS - 1],
            hw.due == sum(ending) + hw.sending,
            counter(p, hw, "sent", length) == choose(made == length, 0, made),
            hw.part < group,
            hw.sending | (hw.part == 0),
            sent >= 0,
            made == choose(sent == self._slabs, length, sent * group + hw.part),
            ~hw.due | (made < length),
        )
        is_held = (ending[-1] | hw.sending) & (sent == entry.slab)
        p.invariant(hw.total.pick(entry.place) == total, when=is_held)
        word, lane = divmod(entry.row, banks)
        is_right = o.data.pick(lane) == total & (entry.row < self._params.rows)
        p.promise(CLAIM, is_right, when=o.valid & (o.word == word))
