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


def evaluate(
    field: Field, operation: Operation, shift: int, operands: Sequence[Any], rows: Sequence[Any]
) -> tuple[Any, Sequence[Any]]:
    """A step's result, and the rows after it."""
    x, y, z = operands
    pair = y << LANES | x
    x, y = (_even_lanes(pair), _even_lanes(pair >> 1)) if operation.unzip else (pair >> shift, y)
    x &= ONES

    def total(terms: Terms) -> Any:
        return reduce(
            xor, (word for word, used in zip((y, z, ONES), terms, strict=True) if used), 0
        )

    p, q, result = total(operation.p), total(operation.q), total(operation.plus)
    if operation.plus_x:
        result ^= x
    if operation.spread == Spread.LANES:
        q ^= x
    elif operation.spread == Spread.BIT:
        q ^= -(x & 1) & ONES
    elif operation.spread == Spread.BYTE:
        q ^= _copies(x & 0xFF, range(0, LANES, ROWS))

    if operation.product == Product.NONE:
        return result, rows
    if operation.product == Product.PUSH:
        return result, [*rows[1:], p]
    if operation.product == Product.AND:
        return result ^ p & q, [p & LOWEST_BITS << row for row in range(ROWS)]
    if operation.product == Product.FIELD:
        rows = [p]
        while len(rows) < ROWS:
            rows.append(_doubled(field, rows[-1]))
    for place, row in enumerate(rows):
        result ^= row & _copies(q >> place & LOWEST_BITS, range(ROWS))
    return result, rows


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
