"""Algebraic normal forms, in which logic that is heavy with XORs needs no solver."""

from collections.abc import Iterable, Sequence

from ..logic.gates import FALSE, TRUE

Pattern = tuple[frozenset[frozenset[int]], ...]
"""Sums of products of variables, which are numbered from 0. The empty product is 1."""


class Anf:
    """Sums of products over GF(2). Equal functions are equal integers, and ``bit ^ 1`` negates.

    Unlike ``Polynomials``, it stays quick with millions of variables, as long as each sum is short.
    It forgets nothing, so take a new one for each step of a long proof.
    """

    def __init__(self) -> None:
        self._last = FALSE
        # A term is a variable's bit, or a negative number for a product of several.
        self._sums: dict[int, frozenset[int]] = {FALSE: frozenset()}
        self._bits: dict[frozenset[int], int] = {frozenset(): FALSE}
        self._factors: dict[int, frozenset[int]] = {}
        self._products: dict[frozenset[int], int] = {}

    def variable(self) -> int:
        self._last += 2
        return self._last

    def _terms(self, bit: int) -> frozenset[int]:
        """All but the constant."""
        terms = self._sums.get(bit & ~1)
        return frozenset((bit & ~1,)) if terms is None else terms

    def _sum(self, terms: frozenset[int]) -> int:
        if len(terms) == 1 and (variable := min(terms)) > 0:
            return variable
        bit = self._bits.get(terms)
        if bit is None:
            bit = self._bits[terms] = self.variable()
            self._sums[bit] = terms
        return bit

    def _variables(self, term: int) -> frozenset[int]:
        return self._factors[term] if term < 0 else frozenset((term,))

    def _product(self, variables: frozenset[int]) -> int:
        if len(variables) == 1:
            return min(variables)
        term = self._products.get(variables)
        if term is None:
            term = self._products[variables] = ~len(self._products)
            self._factors[term] = variables
        return term

    def xor(self, a: int, b: int) -> int:
        if a <= TRUE or b <= TRUE:
            return a ^ b
        return self._sum(self._terms(a) ^ self._terms(b)) ^ (a ^ b) & 1

    def and_(self, a: int, b: int) -> int:
        if a <= TRUE or b <= TRUE:
            return a * b
        left, right, total = self._terms(a), self._terms(b), set[int]()
        others = [self._variables(term) for term in right]
        for ours in map(self._variables, left):
            for theirs in others:
                total ^= {self._product(ours | theirs)}
        if a & 1:
            total ^= right
        if b & 1:
            total ^= left
        return self._sum(frozenset(total)) ^ a & b & 1

    def mux(self, choice: int, high: int, low: int) -> int:
        if choice <= TRUE:
            return high if choice else low
        return self.xor(low, self.and_(choice, self.xor(high, low)))

    def support(self, bits: Iterable[int]) -> set[int]:
        """The variables that they depend on."""
        return {v for bit in bits for term in self._terms(bit) for v in self._variables(term)}

    def pattern(self, bits: Sequence[int]) -> Pattern:
        """What is left if variables have no names. Bits of one pattern can take the same values."""
        numbers = {variable: n for n, variable in enumerate(sorted(self.support(bits)))}

        def products(bit: int) -> Iterable[frozenset[int]]:
            yield from [frozenset()] * (bit & 1)
            for term in self._terms(bit):
                yield frozenset(numbers[variable] for variable in self._variables(term))

        return tuple(frozenset(products(bit)) for bit in bits)

    def instance(self, pattern: Pattern) -> list[int]:
        """Bits of that pattern, in new variables."""
        numbers = {number for products in pattern for product in products for number in product}
        variables = {number: self.variable() for number in sorted(numbers)}

        def bit(products: frozenset[frozenset[int]]) -> int:
            factors = (frozenset(variables[n] for n in product) for product in products if product)
            return self._sum(frozenset(map(self._product, factors))) ^ (frozenset() in products)

        return [bit(products) for products in pattern]
