"""Expressions over runs of words, each of which is to become one instruction.

``^`` and ``~`` make sums, ``&`` and ``*`` (byte by byte, in the field) multiply two of them, and a
sum may be added to that. An expression has at most three runs, and one way of moving lanes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ...gates.masked.operation import LANES, ROWS, Product, Spread
from .instructions import NOTHING, Run

Amounts = int | range


@dataclass(frozen=True)
class Moved:
    """Lanes of the double words ``high << LANES | low``."""

    low: Run
    high: Run | None
    kind: Literal["shift", "even", "odd"]
    shifts: range = range(1)
    spread: Spread = Spread.LANES

    @property
    def count(self) -> int:
        return max(self.low.count, (self.high or NOTHING).count, len(self.shifts))


@dataclass(frozen=True)
class Words:
    """A sum of ``terms``, word by word. Most are a single run, and may be sliced or written."""

    terms: tuple[Run | Moved, ...]
    inverted: bool = False

    @property
    def run(self) -> Run:
        if self == ZERO:
            return NOTHING
        if self.inverted or len(self.terms) != 1 or not isinstance(self.terms[0], Run):
            raise ValueError("this needs stored words: give the expression to `let` first")
        return self.terms[0]

    def __len__(self) -> int:
        return max((term.count for term in self.terms), default=1)

    def __iter__(self) -> Iterator["Words"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, part: int | slice) -> "Words":
        chosen = range(len(self))[part]
        steps = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
        if not steps:
            raise IndexError(f"no word of {len(self)} is in {part}")
        return replace(self, terms=tuple(_sliced(term, steps) for term in self.terms))

    def __invert__(self) -> "Words":
        return replace(self, inverted=not self.inverted)

    def __xor__(self, other: "Words") -> "Words":
        if not isinstance(other, Words):
            return NotImplemented
        terms = self.terms + other.terms
        odd = tuple(term for term in dict.fromkeys(terms) if terms.count(term) % 2)
        return Words(odd, self.inverted != other.inverted)

    def __and__(self, other: "Words") -> "Multiplied":
        return Multiplied(Product.AND, self, other)

    def __or__(self, other: "Words") -> "Multiplied":
        return ~(~self & ~other)

    def __mul__(self, other: "Words") -> "Multiplied":
        return Multiplied(Product.FIELD, self, other)


ZERO = Words(())


@dataclass(frozen=True)
class Multiplied:
    product: Product
    p: Words
    q: Words
    plus: Words = ZERO

    def __invert__(self) -> "Multiplied":
        return replace(self, plus=~self.plus)

    def __xor__(self, other: Words) -> "Multiplied":
        return replace(self, plus=self.plus ^ other)

    __rxor__ = __xor__


Expression = Words | Multiplied


def _sliced_run(run: Run, steps: range) -> Run:
    if run.count == 1:
        return run
    stride = run.stride * steps.step * (len(steps) > 1)
    return Run(run.array, run.index(steps[0]), stride, len(steps))


def _sliced(term: Run | Moved, steps: range) -> Run | Moved:
    if isinstance(term, Run):
        return _sliced_run(term, steps)
    shifts = term.shifts
    if len(shifts) > 1:
        stride = shifts.step * steps.step
        shifts = range(shifts[steps[0]], shifts[steps[-1]] + stride, stride)
    high = term.high and _sliced_run(term.high, steps)
    return replace(term, low=_sliced_run(term.low, steps), high=high, shifts=shifts)


def _shifts(amounts: Amounts, unit: int = 1) -> range:
    steps = range(amounts, amounts + 1) if isinstance(amounts, int) else amounts
    if not steps or not all(0 <= unit * end < LANES for end in (steps[0], steps[-1])):
        raise ValueError(f"a word has no place {amounts}")
    return range(unit * steps.start, unit * steps.stop, unit * steps.step)


def shifted(low: Words, high: Words, by: Amounts) -> Words:
    """The low word of ``(high << LANES | low) >> by``. It takes two of the three runs."""
    return Words((Moved(low.run, high.run, "shift", _shifts(by)),))


def bit(words: Words, lane: Amounts) -> Words:
    """One lane, in all lanes."""
    return Words((Moved(words.run, None, "shift", _shifts(lane), Spread.BIT),))


def byte(words: Words, place: Amounts) -> Words:
    """One byte, in all bytes."""
    return Words((Moved(words.run, None, "shift", _shifts(place, ROWS), Spread.BYTE),))


def unzipped(low: Words, high: Words) -> tuple[Words, Words]:
    """The even lanes and the odd lanes of ``high << LANES | low``."""
    return Words((Moved(low.run, high.run, "even"),)), Words((Moved(low.run, high.run, "odd"),))


def combination(selectors: Words) -> Multiplied:
    """In each byte, the sum of the rows whose bits are set in that byte of ``selectors``."""
    return Multiplied(Product.COMBINATION, ZERO, selectors)


def majority(a: Words, b: Words, c: Words) -> Multiplied:
    return (a ^ c) & (b ^ c) ^ c


def choice(condition: Words, yes: Words, no: Words) -> Multiplied:
    return condition & (yes ^ no) ^ no
