"""One call of a routine in a program: what it touches, and its instructions on symbolic words."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, reduce
from operator import xor

from mc_hw.gates.masked.operation import LANES, ONES, ROWS, Operation
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.kem.masked.expressions import Words
from mc_hw.kem.masked.instructions import PORTS, Run, Space
from mc_hw.spec import Field

from ..kem.verdicts import Refuted
from ..logic.gates import AND, FALSE, TRUE, XOR, Circuit, Logic
from ..logic.solver import Solver
from ..logic.word import Number, Word, join
from .model import cell_of, evaluate

_OPERANDS = 3


def runs_of(words: Words) -> list[Run]:
    """The terms of a sum of stored words."""
    return [Words((term,)).run for term in words.terms]


def cells_of(*sums: Words) -> list[Hashable]:
    return [cell_of(run, n) for words in sums for run in runs_of(words) for n in range(len(words))]


def check_frame(m: Assembler, call: Call) -> None:
    """That it reads only its inputs and constants, and changes nothing but its outputs.

    It may have arrays of registers that no other instruction touches, and may change the rows.
    """
    inputs, outputs = set(cells_of(*call.inputs)), set(cells_of(*call.outputs))
    others = (each for n, each in enumerate(m.instructions) if n not in call.instructions)
    foreign = {run.array for each in others for run in (*each.operands, each.result)}
    foreign |= {run.array for words in call.inputs for run in runs_of(words)}
    known = inputs | {(Space.CONSTANTS, address) for address in range(len(m.constant_words))}
    for number in call.instructions:
        each, name = m.instructions[number], f"instruction {number}, in {call.name},"
        result = each.result
        is_private = result.space == Space.REGISTERS and result.array not in foreign
        if any(run.space in PORTS for run in (*each.operands, result)):
            raise Refuted(f"{name} uses a port")
        for step in range(each.count):
            read = (cell_of(run, step) for run in each.operands if run.space != Space.NOWHERE)
            if not known.issuperset(read):
                raise Refuted(f"{name} reads a word that is no input")
            if not (
                is_private or result.space == Space.NOWHERE or cell_of(result, step) in outputs
            ):
                raise Refuted(f"{name} changes a word that is no output")
            if result.space == Space.REGISTERS:
                known.add(cell_of(result, step))


def cuts_in(m: Assembler, call: Call, name: str) -> list[Call]:
    """The places in it at which the routine has named its values. They are hints, and no more."""
    span = range(call.instructions.start, call.instructions.stop + 1)
    return [c for c in m.calls if c.name == f"cut/{name}" and c.instructions.start in span]


class _Step:
    """The gates that ``model.evaluate`` makes of an operation. They are much quicker to run."""

    def __init__(self, field: Field, operation: Operation, shift: int) -> None:
        circuit = Circuit()
        given = [Word.unknown(circuit, LANES) for _ in range(_OPERANDS + ROWS)]
        result, rows = evaluate(field, operation, shift, given[:_OPERANDS], given[_OPERANDS:])
        bits = [bit for word in (result, *rows) for bit in Word.of(circuit, word).low(LANES)]
        self._gates = [(2 * n, *circuit.nodes[n]) for n in circuit.cone(bits)]
        self._gates = [gate for gate in self._gates if gate[0] > given[-1].bits[-1]]
        self._bits, self._size = bits, 2 * len(circuit.nodes)

    def __call__(self, logic: Logic, given: Sequence[int]) -> list[int]:
        """From the bits of the operands and the rows, those of the result and the rows."""
        values, gates = [FALSE] * self._size, {AND: logic.and_, XOR: logic.xor}
        values[2 : 2 + 2 * len(given) : 2] = given
        for bit, kind, a, b in self._gates:
            left, right = values[a & ~1], values[b & ~1]
            values[bit] = gates[kind](left ^ 1 if a & 1 else left, right ^ 1 if b & 1 else right)
        return [values[bit - 1] ^ 1 if bit & 1 else values[bit] for bit in self._bits]


_step = cache(_Step)


class Symbolic:
    """Runs a call in a ``logic``. Its inputs and the rows begin as variables."""

    def __init__(self, logic: Logic, m: Assembler, call: Call, field: Field) -> None:
        self.logic, self._m, self._call, self._field = logic, m, call, field
        self._next, self._rows = call.instructions.start, Word.unknown(logic, ROWS * LANES).bits
        self._memory: dict[Hashable, list[int]] = {}
        self._unchanged = set(cells_of(*call.inputs))
        self._interned: dict[int, int] = {}  # a bit may be a long integer

    def _read(self, run: Run, step: int) -> list[int]:
        if run.space == Space.NOWHERE:
            return [FALSE] * LANES
        if run.space == Space.CONSTANTS:
            return Word.of(self.logic, self._m.constant_words[run.address(step)]).low(LANES)
        if (cell := cell_of(run, step)) not in self._memory:
            if cell not in self._unchanged:
                raise Refuted(f"{self._call.name} reads a word of which nothing is known")
            self._memory[cell] = Word.unknown(self.logic, LANES).bits
        return self._memory[cell]

    def __getitem__(self, words: Words) -> list[Word]:
        def total(step: int) -> Word:
            terms = (Word(self.logic, self._read(run, step)) for run in runs_of(words))
            return reduce(xor, terms, Word.of(self.logic, ONES * words.inverted))[:LANES]

        return list(map(total, range(len(words))))

    def __setitem__(self, words: Words, values: Iterable[Number]) -> None:
        for step, value in zip(range(len(words)), values, strict=True):
            self._memory[cell_of(words.run, step)] = Word.of(self.logic, value).low(LANES)

    def run(self, until: Call | None = None) -> None:
        """Up to a cut, or to the end."""
        stop = until.instructions.start if until else self._call.instructions.stop
        if stop < self._next:
            raise Refuted(f"the cuts in {self._call.name} are out of order")
        for each in self._m.instructions[self._next : stop]:
            for step in range(each.count):
                x, y, z = (self._read(run, step) for run in each.operands)
                gates = _step(self._field, each.operation, each.shift_at(step))
                bits, cell = gates(self.logic, x + y + z + self._rows), cell_of(each.result, step)
                self._memory[cell] = [self._interned.setdefault(b, b) for b in bits[:LANES]]
                self._rows = bits[LANES:]
                self._unchanged.discard(cell)
        self._next = stop

    def afresh(self, logic: Logic) -> "Symbolic":
        """The same place in another logic. It knows the inputs that are left, and constants."""
        other = Symbolic(logic, self._m, self._call, self._field)
        other._next, other._unchanged = self._next, set(self._unchanged)
        other._memory = {cell: bits for cell, bits in self._memory.items() if max(bits) <= TRUE}
        return other


def unpacked(words: Sequence[Word], count: int) -> list[Word]:
    """The first so many bytes."""
    return join(words, LANES).pieces(8)[:count]


def packed(symbols: Sequence[Word]) -> list[Word]:
    """Bytes in words, the first lowest, with zeros after the last."""
    return join(symbols, 8).pieces(LANES)


def _differences(ours: Sequence[Word], theirs: Sequence[Number]) -> Iterator[int]:
    if len(ours) != len(theirs):
        yield TRUE
    for a, b in zip(ours, theirs, strict=False):
        difference = a ^ b
        yield from (bit for bit in (*difference.bits, difference.sign) if bit != FALSE)


def check_same(claim: str, ours: Sequence[Word], theirs: Sequence[Number]) -> None:
    """That they are the very same bits."""
    if any(_differences(ours, theirs)):
        raise Refuted(f"it was not shown that {claim}")


def check_equal(claim: str, ours: Sequence[Word], theirs: Sequence[Number], solver: Solver) -> None:
    """That they are equal wherever the solver's assumptions hold, which must be somewhere."""
    if not solver.can_hold() or any(map(solver.can_hold, _differences(ours, theirs))):
        raise Refuted(f"it was not shown that {claim}")
