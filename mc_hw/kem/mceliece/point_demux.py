"""The one place that decides who gets the tables' points."""

from amaranth import Cat, Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...gates.prim.wipe import Wipeable


class PointDemux(Wipeable):
    """Demultiplexer: gives a stream to the consumer that was selected last.

    Proofs: ``point-demux/*``.
    Latency: none.

    Parameters
    ----------
    shape : ShapeLike
        The payload.
    consumers : int
        How many outputs there are.

    Attributes
    ----------
    select : In(consumers), public
        A pulse on one bit, at least a cycle before the words for that consumer.
    i : In(stream), secret
        Only the selected consumer can stall it.
    o : Out(stream).array(consumers), secret
        All show the payload, and only the selected one is valid.
    """

    def __init__(self, shape: ShapeLike, consumers: int) -> None:
        words = stream.Signature(shape)
        super().__init__(
            {"select": In(consumers), "i": In(words), "o": Out(words).array(consumers)}
        )

    def _build(self, m: Module) -> None:
        route = Signal(len(self.select))
        with m.If(self.select.any()):
            m.d.sync += route.eq(self.select)
        for chosen, o in zip(route, self.o, strict=True):
            m.d.comb += [o.valid.eq(self.i.valid & chosen), o.payload.eq(self.i.payload)]
        m.d.comb += self.i.ready.eq((~route | Cat(o.ready for o in self.o)).all())
