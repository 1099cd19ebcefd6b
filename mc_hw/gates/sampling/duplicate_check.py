"""The duplicate check of the samplers."""

from functools import reduce
from operator import and_

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..prim.logic import delay, gate, pinned
from ..prim.wipe import Wipeable

_GROUP = 6
_BITS_PER_LUT = 3


class DuplicateCheck(Wipeable):
    """Compares ``probe`` with each of the last ``depth`` values pushed, all at once.

    ``seen`` follows one cycle later. It covers the values that were pushed as ``live`` before the
    probe's cycle. ``forget`` drops those pushed before its own cycle.
    """

    def __init__(self, *, width: int, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "probe": In(width),
                "seen": Out(1),
                "push": In(1),
                "value": In(width),
                "live": In(1),
                "forget": In(1),
            },
            deepest_memory=depth,
        )

    def _build(self, m: Module) -> None:
        live = Signal(self._depth, name="alive")
        remembered = gate(~self.forget, live)
        m.d.sync += live.eq(Mux(self.push, Cat(self.live, remembered), remembered))
        # One shift register for each bit of the value.
        matches = []
        for bit, (probe, value) in enumerate(zip(self.probe, self.value, strict=True)):
            plane = Signal(self._depth, name=f"plane{bit}", reset_less=True)
            with m.If(self.push | self.wipe):
                m.d.sync += plane.eq(Cat(value, plane))
            matches.append(Mux(probe, plane, ~plane))
        equal = live
        for bit in range(0, len(matches), _BITS_PER_LUT):
            equal &= pinned(m, reduce(and_, matches[bit : bit + _BITS_PER_LUT]), f"match{bit}")
        equal = pinned(m, equal, "equal")
        groups = Cat(equal[start : start + _GROUP].any() for start in range(0, self._depth, _GROUP))
        m.d.comb += self.seen.eq(delay(m, groups, "groups").any())
