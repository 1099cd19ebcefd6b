"""A schedule that only the proof has, for the hardware's control to follow."""

from collections.abc import Mapping

from ...logic.word import Number, Word, select, some
from ..monitor import Monitor
from .shapes import falling


class Phases:
    """It is in one phase at a time, at first the first. ``lengths`` are their ticks of ``clock``.

    The clock ticks in each cycle unless the phase ``waits``, and stops at the final tick until it
    has to ``go`` on. No length is above ``longest``.
    """

    def __init__(self, p: Monitor, lengths: Mapping[str, Number], longest: int) -> None:
        self._p, self._names = p, list(lengths)
        self._phase = p.ghost("phase", (len(lengths) - 1).bit_length())
        self.clock = clock = p.ghost("clock", longest.bit_length())
        length = select(self._phase, lengths.values())
        self._final = clock + 1 == length
        clock.set(clock + 1, ~self._final)
        p.invariant(clock < length)

    def __call__(self, *names: str) -> Word:
        """That it is in one of these."""
        return self._p.word(some(self._phase == self._names.index(name) for name in names))

    def at(self, name: str, tick: Number) -> Word:
        return self(name) & (self.clock == tick)

    def _ends(self, name: str) -> Word:
        return self(name) & self._final

    def waits(self, name: str, *, unless: Number) -> None:
        self.clock.set(self.clock, self(name) & ~self._p.word(unless))

    def go(self, name: str, following: str, when: Number = 1) -> Word:
        """Returns that it does."""
        goes = self._ends(name) & when
        self._phase.set(self._names.index(following), goes)
        self.clock.set(0, goes)
        return goes

    @property
    def rank(self) -> list[Word]:
        """It falls, but for a move to a phase that is listed earlier."""
        return [*falling(self.clock), *falling(self._phase)]
