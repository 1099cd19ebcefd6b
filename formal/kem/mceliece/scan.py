"""The decoder's ``PolynomialEvaluator``: Chien's search, a chunk of the terms in each cycle."""

from collections.abc import Sequence
from functools import reduce
from operator import xor
from typing import Any, NamedTuple

from mc_hw.gates.gf.arithmetic import primitive
from mc_hw.spec import Field, McElieceParameters

from ...logic.word import Word, choose
from ..contracts.shapes import counted, falling, folded
from ..monitor import Monitor, Scope
from ..verdicts import Refuted
from ..watch import Watch
from .field import product, scaled
from .wiring import Tasks

_TERMS = "The terms are the coefficients, and take the steps of Chien's search"
_VALUES = "A value is the sum of its chunks, by Horner's rule in the point's inverse"


class Chien(NamedTuple):
    """The steps from one power of ``alpha`` to the next, on integers or on Words.

    A chunk has every ``folds``-th term. All chunks get the last one's powers of the point.
    """

    field: Field
    alpha: int
    folds: int

    def turned(self, terms: Sequence[Any]) -> list[Any]:
        """The first chunk goes to the back, for the next point."""
        field, folds, terms = self.field, self.folds, list(terms)
        for last in range(folds - 1, len(terms), folds):
            first, *others = terms[last + 1 - folds : last + 1]
            terms[last + 1 - folds : last + 1] = [
                *others,
                scaled(field, first, field.power(self.alpha, last)),
            ]
        return terms

    def moved(self, power: Any, exponent: int) -> Any:
        return scaled(self.field, power, self.field.power(self.alpha, exponent))

    def added(self, value: Any, divisor: Any, chunk_sum: Any) -> Any:
        """``divisor`` is the point's inverse, and zero for the first chunk."""
        return chunk_sum ^ product(self.field, value, divisor) if self.folds > 1 else chunk_sum


class Scan:
    offsets = (1,)

    def __init__(self, params: McElieceParameters, folds: int) -> None:
        self._params, self._folds, self._size = params, folds, params.t + -params.t % folds
        self._chien = Chien(params.field, primitive(params.field).power(1), folds)

    def prove(self, p: Monitor, hw: Scope, i: Watch, tasks: Tasks, scanned: Word) -> list[Word]:
        """Returns the rank."""
        params, folds, chien = self._params, self._folds, self._chien
        if len({params.field.power(chien.alpha, n) for n in range(1, params.q)}) != params.q - 1:
            raise Refuted("the search does not try each element once")
        scanning = p.ghost("scanning", 1)
        filling = hw.loaded >= params.t
        loads = i.moves | filling
        loaded, is_loaded = counted(p, hw, "loaded", self._size, loads)
        chunk, steps = counted(p, hw, "chunk", folds, scanning)
        number, ends = counted(p, hw, "scanned", params.q, steps)
        final, at_zero = chunk == folds - 1, number == params.q - 1
        scanning.set(1, is_loaded)
        scanning.set(0, ends)
        p.invariant(hw.scanning == scanning, i.word == choose(filling, 0, loaded))
        p.invariant(chunk == 0, number == 0, when=~scanning)
        p.invariant(loaded == 0, when=scanning)

        terms = folded(hw, "term", params.m, folds)[: self._size]
        shifted = [*terms[1:], choose(filling, 0, i.data)]
        for term, turned, new in zip(terms, chien.turned(terms), shifted, strict=True):
            p.becomes(_TERMS, term, choose(scanning, turned, choose(loads, new, term)))
        self._values(p, hw, terms[::folds], scanning & final & ~at_zero, chunk, at_zero)

        flight = [(hw.valid_in1, hw.zero), (hw.valid, hw.last)]
        p.becomes(_VALUES, hw.valid_in1, scanning & final)
        p.becomes(_VALUES, hw.zero, at_zero)
        is_behind = filling | scanning
        for valid, last in flight:
            p.invariant(is_behind != last, when=valid)
            is_behind |= valid & last
        p.invariant(is_behind == tasks.polynomial.fed & ~scanned)
        ending = [valid & last for valid, last in flight[::-1]]
        return [*ending, *falling(chunk), *falling(number), scanning, *falling(loaded), filling]

    def _values(
        self, p: Monitor, hw: Scope, front: Sequence[Word], moves: Word, chunk: Word, at_zero: Word
    ) -> None:
        """After q - 1 steps the point and its powers are back at 1, where the next scan begins."""
        chien, m, folds = self._chien, self._params.m, self._folds
        exponents = {"point": 1, "leading": self._params.t} | ({"inverse": -1} if folds > 1 else {})
        powers = {name: p.ghost(name, m, 1) for name in exponents}
        for name, power in powers.items():
            power.set(chien.moved(power, exponents[name]), moves)
            p.promise(_VALUES, hw[name] == power)
        leading = choose(~at_zero & (chunk == folds - 1), powers["leading"], 0)
        p.becomes(_VALUES, hw.outer, leading ^ choose(at_zero & (chunk != 0), 0, front[0]))
        total = hw.outer
        if len(front) > 1:
            groups = reduce(xor, (hw[f"group{n}"] for n in range(len(front)) if f"group{n}" in hw))
            p.becomes(_VALUES, groups, reduce(xor, front[1:]))
            total ^= choose(hw.zero, 0, groups)
        divisor = hw.divisor if folds > 1 else p.word(0)
        if folds > 1:
            p.becomes(_VALUES, divisor, choose(chunk != 0, powers["inverse"], 0))
        p.becomes(_VALUES, hw.value, chien.added(hw.value, divisor, total))
        p.promise(_VALUES, hw["o.payload.value"] == hw.value, hw["o.payload.point"] == hw.points)
        p.becomes(_VALUES, hw.points_in1, choose(at_zero, 0, powers["point"]))
        for register, value in (
            (hw.points, hw.points_in1),
            (hw.valid, hw.valid_in1),
            (hw.last, hw.zero),
        ):
            p.becomes(_VALUES, register, value)
