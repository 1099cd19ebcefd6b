"""Three kinds of Boolean logic. In each a bit is an integer, and ``bit ^ 1`` is its negation."""

from collections.abc import Callable, Container, Iterable
from typing import Protocol

FALSE, TRUE = 0, 1
VARIABLE, AND, XOR, MUX = range(4)
UNKNOWN = 2

_LONGEST_SUM = 256


class Logic(Protocol):
    def variable(self) -> int: ...

    def and_(self, a: int, b: int) -> int: ...

    def xor(self, a: int, b: int) -> int: ...

    def mux(self, choice: int, high: int, low: int) -> int: ...


class Circuit:
    """A graph in which equal gates are one node. A bit is twice its node, plus 1 if negated.

    So are XORs of the same terms, however they were grouped: solvers stall on proving that.
    """

    def __init__(self) -> None:
        self.nodes: list[tuple[int, ...]] = [(VARIABLE,)]
        self._known: dict[tuple[int, ...] | frozenset[int], int] = {}
        self._terms: dict[int, frozenset[int]] = {}

    def variable(self) -> int:
        self.nodes.append((VARIABLE,))
        return 2 * len(self.nodes) - 2

    def _gate(self, node: tuple[int, ...]) -> int:
        bit = self._known.get(node)
        if bit is None:
            bit = self._known[node] = 2 * len(self.nodes)
            self.nodes.append(node)
        return bit

    def and_(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a in (TRUE, b):
            return b
        if a in (FALSE, b ^ 1):
            return FALSE
        return self._gate((AND, a, b))

    def xor(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a <= TRUE:
            return a ^ b
        negated, a, b = (a ^ b) & 1, a & ~1, b & ~1
        if (bit := self._known.get((XOR, a, b))) is not None:
            return bit ^ negated
        terms = (self._terms.get(a) or frozenset([a])) ^ (self._terms.get(b) or frozenset([b]))
        if len(terms) < 2:
            return sum(terms) ^ negated
        bit = self._known.get(terms)
        if bit is None:
            bit = self._known[terms] = self._gate((XOR, a, b))
            if len(terms) <= _LONGEST_SUM:
                self._terms[bit] = terms
        return bit ^ negated

    def mux(self, choice: int, high: int, low: int) -> int:
        if choice & 1:
            choice, high, low = choice ^ 1, low, high
        if choice == FALSE or high == low:
            return low
        if low <= TRUE:
            return self.and_(choice, high ^ low) ^ low
        if high <= TRUE:
            return self.and_(choice ^ 1, high ^ low) ^ high
        if high == low ^ 1:
            return self.xor(choice, low)
        return self._gate((MUX, choice, high ^ low & 1, low & ~1)) ^ low & 1

    def cone(self, bits: Iterable[int], beyond: Container[int] = ()) -> list[int]:
        """The nodes that ``bits`` depend on, each after its operands, stopping at ``beyond``."""
        found: set[int] = set()
        pending = [bit >> 1 for bit in bits]
        while pending:
            index = pending.pop()
            if index and index not in found and index not in beyond:
                found.add(index)
                pending += [bit >> 1 for bit in self.nodes[index][1:]]
        return sorted(found)

    def copy(
        self, bits: Iterable[int], into: Logic, copies: dict[int, int], leaf: Callable[[int], int]
    ) -> list[int]:
        """``bits`` in another logic. ``leaf`` gives the variables; ``copies`` is kept by node."""
        bits = list(bits)
        copies[0] = FALSE
        builders: tuple[Callable[..., int], ...] = (leaf, into.and_, into.xor, into.mux)
        for index in self.cone(bits, copies):
            if index not in copies:  # `leaf` may have copied more
                kind, *operands = self.nodes[index]
                arguments = [copies[bit >> 1] ^ bit & 1 for bit in operands] or [2 * index]
                copies[index] = builders[kind](*arguments)
        return [copies[bit >> 1] ^ bit & 1 for bit in bits]


class Ternary:
    """Zero, one, or unknown. Anything above one is unknown, and no two such are related."""

    def variable(self) -> int:
        return UNKNOWN

    def and_(self, a: int, b: int) -> int:
        return a and b and (TRUE if a == b == TRUE else UNKNOWN)

    def xor(self, a: int, b: int) -> int:
        return a ^ b if a | b <= TRUE else UNKNOWN

    def mux(self, choice: int, high: int, low: int) -> int:
        if choice <= TRUE:
            return high if choice else low
        return high if high == low else UNKNOWN


class Polynomials:
    """Sums of products over GF(2). Equal functions are equal integers: a bit for each product."""

    def __init__(self) -> None:
        self._products = [0]  # each a mask of variables
        self._places = {0: 0}
        self._variables = 0

    def _monomial(self, product: int) -> int:
        if product not in self._places:
            self._places[product] = len(self._products)
            self._products.append(product)
        return 1 << self._places[product]

    def _expand(self, a: int) -> list[int]:
        return [self._products[place] for place in range(a.bit_length()) if a >> place & 1]

    def variable(self) -> int:
        self._variables += 1
        return self._monomial(1 << self._variables)

    def and_(self, a: int, b: int) -> int:
        if min(a, b) <= TRUE:
            return a * b
        total, factors = 0, self._expand(b)
        for left in self._expand(a):
            for right in factors:
                total ^= self._monomial(left | right)
        return total

    def xor(self, a: int, b: int) -> int:
        return a ^ b

    def mux(self, choice: int, high: int, low: int) -> int:
        return low ^ self.and_(choice, high ^ low)
