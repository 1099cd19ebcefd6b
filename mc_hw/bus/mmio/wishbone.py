"""A core as a Wishbone target."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .register_map import WORD_BITS, WORD_BYTES
from .registers import WORD_ADDRESS_BITS, FrontEnd, RegisterFile

_BUS = wiring.Signature(
    {
        "adr": Out(WORD_ADDRESS_BITS),
        "dat_w": Out(WORD_BITS),
        "dat_r": In(WORD_BITS),
        "sel": Out(WORD_BYTES),
        **{name: Out(1) for name in ("cyc", "stb", "we")},
        **{name: In(1) for name in ("ack", "err")},
    }
)


class Wishbone(FrontEnd):
    """A core behind the register map, on a 32-bit Wishbone bus with classic cycles.

    Proofs: ``constant-time/bus/wishbone``.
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
    bus : In(Wishbone), secret
        ``adr``, of 10 bits, which counts words; ``dat_w``, ``dat_r``, ``sel``, ``we``, ``cyc``,
        ``stb``, ``ack`` and ``err``. An access ends with ``ack`` or ``err``, and ``dat_r`` is valid
        with ``ack``. Only the windows' data is secret.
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
        addressed = bus.cyc & bus.stb
        m.d.comb += [
            registers.request.eq(addressed & ~registers.acting & ~registers.answered),
            registers.write.eq(bus.we),
            registers.address.eq(bus.adr),
            # Some processors leave `sel` low when they read.
            registers.whole.eq(bus.sel.all() | ~bus.we),
            registers.data.eq(bus.dat_w),
            # The answer to a cycle that was given up must not reach the next one.
            registers.release.eq(registers.answered | ~addressed),
            bus.dat_r.eq(registers.answer),
            bus.ack.eq(addressed & registers.answered & ~registers.refused),
            bus.err.eq(addressed & registers.refused),
        ]
