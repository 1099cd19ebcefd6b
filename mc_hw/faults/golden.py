"""A scenario without a flip: what it gives, and moments to start from and to compare with."""

from bisect import bisect_right
from operator import attrgetter

import numpy as np

from ..sim.bench import SimulationError
from .player import Moment, Player
from .scenario import Reply, Scenario, Step
from .target import Target

_FIRST_SPACING, _MOST_MOMENTS = 32, 96


class Golden:
    """``moments``, ``replies`` and ``cycles`` have an entry for each of the scenario's ``steps``.

    ``occupied`` has the words of each memory that are not zero at one of the moments or more.
    """

    def __init__(self, target: Target, player: Player, scenario: Scenario) -> None:
        self.scenario, self._target, self._player = scenario, target, player
        self.moments: list[list[Moment]] = []
        self.replies: list[Reply] = []
        self.cycles: list[int] = []
        self.occupied = {ram.name: np.zeros(ram.depth, bool) for ram in target.sites.rams}
        player.power_on()
        for step in scenario.setup:
            player.begin(step)
            player.play(target.cycle_limit)
            self._checked_reply()
        for step in scenario.steps:
            self.moments.append(self._record(step))
            self.replies.append(self._checked_reply())
            self.cycles.append(player.now)

    def before(self, cycle: int) -> Moment:
        """The last moment of the first step that is not after ``cycle``."""
        return self.moments[0][bisect_right(self.moments[0], cycle, key=attrgetter("cycle")) - 1]

    def _record(self, step: Step) -> list[Moment]:
        """Evenly spaced moments, and the last. They thin out as the step turns out long."""
        player, spacing = self._player, _FIRST_SPACING
        player.begin(step)
        moments = [self._moment()]
        while not player.finished and player.now < self._target.cycle_limit:
            if len(moments) > _MOST_MOMENTS:
                moments, spacing = moments[::2], 2 * spacing
            player.play(player.now + spacing)
            moments.append(self._moment())
        return moments

    def _moment(self) -> Moment:
        for ram in self._target.sites.rams:
            self.occupied[ram.name] |= self._player.occupied(ram)
        return self._player.moment()

    def _checked_reply(self) -> Reply:
        reply, name = self._player.reply(), self.scenario.name
        if self._target.is_alarmed(reply):
            raise SimulationError(f"{name} raises the alarm without a flip")
        if not reply.finished:
            limit = self._target.cycle_limit
            raise SimulationError(f"without a flip, a step of {name} takes over {limit:,} cycles")
        return reply
