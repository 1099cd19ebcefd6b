"""A graph of one-bit gates. A node is a number, and greater than its operands."""

from collections.abc import Callable, Iterable
from enum import IntEnum

ZERO, ONE = 0, 1
_HOLD_DEPTH = 6


class Kind(IntEnum):
    """Up to ``SUM``, the instructions of ``kernel.c``, in its order."""

    END = 0
    OR = 1
    AND_OR = 2
    MUX = 3  # s ? b : a
    FIRST = 4  # the first lane, in all lanes
    READ = 5  # a memory's word; its operands are the memory and the address
    SUM = 6  # what `fuse` makes of the next two
    XOR = 7
    AND = 8
    BIT = 9  # of a memory's word
    SOURCE = 10


class Gates:
    """Equal gates are built once, and constants are folded."""

    def __init__(self) -> None:
        self.kinds = [Kind.SOURCE, Kind.SOURCE]
        self.operands: list[tuple[int, ...]] = [(), ()]
        self._known: dict[tuple[int, ...], int] = {}

    def new(self, kind: Kind, *operands: int) -> int:
        self.kinds.append(kind)
        self.operands.append(operands)
        return len(self.kinds) - 1

    def _shared(self, kind: Kind, *operands: int) -> int:
        key = (kind, *operands)
        if (node := self._known.get(key)) is None:
            node = self._known[key] = self.new(kind, *operands)
        return node

    def xor(self, a: int, b: int) -> int:
        a, b = min(a, b), max(a, b)
        if a == ONE and self.kinds[b] is Kind.XOR and self.operands[b][0] == ONE:
            return self.operands[b][1]
        return ZERO if a == b else b if a == ZERO else self._shared(Kind.XOR, a, b)

    def invert(self, a: int) -> int:
        return self.xor(a, ONE)

    def both(self, a: int, b: int) -> int:
        a, b = min(a, b), max(a, b)
        return a if a in (ZERO, b) else b if a == ONE else self._shared(Kind.AND, a, b)

    def either(self, a: int, b: int) -> int:
        a, b = min(a, b), max(a, b)
        return a if a in (ONE, b) else b if a == ZERO else self._shared(Kind.OR, a, b)

    def mux(self, select: int, a: int, b: int) -> int:
        """``b`` if ``select``, otherwise ``a``."""
        if select == ZERO or a == b:
            return a
        if select == ONE:
            return b
        if max(a, b) == ONE:
            return self.xor(select, a)
        if b <= ONE and self.kinds[a] is Kind.MUX and self.operands[a][2] == b:  # two resets
            inner, a, _ = self.operands[a]
            select = self.either(select, inner)
        return self._shared(Kind.MUX, select, a, b)

    def any(self, nodes: Iterable[int]) -> int:
        return self.tree(self.either, nodes)

    @staticmethod
    def tree(gate: Callable[[int, int], int], nodes: Iterable[int]) -> int:
        """Balanced, so that the gates of a level do not wait for each other."""
        level = list(nodes) or [ZERO]
        while len(level) > 1:
            level = [*map(gate, level[::2], level[1::2]), *level[len(level) & ~1 :]]
        return level[0]

    def without_hold(self, node: int, held: int, depth: int = _HOLD_DEPTH) -> tuple[int, int]:
        """An enable and a value such that ``node`` is ``mux(enable, held, value)``."""
        if node == held:
            return ZERO, ZERO
        if not depth or self.kinds[node] is not Kind.MUX:
            return ONE, node
        select, *arms = self.operands[node]
        (on_a, a), (on_b, b) = (self.without_hold(arm, held, depth - 1) for arm in arms)
        if on_a == on_b == ONE:
            return ONE, node
        value = b if on_a == ZERO else a if on_b == ZERO else self.mux(select, a, b)
        return self.mux(select, on_a, on_b), value

    def without_clear(self, node: int) -> tuple[int, int]:
        """A gate and a value such that ``node`` is ``mux(gate, ZERO, value)``."""
        gate = ONE
        while self.kinds[node] is Kind.MUX and ZERO in self.operands[node]:
            select, a, b = self.operands[node]
            gate, node = self.both(gate, select if a == ZERO else self.invert(select)), a or b
        return gate, node
