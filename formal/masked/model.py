"""What instructions mean. It runs on integers, and on symbolic ones."""

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from operator import xor
from typing import Any

from mc_hw.gates.masked.operation import LANES, ONES, ROWS, Operation, Product, Spread, Terms
from mc_hw.kem.masked.expressions import Words
from mc_hw.kem.masked.instructions import Instruction, Run, Space
from mc_hw.spec import Field

LOWEST_BITS = ONES // 0xFF
"""The lowest bit of each byte."""


def _copies(value: Any, places: Iterable[int]) -> Any:
    return reduce(xor, (value << place for place in places))


def _doubled(field: Field, word: Any) -> Any:
    """Each byte times the field's X."""
    carries = word >> ROWS - 1 & LOWEST_BITS
    taps = [place for place in range(ROWS) if field.multiply(2, 0x80) >> place & 1]
    return word << 1 & (ONES ^ LOWEST_BITS) ^ _copies(carries, taps)


def _even_lanes(pair: Any) -> Any:
    return reduce(xor, ((pair >> 2 * lane & 1) << lane for lane in range(LANES)))


def moved(unzip: bool, shift: int, x: Any, y: Any) -> tuple[Any, Any]:
    pair = y << LANES | x
    return (_even_lanes(pair), _even_lanes(pair >> 1)) if unzip else (pair >> shift & ONES, y)


def total(terms: Terms, y: Any, z: Any) -> Any:
    return reduce(xor, (word for word, used in zip((y, z, ONES), terms, strict=True) if used), 0)


def multiplied(
    field: Field, product: Product, spread: Spread, words: Sequence[Any], rows: Sequence[Any]
) -> tuple[Any, Sequence[Any]]:
    """The product of the ``words`` x, p and q, and the rows after it."""
    x, p, q = words
    if spread == Spread.LANES:
        q ^= x
    elif spread == Spread.BIT:
        q ^= -(x & 1) & ONES
    elif spread == Spread.BYTE:
        q ^= _copies(x & 0xFF, range(0, LANES, ROWS))

    if product == Product.NONE:
        return 0, rows
    if product == Product.PUSH:
        return 0, [*rows[1:], p]
    if product == Product.AND:
        return p & q, [p & LOWEST_BITS << row for row in range(ROWS)]
    if product == Product.FIELD:
        rows = [p]
        while len(rows) < ROWS:
            rows.append(_doubled(field, rows[-1]))
    chosen = (row & _copies(q >> n & LOWEST_BITS, range(ROWS)) for n, row in enumerate(rows))
    return reduce(xor, chosen), rows


def evaluate(
    field: Field, operation: Operation, shift: int, operands: Sequence[Any], rows: Sequence[Any]
) -> tuple[Any, Sequence[Any]]:
    """A step's result, and the rows after it. The ALU is proven for each of the three calls."""
    x, y, z = operands
    x, y = moved(operation.unzip, shift, x, y)
    p, q, plus = (total(terms, y, z) for terms in (operation.p, operation.q, operation.plus))
    product, rows = multiplied(field, operation.product, operation.spread, (x, p, q), rows)
    return plus ^ (x if operation.plus_x else 0) ^ product, rows


def cell_of(run: Run, step: int) -> Hashable:
    """Until they have their addresses, arrays of registers are apart."""
    if run.space == Space.REGISTERS:
        return run.array, run.index(step)
    return run.space, run.address(step)


class Model:
    """Runs instructions one after the other on ``memory``, without ports or coprocessors."""

    def __init__(self, field: Field, constants: Sequence[int]) -> None:
        self.field, self.rows = field, list[Any]([0] * ROWS)
        self.memory: dict[Hashable, Any] = {
            (Space.CONSTANTS, address): word for address, word in enumerate(constants)
        }

    def __getitem__(self, words: Words) -> list[Any]:
        return [self.read(words.run, step) for step in range(len(words))]

    def __setitem__(self, words: Words, values: Sequence[Any]) -> None:
        for step, value in zip(range(len(words)), values, strict=True):
            self.write(words.run, step, value)

    def read(self, run: Run, step: int) -> Any:
        return 0 if run.space == Space.NOWHERE else self.memory[cell_of(run, step)]

    def write(self, run: Run, step: int, value: Any) -> None:
        self.memory[cell_of(run, step)] = value

    def run(self, instructions: Iterable[Instruction]) -> None:
        for each in instructions:
            for step in range(each.count):
                words = {run: self.read(run, step) for run in dict.fromkeys(each.operands)}
                operands = [words[run] for run in each.operands]
                result, rows = evaluate(
                    self.field, each.operation, each.shift_at(step), operands, self.rows
                )
                self.rows = list(rows)
                self.write(each.result, step, result)
