"""What a proof consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from mc_hw.mutants import Mutant

from .harness import Harness
from .kem.whole import Stage

Kind = Literal["equivalence", "constant-time", "masking", "protocol", "wipe"]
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


@dataclass(frozen=True)
class Direct:
    """Holds in every cycle, by the checkers in ``formal.kem``, which need no harness.

    ``check`` takes the seconds for each stage and a mutant to plant. It returns the stages, or
    raises ``Refuted`` or ``TimeoutError``.
    """

    check: Callable[[float, Mutant | None], Sequence[Stage]]


Method = Induction | Reachability | Bounded | Direct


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
    build: Build = lambda _: None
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
