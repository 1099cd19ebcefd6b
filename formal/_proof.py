"""What a proof consists of."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType
from typing import Any, Literal

from ._harness import Harness

Kind = Literal["equivalence", "constant-time", "protocol", "wipe"]
Build = Callable[[Harness], object]


@dataclass(frozen=True)
class Induction:
    """Holds in every cycle: checked ``cycles`` cycles after any state that meets the invariants."""

    cycles: int = 1


@dataclass(frozen=True)
class Reachability:
    """Holds in every state that can be reached; the solver finds the invariant (PDR)."""


@dataclass(frozen=True)
class Bounded:
    """Holds in the first ``cycles`` cycles."""

    cycles: int


Method = Induction | Reachability | Bounded


@dataclass(frozen=True)
class Mutant:
    """A planted bug: ``old`` becomes ``new`` in the source of one of the hardware's functions."""

    function: Callable[..., Any]
    old: str
    new: str

    @contextmanager
    def planted(self) -> Iterator[None]:
        source = textwrap.dedent(inspect.getsource(self.function))
        if source.count(self.old) != 1:
            raise LookupError(f"{self.function.__qualname__} does not have {self.old!r} just once")
        module = compile(ast.parse(source.replace(self.old, self.new)), "<mutant>", "exec")
        name, original = self.function.__name__, self.function.__code__
        self.function.__code__ = next(
            code for code in module.co_consts if isinstance(code, CodeType) and code.co_name == name
        )
        try:
            yield
        finally:
            self.function.__code__ = original

    def __str__(self) -> str:
        return f"{self.function.__qualname__}: `{self.old}` becomes `{self.new}`"


@dataclass(frozen=True, kw_only=True)
class Proof:
    """One claim about one configuration.

    ``sweep`` suits logic that is heavy with XORs. The mutants and the cover run on
    ``shallow`` if the real design takes too many cycles to do anything, and for a reachability
    proof they are searched for within ``witness_cycles``.
    """

    name: str
    claim: str
    config: str
    build: Build
    method: Method
    mutants: tuple[Mutant, ...] = ()
    kind: Kind = "equivalence"
    size: Literal["real", "reduced"] = "real"
    assumptions: tuple[str, ...] = ()
    sweep: bool = False
    shallow: Build | None = None
    witness_cycles: int = 100

    @property
    def depth(self) -> int | str:
        return self.method.cycles if isinstance(self.method, Bounded) else "unbounded"
