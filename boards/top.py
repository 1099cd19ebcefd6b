"""What runs on a board: a core behind the serial link, and four status LEDs."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from mc_hw.bus.serial.link import Link
from mc_hw.bus.serial.uart import divisor_for
from mc_hw.bus.serial.wire import DEFAULT_BAUD
from mc_hw.kem import KEM
from mc_hw.kem.shell.commands import check_core, check_plain_ports


class BoardTop(wiring.Component):
    """A core behind a UART, with four status LEDs.

    The link carries secrets in the clear, and a masked core's masks too: it is for evaluation. No
    proof covers it.

    Throughput: the line's, ``baud / 10`` bytes a second, less the packets' overhead.

    Parameters
    ----------
    core : KEM
        The core, which becomes a submodule.
    clock_hz : float
        The rate of the ``sync`` domain.
    baud : int
        Bits a second on the line.

    Attributes
    ----------
    rx : In(1), secret
        The line from the host, high when idle. Asynchronous.
    tx : Out(1), secret
        The line to the host, high when idle.
    leds : Out(4), public
        From bit 0: a heartbeat, traffic on the link, a running command, and a damaged packet.

    Notes
    -----
    ``docs/link.md`` has the protocol.
    """

    def __init__(self, core: KEM, *, clock_hz: float, baud: int = DEFAULT_BAUD) -> None:
        try:
            check_core(core)
            check_plain_ports(core, "a serial link")
            divisor = divisor_for(clock_hz, baud)
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise
        self._link, self._clock_hz = Link(core, divisor=divisor), clock_hz
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(4)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.link = link = self._link
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]

        # About a beat a second. Commands are too short to see, so their lights glow on.
        time = Signal(range(round(self._clock_hz)))
        m.d.sync += time.eq(time + 1)
        phase = time[-4:][0]
        phase_before = Signal()
        activity = Cat(link.talking, link.running)
        seen, shown = Signal.like(activity), Signal.like(activity)
        m.d.sync += [phase_before.eq(phase), seen.eq(seen | activity)]
        with m.If(phase != phase_before):
            m.d.sync += [shown.eq(seen), seen.eq(activity)]
        m.d.sync += self.leds.eq(Cat(time[-1], activity | shown, link.fault))
        return m
