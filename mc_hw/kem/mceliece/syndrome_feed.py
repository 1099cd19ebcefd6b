"""What the syndrome unit adds up in a decapsulation."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import gate
from ...gates.prim.streams import transfer
from ...gates.prim.wipe import Wipeable


class SyndromeFeed(Wipeable):
    """The terms of a ``DoubleSyndrome``: first those of C0, later those of the errors found.

    Proofs: ``syndrome-feed/*``.
    Latency: none.

    Parameters
    ----------
    bits : int
        Bits in a field element.

    Attributes
    ----------
    points : In(stream), secret
        The ``point`` and ``weight`` under each bit of C0, with ``last``.
    received : In(stream), public
        C0 in bytes, the low bit first. The rest of a byte after the last point is dropped.
    roots : In(stream), secret
        The ``point`` and ``weight`` of each error, with ``last``. Never valid beside ``points``.
    o : Out(stream), secret
        A word for each point or root. A point under a zero of C0 has the weight 0, so that the
        time does not depend on C0. Points have ``hold`` set: the roots add to their sums.
    """

    def __init__(self, bits: int) -> None:
        term = {"point": bits, "weight": bits, "last": 1}
        super().__init__(
            {
                "points": In(stream.Signature(data.StructLayout(term))),
                "received": In(stream.Signature(8)),
                "roots": In(stream.Signature(data.StructLayout(term))),
                "o": Out(stream.Signature(data.StructLayout({**term, "hold": 1}))),
            }
        )

    def _build(self, m: Module) -> None:
        points, received, roots, o = self.points, self.received, self.roots, self.o
        bit = Signal(3)
        with m.If(transfer(points)):
            m.d.sync += bit.eq(Mux(points.p.last, 0, bit + 1))
        weight = gate(received.payload.bit_select(bit, 1), points.p.weight)
        term = Cat(points.p.point, weight, points.p.last)
        m.d.comb += [
            points.ready.eq(received.valid & o.ready),
            received.ready.eq(transfer(points) & (bit.all() | points.p.last)),
            roots.ready.eq(o.ready),
            o.valid.eq(roots.valid | (points.valid & received.valid)),
            o.payload.eq(Cat(Mux(points.valid, term, roots.payload), points.valid)),
        ]
