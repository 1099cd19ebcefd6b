"""The sums that follow each product."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import ceil_div, gate, xor_all
from ...gates.prim.streams import SkidBuffer, final_keep, frame_layout, frame_stream, transfer
from ...gates.prim.wipe import Wipeable
from ...spec import HQCParameters
from .units import WORD_BITS

TERMS = ("scattered", "code", "stored")


class Adder(Wipeable):
    """For each ``cmd``, gives a frame: the ``product`` plus the terms that ``cmd`` names.

    With ``low`` the frame has the length of v, as then do ``code`` and ``stored``; the rest of the
    product and of the scattered vector is dropped.

    Proofs: ``adder/*``.
    """

    def __init__(self, params: HQCParameters) -> None:
        self._params = params
        command = data.StructLayout(dict.fromkeys([*TERMS, "low"], 1))
        super().__init__(
            {
                "cmd": In(stream.Signature(command)),
                **{name: In(stream.Signature(WORD_BITS)) for name in ("product", *TERMS)},
                "o": Out(frame_stream(WORD_BITS)),
            }
        )

    def _build(self, m: Module) -> None:
        words = ceil_div(self._params.n, WORD_BITS)
        low_words = 8 * self._params.code_bytes // WORD_BITS
        buffer = self._add(m, "buffer", SkidBuffer(frame_layout(WORD_BITS)))
        wiring.connect(m, buffer.o, wiring.flipped(self.o))

        busy = Signal()
        in_frame = Signal()
        frame_end = Signal()
        ring_end = Signal()
        index = Signal(range(words))
        cmd = Signal.like(self.cmd.p, name="terms")
        terms = [(busy, self.product)] + [(cmd[name], getattr(self, name)) for name in TERMS]
        complete = Cat(port.valid | ~used for used, port in terms).all()
        step = busy & complete & buffer.i.ready
        keep = Mux(ring_end & ~cmd.low, final_keep(self._params.ring_bytes, WORD_BITS), -1)
        m.d.comb += [port.ready.eq(step & used) for used, port in terms]
        m.d.comb += [
            self.cmd.ready.eq(~busy),
            buffer.i.valid.eq(in_frame & complete),
            buffer.i.p.data.eq(xor_all(gate(used, port.payload) for used, port in terms)),
            buffer.i.p.keep.eq(keep),
            buffer.i.p.last.eq(frame_end),
        ]
        with m.If(transfer(self.cmd)):
            m.d.sync += [busy.eq(1), in_frame.eq(1), cmd.eq(self.cmd.p), index.eq(0)]
        with m.If(step):
            m.d.sync += [
                index.eq(index + 1),
                frame_end.eq(index == Mux(cmd.low, low_words - 2, words - 2)),
                ring_end.eq(index == words - 2),
            ]
            with m.If(frame_end):
                m.d.sync += [in_frame.eq(0), cmd.code.eq(0), cmd.stored.eq(0)]
            with m.If(ring_end):
                m.d.sync += [busy.eq(0), cmd.scattered.eq(0)]
