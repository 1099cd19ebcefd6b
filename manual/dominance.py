"""Which core of ours is no larger than a published design, and quicker in every operation."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .markdown import cell

Design = dict[str, Any]

_SIZES = {"lut": "LUT", "ff": "FF", "bram": "BRAM36"}


class Figure(NamedTuple):
    """``ours`` is ``None`` if it was not measured."""

    label: str
    ours: float | None
    theirs: float
    is_time: bool

    @property
    def loses(self) -> bool:
        """A tie will do for a size, but not for a time."""
        if self.ours is None:
            return True
        return self.ours >= self.theirs if self.is_time else self.ours > self.theirs

    def __str__(self) -> str:
        ours = "not measured" if self.ours is None else cell(self.ours)
        return f"{self.label} {ours} against {cell(self.theirs)}"


def figures(core: Design, other: Design, commands: Mapping[str, str]) -> Iterator[Figure]:
    """All that is published of ``other``. Cycles count only where it gives no time."""
    for key, label in _SIZES.items():
        if key in (other["area"] or {}):
            yield Figure(label, (core["area"] or {}).get(key), other["area"][key], is_time=False)
    measure, unit = ("microseconds", "µs") if other["microseconds"] else ("cycles", "cycles")
    for command, theirs in other[measure].items():
        label = f"{commands[command]} {unit}"
        yield Figure(label, core[measure].get(command), theirs, is_time=True)


def closest(
    cores: list[Design], other: Design, commands: Mapping[str, str]
) -> tuple[Design, list[Figure]]:
    """The smallest core that dominates ``other``, or else the one that comes nearest.

    Returns it with the figures in which it loses.
    """

    def losses(core: Design) -> list[Figure]:
        return [figure for figure in figures(core, other, commands) if figure.loses]

    def distance(core: Design) -> tuple[float, ...]:
        ratios = [(each.ours or float("inf")) / each.theirs for each in losses(core)]
        return max(ratios, default=0), (core["area"] or {}).get("lut", float("inf"))

    best = min(cores, key=distance)
    return best, losses(best)
