"""When a step touches what. Stages count the cycles from the one after its issue."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ...gates.masked import keccak
from ...gates.masked.keccak_control import WORDS
from ...gates.masked.multiplier_plan import MultiplierPlan
from ...gates.masked.operation import Product
from .instructions import Instruction, Run, Space

OPERANDS, RESULT, HELD, REVEALED = 2, 7, 8, 10
"""The stages at which the ALU takes and gives, and that result is in a register, and unmasked."""

READ = {Space.REGISTERS: 1, Space.SPONGE: 1, Space.PUBLIC: 0, Space.KEPT: 0, Space.PRODUCT: 0}
WRITE = {
    Space.REGISTERS: RESULT,
    **dict.fromkeys((Space.SPONGE, Space.KEPT, Space.PERMUTE), HELD),
    **dict.fromkeys((Space.PUBLIC, Space.FACTOR, Space.MULTIPLY), REVEALED),
}
SECRET_OUT_GAP = 16
_SETTLED = 2  # a read sees a write made so many cycles before it


class Access(NamedTuple):
    """Of two accesses to a ``cell``, if one ``writes``, the later begins once the other ends."""

    cell: Hashable
    writes: bool
    begins: int
    ends: int


def _cells(run: Run, name: Hashable, steps: int) -> Iterator[tuple[int, Hashable]]:
    if run.space == Space.REGISTERS:
        return ((step, (run.array, run.index(step))) for step in range(steps))
    return ((step, (name, run.address(step))) for step in range(steps))


def _starts(result: Run, plan: MultiplierPlan) -> Iterator[Access]:
    start = WRITE[result.space]
    if result.space == Space.PERMUTE:
        yield Access("sponge", True, start, start + keccak.NEXT_START)
        for word in range(WORDS):
            yield Access(("block", word), False, start + 1, start + keccak.BLOCK_FREE)
            yield Access((Space.SPONGE, word), True, start, start + keccak.DIGEST_READY)
        return
    (factor, kept), end = divmod(result.address(), 2), start + plan.cycles
    yield Access("multiplier", True, start, end)
    for word in range(plan.words):
        yield Access((Space.KEPT, kept * plan.words + word), False, start + 1, end)
    for word in range(2 * plan.words):
        yield Access((Space.FACTOR, 2 * factor * plan.words + word), False, start + 1, end)


def accesses(instruction: Instruction, plan: MultiplierPlan) -> Iterator[Access]:
    """In the order of its steps."""
    count, result, found = instruction.count, instruction.result, list[tuple[int, Access]]()
    spaces = {run.space for run in (*instruction.operands, result)}
    for run in dict.fromkeys(instruction.operands):
        if (stage := READ.get(run.space)) is not None:
            for step, cell in _cells(run, run.space, count):
                cell = "multiplier" if run.space == Space.PRODUCT else cell
                found.append((step, Access(cell, False, step + stage, step + stage)))
        if run.space == Space.KEPT:
            found.append((0, Access("multiplier", False, 0, count)))
    if result.space in (Space.PERMUTE, Space.MULTIPLY):
        found += [(0, access) for access in _starts(result, plan)]
    elif (stage := WRITE.get(result.space)) is not None:
        for step, cell in _cells(
            result, "block" if result.space == Space.SPONGE else result.space, count
        ):
            found.append((step, Access(cell, True, step + stage, step + stage + _SETTLED)))
    if (product := instruction.operation.product) != Product.NONE:
        # Products that set the rows for themselves may pass each other.
        found.append((0, Access("rows", product in (Product.PUSH, Product.COMBINATION), 0, 0)))
    if spaces & {Space.PUBLIC_PORT, Space.SECRET_PORT, Space.ALARM}:
        gap = SECRET_OUT_GAP * (result.space == Space.SECRET_PORT)
        found.append((0, Access("ports", True, -gap, count)))
    return (access for _, access in sorted(found, key=lambda each: each[0]))
