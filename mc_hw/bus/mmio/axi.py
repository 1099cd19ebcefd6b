"""A core as an AXI4-Lite subordinate."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import gate
from ...gates.prim.streams import transfer
from ...kem import KEM
from .register_map import ADDRESS_BITS, WORD_BITS, WORD_BYTES
from .registers import WORD_ADDRESS_BITS, FrontEnd, RegisterFile

_SLVERR = 0b10


def _channel(**fields: int) -> stream.Signature:
    return stream.Signature(data.StructLayout(fields))


_BUS = wiring.Signature(
    {
        "aw": Out(_channel(addr=ADDRESS_BITS, prot=3)),
        "w": Out(_channel(data=WORD_BITS, strb=WORD_BYTES)),
        "b": In(_channel(resp=2)),
        "ar": Out(_channel(addr=ADDRESS_BITS, prot=3)),
        "r": In(_channel(data=WORD_BITS, resp=2)),
    }
)


class AXI4Lite(FrontEnd):
    """``core`` behind the register map, on a 32-bit AXI4-Lite bus. An access takes four cycles.

    ``bus`` has the five channels as streams: ``aw``, ``w``, ``b``, ``ar`` and ``r``. ``irq`` is
    the interrupt. With ``dma``, the core's ``public_in`` and ``public_out`` stay ports. So does
    ``random`` if the core does not export its key.
    """

    def __init__(self, core: KEM, *, dma: bool = False) -> None:
        super().__init__(core, _BUS, dma=dma)

    def _serve(self, m: Module, registers: RegisterFile) -> None:
        bus = self.bus
        occupied = Signal()
        writing = Signal()  # the latest access was a write, so a read has the next turn
        may_write = bus.aw.valid & bus.w.valid
        writes = may_write & ~(writing & bus.ar.valid)
        m.d.sync += [bus.aw.ready.eq(0), bus.ar.ready.eq(0)]
        with m.If(~occupied & (may_write | bus.ar.valid)):
            m.d.sync += [occupied.eq(1), writing.eq(writes)]
            m.d.sync += [bus.aw.ready.eq(writes), bus.ar.ready.eq(~writes)]
        with m.If(registers.release):
            m.d.sync += occupied.eq(0)

        address = Mux(writing, bus.aw.p.addr, bus.ar.p.addr)
        aligned = address[:-WORD_ADDRESS_BITS] == 0
        m.d.comb += [
            bus.w.ready.eq(bus.aw.ready),
            registers.request.eq(bus.aw.ready | bus.ar.ready),
            registers.write.eq(writing),
            registers.address.eq(address[-WORD_ADDRESS_BITS:]),
            registers.whole.eq(aligned & (bus.w.p.strb.all() | ~writing)),
            registers.data.eq(bus.w.p.data),
            registers.release.eq(transfer(bus.b) | transfer(bus.r)),
            bus.r.p.data.eq(registers.answer),
        ]
        for channel, due in ((bus.b, writing), (bus.r, ~writing)):
            m.d.comb += channel.valid.eq(registers.answered & due)
            m.d.comb += channel.p.resp.eq(gate(registers.refused & due, _SLVERR))
