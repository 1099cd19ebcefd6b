"""A vector of field elements that passes a narrow datapath a chunk at a time."""

from typing import Any

from amaranth import Const, Module, Signal, Value

from ...spec import Field
from ..prim.logic import ceil_div, count_up, gate, named
from . import arithmetic as gf

FOLDS = (1, 2, 4, 8)


class FoldedVector:
    """Element j is in lane j // ``folds`` of chunk j % ``folds``; chunk 0 starts at the ``front``.

    So the lanes of all chunks are the same powers apart. Places from ``count`` on are surplus.
    """

    def __init__(self, field: Field, count: int, folds: int, name: str) -> None:
        self._count, self.lanes = count, ceil_div(count, folds)
        self.size = self.lanes * folds
        names = [name, *(f"{name}_behind{stage}_" for stage in range(1, folds))]
        self._stages = [gf.plane_registers(field, self.lanes, n, reset=False) for n in names]
        self.front, self.back = self._stages[0], self._stages[-1]
        self.registers: list[Signal] = [plane for stage in self._stages for plane in stage]

    def element(self, index: int) -> Value:
        lane, chunk = divmod(index, len(self._stages))
        return gf.element(self._stages[chunk], lane)

    def turn(self, back: gf.Planes) -> list[object]:
        """Statements that move each chunk forward, and put ``back`` in the front one's stead."""
        return gf.assign(self.registers, [*self.registers[len(back) :], *back])

    def loader(self, m: Module, i: Any, loading: Value) -> tuple[Value, gf.Planes, Value]:
        """Take the elements from ``i``, then zeros for the surplus.

        Returns when to turn, what with, and that it is the final turn.
        """
        step = Signal(name="loads")
        index, final = count_up(m, self.size, step, "loaded")
        real = named(m, index < self._count, "real") if self.size > self._count else Const(1)
        m.d.comb += [i.ready.eq(loading & real), step.eq(loading & (i.valid | ~real))]
        return step, gf.shift_in(self.front, gate(real, i.payload)), step & final
