"""Yosys's combinational cells as C expressions on 64-bit limbs."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeAlias

from ..tools.netlist import Bit, Cell

LIMB = 64

# A number, or a C template with its operands.
Expression: TypeAlias = "int | Node"

BITWISE = {
    "$and": "{}&{}",
    "$or": "{}|{}",
    "$xor": "{}^{}",
    "$not": "{}^{}",
    "$_AND_": "{}&{}",
    "$_OR_": "{}|{}",
    "$_XOR_": "{}^{}",
    "$_NOT_": "{}^{}",
}
ARITHMETIC = {"$add": "{}+{}", "$sub": "{}-{}", "$mul": "{}*{}", "$neg": "-{}"}
ORDERING = {"$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}


class Node:
    """An expression that is not constant. Its bits beyond the width of its limb are zero."""

    __slots__ = ("operands", "template")

    def __init__(self, template: str, operands: tuple[Expression, ...] = ()) -> None:
        self.template, self.operands = template, operands


def ones(count: int) -> int:
    return (1 << count) - 1


def limbs(bits: Sequence[Bit]) -> Iterator[Sequence[Bit]]:
    return (bits[start : start + LIMB] for start in range(0, len(bits), LIMB))


class Expressions:
    """The expression for each net of a netlist. Equal ones are built once."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[str, tuple[Expression, ...]], Node] = {}
        self._places: dict[Bit, tuple[Expression, int, int]] = {}

    def node(self, template: str, *operands: Expression) -> Node:
        return self._nodes.setdefault((template, operands), Node(template, operands))

    def define(self, bits: Sequence[Bit], values: Sequence[Expression]) -> None:
        """Let the nets ``bits`` be ``values``; beyond those they are zero."""
        for limb, value in zip(limbs(bits), values, strict=False):
            for index, bit in enumerate(limb):
                self._places[bit] = (value, index, len(limb))

    def gather(self, bits: Sequence[Bit]) -> list[Expression]:
        return [self._gather_limb(limb) for limb in limbs(bits)]

    def _gather_limb(self, bits: Sequence[Bit]) -> Expression:
        """Bits that move the same distance from the same limb share a shift and a mask."""
        constant = 0
        targets: dict[Bit, list[int]] = {}
        for index, bit in enumerate(bits):
            value, source, _ = self._places.get(bit, (int(bit == "1"), 0, 1))
            if isinstance(value, int):
                constant |= (value >> source & 1) << index
            else:
                targets.setdefault(bit, []).append(index)
        terms: list[Expression] = [constant] if constant else []
        moves: dict[tuple[Expression, int, int], int] = {}
        for bit, indexes in targets.items():
            value, source, width = self._places[bit]
            mask = sum(1 << index for index in indexes)
            if len(indexes) > 2:
                terms.append(self.node("-{}&{}", self._gather_limb([bit]), mask))
            else:
                for index in indexes:
                    move = (value, index - source, width)
                    moves[move] = moves.get(move, 0) | 1 << index
        for (value, distance, width), mask in moves.items():
            if distance:
                value = self.node("{}<<{}" if distance > 0 else "{}>>{}", value, abs(distance))
            moved = (ones(width) << LIMB + distance >> LIMB) & ones(LIMB)
            terms.append(value if mask == moved else self.node("{}&{}", value, mask))
        return self._fold("{}|{}", terms)

    def _fold(self, template: str, terms: Sequence[Expression]) -> Expression:
        return reduce(lambda a, b: self.node(template, a, b), terms) if terms else 0

    def _operand(self, cell: Cell, port: str, width: int | None = None) -> list[Expression]:
        bits = cell.inputs[port]
        if width is None:
            return self.gather(bits)
        fill = bits[-1] if bits and cell.number(f"{port}_SIGNED") else "0"
        return self.gather([*bits, *[fill] * (width - len(bits))][:width])

    def _cut(self, value: Expression, width: int) -> Expression:
        return value if width >= LIMB else self.node("{}&{}", value, ones(width))

    def _any(self, values: Sequence[Expression]) -> Expression:
        return self.node("(u64)({}!=0)", self._fold("{}|{}", values))

    def add(self, cell: Cell) -> None:
        """Define a cell's output. Its inputs must be defined already."""
        result = cell.outputs["Y"]
        self.define(result, self._evaluate(cell, len(result)))

    def _evaluate(self, cell: Cell, width: int) -> Sequence[Expression]:
        kind, node = cell.type, self.node
        if kind in ("$mux", "$_MUX_", "$pmux"):
            value = self._operand(cell, "A")
            for index, bit in enumerate(cell.inputs["S"]):
                (chosen,) = self.gather([bit])
                option = self.gather(cell.inputs["B"][index * width :][:width])
                pairs = zip(option, value, strict=True)
                value = [a if a == b else node("{}?{}:{}", chosen, a, b) for a, b in pairs]
            return value
        if kind in BITWISE:
            inverts = "B" not in cell.inputs
            b = self.gather(["1"] * width) if inverts else self._operand(cell, "B", width)
            return [
                node(BITWISE[kind], *pair)
                for pair in zip(self._operand(cell, "A", width), b, strict=True)
            ]
        if kind in ARITHMETIC:
            operands = [self._operand(cell, port, width)[0] for port in sorted(cell.inputs)]
            return [self._cut(node(ARITHMETIC[kind], *operands), width)]
        if kind in ORDERING:
            cast = "(int64_t)" if cell.number("A_SIGNED") else ""
            operands = [self._operand(cell, port, LIMB)[0] for port in "AB"]
            return [node(f"(u64)({cast}{{}}{ORDERING[kind]}{cast}{{}})", *operands)]
        if kind == "$shl":
            operands = [self._operand(cell, "A", width)[0], self._operand(cell, "B", LIMB)[0]]
            return [self._cut(node("shift_left({},{})", *operands), width)]
        if kind in ("$shr", "$shift"):
            table = self._operand(cell, "A", max(width, len(cell.inputs["A"])))
            call = f"window((const u64[]){{{{{','.join(['{}'] * len(table))}}}}},{len(table)},{{}})"
            return [self._cut(node(call, *table, self._operand(cell, "B", LIMB)[0]), width)]
        return [self._predicate(cell)]

    def _predicate(self, cell: Cell) -> Expression:
        def differ() -> Expression:
            width = max(map(len, cell.inputs.values()))
            pairs = zip(*(self._operand(cell, port, width) for port in "AB"), strict=True)
            return self._any([self.node("{}^{}", *pair) for pair in pairs])

        def nonzero(port: str = "A") -> Expression:
            return self._any(self._operand(cell, port))

        def any_low() -> Expression:
            bits = cell.inputs["A"]
            pairs = zip(self.gather(bits), self.gather(["1"] * len(bits)), strict=True)
            return self._any([self.node("{}^{}", *pair) for pair in pairs])

        predicates: dict[str, Callable[[], Expression]] = {
            "$ne": differ,
            "$eq": lambda: self.node("{}^1", differ()),
            "$reduce_or": nonzero,
            "$reduce_bool": nonzero,
            "$logic_not": lambda: self.node("{}^1", nonzero()),
            "$logic_and": lambda: self.node("{}&{}", nonzero(), nonzero("B")),
            "$logic_or": lambda: self.node("{}|{}", nonzero(), nonzero("B")),
            "$reduce_and": lambda: self.node("{}^1", any_low()),
            "$reduce_xor": lambda: self.node(
                "(u64)__builtin_parityll({})", self._fold("{}^{}", self._operand(cell, "A"))
            ),
        }
        if cell.type not in predicates:
            raise ValueError(f"the simulator cannot run a {cell.type} cell, in {cell.scope!r}")
        return predicates[cell.type]()
