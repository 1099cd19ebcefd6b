"""The constant-weight-word sampler of HQC's revision 2023-04-30."""

from typing import Any

from amaranth import Cat, Module, Signal, Value

from ..prim.logic import delay, gate
from ..prim.streams import element_stream, transfer
from .distinct import DRAW_BITS, DistinctSampler
from .rejection import reduce_step


class RemainderSampler(DistinctSampler):
    """As ``ConstantWeightSampler``, but draw i becomes ``i + draw % (length - i)``.

    A vector ends at the draw with ``last``, so one sampler serves all weights up to ``weight``.

    Proofs: ``remainder/*``.
    """

    def __init__(self, *, length: int, weight: int) -> None:
        super().__init__(element_stream(DRAW_BITS), length=length, weight=weight)

    def _push(self, m: Module, write: Any, top: Signal) -> tuple[Value, Value]:
        drawn = Signal(range(self._weight))
        pushed = Signal(range(self._weight))
        with m.If(transfer(self.i)):
            m.d.sync += drawn.eq(gate(~self.i.p.last, drawn + 1))
        remainder, latency = self._reduce(m, drawn)
        valid, last = delay(m, Cat(transfer(self.i), self.i.p.last), "tags", latency, reset=True)
        m.d.comb += [write.addr.eq(pushed), write.data.eq(pushed + remainder), write.en.eq(valid)]
        with m.If(valid):
            m.d.sync += [pushed.eq(gate(~last, pushed + 1)), top.eq(pushed)]
        return self.i.p.last, last

    def _reduce(self, m: Module, index: Value) -> tuple[Value, int]:
        """``draw % (length - index)``, a bit of the quotient a cycle, and its latency."""
        smallest_modulus = self._length - self._weight + 1
        steps = (((1 << DRAW_BITS) - 1) // smallest_modulus).bit_length()
        value = delay(m, self.i.p.element, "draw", reset=True)
        modulus = (self._length - index)[: self._length.bit_length()]
        for shift in reversed(range(steps)):
            modulus = delay(m, modulus, f"modulus{shift}")
            value = delay(m, reduce_step(value, modulus, shift), f"reduced{shift}")
        return value, steps + 1
