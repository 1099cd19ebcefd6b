"""Counters that address a LUT-RAM both in use and during a wipe, with no multiplexer between."""

from amaranth import Module, Signal, Value


def just_wiped(m: Module) -> Signal:
    """High in the cycle after each cycle of a reset or a wipe."""
    wiped = Signal(init=1, name="just_wiped")
    m.d.sync += wiped.eq(0)
    return wiped


def sweeping_counter(
    m: Module, bits: int, name: str, *, step: Value, restart: Value, first: int = 0
) -> Signal:
    """A counter that a wipe does not hold still. It must ``step`` from the wipe's second cycle on.

    It must ``restart`` in the wipe's first cycle and in the first after it, ``wipe ^ just_wiped``.
    """
    count = Signal(bits, name=name, reset_less=True)
    with m.If(restart):
        m.d.sync += count.eq(first)
    with m.Elif(step):
        m.d.sync += count.eq(count + 1)
    return count
