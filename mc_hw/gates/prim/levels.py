"""Constants that a core chooses at run time, by its security level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from amaranth import Cat, Mux, Value

_T = TypeVar("_T", covariant=True)
_U = TypeVar("_U")


@dataclass(frozen=True, eq=False)
class PerLevel(Generic[_T]):
    """One of ``values``, by the public signal ``level``. The highest level's comes first.

    ``level`` has a bit for each lower level, and changes only early in a wipe. With one value there
    is no signal, and no logic.
    """

    values: tuple[_T, ...]
    level: Value | None = None

    @staticmethod
    def of(value: "_U | PerLevel[_U]") -> "PerLevel[_U]":
        return value if isinstance(value, PerLevel) else PerLevel((value,))

    def __iter__(self) -> Iterator[_T]:
        return iter(self.values)

    @property
    def highest(self) -> _T:
        return self.values[0]

    def map(self, function: Callable[..., _U], *others: "PerLevel[Any]") -> "PerLevel[_U]":
        """``function`` of each level's value, and of that of each of ``others``."""
        return PerLevel(tuple(map(function, self.values, *others)), self.level)

    def now(self, function: Callable[[_T], Any] = lambda value: value) -> Any:
        """``function`` of the current level's value: a number, or an Amaranth value.

        It is a plain number if that is the same at all levels.
        """
        first, *lower = map(function, self.values)
        if all(each is first or _same_number(each, first) for each in lower):
            return first
        assert self.level is not None
        for bit, each in zip(self.level, lower, strict=True):
            first = Mux(bit, each, first)
        return first


def one_hot(level: Value) -> Value:
    """A bit for each level, the highest too."""
    return Cat(level == 0, level)


def _same_number(a: object, b: object) -> bool:
    return isinstance(a, int) and isinstance(b, int) and a == b
