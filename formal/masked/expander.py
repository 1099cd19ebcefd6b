"""``expand`` gives the sum of ``1 << position`` over GF(2): for distinct positions, ``_sparse``.

Its passes have millions of gates. So each form of step is shown once to add chosen rows to a word,
and from then on such a word is just the list of those rows and of the bits that choose them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import xor
from typing import Any

from mc_hw.gates.masked.operation import LANES, ROWS, Operation, Product, Terms
from mc_hw.kem.masked.instructions import Instruction
from mc_hw.spec import Field, HQCParameters
from mc_hw.spec.hqc.ring import set_bit

from ..kem.verdicts import Refuted
from ..logic.gates import FALSE
from ..logic.word import Word
from .anf import Anf
from .cuts import CutRun, lanes
from .model import Model, evaluate

_LANE_BITS = (LANES - 1).bit_length()


@dataclass(frozen=True)
class _Sum:
    """Of rows, each times a bit."""

    terms: tuple[tuple[Any, int], ...] = ()


def _addend(plus: Terms, y: Any, z: Any) -> Any:
    return y if plus.y else z if plus.z else 0


@cache
def _adds_rows(field: Field, operation: Operation, shift: int) -> bool:
    """Whether a step adds to y, z or nothing the rows that x chooses from lane ``shift`` on."""
    if operation.product != Product.COMBINATION:
        return False
    logic = Anf()
    x, y, z, *rows = (Word.unknown(logic, LANES) for _ in range(3 + ROWS))
    result, after = evaluate(field, operation, shift, (x, y, z), rows)
    chosen = (row & -x[lane] for lane, row in enumerate(rows, shift))
    expected = reduce(xor, chosen, _addend(operation.plus, y, z))
    return after is rows and (result ^ expected).nonzero == FALSE


class Passes(Model):
    """Leaves the results of such steps as sums."""

    def run(self, instructions: Iterable[Instruction]) -> None:
        for each in instructions:
            shifts = {each.shift_at(step) for step in range(each.count)}
            if all(_adds_rows(self.field, each.operation, shift) for shift in shifts):
                self._add_rows(each)
                continue
            try:
                super().run([each])
            except TypeError:
                raise Refuted("expand does more with its sums than add rows") from None

    def _add_rows(self, each: Instruction) -> None:
        for step in range(each.count):
            x, y, z = (self.read(run, step) for run in each.operands)
            before = _addend(each.operation.plus, y, z)
            before = _Sum() if isinstance(before, int) and before == 0 else before
            if not (isinstance(before, _Sum) and isinstance(x, Word)):
                raise Refuted("expand adds rows to what is not a sum of rows")
            bits = x.low(LANES + ROWS)[each.shift_at(step) :]
            terms = [term for term in zip(self.rows, bits, strict=False) if term[1] != FALSE]
            self.write(each.result, step, _Sum((*before.terms, *terms)))


def prove(run: CutRun, params: HQCParameters, count: int) -> None:
    """Word j is the sum, over the first ``count`` positions that are in it, of their bits."""
    positions: Sequence[Word] = [each for planes in run.inputs for each in lanes(planes)][:count]
    (sums,) = run.finish()
    if len(sums) != -(-params.n // LANES) or len(positions) != count:
        raise Refuted("expand has the wrong number of words or positions")
    if not all(isinstance(word, _Sum) and len(word.terms) == count for word in sums):
        raise Refuted(f"a word of expand is not a sum of {count} rows")
    for index, position in enumerate(positions):
        terms = [word.terms[index] for word in sums]
        rows = {id(row): Word.of(run.circuit, row) for row, _ in terms}.values()
        one_hot, number = set_bit(0, position[:_LANE_BITS]), position >> _LANE_BITS
        run.require(f"row {index} is not its position's bit", (row == one_hot for row in rows))
        run.require(
            f"position {index} is added to another word than its own",
            (Word(run.circuit, [bit]) == (number == j) for j, (_, bit) in enumerate(terms)),
        )
