"""What Yosys's combinational cells compute."""

import operator
from collections.abc import Callable, Mapping

from mc_hw.tools.netlist import Cell

from .word import Word, choose, every


def _parity(a: Word) -> Word:
    total = a[:0]
    for bit in a:
        total ^= bit
    return total


_ON_NUMBERS: dict[str, Callable[..., Word]] = {
    "$pos": lambda a: a,
    "$neg": operator.neg,
    "$not": lambda a: a ^ -1,
    "$and": operator.and_,
    "$or": operator.or_,
    "$xor": operator.xor,
    "$xnor": lambda a, b: a ^ b ^ -1,
    "$add": operator.add,
    "$sub": operator.sub,
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$lt": operator.lt,
    "$le": operator.le,
    "$gt": operator.gt,
    "$ge": operator.ge,
    "$logic_not": operator.invert,
    "$logic_and": lambda a, b: (a != 0) & (b != 0),
    "$logic_or": lambda a, b: (a != 0) | (b != 0),
    "$shl": operator.lshift,
    "$sshr": operator.rshift,
}
_ON_BITS: dict[str, Callable[[Word], Word]] = {
    "$reduce_and": every,
    "$reduce_or": lambda a: a != 0,
    "$reduce_bool": lambda a: a != 0,
    "$reduce_xor": _parity,
}


def evaluate(cell: Cell, inputs: Mapping[str, Word]) -> list[int]:
    """The bits of the cell's output. ``inputs`` are unsigned, and as wide as their ports."""
    width, a = len(cell.outputs["Y"]), inputs["A"]
    numbers = [
        inputs[port].signed(len(bits)) if cell.number(f"{port}_SIGNED") else inputs[port]
        for port, bits in sorted(cell.inputs.items())
    ]
    if cell.type in ("$mux", "$pmux"):
        for chosen, option in zip(inputs["S"], inputs["B"].pieces(width), strict=True):
            a = choose(chosen, option, a)
    elif cell.type in ("$shr", "$shift"):
        a = numbers[0][: max(width, len(a.bits))] >> numbers[1]
    elif cell.type == "$mul":
        a = numbers[0] * numbers[1][:width]
    elif cell.type in _ON_BITS:
        a = _ON_BITS[cell.type](a)
    elif cell.type in _ON_NUMBERS:
        a = _ON_NUMBERS[cell.type](*numbers)
    else:
        raise ValueError(f"the proofs cannot see into a {cell.type} cell, in {cell.scope!r}")
    return a.low(width)
