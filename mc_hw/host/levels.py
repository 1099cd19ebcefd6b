"""The level that a host has chosen, and so the parameter set of its next command."""

from collections.abc import Mapping

from ..bus.levels import NO_LEVEL
from ..kem import Op
from ..kem.shell.ports import LEVEL_OPS
from ..spec.catalog import Parameters


class ChosenLevel:
    """One of ``sets``. At first, and after ZEROIZE, it is ``first``."""

    def __init__(self, sets: Mapping[int, Parameters], first: int) -> None:
        self.sets, self.first, self.now = sets, first, first
        self.offered = tuple(sorted(sets.keys() - {NO_LEVEL}))

    @property
    def command(self) -> Op | None:
        """What brings a core here from a reset, unless the reset does."""
        return None if self.now == max(self.sets) else LEVEL_OPS[self.now]

    def follow(self, code: int) -> None:
        """Note that the command with this code has run."""
        choices = {LEVEL_OPS[level].value: level for level in self.offered}
        self.now = self.first if code == Op.ZEROIZE.value else choices.get(code, self.now)
