"""A logic in which what does not matter costs nothing."""

from ..logic.gates import FALSE, TRUE, Logic
from ..logic.word import Word


class Unknowns:
    """Another logic, with a third value for any bit at all. That is what ``variable`` gives.

    So in a ``Simulation`` all is unknown but the ``symbols`` that are put in. A result that has no
    unknown bit is the same whatever the rest is, such as the other steps in a pipeline.
    """

    def __init__(self, exact: Logic) -> None:
        self._exact, self._unknown = exact, exact.variable()
        self._unknowns = frozenset((self._unknown, self._unknown ^ 1))

    def symbols(self, width: int) -> Word:
        return Word(self, Word.unknown(self._exact, width).bits)

    def variable(self) -> int:
        return self._unknown

    def and_(self, a: int, b: int) -> int:
        if a in self._unknowns or b in self._unknowns:
            return FALSE if FALSE in (a, b) else self._unknown
        return self._exact.and_(a, b)

    def xor(self, a: int, b: int) -> int:
        if a in self._unknowns or b in self._unknowns:
            return self._unknown
        return self._exact.xor(a, b)

    def mux(self, choice: int, high: int, low: int) -> int:
        if choice <= TRUE or high == low:
            return high if choice else low
        if self._unknowns.isdisjoint((choice, high, low)):
            return self._exact.mux(choice, high, low)
        return self._unknown
