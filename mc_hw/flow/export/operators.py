"""Yosys's cells as Verilog expressions. All operands have their full width, so no linter warns."""

import operator
from collections.abc import Callable, Sequence

from ...tools.netlist import Bit, Cell

Render = Callable[[Sequence[Bit]], str]

_PREFIX = {"$not": "~", "$neg": "-", "$pos": ""}
_INFIX = {
    "$and": "&",
    "$or": "|",
    "$xor": "^",
    "$xnor": "~^",
    "$add": "+",
    "$sub": "-",
    "$mul": "*",
}
_REDUCTIONS = {
    "$reduce_and": "&",
    "$reduce_or": "|",
    "$reduce_bool": "|",
    "$reduce_xor": "^",
    "$logic_not": "~|",
}
_EQUALITIES = {"$eq": "==", "$ne": "!="}
_ORDERS = {
    "$lt": ("<", operator.lt),
    "$le": ("<=", operator.le),
    "$gt": (">", operator.gt),
    "$ge": (">=", operator.ge),
}
_SHIFTS = {"$shl": "<<", "$sshl": "<<", "$shr": ">>", "$shift": ">>", "$sshr": ">>"}
KINDS = {*_PREFIX, *_INFIX, *_REDUCTIONS, *_EQUALITIES, *_ORDERS, *_SHIFTS, "$mux", "$pmux"}
# These leave out, or take apart, an operand that is wider than their output.
TRUNCATING = {*_PREFIX, *_INFIX, "$pmux"}


def natural_width(cell: Cell) -> int:
    """That of the cell's expression, whose low bits are its output."""
    width = len(cell.outputs["Y"])
    return max(width, len(cell.inputs["A"])) if cell.type in _SHIFTS else width


def _extended(cell: Cell, port: str, width: int) -> list[Bit]:
    bits = cell.inputs[port]
    fill = bits[-1] if bits and cell.number(f"{port}_SIGNED") else "0"
    return [*bits, *[fill] * width][:width]


def _bounds(bits: Sequence[Bit]) -> tuple[int, int]:
    low, high = (sum(1 << n for n, bit in enumerate(bits) if bit == v) for v in "10")
    return low, (1 << len(bits)) - 1 - high


def _comparison(cell: Cell, render: Render) -> str:
    width = max(1, *map(len, cell.inputs.values()))
    a, b = (_extended(cell, port, width) for port in "AB")
    if cell.type in _EQUALITIES:
        return f"{render(a)} {_EQUALITIES[cell.type]} {render(b)}"
    symbol, holds = _ORDERS[cell.type]
    if cell.number("A_SIGNED"):
        return f"$signed({render(a)}) {symbol} $signed({render(b)})"
    outcomes = {holds(x, y) for x in _bounds(a) for y in _bounds(b)}
    return f"1'b{outcomes.pop():d}" if len(outcomes) == 1 else f"{render(a)} {symbol} {render(b)}"


def expression(cell: Cell, render: Render) -> str:
    kind, width, inputs = cell.type, natural_width(cell), cell.inputs
    if kind in ("$mux", "$pmux"):
        cases = (inputs["B"][start : start + width] for start in range(0, len(inputs["B"]), width))
        choices = (
            f"{render([s])} ? {render(b)} : " for s, b in zip(inputs["S"], cases, strict=True)
        )
        return "".join(choices) + render(inputs["A"])
    if kind in _PREFIX:
        return _PREFIX[kind] + render(_extended(cell, "A", width))
    if kind in _INFIX:
        return f" {_INFIX[kind]} ".join(render(_extended(cell, port, width)) for port in "AB")
    if kind in _SHIFTS:
        value, places = render(_extended(cell, "A", width)), render(inputs["B"] or ["0"])
        if kind == "$sshr" and cell.number("A_SIGNED"):
            return f"$unsigned($signed({value}) >>> {places})"
        return f"{value} {_SHIFTS[kind]} {places}"
    if kind in _REDUCTIONS:
        bit = _REDUCTIONS[kind] + render(inputs["A"] or ["1" if kind == "$reduce_and" else "0"])
    else:
        bit = _comparison(cell, render)
    return bit if width == 1 else f"{{{width - 1}'h0, {bit}}}"
