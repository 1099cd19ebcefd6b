"""The one way in which data may steer control."""

from amaranth import Module, Signal, Value

DECLASSIFIED = "mc_hw_declassified"


def declassify(m: Module, bit: Value, reason: str) -> Signal:
    """``bit``, marked in the netlist as public from here on."""
    marker = Signal(name="declassified", attrs={DECLASSIFIED: reason})
    m.d.comb += marker.eq(bit)
    return marker
