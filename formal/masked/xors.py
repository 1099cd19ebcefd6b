"""A logic in which adders and choices are the same bits, in whichever way they were written."""

from ..logic.gates import TRUE


class Xors:
    """A bit is a sum of variables and of products of two sums, with a bit of the integer for each.

    Equal bits are equal functions. Products are not multiplied out, so the converse may fail. But
    any two of a, b and a ^ b give one product, negated or not, and so do all forms of a majority.
    It suits some ten thousand products.
    """

    def __init__(self) -> None:
        self._terms = 0
        self._products: dict[tuple[int, int], int] = {}

    def variable(self) -> int:
        self._terms += 1
        return 1 << self._terms

    def xor(self, a: int, b: int) -> int:
        return a ^ b

    def and_(self, a: int, b: int) -> int:
        if a <= TRUE or b <= TRUE:
            return a * b
        if a & 1:
            return self.and_(a ^ 1, b) ^ b
        if b & 1:
            return self.and_(a, b ^ 1) ^ a
        if a == b:
            return a
        low, high = sorted((a, b))
        if (third := a ^ b) < high:
            return self.and_(low, third) ^ low
        product = self._products.get((low, high))
        if product is None:
            product = self._products[low, high] = self.variable()
        return product

    def mux(self, choice: int, high: int, low: int) -> int:
        return low ^ self.and_(choice, high ^ low)
