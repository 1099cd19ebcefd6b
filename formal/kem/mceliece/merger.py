"""The invariants of one ``Merger``: its runs are in order, and hold only the input's entries."""

from collections.abc import Callable
from typing import Any

from ...logic.word import Word, choose, least
from ..contracts.shapes import Queue, ahead_of, counter, stored
from ..monitor import Monitor, Scope

KEY_BITS = 32
_QUEUE_CYCLES = 3  # from a push until the backlog counts it


def precedes(a: Word, b: Word) -> Word:
    """By key, and then by value, which is the entry's place in the input."""
    ours, theirs = a[:KEY_BITS], b[:KEY_BITS]
    return (ours < theirs) | ~(theirs < ours) & (a[KEY_BITS:] < b[KEY_BITS:])


class Merger:
    """Of sets of 2^``bits`` entries, it merges runs of 2^``level`` and longer, ``passes`` times.

    Over all passes, it has been ``pushed`` some entries and has ``given`` some. The next merger has
    got ``delivered`` of them, and the ``latest`` last.
    """

    def __init__(self, p: Monitor, hw: Scope, bits: int, level: int, passes: int) -> None:
        self._p, self._hw, self._bits, self._level, self._passes = p, hw, bits, level, passes
        self._count, width = 1 << bits, KEY_BITS + bits
        size = (passes << bits).bit_length()
        self.pushed, self.given = (p.ghost(f"{name}{level}", size) for name in ("pushed", "given"))
        self._valid, self._fed_back = hw.merged__valid, passes - 1 << bits
        self._turns = self._valid & hw.turning
        self.pushed.set(self.pushed + 1, hw["i.valid"] | self._turns)
        self.given.set(self.given + 1, hw.step)
        self._out, self._prior = (p.ghost(f"{name}{level}", width) for name in ("out", "prior"))
        self._out.set(choose(hw.from_right, *map(self._head, (1, 0))), hw.step)
        self._prior.set(self._out, hw.step)
        self._left = self.given - self._valid
        self.delivered = choose(self._left > self._fed_back, self._left - self._fed_back, 0)
        self.latest = choose(self._valid, self._prior, self._out)

    def restart(self, when: Word) -> None:
        for count in (self.pushed, self.given):
            count.set(0, when)

    def _head(self, side: int, signal: str = "payload") -> Word:
        return self._hw[f"{('left', 'right')[side]}_head__{signal}"]

    def _level_at(self, number: Word) -> Any:
        """That of the pass of an entry. It is a constant unless there are several."""
        if self._passes == 1:
            return self._level
        return (least(number[:] >> self._bits, self._passes - 1) + self._level)[
            : self._bits.bit_length()
        ]

    def _on_side(self, side: int, count: Word) -> Word:
        """Of the first ``count`` entries, those that went to one queue."""
        level = self._level_at(count)
        pairs, rest = count >> level + 1 << level, count & (1 << level) - 1
        if side == 0:
            return pairs + choose(count.pick(level), 1 << level, rest)
        return pairs + choose(count.pick(level), rest, 0)

    def prove(self, received: Word, newest: Word, is_genuine: Callable[[Word], Word]) -> None:
        """It has ``received`` so many entries from outside, and the ``newest`` last."""
        p, hw, count, pushed, given = self._p, self._hw, self._count, self.pushed, self.given
        self._is_genuine, pushing = is_genuine, hw["i.valid"] | self._turns
        self._settled: list[Word] = [pushed]
        for age in range(1, _QUEUE_CYCLES + 1):
            before = self._settled[-1]
            self._settled.append((before - p.past(pushing, age))[: len(pushed.bits)])
            p.invariant(
                before >= p.past(pushing, age),
                ahead_of(hw, "all_queued", _QUEUE_CYCLES - age)
                == p.past(pushing, age) & (before % count == 0),
            )
        counted = self._settled[-1]
        p.invariant(
            pushed == received + least(self._left, self._fed_back),
            given >= self._valid,
            given <= counted,
            hw.complete == (counted >> self._bits > given >> self._bits),
            counter(p, hw, "pushed", count) == pushed % count,
            counter(p, hw, "given", count) == given % count,
            hw.push_run == 1 << (pushed >> self._bits) % self._passes,
            hw.run == 1 << (given >> self._bits) % self._passes,
        )
        p.invariant(hw.turning == (given <= self._fed_back), when=self._valid)
        if self._passes > 1:
            p.invariant(received == count, when=given)
        else:
            for age in range(1, _QUEUE_CYCLES + 1):
                p.invariant(ahead_of(hw, "queued", _QUEUE_CYCLES - age) == p.past(pushing, age))
            p.invariant(hw.backlog == counted - given)
            if self._level < self._bits - 1:  # nothing stalls it
                p.invariant(hw.backlog <= (1 << self._level) + 1)

        level = self._level_at(given)
        in_pair = given & (2 << level) - 1
        p.invariant(hw.left_taken + hw.right_taken == in_pair)
        last_side = p.ghost(f"side{self._level}", 1)
        last_side.set(hw.from_right, hw.step)
        for side in range(2):
            self._side(side, choose(pushed < count, newest, self.latest), in_pair != 0, last_side)

        number = (given - 1)[: len(given.bits)]
        merged = self._level_at(number) + 1
        p.invariant(
            hw.merged__payload == self._out,
            is_genuine(self._out),
            self._out >> KEY_BITS >> merged == number % count >> merged,
            (number & (1 << merged) - 1 == 0) | precedes(self._prior, self._out),
            when=self._valid,
        )

    def _side(self, side: int, newest: Word, is_merging: Word, last_side: Word) -> None:
        p, name, bits = self._p, ("left", "right")[side], self._bits
        hw, in_run, level = self._hw / name, self._hw[f"{name}_taken"], self._level_at(self.given)
        queue, head, has_head = Queue(p, hw), self._head(side), self._head(side, "valid")
        taken = (self.given >> level + 1 << level) + in_run
        arrived = [self._on_side(side, count) for count in self._settled]
        p.invariant(
            in_run <= 1 << level,
            taken + has_head + queue.count == arrived[0],
            hw["ring.enable"] == arrived[0] - arrived[1],
            hw["o.valid"] == (arrived[2] > taken + has_head),
            has_head == (arrived[3] > taken),
        )
        popped = p.ghost(f"popped{self._level}_{side}", len(head.bits))
        popped.set(head, self._head(side, "ready"))

        def is_right(ahead: Any, before: Word, entry: Word) -> Word:
            """For the entry that has so many ``ahead`` of it, and comes after ``before``."""
            number = (taken + ahead)[: len(self.given.bits)]
            level = self._level_at(number << 1)
            run = number % (1 << bits - 1) >> level << 1 | side
            follows = (number & (1 << level) - 1 == 0) | precedes(before, entry)
            return follows & (entry >> KEY_BITS >> level == run) & self._is_genuine(entry)

        second = choose(has_head, head, popped)
        third = choose(hw["o.valid"], hw["o.payload"], second)
        p.invariant(is_right(0, popped, head), when=has_head)
        p.invariant(is_right(has_head, second, hw["o.payload"]), when=hw["o.valid"])
        size = len(hw.tail.bits)

        def before(address: Word) -> Word:
            return choose(address == hw.tail, third, stored(hw / "ring", (address - 1)[:size]))

        def in_ring(address: Word) -> Word:
            ahead = (address - hw.tail)[:size] + hw["o.valid"]
            entry = stored(hw / "ring", address)
            return (ahead >= queue.count) | is_right(ahead + has_head, before(address), entry)

        p.for_all(size, in_ring, hw.tail)
        filling = self._level_at(self.pushed)
        is_ours = (self.pushed.pick(filling) == side) & (self.pushed & (1 << filling) - 1 != 0)
        p.invariant(before(hw.head) == newest, when=is_ours)
        p.invariant(popped == self._out, in_run != 0, when=is_merging & (last_side == side))
        waits = is_merging & (last_side != side) & (in_run < 1 << level)
        p.invariant(has_head, precedes(self._out, head), when=waits)
