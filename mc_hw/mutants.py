"""Bugs planted in the hardware's source, to show that the proofs and the leakage tests can fail."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType
from typing import Any, ClassVar

from .gates import RejectionSampler
from .gates.sampling.serial import SerialSampler
from .kem.engine.rejection import ImplicitRejection
from .workers import ELABORATING


@dataclass(frozen=True)
class Mutant:
    """A planted bug: ``old`` becomes ``new`` in the source of one of the hardware's functions."""

    function: Callable[..., Any]
    old: str
    new: str
    in_effect: ClassVar[list["Mutant"]] = []

    @contextmanager
    def planted(self) -> Iterator[None]:
        with ELABORATING:
            source = textwrap.dedent(inspect.getsource(self.function))
            if source.count(self.old) != 1:
                raise LookupError(
                    f"{self.function.__qualname__} does not have {self.old!r} just once"
                )
            module = compile(ast.parse(source.replace(self.old, self.new)), "<mutant>", "exec")
            name, original = self.function.__name__, self.function.__code__
            codes = (code for code in module.co_consts if isinstance(code, CodeType))
            self.in_effect.append(self)
            try:
                self.function.__code__ = next(code for code in codes if code.co_name == name)
                yield
            finally:
                self.function.__code__ = original
                self.in_effect.remove(self)

    def __str__(self) -> str:
        return f"{self.function.__qualname__}: `{self.old}` becomes `{self.new}`"


# Timing leaks. The constant-time proof rejects each, and `mc-hw leakage --controls` flags each.
EARLY_EXIT = Mutant(
    ImplicitRejection._build, "~comparing & ~checking", "((~comparing & ~checking) | rejected)"
)
SHORT_SEARCH = Mutant(SerialSampler._schedule, "searched = ", "searched = self._list.found | ")
EARLY_STOP = Mutant(
    RejectionSampler._build,
    "ends = transfer(self.i) & final_draw",
    "ends = transfer(self.i) & (accepted.write.addr == self._vectors * self._weight)",
)
ONE_CYCLE = Mutant(
    ImplicitRejection._build,
    "~comparing & ~checking",
    "~comparing & ~checking & ~(rejected & delay(m, checking, 'hesitating'))",
)
