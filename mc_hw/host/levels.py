"""The level and the key slot that a host has chosen, and so the set of its next command."""

from collections.abc import Mapping

from ..bus.levels import NO_LEVEL
from ..kem import Op
from ..kem.shell.ports import LEVEL_OPS, SLOT_OPS
from ..spec.catalog import Parameters


class ChosenLevel:
    """One of ``sets``, and one of so many ``slots``. ZEROIZE chooses ``first`` and slot 0."""

    def __init__(self, sets: Mapping[int, Parameters], first: int, slots: int) -> None:
        self.sets, self.first, self.now, self.slot = sets, first, first, 0
        self.offered = tuple(sorted(sets.keys() - {NO_LEVEL}))
        self._slots = {op.value: slot for slot, op in enumerate(SLOT_OPS[:slots])}

    @property
    def commands(self) -> list[Op]:
        """What brings a core here from a reset."""
        level = [] if self.now == max(self.sets) else [LEVEL_OPS[self.now]]
        return level + [SLOT_OPS[self.slot]] * (self.slot != 0)

    def follow(self, code: int) -> None:
        """Note that the command with this code has run."""
        choices = {LEVEL_OPS[level].value: level for level in self.offered}
        self.now, self.slot = choices.get(code, self.now), self._slots.get(code, self.slot)
        if code == Op.ZEROIZE.value:
            self.now, self.slot = self.first, 0
