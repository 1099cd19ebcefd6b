"""Turns expressions into instructions, in the order in which they are written."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

from ...gates.masked.operation import ROWS, Operation, Product, Spread, Terms
from .expressions import ZERO, Expression, Moved, Multiplied, Words
from .instructions import NOTHING, PLAIN_BUS, REVEALED, SHARED_BUS, Array, Instruction, Run, Space

_Term = Run | Moved | None


def place(space: Space, address: int = 0, count: int = 1) -> Words:
    """Words at fixed addresses."""
    return Words((Run(Array(space, count, address), 0, int(count > 1), count),))


def _as_product(expression: Expression) -> Multiplied:
    """Only q can be spread, so a spread term of a sum is multiplied by ones."""
    if isinstance(expression, Multiplied):
        return expression
    terms = expression.terms
    spread = Words(tuple(t for t in terms if isinstance(t, Moved) and t.spread != Spread.LANES))
    if spread.terms:
        return ~ZERO & spread ^ (expression ^ spread)
    return Multiplied(Product.NONE, ZERO, ZERO, expression)


def _seatings(terms: Sequence[Run | Moved]) -> Iterator[tuple[_Term, ...]]:
    """The ways to make the terms x, y and z."""
    runs: list[_Term] = [term for term in terms if isinstance(term, Run)]
    moved = next((term for term in terms if isinstance(term, Moved)), None)
    if moved is None:
        yield from permutations([*runs, None, None, None], 3)
    elif moved.kind != "shift":
        halves = replace(moved, kind="even"), replace(moved, kind="odd")
        yield from ((*halves, z) for z in [*runs, None])
    elif moved.high is None:
        yield from ((moved, *rest) for rest in permutations([*runs, None, None], 2))
    else:
        yield from ((moved, moved.high, z) for z in [*runs, None])


def _fitted(form: Multiplied, x: _Term, y: _Term, z: _Term) -> Instruction | None:
    def terms(words: Words) -> Terms:
        return Terms(y in words.terms, z in words.terms, words.inverted)

    moved = x if isinstance(x, Moved) else Moved(x or NOTHING, None, "shift")
    is_spread = moved.spread != Spread.LANES
    if x in form.p.terms or (is_spread and x in form.plus.terms) or (y and y == z):
        return None
    operation = Operation(
        unzip=moved.kind != "shift",
        product=form.product,
        spread=moved.spread if x in form.q.terms else Spread.NONE,
        p=terms(form.p),
        q=terms(form.q),
        plus=terms(form.plus),
        plus_x=x in form.plus.terms,
    )
    high, third = (run if isinstance(run, Run) else NOTHING for run in (moved.high or y, z))
    shifts = {"shift": moved.shifts[0], "shift_stride": moved.shifts.step * (len(moved.shifts) > 1)}
    return Instruction(operation=operation, x=moved.low, y=high, z=third, **shifts)  # type: ignore[arg-type]


def _instruction(form: Multiplied, counts: Iterable[int]) -> Instruction:
    terms = list(dict.fromkeys((*form.p.terms, *form.q.terms, *form.plus.terms)))
    counts = {*counts, *(term.count for term in terms)}
    for moved in (term for term in terms if isinstance(term, Moved)):
        counts |= {moved.low.count, (moved.high or NOTHING).count, len(moved.shifts)}
    if len(counts - {1}) > 1:
        raise ValueError(f"runs of {sorted(counts)} words cannot go together")
    commutes = form.product in (Product.AND, Product.FIELD)
    for each in [form, *[replace(form, p=form.q, q=form.p)] * commutes]:
        for seats in _seatings(terms):
            if all(term in seats for term in terms) and (found := _fitted(each, *seats)):
                for bus in (PLAIN_BUS, SHARED_BUS):
                    if len({run for run in found.operands if run.space in bus}) > 1:
                        raise ValueError(f"only one operand may be in {[s.name for s in bus]}")
                return replace(found, count=max(counts))
    raise ValueError("the expression is too much for one instruction")


@dataclass(frozen=True)
class Call:
    """The ``instructions`` of a routine, by their numbers, which a proof may take as a whole."""

    name: str
    instructions: range
    inputs: Sequence[Words]
    outputs: Sequence[Words]


class Assembler:
    """Collects a program. It means what its ``instructions`` do one after the other."""

    def __init__(self, constants: list[int] | None = None) -> None:
        self.instructions, self.calls = list[Instruction](), list[Call]()
        self.constant_words = [] if constants is None else constants
        self._labels: dict[str, Any] = {}

    def array(self, count: int) -> Words:
        """Registers, which are theirs from their first use to their last."""
        return place(Space.REGISTERS, 0, count)

    def constants(self, *values: int) -> Words:
        known, wanted = self.constant_words, list(values)
        starts = (n for n, value in enumerate(known) if value == wanted[0])
        start = next((n for n in starts if known[n : n + len(wanted)] == wanted), len(known))
        known[start : start + len(wanted)] = wanted
        return place(Space.CONSTANTS, start, len(wanted))

    def let(self, value: Expression, into: Words | None = None, *, why_public: str = "") -> Words:
        """One instruction. Without ``into``, the result goes to new registers."""
        instruction = _instruction(_as_product(value), [1 if into is None else len(into)])
        into = self.array(instruction.count) if into is None else into
        if into != ZERO and len(into) != instruction.count:
            raise ValueError(f"{instruction.count} results do not fit one word")
        if (into.run.space in REVEALED) != bool(why_public):
            raise ValueError("give why_public for each result that is unmasked, and for no other")
        self.instructions.append(
            replace(instruction, result=into.run, why_public=why_public, **self._labels)
        )
        return into

    def set_rows(self, *rows: Words) -> None:
        """The eight words that ``combination`` chooses among, up to the next other product."""
        if sum(map(len, rows)) != ROWS:
            raise ValueError(f"there are {ROWS} rows, not {sum(map(len, rows))}")
        for words in rows:
            self.let(Multiplied(Product.PUSH, words, ZERO), ZERO)

    @contextmanager
    def background(self, *, urgent: bool = False) -> Iterator[None]:
        """For work that mostly waits, as for Keccak. What follows it goes on meanwhile."""
        before, self._labels = self._labels, {"background": True, "urgent": urgent}
        yield
        self._labels = before

    @contextmanager
    def routine(self, name: str, *inputs: Words) -> Iterator[list[Words]]:
        """Mark a routine, which reads only ``inputs``. Append its outputs to the list."""
        first, outputs = len(self.instructions), list[Words]()
        yield outputs
        self.calls.append(Call(name, range(first, len(self.instructions)), inputs, outputs))
