"""Runs the instructions of one call on symbolic words, from one cut point to the next.

The routine names the cut points, but nothing rests on what it says: a proof checks the values
there against those before, and only then forgets how they were made.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from mc_hw.gates.masked.operation import LANES, ROWS
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.kem.masked.expressions import Words
from mc_hw.kem.masked.instructions import Space
from mc_hw.spec import HQCParameters

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE, TRUE, VARIABLE, XOR, Circuit
from ..logic.solver import Solver
from ..logic.word import Word
from .calls import cells_of
from .model import Model, cell_of

CUT = "cut/"


class Gates(Circuit):
    """Keeps each XOR as written, so that adders can be seen, unless it undoes the one before."""

    def xor(self, a: int, b: int) -> int:
        negated, (a, b) = (a ^ b) & 1, sorted((a & ~1, b & ~1))
        if a in (FALSE, b):
            return a ^ b ^ negated
        kind, *operands = self.nodes[b >> 1]
        if kind == XOR and a in operands:
            return operands[0] ^ operands[1] ^ a ^ negated
        return self._gate((XOR, a, b)) ^ negated


def fingerprint(m: Assembler, call: Call) -> Hashable:
    """Equal for calls that do the same with different registers."""
    numbers: dict[Hashable, int] = {}

    def name(cell: Any) -> Hashable:
        if cell[0] == Space.CONSTANTS:
            return Space.CONSTANTS, m.constant_words[cell[1]]
        return None if cell[0] == Space.NOWHERE else numbers.setdefault(cell, len(numbers))

    def steps() -> Iterator[Hashable]:
        for each in (m.instructions[number] for number in call.instructions):
            for step in range(each.count):
                cells = (cell_of(run, step) for run in (*each.operands, each.result))
                yield each.operation, each.shift_at(step), *map(name, cells)

    def shape(runs: Sequence[Words]) -> Hashable:
        return tuple(tuple(map(name, cells_of(words))) for words in runs)

    return call.name, shape(call.inputs), tuple(steps()), shape(call.outputs)


class CutRun:
    """It starts from any ``inputs`` and any rows. All other registers are unset."""

    def __init__(
        self,
        m: Assembler,
        call: Call,
        params: HQCParameters,
        deadline: float,
        model: Callable[..., Model] = Model,
    ) -> None:
        self.circuit, self.deadline = Gates(), deadline
        self._m, self._call, self._done = m, call, call.instructions.start
        self._model = model(params.rs.field, m.constant_words)
        self._model.rows = [self._unknown() for _ in range(ROWS)]
        self._model.memory |= {cell: self._unknown() for cell in cells_of(*call.inputs)}
        self.inputs = [self._values(words) for words in call.inputs]
        before = m.calls[: next(n for n, each in enumerate(m.calls) if each is call)]
        self._cuts = list(takewhile(lambda each: each.name.startswith(CUT), reversed(before)))

    def _unknown(self) -> Word:
        return Word.unknown(self.circuit, LANES)

    def _values(self, words: Words) -> list[Any]:
        return [Word.of(self.circuit, v) if isinstance(v, int) else v for v in self._model[words]]

    def _run(self, end: int, runs: Sequence[Words]) -> list[list[Any]]:
        if not self._done <= end <= self._call.instructions.stop:
            raise Refuted(f"a cut point of {self._call.name} is outside it")
        self._model.run(self._m.instructions[self._done : end])
        self._done = end
        try:
            return [self._values(words) for words in runs]
        except KeyError:
            raise Refuted(f"{self._call.name} names a word that it has not written") from None

    def until(self, name: str) -> list[list[Word]]:
        """The words of the next cut point."""
        if not self._cuts or self._cuts[-1].name != CUT + name:
            raise LookupError(f"the proof expects the cut point {name} in {self._call.name}")
        self._latest = self._cuts.pop()
        return self._run(self._latest.instructions.start, self._latest.outputs)

    def forget(self) -> list[list[Word]]:
        """The words of the latest cut point again, with new variables for all but constants."""
        memory = self._model.memory
        for cell in dict.fromkeys(cells_of(*self._latest.outputs)):
            if isinstance(word := memory.get(cell), Word):
                bits = [b if b <= TRUE else self.circuit.variable() for b in word.low(LANES)]
                memory[cell] = Word(self.circuit, bits)
        return [self._values(words) for words in self._latest.outputs]

    def finish(self) -> list[list[Any]]:
        """The outputs."""
        return self._run(self._call.instructions.stop, self._call.outputs)

    def require(self, what: str, claims: Iterable[Any]) -> None:
        """That each always holds. Those that differ only in their variables are solved once."""
        shapes, variables, solved = Gates(), list[int](), {TRUE}
        for claim in claims:
            bit = Word.of(self.circuit, claim).nonzero
            own = [n for n in self.circuit.cone([bit]) if self.circuit.nodes[n][0] == VARIABLE]
            variables += [shapes.variable() for _ in own[len(variables) :]]
            names = {2 * node: variable for node, variable in zip(own, variables, strict=False)}
            (shape,) = self.circuit.copy([bit], shapes, {}, names.__getitem__)
            if shape not in solved and Solver(shapes, self.deadline).can_hold(shape ^ 1):
                raise Refuted(f"in {self._call.name}, {what}")
            solved.add(shape)


def lanes(planes: Sequence[Word], count: int = LANES) -> list[Word]:
    """The numbers in the first ``count`` lanes."""
    rows = zip(*(plane.low(min(count, LANES)) for plane in planes), strict=True)
    return [Word(planes[0].logic, bits) for bits in rows]


def all_lanes(groups: Sequence[Sequence[Word]], count: int) -> list[Word]:
    """The numbers in the first ``count`` lanes of several groups."""
    if len(groups) != -(-count // LANES):
        raise Refuted(f"{len(groups)} groups do not hold {count} numbers")
    return [number for planes in groups for number in lanes(planes)][:count]
