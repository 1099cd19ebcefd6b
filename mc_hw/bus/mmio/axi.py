"""A core as an AXI4-Lite subordinate."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import gate
from ...gates.prim.streams import transfer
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
    """A core behind the register map, on a 32-bit AXI4-Lite bus.

    Proofs: ``constant-time/bus/axi-lite``, ``wipe/bus/*``, ``*/bus/level*``.
    Throughput: one access at a time, of four cycles.

    Parameters
    ----------
    core : KEM
        The core, which becomes a submodule.
    dma : bool
        Whether the core's public streams stay ports.
    secret_ports : bool
        Whether its secret keys and shared secrets do. No register shows them then, but a
        processor that supplies the randomness can work them out.
    random_port : bool
        Whether ``random`` does. It always does if the core does not export its key.
    entropy_port : bool
        Whether a :class:`RandomGenerator` is built in, and feeds ``random``.
    min_entropy : float
        The bits that you claim for each sample on ``entropy``.

    Attributes
    ----------
    bus : In(AXI4-Lite), secret
        The five channels as streams: ``aw`` and ``ar`` with a 12-bit ``addr`` and ``prot``, ``w``
        with ``data`` and ``strb``, ``b`` with ``resp``, and ``r`` with ``data`` and ``resp``.
        ``aw`` and ``w`` are taken together, once both are valid. Only the windows' data is secret.
    irq : Out(1), public
        The interrupt: high while a bit is set in both STATUS and IRQ_ENABLE.
    public_in : In(stream), public
        Only with ``dma``: as the core's.
    public_out : Out(stream), public
        Only with ``dma``: as the core's.
    secret_in : In(stream), secret
        Only with ``secret_ports``: as the core's.
    secret_out : Out(stream), secret
        Only with ``secret_ports``: as the core's.
    shared_out : Out(stream), secret
        Only with ``secret_ports``: as the core's.
    flush : Out(1), public
        Only with ``secret_ports``: an abort or a wipe is under way, so drop any partial frame.
    random : In(stream), secret
        Only with ``random_port``: as the core's.
    masks : In(stream), secret
        Only for a masked core: as its own.
    entropy : In(stream), secret
        Only with ``entropy_port``: samples of 8 bits from a noise source.
    alarm : Out(1), public
        Only with ``entropy_port``: the source has failed a health test.

    Notes
    -----
    ``docs/bus.md`` has the register map and the C driver.
    """

    _bus = _BUS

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
