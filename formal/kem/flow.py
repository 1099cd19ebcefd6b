"""What the crossbar owes during a step that moves a frame. It runs on integers and on Words."""

from dataclasses import dataclass
from typing import Any

from ..logic.word import least


@dataclass(frozen=True)
class Flow:
    """``size`` bytes go from words of ``source`` bytes to words of ``sink`` bytes.

    ``taken`` words have moved at the source, and ``given`` at the sink. Whatever is owed stays so
    until it is done, as those only grow.
    """

    size: Any
    source: int
    sink: int

    def has_to_take(self, taken: Any) -> Any:
        return taken * self.source < self.size

    def has_to_give(self, given: Any) -> Any:
        return given * self.sink < self.size

    def owes_ready(self, taken: Any, given: Any) -> Any:
        """To a source that offers nothing until it sees ``ready``."""
        return self.has_to_take(taken) & ((given + 1) * self.sink > taken * self.source)

    def owes_take(self, taken: Any, given: Any) -> Any:
        end = least((taken + 1) * self.source, self.size)
        return self.has_to_take(taken) & ((given + 1) * self.sink >= end)

    def owes_offer(self, offered: Any, given: Any) -> Any:
        """``offered`` words have been valid at the source."""
        end = least((given + 1) * self.sink, self.size)
        return self.has_to_give(given) & (end <= offered * self.source)
