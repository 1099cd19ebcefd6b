"""A UART: eight data bits, no parity, one stop bit. A bit lasts ``divisor`` cycles."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...gates.prim.logic import delay

MIN_DIVISOR = 4
# Both ends together may be off by 5%.
_RATE_TOLERANCE = 0.02
_STOP_BIT = 9


def divisor_for(clock_hz: float, baud: int) -> int:
    check_range("baud", baud, 1)
    divisor = max(MIN_DIVISOR, round(clock_hz / baud))
    if abs(clock_hz / divisor / baud - 1) > _RATE_TOLERANCE:
        raise ValueError(
            f"baud must be within {_RATE_TOLERANCE:.0%} of the clock divided by {MIN_DIVISOR} or "
            f"more; at {clock_hz:,.0f} Hz the nearest to {baud:,} is {clock_hz / divisor:,.0f}"
        )
    return divisor


def _bit_clock(m: Module, busy: Value, first: int, divisor: int) -> tuple[Signal, Signal]:
    """A tick in the ``first`` cycle of ``busy`` and each bit after it, and the bit's number."""
    timer = Signal(range(divisor))
    tick = Signal()
    bit = Signal(range(_STOP_BIT + 1))
    m.d.sync += [timer.eq(timer - 1), tick.eq(timer == 1)]
    with m.If(tick):
        m.d.sync += [timer.eq(divisor - 1), bit.eq(bit + 1)]
    with m.If(~busy):
        m.d.sync += [timer.eq(first - 1), tick.eq(first == 1), bit.eq(0)]
    return tick, bit


class UartReceiver(wiring.Component):
    """``rx`` is asynchronous. Glitches, breaks and bytes without a stop bit give nothing."""

    def __init__(self, divisor: int) -> None:
        check_range("divisor", divisor, MIN_DIVISOR)
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal()
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        busy = Signal()
        tick, bit = _bit_clock(m, busy, (self._divisor - 1) // 2, self._divisor)
        m.d.sync += self.o.valid.eq(0)
        with m.If(~busy):
            m.d.sync += busy.eq(delay(m, line, "line_before") & ~line)
        with m.Elif(tick & (bit == _STOP_BIT)):
            m.d.sync += [busy.eq(0), self.o.valid.eq(line)]
        with m.Elif(tick):
            m.d.sync += busy.eq((bit != 0) | ~line)
            m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m


class UartTransmitter(wiring.Component):
    def __init__(self, divisor: int) -> None:
        check_range("divisor", divisor, MIN_DIVISOR)
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy = Signal()
        tick, bit = _bit_clock(m, busy, self._divisor, self._divisor)
        rest = Signal(8)
        m.d.comb += self.i.ready.eq(~busy)
        with m.If(~busy & self.i.valid):
            m.d.sync += [busy.eq(1), self.tx.eq(0), rest.eq(self.i.payload)]
        with m.Elif(tick):
            m.d.sync += [busy.eq(bit != _STOP_BIT), Cat(self.tx, rest).eq(Cat(rest, 1))]
        return m
