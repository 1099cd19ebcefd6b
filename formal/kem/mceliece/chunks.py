"""The multipliers that make the powers of a point, for a column or for the sums."""

from mc_hw.spec import McElieceParameters

from ...logic.word import Word, choose, some
from ..contracts.shapes import ahead_of, counter
from ..monitor import Monitor, Scope
from .field import product, squared
from .lemmas import check_powers

CHUNKS = "A point's chunks are those of its power, and of its weight times its low powers"


def chunk_number(p: Monitor, start: Word, count: int, age: int = 0) -> Word:
    """Of ``count`` chunks in a row, the first of which comes ``age`` cycles after ``start``."""
    return p.word(some(choose(p.past(start, age + n), n, 0) for n in range(1, count)))


class Chunks:
    """After each ``start`` of the user ``name``, the ``lanes`` give ``count`` chunks of powers.

    The first is on ``column`` ``latency`` cycles after the one that follows the start.
    """

    def __init__(
        self,
        p: Monitor,
        hw: Scope,
        params: McElieceParameters,
        folds: int,
        name: str,
        *,
        count: int,
        start: Word,
    ) -> None:
        self._p, self._hw, self._params, self._count, self._start = p, hw, params, count, start
        self.lanes = -(-params.t // folds)
        self.latency = latency = (self.lanes - 1).bit_length() + 1
        for age in range(1, latency + 2 * count + 1):
            sooner = (~p.past(start, n) for n in range(max(0, age - count + 1), age))
            p.invariant(*sooner, when=p.past(start, age))
        p.invariant(counter(p, hw, f"{name}_chunk", count) == self.number(0))
        for age in range(1, latency + 2):
            coming = ahead_of(hw, f"{name}_coming", latency + 1 - age)
            p.invariant(coming == some(p.past(start, age + n) for n in range(count)))
        planes = hw["powers.column.payload"].pieces(self.lanes)
        self.column = [
            Word(p.circuit, [plane.bits[n] for plane in planes]) for n in range(self.lanes)
        ]

    def number(self, age: int) -> Word:
        return chunk_number(self._p, self._start, self._count, age)

    def step(self, point: Word, weight: Word) -> None:
        """With the start come its ``point`` and its ``weight``."""
        p, hw, field = self._p, self._hw, self._params.field
        steps = [(hw.weight, weight, product(field, hw.weight, hw.point) if self._count > 1 else 0)]
        if self._count > 1:
            steps.append((hw.point, point, hw.point))
        if self.lanes > 1:  # a single lane has only the power 0
            stride = squared(field, point, self._count.bit_length() - 1)
            steps.append((hw.stride, stride, hw.stride))
        for register, first, later in steps:
            p.becomes(CHUNKS, register, first, when=self._start)
            if self._count > 1:
                p.becomes(CHUNKS, register, later, when=self.number(0) != 0)
        base = hw.stride if self.lanes > 1 else p.ghost("any_point", field.bits)
        check_powers(p, field, base, hw.weight, self.column, self.latency)
