"""A design under test, with its scenarios and its way of reporting a fault."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from amaranth.lib import wiring

from .payloads import streams_of
from .scenario import Flip, Reply, Scenario, Step
from .sites import MEMORY, Sites, sites_of


class Alarm(NamedTuple):
    """The design reports a fault by this word on this stream."""

    stream: str
    word: int


class Target:
    """The words of the streams ``commands`` are control. No step takes over ``cycle_limit``.

    After an alarm, the step ``aftermath`` takes the place of what would follow. If the design is
    ``quiet``, data alone never makes an output show anything while it is not valid.
    """

    cycle_limit = 1_000_000
    aftermath: Step | None = None
    quiet = False
    tables: Collection[str] = ()  # ROMs that hold data

    def __init__(
        self,
        component: wiring.Component,
        scenarios: Sequence[Scenario],
        *,
        alarm: Alarm | None,
        commands: Collection[str],
    ) -> None:
        self.component, self.alarm, self._commands = component, alarm, commands
        self.scenarios = {scenario.name: scenario for scenario in scenarios}
        self.outputs = streams_of(component, wiring.Out)

    @cached_property
    def sites(self) -> Sites:
        return sites_of(self.component, self._commands, self.tables)

    @cached_property
    def _kinds(self) -> dict[tuple[str, int], str]:
        return {(each.name, each.bit): each.kind for each in self.sites.flip_flops}

    def kind_of(self, flip: Flip) -> str:
        if flip.word is not None:
            return MEMORY
        if (flip.name, flip.bit) not in self._kinds:
            raise ValueError(f"there is no register {flip.name!r} with a bit {flip.bit!r}")
        return self._kinds[flip.name, flip.bit]

    def unit_of(self, name: str) -> str:
        """The submodule that a register or a memory is in."""
        return name.partition(".")[0] if "." in name else "top"

    def is_alarmed(self, reply: Reply) -> bool:
        return self.alarm is not None and self.alarm.word in reply.words[self.alarm.stream]

    def breach(self, reply: Reply, expected: Reply, aftermath: Reply | None) -> str | None:
        """What the design did in a step with an alarm, or after it, that it promises not to."""
        return None
