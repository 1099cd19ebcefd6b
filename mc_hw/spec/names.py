"""Finding a parameter set by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Set = TypeVar("_Set", bound=_Named)


def _fold(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower().replace("classicmceliece", "mceliece")


@dataclass(frozen=True)
class SetFinder(Generic[_Set]):
    """Knows ``sets``, which an error gives as ``listing``."""

    sets: Sequence[_Set]
    listing: str

    def __call__(self, name: str | _Set) -> _Set:
        """Ignores letter case, ``-``, ``_`` and spaces. A set of their kind stands for itself."""
        if not isinstance(name, str):
            if isinstance(name, tuple(map(type, self.sets))):
                return name
            raise TypeError(self._refusal(getattr(name, "name", name)))
        for params in self.sets:
            if _fold(params.name) == _fold(name):
                return params
        raise ValueError(self._refusal(name))

    def if_named(self, params: str | _Set) -> _Set:
        """For the model, which works on any object that has the fields that it reads."""
        return self(params) if isinstance(params, str) else params

    def _refusal(self, given: object) -> str:
        return f"parameter set must be one of {self.listing}, not {given!r}"
