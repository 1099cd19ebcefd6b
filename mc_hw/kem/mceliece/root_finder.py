"""The errors that the locator's values show."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.goppa.evaluator import value_layout
from ...gates.prim.lists import ReplayBuffer
from ...gates.prim.logic import delay
from ...gates.prim.streams import element_stream, transfer
from ...gates.prim.wipe import Wipeable
from ...spec import McElieceParameters


class RootFinder(Wipeable):
    """Takes σ's value at each field element, and lists the roots that are in the support.

    ``position`` and ``weight`` belong to the element of the cycle before. After the last element it
    gives t ``positions`` and t ``points``, however many roots there were, and on ``missing``
    whether they were too few. A polynomial of degree t cannot have too many.

    Proofs: ``roots/*``.
    """

    def __init__(self, params: McElieceParameters) -> None:
        self._params, bits = params, params.m

        def listed(width: int) -> wiring.Member:
            return Out(stream.Signature(data.StructLayout({"value": width, "last": 1})))

        super().__init__(
            {
                "values": In(stream.Signature(value_layout(bits), always_ready=True)),
                "position": In(bits),
                "weight": In(bits),
                "positions": listed(bits),
                "points": listed(2 * bits),
                "missing": Out(element_stream(1)),
                "finished": Out(1),
            },
            deepest_memory=params.t,
        )

    def _build(self, m: Module) -> None:
        params, values = self._params, self.values
        vanishes = delay(m, values.valid & (values.p.value == 0), "vanishes", reset=True)
        is_error = delay(m, vanishes & (self.position < params.n), "is_error", reset=True)
        point = delay(m, values.p.point, "point", 2)
        entries = {
            "positions": delay(m, self.position, "found_position"),
            "points": Cat(point, delay(m, self.weight, "found_weight")),
        }
        finished = delay(m, values.valid & values.p.last, "scanned", 4, reset=True)
        for name, entry in entries.items():
            found = self._add(m, f"{name}_list", ReplayBuffer(width=len(entry), length=params.t))
            m.d.comb += [found.value.eq(entry), found.push.eq(is_error), found.play.eq(finished)]
            wiring.connect(m, found.o, wiring.flipped(getattr(self, name)))

        too_few = Signal()
        with m.If(finished):
            m.d.sync += [self.missing.valid.eq(1), too_few.eq(~found.full)]
        with m.If(transfer(self.missing)):
            m.d.sync += self.missing.valid.eq(0)
        m.d.comb += [self.missing.payload.eq(Cat(too_few, 1)), self.finished.eq(finished)]
