"""Many values of a pipeline's inputs at once, for arithmetic on which solvers stall."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from .machine import Machine
from .word import Word

_NEGATED, _LINEAR, _FLAG_BITS = 1, 2, 2


class NotAsGiven(Exception):
    """A result depends on more than was given, or is not affine where it has to be."""


class _Tables:
    """A bit has its value in each case, and a flag if it depends on a linear input."""

    def variable(self) -> int:
        raise NotAsGiven("it depends on other signals")

    def and_(self, a: int, b: int) -> int:
        if min(a, b) <= _NEGATED:
            return a * b
        if a & b & _LINEAR:
            raise NotAsGiven("it is not affine")
        table = (_table(a) & _table(b)) ^ -(a & b & _NEGATED)
        return table << _FLAG_BITS | (a | b) & _LINEAR | a & b & _NEGATED

    def xor(self, a: int, b: int) -> int:
        return a ^ b | a & b & _LINEAR

    def mux(self, choice: int, high: int, low: int) -> int:
        return self.xor(low, self.and_(choice, self.xor(high, low)))


def _table(bit: int) -> int:
    return bit >> _FLAG_BITS ^ -(bit & _NEGATED)


class Cases:
    """Every value of ``tried`` bits, with each of ``linear`` bits alone and with none of them.

    That settles a function which is affine in the latter. A plane is an integer that has a signal's
    bit for each case; ``tried`` and ``linear`` are those of the inputs.
    """

    def __init__(self, *, tried: int = 0, linear: int = 0) -> None:
        values = 1 << tried
        self.count = values * (linear + 1)
        self.tried = [
            int(("1" * (1 << bit) + "0" * (1 << bit)) * (self.count >> bit + 1), 2)
            for bit in range(tried)
        ]
        self.linear = [((1 << values) - 1) << values * bit for bit in range(linear)]

    def later(
        self,
        machine: Machine,
        result: Word,
        cycles: int,
        *,
        tried: Iterable[tuple[Word, Sequence[int]]] = (),
        linear: Iterable[tuple[Word, Sequence[int]]] = (),
    ) -> list[int]:
        """The planes of ``result``, so many ``cycles`` after some registers had these planes."""
        given: Mapping[int, int] = {
            bit: plane << _FLAG_BITS | flag
            for registers, flag in ((tried, 0), (linear, _LINEAR))
            for word, planes in registers
            for bit, plane in zip(word.bits, planes, strict=True)
        }
        logic, copies = _Tables(), [dict[int, int]() for _ in range(cycles + 1)]

        def at(cycle: int, bits: Sequence[int]) -> list[int]:
            return machine.circuit.copy(bits, logic, copies[cycle], partial(leaf, cycle))

        def leaf(cycle: int, variable: int) -> int:
            if variable in (machine.next if cycle else given):
                return at(cycle - 1, [machine.next[variable]])[0] if cycle else given[variable]
            return logic.variable()

        return [_table(bit) & (1 << self.count) - 1 for bit in at(cycles, result.bits)]
