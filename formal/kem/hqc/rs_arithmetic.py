"""Field arithmetic in the form that the Reed-Solomon hardware has it.

A solver stalls on two multipliers of different forms. Polynomials compare them at once.
"""

from collections.abc import Sequence
from functools import reduce
from operator import xor
from typing import Any

from mc_hw.spec import Field

from ...logic.gates import FALSE, Polynomials
from ...logic.word import Number, Word, select
from ..verdicts import Refuted


def check_identity(claim: str, ours: Sequence[Any], specified: Sequence[Any]) -> None:
    """That two vectors of words over ``Polynomials`` are the same function."""
    differences = [a ^ b for a, b in zip(ours, specified, strict=True)]
    if any(bit != FALSE for word in differences for bit in (*word.bits, word.sign)):
        raise Refuted(f"it is not so that {claim}")


def unknowns(field: Field, count: int) -> list[Word]:
    """Elements over ``Polynomials``."""
    logic = Polynomials()
    return [Word.unknown(logic, field.bits) for _ in range(count)]


def unreduced(field: Field, a: Any, b: Any) -> Any:
    """The product of two elements as polynomials."""
    return reduce(xor, ((a & -(b >> place & 1)) << place for place in range(field.bits)))


def reduced(field: Field, polynomial: Any) -> Any:
    """The element that a sum of ``unreduced`` products stands for."""
    mask = (1 << field.bits) - 1
    return polynomial & mask ^ field.multiply(field.modulus & mask, polynomial >> field.bits)


class HornerField(Field):
    """The same field, with products by Horner's rule and inverses from a table."""

    def __init__(self, field: Field, digit_bits: int) -> None:
        super().__init__(field.modulus)
        self._field, self._digit_bits = field, digit_bits
        a, b, c, d = unknowns(field, 4)
        check_identity("Horner's rule multiplies", [self.multiply(a, b)], [field.multiply(a, b)])
        total = 0
        for step in range(field.bits // digit_bits):
            total = self.accumulate(total, [self.digit(a, step), self.digit(b, step)], [c, d])
        check_identity("digit by digit is `combine`", [total], field.combine([a, b], [[c], [d]]))

    def digit(self, scalar: Word, step: Number) -> Word:
        """From the highest down."""
        return self.top_digit(self.shifted(scalar, step))

    def shifted(self, scalar: Word, step: Number) -> Word:
        return (scalar << step * self._digit_bits)[: self.bits]

    def top_digit(self, scalar: Word) -> Word:
        return scalar[self.bits - self._digit_bits : self.bits]

    def accumulate(self, total: Any, digits: Sequence[Word], factors: Sequence[Any]) -> Any:
        """One step: ``total`` moves up by a digit, and each digit adds its multiple of a factor."""
        for place in reversed(range(len(digits[0].bits))):
            total = self._field.multiply(0b10, total)
            for digit, factor in zip(digits, factors, strict=True):
                total ^= factor & -digit[place]
        return total

    def multiply(self, a: Any, b: Any) -> Any:
        return self.accumulate(0, [b[: self.bits]], [a])

    def inverse(self, a: Any) -> Any:
        return select(a, map(self._field.inverse, range(1 << self.bits)))
