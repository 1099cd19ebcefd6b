"""The scoreboard's flags, by the units that the steps use."""

from typing import TYPE_CHECKING

from ..logic.word import Word, some
from .design import Design, Program
from .monitor import Monitor
from .task import Task

if TYPE_CHECKING:
    from .contracts.links import Link


class Board:
    """Any proof may look at the flags. Only the sequencer's has the ``tasks`` and the ``links``.

    It also has a bit for each program in ``started``, which is set for the latest.
    """

    started: Word

    def __init__(self, p: Monitor, design: Design) -> None:
        self._p, self._design, self.flags = p, design, p.scope("engine.schedule")
        self.tasks: dict[str, Task] = {}
        self.links: dict[tuple[str, str], Link] = {}

    def steps(self, unit: str, program: Program | None = None) -> list[int]:
        """The numbers of those that use a unit, in one program or in all."""
        steps = ((name, step) for name, steps in self._design.programs.items() for step in steps)
        return [
            number
            for number, (name, step) in enumerate(steps)
            if program in (None, name) and any(end.unit.name == unit for end in step.ends)
        ]

    def any(self, flag: str, unit: str, program: Program | None = None) -> Word:
        """That one of those steps is ``active``, has ``begun`` or has ``ended``."""
        return self._p.word(some(self.flags[flag][n] for n in self.steps(unit, program)))

    def among(self, flags: Word, *programs: Program) -> Word:
        """That one of these has its bit set, in flags that begin with the commands'."""
        bits = (flags[n] for n, name in enumerate(self._design.programs) if name in programs)
        return self._p.word(some(bits))

    def during(self, *units: str) -> Word:
        return self._p.word(some(self.any("active", unit) for unit in units))
