"""The claims about a ``Sieve``: word k names the k-th set bit, and is real if there is one."""

from typing import Any

from ...logic.machine import Access
from ...logic.word import Word, choose, some
from ..contracts.shapes import counter, falling, stored
from ..monitor import Monitor, Scope

_GROUP, _PRIMING = 6, 2


def groups_of(flags: Word) -> list[Word]:
    """The set bits in each few, in the way that the hardware adds them up."""
    return [sum(group, flags[:0]) for group in flags.pieces(_GROUP)]


def ones_in(flags: Word) -> Word:
    return sum(groups_of(flags), flags[:0])


class Sieve:
    """It is ``closed`` from the final input to the final output, of which it has ``given`` some.

    The claims hold if at most ``count`` bits are set, in at most ``depth`` words.
    """

    def __init__(self, p: Monitor, hw: Scope, name: str, *, count: int, depth: int) -> None:
        self._p, self._hw, self._name, self._count = p, hw, name, count
        valid, ends = hw["i.valid"], hw["i.valid"] & hw["i.payload.last"]
        moves, last = hw["o.valid"] & hw["o.ready"], hw["o.payload.last"]
        self.closed = closed = p.ghost(f"{name}.closed", 1)
        self.given = given = p.ghost(f"{name}.given", (count - 1).bit_length())
        self.ends = moves & last
        closed.set(1, ends)
        closed.set(0, self.ends)
        given.set(choose(last, 0, given + 1), moves)
        p.require("the sieve gets no word while it gives its own", ~closed, when=valid)

        ending = [p.past(ends, age) for age in (1, 2, 3)]
        self._moved = moved = counter(p, hw, "moved", count + _PRIMING)
        leaving = hw["o.valid"] & ~hw.playing
        p.invariant(
            hw.queued_in2 == ending[0],
            hw.queued_in1 == ending[1],
            hw.queued == ending[2],
            closed == sum(ending) + hw.playing + leaving,
            hw.playing | (moved == 0),
            given + hw["o.valid"] == choose(leaving, count, choose(moved > 2, moved - 2, 0)),
            hw["o.valid"] == leaving | (moved > _PRIMING),
        )
        p.invariant(last == (given == count - 1), when=hw["o.valid"])
        for age in (1, 2, 3):
            p.invariant(~closed | some(ending[:age]), when=p.past(valid, age))
        self.rank = [hw["o.valid"], *falling(moved), hw.playing, *ending[::-1]]
        self._depth = depth
        self._fill()
        self._play()

    def _fill(self) -> None:
        """The queue has the words with a set bit, and a ghost memory the count after each."""
        p, hw, name, count = self._p, self._hw, self._name, self._count
        width = len(hw["i.payload.flags"].bits)
        for age, entry in ((1, hw.entry_in1), (2, hw.entry)):
            word = hw["i.payload"][: len(entry.bits)]
            p.invariant(entry == p.past(word, age), when=p.past(hw["i.valid"], age))
        p.invariant(hw.pushing_in1 == p.past(hw["i.valid"]) & (hw.entry_in1[:width] != 0))
        p.invariant(hw.pushing == p.past(hw["i.valid"], 2) & (hw.entry[:width] != 0))
        for number, ones in enumerate(groups_of(hw.entry_in1[:width])):
            p.invariant(hw[f"ones{number}"] == ones)
        p.invariant(hw.ones == ones_in(hw.entry[:width]), when=hw.pushing)
        p.invariant(p.past(hw["i.valid"], 3), when=hw["queue.enable"])

        self._total = total = p.ghost(f"{name}.total", count.bit_length())
        self._spilled = spilled = p.ghost(f"{name}.spilled", 1)
        after = total + hw.ones
        spills = hw.pushing & ((after > count) | (hw.head == self._depth))
        pushes = hw.pushing & ~spills & ~spilled
        total.set(after, pushes)
        spilled.set(1, spills)
        self._address_bits = bits = len(hw["queue.address"].bits)
        write = hw.head.low(bits), after.low(len(total.bits)), [pushes.nonzero] * len(total.bits)
        p.writes[f"{name}.counts"] = [Access(f"{name}.counts", *write)]

        self._number, self._lane = (
            p.index(f"{name}.tracked_word", count),
            p.index(f"{name}.tracked_lane", width),
        )
        self._found = found = p.ghost(f"{name}.found", 1)
        self._tag = p.ghost(f"{name}.tag", len(hw.entry.bits) - width)
        self._address = p.ghost(f"{name}.address", len(hw.head.bits))
        finds = pushes & self._is_at(hw.entry[:width], total)
        for ghost, value in (
            (found, p.word(1)),
            (self._tag, hw.entry[width:]),
            (self._address, hw.head),
        ):
            ghost.set(value, finds)
        for ghost in (total, spilled, found):
            ghost.set(0, self.ends)

    def _is_at(self, flags: Word, before: Any) -> Word:
        """That the tracked lane has the tracked word's bit, if so many came ``before`` these."""
        lower = (flags & (1 << self._lane) - 1)[: len(flags.bits)]
        return flags.pick(self._lane) & (before + ones_in(lower) == self._number)

    def _count_before(self, address: Word) -> Word:
        below = (address - 1).low(self._address_bits)
        return choose(
            address, self._p.read(f"{self._name}.counts", below, len(self._total.bits)), 0
        )

    def _play(self) -> None:
        p, hw, total, number = self._p, self._hw, self._total, self._number
        width, tag_bits = len(hw.flags.bits), len(self._tag.bits)
        is_sound, found = ~self._spilled, self._found & ~self._spilled
        leaving = hw["o.valid"] & ~hw.playing
        has_words = is_sound & ~leaving

        def is_entry(address: Word, entry: Word) -> Word:
            flags, tag, ones = entry[:width], entry[width:][:tag_bits], entry[width + tag_bits :]
            before, after = self._count_before(address), self._count_before(address + 1)
            is_ours = (tag == self._tag) & self._is_at(flags, before)
            in_order = choose(address < self._address, after <= number, before > number)
            return (
                (flags != 0)
                & (ones == ones_in(flags))
                & (before + ones == after)
                & (after <= total)
                & (~self._found | choose(address == self._address, is_ours, in_order))
            )

        def is_queued(address: Word) -> Word:
            return (
                ~has_words | (address >= hw.head) | is_entry(address, stored(hw / "queue", address))
            )

        upcoming = hw.tail - hw.fetched
        p.for_all(self._address_bits, is_queued, hw.tail)
        p.invariant(hw.head <= self._depth, self._count_before(hw.head) == total, when=has_words)
        p.invariant(hw.head == 0, when=leaving)
        p.invariant(total <= self._count, ~self._found | (number < total))
        p.invariant(self._address < hw.head, when=has_words & found)

        moved, made = self._moved, choose(self._moved > _PRIMING, self._moved - _PRIMING, 0)
        playing, left = hw.playing & is_sound, hw.left if "left" in hw else hw.flags
        p.invariant(hw.tail == 0, ~hw.fetched, when=hw.playing & (moved == 0))
        p.invariant(hw.flags == 0, hw.spent, when=hw.playing & (moved < _PRIMING))
        p.invariant(hw.tail <= hw.head, upcoming >= 0, when=playing)
        p.invariant(hw.tail == hw.head, when=playing & (moved != 0) & ~hw.fetched)
        p.invariant(upcoming == 0, when=playing & (moved == 1))
        p.invariant(
            is_entry(upcoming[: len(hw.tail.bits)], hw["queue.reads.0.data"]),
            when=playing & hw.fetched,
        )
        p.invariant(
            hw.spent,
            ~hw.fetched,
            made >= total,
            when=playing & (moved >= _PRIMING) & (hw.flags == 0),
        )
        p.invariant(
            left == ones_in(hw.flags),
            hw.spent == (left == 1),
            made + left == self._count_before(upcoming[: len(hw.tail.bits)]),
            made + left <= total,
            when=playing & (hw.flags != 0),
        )
        is_due = playing & found & (made <= number) & (upcoming > self._address)
        p.invariant(
            upcoming == self._address + 1,
            hw.tag == self._tag if tag_bits else 1,
            self._is_at(hw.flags, made),
            when=is_due,
        )
        p.invariant(made <= number, when=playing & found & (upcoming <= self._address))

        o = hw / "o.payload"
        is_right = (o.lane == self._lane) & (o.tag == self._tag)
        is_tracked = hw["o.valid"] & (self.given == number)
        p.promise(
            "a word is real if so many bits were set",
            self._spilled | (o.real == (number < total)),
            when=is_tracked,
        )
        p.promise("word k names the k-th set bit", ~found | is_right, when=is_tracked)
