"""When the ghosts of the serial Reed-Solomon parts take each step, and the registers that agree."""

from mc_hw.spec.hqc import ReedSolomonCode

from ...logic.word import Word, choose, join, least, select
from ..contracts.shapes import ahead_of
from ..monitor import Monitor, Scope
from ..watch import Watch


def _falling(*counts: Word) -> Word:
    """A number that falls when one of ``counts`` rises and those before it stay."""
    return join([~bit for count in reversed(counts) for bit in count])


class Sums:
    """The encoder's phases: it is ``loading``, ``dividing``, and then ``giving``.

    For each ``degree`` the ``clock`` counts the k terms, two cycles of latency, and then stands
    while it ``has_result``. When ``loading``, the result is a symbol, and the clock goes one
    further to wait for it.
    """

    def __init__(self, p: Monitor, i: Watch, o: Watch, code: ReedSolomonCode) -> None:
        self._p, self._code, k = p, code, code.dimension
        self._phase = phase = p.ghost("phase", 2)
        self.degree = degree = p.ghost("degree", code.length.bit_length(), code.parity)
        self.clock = clock = p.ghost("clock", (k + 3).bit_length(), k + 3)
        self.loading, self.dividing, self.giving = (phase == each for each in range(3))
        self.place = degree - code.parity
        self.summing, self.adding = clock < k, (clock >= 1) & (clock <= k)
        self.summed, self.has_result, self._waits = (clock == k + each for each in (1, 2, 3))
        self.storing = self.has_result & ~self.giving
        self._closing = self.place == choose(self.dividing, 0, k - 1)
        is_last = self.has_result & self._closing
        self.busy = choose(self.loading, is_last, ~(self.giving & is_last))
        progress = choose(self.dividing, degree ^ (1 << len(degree.bits)) - 1, degree)
        self.left = _falling(phase, progress[:], clock)

        steps = self.storing | o.moves
        following = select(phase, [code.length - 1, 0, code.parity])
        listens = choose(self._closing, self.giving, self.loading)
        degree.set(choose(self._closing, following, degree + choose(self.dividing, -1, 1)), steps)
        phase.set(choose(self.giving, 0, phase + 1), steps & self._closing)
        clock.set(clock + 1, clock < k + 2)
        clock.set(choose(listens, k + 3, 0), steps)
        clock.set(k + 2, i.moves)
        p.invariant(phase < 3, degree < code.length, self.giving | (self.place >= 0))
        p.invariant(choose(self.loading, self.has_result | self._waits, clock <= k + 2))

    def is_kept_by(self, hw: Scope) -> None:
        self._p.invariant(
            ~hw.just_wiped,
            hw.loading == self.loading,
            hw.dividing == self.dividing,
            hw.place == self.place[: len(hw.place.bits)],
            hw.summing == self.summing,
            hw.adding == self.adding,
            ahead_of(hw, "summed", 1) == (self.clock == self._code.dimension),
            hw.summed == self.summed,
            hw.storing == self.storing,
            hw["i.ready"] == self._waits,
            hw["o.valid"] == self.has_result & self.giving,
        )
        self._p.invariant(hw.closing == self._closing, when=self.has_result)


class Passes:
    """The decoder's passes, as in the table of its ``Schedule``.

    While ``multiplying``, the operands are those of the new cell ``done``. The division of a
    search takes the times from ``division`` on.
    """

    def __init__(self, p: Monitor, i: Watch, o: Watch, code: ReedSolomonCode) -> None:
        self._p, self._code, self._i, self._o = p, code, i, o
        top, self.division = 3 * code.errors, code.parity + 2
        last_times = [code.parity + 1, top + 2, top + 2, code.parity + 2 * code.field.bits]
        phase = p.ghost("phase", 2)
        self.position = position = p.ghost("position", code.length.bit_length())
        self.clock = clock = p.ghost("clock", max(last_times).bit_length())
        self.running = running = p.ghost("running", 1)
        self.phases = [phase == each for each in range(4)]
        self.gathering, self.priming, self.iterating, self.searching = self.phases
        self.solving = self.priming | self.iterating
        self.ends = clock == select(phase, last_times)
        last_position = select(phase, [code.length - 1, 0, code.parity - 1, code.length - 1])
        self.closing = position == last_position
        self.is_first = self.gathering & (position == 0)
        self.busy = ~self.gathering | running & self.closing
        self.left = _falling(phase, position, clock)

        self._operand = clock - 1 - self.solving
        self._size = choose(self.solving, top, code.parity) + 1
        self.multiplying = (self._operand >= 0) & (self._operand < self._size)
        self.done = least(self._operand, self._size)
        self.last_read = choose(self.iterating, top, code.parity)

        clock.set(choose(self.ends, 0, clock + 1), running)
        position.set(choose(self.closing & ~self.iterating, 0, position + 1), self.ends)
        phase.set((phase + 1)[:2], self.ends & self.closing)
        running.set(self.solving | self.gathering & self.closing, self.ends)
        running.set(1, i.moves | o.moves & self.searching)
        p.invariant(clock <= select(phase, last_times), position <= last_position)
        p.invariant(clock == 0, ~self.solving, when=~running)
        p.invariant(position >= code.parity + ~running, when=self.searching)

    def at(self, time: int) -> Word:
        return self.running & (self.clock == time)

    def is_kept_by(self, hw: Scope) -> None:
        p, code, clock, i, o = self._p, self._code, self.clock, self._i, self._o
        flags = hw.gathering, hw.priming, hw.iterating, hw.searching
        p.invariant(
            ~hw.just_wiped,
            *(flag == phase for flag, phase in zip(flags, self.phases, strict=True)),
            hw.position == self.position,
            hw.clock == clock,
            hw.running == self.running,
            self.running + i.ready + o.valid == 1,
            ~i.ready | self.gathering,
            ~o.valid | self.searching | self.is_first,
            hw.begins == self.at(0),
            hw.has_first == self.at(1),
            hw.turns == self.searching & self.at(code.errors),
            hw.reads_low == ~self.iterating & self.at(code.parity),
            hw.has_low == self.searching & self.at(code.parity + 1),
            hw.reads_top == self.solving & self.at(3 * code.errors),
            hw.has_top == self.solving & self.at(3 * code.errors + 1),
            hw.ends == self.ends,
            hw.blank == self.is_first | (clock > self.last_read),
            hw.multiplying == self.multiplying,
            hw.locating == self.searching & (clock > code.errors),
            hw.squaring == self.searching & (clock >= self.division),
        )
        p.invariant(
            hw.closing == self.closing,
            hw.absorbing == (clock <= choose(self.searching, code.errors, ~self.priming)),
            hw.dividing == self.searching & (clock > self.division),
            hw.writing == (self._operand > 0) & (self._operand <= self._size),
            when=clock > 0,
        )
        # A pass's last write comes after its end, but never to a cell that is read so early.
        p.invariant(choose(clock, hw.target == self._operand - 1, hw.target > 1), when=hw.writing)
