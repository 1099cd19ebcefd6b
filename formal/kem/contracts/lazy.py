"""Long numbers for the specification to run on, of which only the bits asked for are built."""

from collections.abc import Callable
from operator import and_, or_, xor

from ...logic.word import Number, Word


class Lazy:
    """A number that is not negative, as a function from a place to the bit there."""

    def __init__(self, bit_at: Callable[[Word], Word]) -> None:
        self._bit_at = bit_at

    @classmethod
    def of(cls, value: "Lazy | int") -> "Lazy":
        if isinstance(value, Lazy):
            return value
        if value < 0:
            raise ValueError("this needs a number that is not negative")
        return cls(lambda place: Word.of(place.logic, value).pick(place))

    def __getitem__(self, place: Word) -> Word:
        return self._bit_at(place)

    def __lshift__(self, amount: Number) -> "Lazy":
        return Lazy(lambda place: (place >= amount) & self[(place - amount)[:]])

    def __rshift__(self, amount: Number) -> "Lazy":
        return Lazy(lambda place: self[place + amount])

    def _bitwise(self, gate: Callable[[Word, Word], Word], other: "Lazy | int") -> "Lazy":
        return Lazy(lambda place: gate(self[place], Lazy.of(other)[place]))

    def __and__(self, other: "Lazy | int") -> "Lazy":
        return self._bitwise(and_, other)

    def __or__(self, other: "Lazy | int") -> "Lazy":
        return self._bitwise(or_, other)

    def __xor__(self, other: "Lazy | int") -> "Lazy":
        return self._bitwise(xor, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


class Distance:
    """An amount by which to shift a constant, so that the result is ``Lazy``."""

    def __init__(self, amount: Word) -> None:
        self._amount = amount

    def __rlshift__(self, value: int) -> Lazy:
        return Lazy.of(value) << self._amount
