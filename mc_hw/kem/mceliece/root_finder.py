"""The errors that the locator's roots show."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.gf import arithmetic as gf
from ...gates.prim.fifo import Fifo
from ...gates.prim.logic import count_up, delay, gate, select
from ...gates.prim.sieve import Sieve, flags_layout
from ...gates.prim.streams import element_stream, transfer
from ...gates.prim.wipe import Wipeable
from ...spec import McElieceParameters
from .support_tables import probe_stream


class RootFinder(Wipeable):
    """Takes a flag for each field element at which σ vanishes, and lists the roots' positions.

    Flag p of a word of ``zeros`` is that of its ``tag`` times ``offsets[p]``. After the last word,
    it puts a root on ``lookup`` in each cycle, and takes its ``position`` in the next. It gives t
    words both on ``errors`` and on ``terms``, however many roots were in the support, and on
    ``missing`` whether those were too few. A polynomial of degree t cannot have too many.

    Proofs: ``roots/*``, ``sieve/*``.
    """

    def __init__(self, params: McElieceParameters, offsets: Sequence[int]) -> None:
        self._params, self._offsets, bits = params, offsets, params.m
        super().__init__(
            {
                "zeros": In(stream.Signature(flags_layout(len(offsets), bits), always_ready=True)),
                "lookup": Out(bits),
                "position": In(bits),
                "errors": Out(probe_stream(bits)),
                "terms": Out(probe_stream(bits)),
                "missing": Out(element_stream(1)),
                "finished": Out(1),
            },
            deepest_memory=params.t + 1,
        )

    def _build(self, m: Module) -> None:
        params, offsets, t = self._params, self._offsets, self._params.t
        sieve = Sieve(width=len(offsets), tag_bits=params.m, count=t, depth=t)
        wiring.connect(m, wiring.flipped(self.zeros), self._add(m, "sieve", sieve).i)
        root = sieve.o
        offset = delay(m, select(root.p.lane, offsets), "offset")
        point = gf.multiply(m, params.field, delay(m, root.p.tag, "base"), offset)
        m.d.comb += [root.ready.eq(1), self.lookup.eq(delay(m, point, "point"))]

        position = delay(m, self.position, "found")
        valid, real, last = delay(
            m, Cat(root.valid, root.p.real, root.p.last), "due", 4, reset=True
        )
        is_error = real & (position < params.n)
        for name in ("errors", "terms"):
            port = getattr(self, name)
            queue = self._add(m, f"{name}_queue", Fifo(len(port.payload.as_value()) - 1, t))
            _, final = count_up(m, t, transfer(port), f"{name}_sent")
            m.d.comb += [
                queue.i.valid.eq(valid),
                queue.i.payload.eq(Cat(gate(is_error, position), is_error)),
                queue.o.ready.eq(port.ready),
                port.valid.eq(queue.o.valid),
                port.payload.eq(Cat(queue.o.payload, final)),
            ]

        too_few = Signal()
        with m.If(transfer(self.missing)):
            m.d.sync += [self.missing.valid.eq(0), too_few.eq(0)]
        with m.If(valid):
            m.d.sync += [self.missing.valid.eq(last), too_few.eq(too_few | ~is_error)]
        m.d.comb += [self.missing.payload.eq(Cat(too_few, 1)), self.finished.eq(valid & last)]
