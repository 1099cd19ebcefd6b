"""Test a component of your own for a timing leak, and then measurements from a file."""

from pathlib import Path
from random import Random

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from mc_hw.timing_tests import measure_timing, plot, read_measurements, welch_test


class BitCounter(wiring.Component):
    """Counts the ones in a key by clearing them one at a time, which takes a telling time."""

    i: In(stream.Signature(32))
    o: Out(stream.Signature(6))

    def elaborate(self, platform):
        m = Module()
        rest, busy = Signal(32), Signal()
        m.d.comb += [self.i.ready.eq(~busy), self.o.valid.eq(busy & (rest == 0))]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [rest.eq(self.i.payload), busy.eq(1), self.o.payload.eq(0)]
        with m.Elif(rest != 0):
            m.d.sync += [rest.eq(rest & rest - 1), self.o.payload.eq(self.o.payload + 1)]
        with m.Elif(self.o.ready):
            m.d.sync += busy.eq(0)
        return m


classes = {
    "fixed": lambda rng: {"i": [0xDEADBEEF]},
    "random": lambda rng: {"i": [rng.getrandbits(32)]},
}
simulated = measure_timing(BitCounter(), classes, outputs={"o": 1}, samples=500)
print(f"{simulated.name}: {simulated.result}, |t| = {simulated.t:.1f}")
assert simulated.result == "leak"

# A file has a row for each run: its class, then one value or a whole trace. This one is noise.
noise = Random(1)
rows = [f"{noise.choice(['fixed', 'random'])},{noise.gauss(100, 5):.2f}" for _ in range(2000)]
Path("runs.csv").write_text("\n".join(["class,microseconds", *rows]))
measured = welch_test(read_measurements("runs.csv"))
print(f"{measured.name}: {measured.result}, |t| = {measured.t:.1f}")
assert measured.result == "none-found"

plot([simulated, measured], "leakage.png")
