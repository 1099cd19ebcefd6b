"""Yosys's combinational cells as one-bit gates."""

from collections.abc import Callable, Sequence

from ...tools.netlist import Bit, Cell
from .gates import ONE, ZERO, Gates

Nodes = list[int]


class Cells:
    """``nets`` has the node of each net. One that nothing drives is zero."""

    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        self.nets: dict[Bit, int] = {"1": ONE}

    def nodes(self, bits: Sequence[Bit]) -> Nodes:
        return [self.nets.get(bit, ZERO) for bit in bits]

    def add(self, cell: Cell) -> None:
        """Define a cell's output. Its inputs must be defined already."""
        bits = cell.outputs["Y"]
        self.nets.update(zip(bits, self._evaluate(cell, len(bits)), strict=False))

    def _operand(self, cell: Cell, port: str, width: int | None = None) -> Nodes:
        nodes = self.nodes(cell.inputs.get(port, ()))
        if width is None or width == len(nodes):
            return nodes
        fill = nodes[-1] if nodes and cell.number(f"{port}_SIGNED") else ZERO
        return [*nodes, *[fill] * (width - len(nodes))][:width]

    def _sum(self, a: Nodes, b: Nodes, carry: int = ZERO) -> Nodes:
        gates, total = self._gates, []
        for x, y in zip(a, b, strict=True):
            half = gates.xor(x, y)
            total.append(gates.xor(half, carry))
            carry = gates.mux(half, x, carry)
        return total

    def _difference(self, a: Nodes, b: Nodes) -> Nodes:
        return self._sum(a, [*map(self._gates.invert, b)], ONE)

    def _product(self, a: Nodes, b: Nodes) -> Nodes:
        total = [ZERO] * len(a)
        for place, bit in enumerate(b):
            row = [self._gates.both(bit, x) for x in a[: len(a) - place]]
            total[place:] = self._sum(total[place:], row)
        return total

    def _shifted(self, value: Nodes, distance: Nodes, width: int) -> Nodes:
        """To the right, by the longest steps first, so that little is shifted in vain."""
        for place, bit in reversed([*enumerate(distance)]):
            step = 1 << place
            value = [
                self._gates.mux(bit, value[i], value[i + step] if i + step < len(value) else ZERO)
                for i in range(min(len(value), width + step - 1))
            ]
        return value

    def _evaluate(self, cell: Cell, width: int) -> Nodes:
        gates, kind = self._gates, cell.type.strip("$_").lower()
        a, b = self._operand(cell, "A", width), self._operand(cell, "B", width)
        match kind:
            case "mux" | "pmux":
                options = self._operand(cell, "B")
                for index, select in enumerate(self._operand(cell, "S")):
                    a = [*map(gates.mux, [select] * width, a, options[index * width :][:width])]
                return a
            case "and" | "or" | "xor":
                return [*map({"and": gates.both, "or": gates.either, "xor": gates.xor}[kind], a, b)]
            case "not":
                return [*map(gates.invert, a)]
            case "add":
                return self._sum(a, b)
            case "sub":
                return self._difference(a, b)
            case "neg":
                return self._difference([ZERO] * width, a)
            case "mul":
                return self._product(a, b)
            case "shl":
                return self._shifted(a[::-1], self._operand(cell, "B"), width)[::-1]
            case "shr" | "shift":
                table = self._operand(cell, "A", max(width, len(cell.inputs["A"])))
                return self._shifted(table, self._operand(cell, "B"), width)
        return [self._predicate(cell, kind)]

    def _predicate(self, cell: Cell, kind: str) -> int:
        gates, first, second = self._gates, self._operand(cell, "A"), self._operand(cell, "B")
        a, b = (self._operand(cell, port, 1 + max(len(first), len(second))) for port in "AB")
        predicates: dict[str, Callable[[], int]] = {
            "ne": lambda: gates.any(map(gates.xor, a, b)),
            "eq": lambda: gates.invert(gates.any(map(gates.xor, a, b))),
            "lt": lambda: self._difference(a, b)[-1],
            "gt": lambda: self._difference(b, a)[-1],
            "ge": lambda: gates.invert(self._difference(a, b)[-1]),
            "le": lambda: gates.invert(self._difference(b, a)[-1]),
            "reduce_or": lambda: gates.any(first),
            "reduce_bool": lambda: gates.any(first),
            "reduce_and": lambda: gates.tree(gates.both, first or [ONE]),
            "reduce_xor": lambda: gates.tree(gates.xor, first),
            "logic_not": lambda: gates.invert(gates.any(first)),
            "logic_and": lambda: gates.both(gates.any(first), gates.any(second)),
            "logic_or": lambda: gates.either(gates.any(first), gates.any(second)),
        }
        if kind not in predicates:
            raise ValueError(f"the simulator cannot run a {cell.type} cell, in {cell.scope!r}")
        return predicates[kind]()
