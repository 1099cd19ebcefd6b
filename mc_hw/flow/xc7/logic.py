"""Gates in a normal form, in which equal numbers mean equal functions.

The form ignores the order of a gate's inputs, inversions, buffers, constants, and inputs that are
repeated or have no effect. That is all that packing and routing may change. Gates that compute
one function in different ways stay different, so a comparison can only err towards an alarm.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from .circuit import HIGH, LOW, Gate, Net

# Twice a node's number, plus one if inverted. Node 0 is the constant, so LOW and HIGH stay.
Literal = int

_ALL = (1 << 64) - 1
COLUMNS = [sum(1 << row for row in range(64) if row >> k & 1) for k in range(6)]


def fix_input(table: int, place: int, value: int) -> int:
    """A table of six inputs that acts as if the one at ``place`` had this value."""
    half = (table >> (value << place)) & ~COLUMNS[place] & _ALL
    return half | half << (1 << place)


def depends_on(table: int, place: int) -> bool:
    return fix_input(table, place, 0) != fix_input(table, place, 1)


def substitute(table: int, inputs: Sequence[int]) -> int:
    """The table of six inputs that results if each input of ``table`` is such a table."""
    rows = [-(table >> row & 1) for row in range(1 << len(inputs))]
    for chooser in inputs:
        rows = [low ^ (low ^ high) & chooser for low, high in zip(*[iter(rows)] * 2, strict=True)]
    return rows[0] & _ALL


@lru_cache(maxsize=1 << 17)
def reduce_table(table: int, pattern: tuple[Literal, ...]) -> tuple[int, tuple[int, ...]]:
    """With inputs that are literals of the nodes 0 to 6: the nodes that matter, and their table."""
    columns = [0, *COLUMNS]
    wide = substitute(table, [columns[literal >> 1] ^ -(literal & 1) for literal in pattern])
    kept = tuple(place for place in range(6) if depends_on(wide, place))
    if kept != tuple(range(len(kept))):
        wide = substitute(wide, [COLUMNS[kept.index(k)] if k in kept else 0 for k in range(6)])
    return wide & (1 << (1 << len(kept))) - 1, tuple(place + 1 for place in kept)


def simplify(table: int, inputs: Sequence[Literal]) -> Gate:
    """The same function of distinct nodes, in rising order, that all have an effect."""
    nodes = sorted({0, *(literal >> 1 for literal in inputs)})
    pattern = tuple(2 * nodes.index(literal >> 1) + (literal & 1) for literal in inputs)
    table, kept = reduce_table(table, pattern)
    return Gate(table, tuple(nodes[place] for place in kept))


class Logic:
    """``nodes`` has a gate of earlier nodes for each, or ``None`` for a variable."""

    def __init__(self) -> None:
        self.nodes: list[Gate | None] = [None]
        self._known: dict[Gate, int] = {}

    def variable(self) -> Literal:
        self.nodes.append(None)
        return 2 * len(self.nodes) - 2

    def gate(self, table: int, inputs: Sequence[Literal]) -> Literal:
        table, nodes = simplify(table, inputs)
        inverted = table & 1
        if len(nodes) < 2:
            return 2 * sum(nodes) + inverted
        gate = Gate(table ^ ((1 << (1 << len(nodes))) - 1) * inverted, nodes)
        if gate not in self._known:
            self._known[gate] = len(self.nodes)
            self.nodes.append(gate)
        return 2 * self._known[gate] + inverted


class Literals(dict[Net, Literal]):
    """The literal of any net. One that no gate drives, or that closes a loop, is a variable."""

    def __init__(self, logic: Logic, gates: Mapping[Net, Gate]) -> None:
        super().__init__({LOW: LOW, HIGH: HIGH})
        self._logic, self._gates = logic, gates
        self.loops: list[Net] = []

    def __missing__(self, wanted: Net) -> Literal:
        stack, entered = [wanted], set()
        while stack:
            net = stack[-1]
            if net in self:
                stack.pop()
            elif (gate := self._gates.get(net)) is None:
                self[net] = self._logic.variable()
            elif not (lacking := [each for each in gate.inputs if each not in self]):
                self[net] = self._logic.gate(gate.table, [self[each] for each in gate.inputs])
            elif net in entered:
                self.loops.append(net)
                self[net] = self._logic.variable()
            else:
                entered.add(net)
                stack += lacking
        return self[wanted]


def loops_of(gates: Mapping[Net, Gate]) -> list[Net]:
    """A net of each loop among the gates."""
    literals = Literals(Logic(), gates)
    for net in gates:
        literals.__missing__(net)
    return literals.loops
