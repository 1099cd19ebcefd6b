"""A core as an APB completer."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .register_map import ADDRESS_BITS, WORD_BITS, WORD_BYTES
from .registers import WORD_ADDRESS_BITS, FrontEnd, RegisterFile

_BUS = wiring.Signature(
    {
        **{name: Out(1) for name in ("psel", "penable", "pwrite")},
        "paddr": Out(ADDRESS_BITS),
        "pprot": Out(3),
        "pwdata": Out(WORD_BITS),
        "pstrb": Out(WORD_BYTES),
        "prdata": In(WORD_BITS),
        **{name: In(1) for name in ("pready", "pslverr")},
    }
)


class APB(FrontEnd):
    """A core behind the register map, on a 32-bit APB4 bus.

    Proofs: ``constant-time/bus/apb``, ``protocol/bus/apb``.
    Throughput: one access at a time, of three cycles.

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
    bus : In(APB), secret
        ``psel``, ``penable``, ``pwrite``, a 12-bit ``paddr``, ``pprot``, ``pwdata``, ``pstrb``,
        ``prdata``, ``pready`` and ``pslverr``. On APB3, tie ``pstrb`` high. Only the windows' data
        is secret.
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
        aligned = bus.paddr[:-WORD_ADDRESS_BITS] == 0
        m.d.comb += [
            registers.request.eq(bus.psel & ~bus.penable),
            registers.write.eq(bus.pwrite),
            registers.address.eq(bus.paddr[-WORD_ADDRESS_BITS:]),
            registers.whole.eq(aligned & (bus.pstrb.all() | ~bus.pwrite)),
            registers.data.eq(bus.pwdata),
            registers.release.eq(registers.answered),
            bus.prdata.eq(registers.answer),
            bus.pready.eq(registers.answered),
            bus.pslverr.eq(registers.refused),
        ]
