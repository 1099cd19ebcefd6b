"""The sums that follow each product."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.levels import PerLevel
from ...gates.prim.logic import ceil_div, gate, xor_all
from ...gates.prim.streams import SkidBuffer, final_keep, frame_layout, frame_stream, transfer
from ...gates.prim.wipe import Wipeable
from ...spec import HQCParameters

TERMS = ("scattered", "code", "stored")


class Adder(Wipeable):
    """For each ``cmd``, gives a frame: the ``product`` plus the terms that ``cmd`` names.

    With ``low`` the frame has the length of v, as then do ``code`` and ``stored``; the rest of the
    product and of the scattered vector is dropped.

    Proofs: ``adder/*``.
    """

    def __init__(self, params: HQCParameters | PerLevel[HQCParameters], width: int = 128) -> None:
        self._sets, self._width = PerLevel.of(params), width
        command = data.StructLayout(dict.fromkeys([*TERMS, "low"], 1))
        super().__init__(
            {
                "cmd": In(stream.Signature(command)),
                **{name: In(stream.Signature(width)) for name in ("product", *TERMS)},
                "o": Out(frame_stream(width)),
            }
        )

    def _build(self, m: Module) -> None:
        sets, width = self._sets, self._width
        words = sets.map(lambda params: ceil_div(params.n, width))
        ring_nears_end = words.now(lambda count: count - 2)
        low_nears_end = sets.now(lambda params: 8 * params.code_bytes // width - 2)
        ring_keep = sets.now(lambda params: final_keep(params.ring_bytes, width))
        buffer = self._add(m, "buffer", SkidBuffer(frame_layout(width)))
        wiring.connect(m, buffer.o, wiring.flipped(self.o))

        busy = Signal()
        in_frame = Signal()
        frame_end = Signal()
        ring_end = Signal()
        index = Signal(range(words.highest))
        cmd = Signal.like(self.cmd.p, name="terms")
        terms = [(busy, self.product)] + [(cmd[name], getattr(self, name)) for name in TERMS]
        complete = Cat(port.valid | ~used for used, port in terms).all()
        step = busy & complete & buffer.i.ready
        keep = Mux(ring_end & ~cmd.low, ring_keep, -1)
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
                frame_end.eq(index == Mux(cmd.low, low_nears_end, ring_nears_end)),
                ring_end.eq(index == ring_nears_end),
            ]
            with m.If(frame_end):
                m.d.sync += [in_frame.eq(0), cmd.code.eq(0), cmd.stored.eq(0)]
            with m.If(ring_end):
                m.d.sync += [busy.eq(0), cmd.scattered.eq(0)]
