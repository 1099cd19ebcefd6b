"""Prove that a component of your own is constant-time, or find the path that leaks."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.formal import check_constant_time


class TagCheck(wiring.Component):
    """Compares two 16-byte tags, a pair of bytes at a time."""

    i: In(stream.Signature(data.StructLayout({"expected": 8, "received": 8})))
    o: Out(stream.Signature(1))

    def __init__(self, *, stop_early):
        self.stop_early = stop_early
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        count = Signal(4)
        differs = Signal()
        m.d.comb += [self.i.ready.eq(~self.o.valid), self.o.payload.eq(~differs)]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += differs.eq(differs | (self.i.p.expected != self.i.p.received))
            m.d.sync += count.eq(count + 1)
            m.d.sync += self.o.valid.eq((count == 15) | (differs & self.stop_early))
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), count.eq(0), differs.eq(0)]
        return m


careful = check_constant_time(TagCheck(stop_early=False), secret=["i.payload.expected"])
print("To the end:", careful.result)
assert careful.result == "pass"

hasty = check_constant_time(TagCheck(stop_early=True), secret=["i.payload.expected"], workdir=".")
print("Stopping early:", hasty.result, "through", hasty.detail)
print("Waveform:", hasty.waveform)
assert hasty.result == "fail"
