"""Integers whose bits are symbolic. They never overflow, so plain Python runs on them unchanged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import reduce
from operator import and_, or_
from typing import Any, TypeVar, Union

from .gates import FALSE, TRUE, Logic

Number = Union["Word", int]
_Result = TypeVar("_Result")
_DECIDE: ContextVar[Callable[["Word"], bool]] = ContextVar("decide")


class Word:
    """``bits`` from the lowest up, and then ``sign`` for ever.

    The operators are Python's, but for ``~``, which negates a condition. Slices take bits.
    """

    __slots__ = ("bits", "logic", "sign")

    def __init__(self, logic: Logic, bits: Iterable[int], sign: int = FALSE) -> None:
        self.logic, self.bits, self.sign = logic, list(bits), sign

    @classmethod
    def unknown(cls, logic: Logic, width: int) -> "Word":
        return cls(logic, [logic.variable() for _ in range(width)])

    @classmethod
    def of(cls, logic: Logic, value: Number) -> "Word":
        if isinstance(value, Word):
            return value
        width = value.bit_length()
        digits = f"{value % (1 << width):0{width}b}"[::-1][:width]
        return cls(logic, map(int, digits), int(value < 0))

    def low(self, width: int) -> list[int]:
        return self.bits[:width] + [self.sign] * (width - len(self.bits))

    @property
    def value(self) -> int | None:
        """The number, if it is a constant."""
        if max(self.bits, default=FALSE) > TRUE or self.sign > TRUE:
            return None
        return int("".join(map(str, self.bits[::-1])) or "0", 2) - (self.sign << len(self.bits))

    @property
    def nonzero(self) -> int:
        """The bit that says so."""
        zero = [bit ^ 1 for bit in (*self.bits, self.sign) if bit != FALSE] or [TRUE]
        while len(zero) > 1:
            zero = [*map(self.logic.and_, zero[::2], zero[1::2]), *zero[len(zero) & ~1 :]]
        return zero[0] ^ 1

    def _trimmed(self, bits: list[int], sign: int = FALSE) -> "Word":
        while bits and bits[-1] == sign <= TRUE:
            bits.pop()
        return Word(self.logic, bits, sign)

    def _bitwise(self, gate: Callable[[int, int], int], other: Number) -> "Word":
        if not isinstance(other, Word | int):
            return NotImplemented
        other = Word.of(self.logic, other)
        width = max(len(self.bits), len(other.bits))
        pairs = zip(self.low(width), other.low(width), strict=True)
        # Most bits of wide operands meet a zero, which needs no call.
        if gate(FALSE, TRUE):
            bits = [gate(a, b) if a and b else a or b for a, b in pairs]
        else:
            bits = [a and b and gate(a, b) for a, b in pairs]
        return self._trimmed(bits, gate(self.sign, other.sign))

    def _sum(self, other: Number, *, negated: int) -> "Word":
        logic, other = self.logic, Word.of(self.logic, other)
        width = max(len(self.bits), len(other.bits)) + 2
        carry, bits = negated, []
        for a, b in zip(self.low(width), other.low(width), strict=True):
            differ = logic.xor(a, b ^ negated)
            bits.append(logic.xor(differ, carry))
            carry = logic.mux(differ, carry, a)
        return self._trimmed(bits[:-1], bits[-1])

    def __and__(self, other: Number) -> "Word":
        return self._bitwise(self.logic.and_, other)

    def __or__(self, other: Number) -> "Word":
        return self._bitwise(lambda a, b: self.logic.and_(a ^ 1, b ^ 1) ^ 1, other)

    def __xor__(self, other: Number) -> "Word":
        return self._bitwise(self.logic.xor, other)

    def __invert__(self) -> "Word":
        return Word(self.logic, [self.nonzero ^ 1])

    def __add__(self, other: Number) -> "Word":
        return self._sum(other, negated=FALSE)

    def __sub__(self, other: Number) -> "Word":
        return self._sum(other, negated=TRUE)

    def __rsub__(self, other: int) -> "Word":
        return Word.of(self.logic, other) - self

    def __neg__(self) -> "Word":
        if len(self.bits) == 1 and self.sign == FALSE:
            return Word(self.logic, [], self.bits[0])
        return 0 - self

    def __mul__(self, other: Number) -> "Word":
        return [Word(self.logic, []), *partial_products(self, other)][-1]

    def __divmod__(self, other: Number) -> tuple["Word", "Word"]:
        if isinstance(other, int) and other.bit_count() == 1:
            return self >> other.bit_length() - 1, self & other - 1
        return [(Word(self.logic, []), self), *long_division(self, other)][-1]

    def __floordiv__(self, other: Number) -> "Word":
        return divmod(self, other)[0]

    def __mod__(self, other: Number) -> "Word":
        return divmod(self, other)[1]

    def _shifted(self, shift: Callable[["Word", int], "Word"], amount: "Word") -> "Word":
        for place, bit in enumerate(_unsigned(amount)):
            self = choose(Word(self.logic, [bit]), shift(self, 1 << place), self)
        return self

    def __lshift__(self, amount: Number) -> "Word":
        if isinstance(amount, Word):
            return self._shifted(Word.__lshift__, amount)
        return Word(self.logic, [FALSE] * amount + self.bits, self.sign)

    def __rlshift__(self, other: int) -> "Word":
        return Word.of(self.logic, other) << self

    def __rshift__(self, amount: Number) -> "Word":
        if isinstance(amount, Word):
            return self._shifted(Word.__rshift__, amount)
        return Word(self.logic, self.bits[amount:], self.sign)

    __rand__, __ror__, __rxor__, __radd__, __rmul__ = __and__, __or__, __xor__, __add__, __mul__

    def __eq__(self, other: Number) -> "Word":  # type: ignore[override]
        return ~(self ^ other)

    def __ne__(self, other: Number) -> "Word":  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Number) -> "Word":
        return Word(self.logic, [(self - other).sign])

    def __gt__(self, other: Number) -> "Word":
        return Word(self.logic, [(Word.of(self.logic, other) - self).sign])

    def __le__(self, other: Number) -> "Word":
        return ~(self > other)

    def __ge__(self, other: Number) -> "Word":
        return ~(self < other)

    def __bool__(self) -> bool:
        if (bit := self.nonzero) <= TRUE:
            return bool(bit)
        if (decide := _DECIDE.get(None)) is None:
            raise TypeError("a branch depends on a symbolic value")
        return decide(Word(self.logic, [bit]))

    def __getitem__(self, place: int | slice) -> "Word":
        if isinstance(place, slice):
            bits = self.bits[place]
            missing = 0 if place.stop is None else place.stop - (place.start or 0) - len(bits)
            return Word(self.logic, bits + [self.sign] * missing)
        return Word(self.logic, [self.bits[place] if place < len(self.bits) else self.sign])

    def __iter__(self) -> Iterator["Word"]:
        return (Word(self.logic, [bit]) for bit in _unsigned(self))

    def pieces(self, width: int) -> list["Word"]:
        return [self[start : start + width] for start in range(0, len(self.bits), width)]

    def to_bytes(self, size: int, order: str) -> list["Word"]:
        if (self >> 8 * size).nonzero != FALSE:
            raise OverflowError(f"the number may not fit in {size} bytes")
        return self[: 8 * size].pieces(8)[:: {"little": 1, "big": -1}[order]]

    def pick(self, index: Number, width: int = 1) -> "Word":
        """Piece ``index``, of pieces of ``width`` bits."""
        if isinstance(index, int):
            return self[index * width : (index + 1) * width]
        return select(index, self.pieces(width))

    def signed(self, width: int) -> "Word":
        """The low ``width`` bits, read as two's complement."""
        *bits, sign = self.low(width)
        return Word(self.logic, bits, sign)


def _unsigned(word: Word) -> list[int]:
    if word.sign != FALSE:
        raise TypeError("this needs a number that cannot be negative")
    return word.bits


def partial_products(a: Word, b: Number) -> Iterator[Word]:
    """``a`` times the lowest bit of ``b``, times its lowest two, and so on."""
    total = Word(a.logic, [])
    for place, bit in enumerate(Word.of(a.logic, b)):
        total += (a & -bit) << place
        yield total


def long_division(a: Word, b: Number) -> Iterator[tuple[Word, Word]]:
    """The quotient and the remainder so far, after each bit of the quotient from the highest."""
    quotient = Word(a.logic, [])
    for place in reversed(range(len(_unsigned(a)))):
        rest = a - (b << place)
        quotient |= (rest >= 0) << place
        a = choose(rest >= 0, rest, a)[: len(a.bits)]
        yield quotient, a


def choose(condition: Number, yes: Any, no: Any) -> Any:
    """``yes if condition else no``, without a branch."""
    if not isinstance(condition, Word):
        return yes if condition else no
    logic, choice = condition.logic, condition.nonzero
    high, low = Word.of(logic, yes), Word.of(logic, no)
    width = max(len(high.bits), len(low.bits)) + 1
    pairs = zip(high.low(width), low.low(width), strict=True)
    *bits, sign = (logic.mux(choice, a, b) for a, b in pairs)
    return Word(logic, bits, sign)


def select(index: Word, options: Iterable[Number]) -> Word:
    """``options[index]``, and zero for an index that there is not."""
    level = list(options) or [0]
    for bit in index[:]:
        pairs = zip(level[::2], [*level[1::2], 0], strict=False)
        level = [choose(bit, high, low) for low, high in pairs]
    return choose(index < 0, 0, level[0])


def lookup(index: Number, options: Sequence[Any]) -> Any:
    """As ``select``, but the index may be an integer too."""
    return select(index, options) if isinstance(index, Word) else options[index]


def least(a: Any, b: Any) -> Any:
    return choose(a < b, a, b)


def every(conditions: Iterable[Any]) -> Any:
    return reduce(and_, conditions, True)


def some(conditions: Iterable[Any]) -> Any:
    return reduce(or_, conditions, False)


def parity(word: Word) -> Word:
    return Word(word.logic, [reduce(word.logic.xor, _unsigned(word), FALSE)])


def join(words: Sequence[Word], width: int = 1) -> Word:
    """``words`` of ``width`` bits each as one, the first lowest."""
    return Word(words[0].logic, [bit for word in words for bit in word.low(width)])


def branches(run: Callable[[], _Result]) -> list[tuple[Any, _Result]]:
    """Run code that branches on symbolic values, down every path. Gives each path's condition."""
    paths: list[tuple[Any, _Result]] = []
    pending: list[list[bool]] = [[]]
    plan: list[bool] = []
    taken: list[Word] = []

    def decide(condition: Word) -> bool:
        if len(taken) == len(plan):
            pending.append([*plan, False])
            plan.append(True)
        choice = plan[len(taken)]
        taken.append(condition if choice else ~condition)
        return choice

    token = _DECIDE.set(decide)
    try:
        while pending:
            plan[:], taken[:] = pending.pop(), []
            result = run()
            paths.append((every(taken), result))
    finally:
        _DECIDE.reset(token)
    return paths


def merged(run: Callable[[], Sequence[Number]]) -> list[Word]:
    """What code with branches gives, whichever path it takes."""
    (_, results), *others = branches(run)
    for condition, theirs in others:
        results = [choose(condition, a, b) for a, b in zip(theirs, results, strict=True)]
    return list(results)  # type: ignore[arg-type]
