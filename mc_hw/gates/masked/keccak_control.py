"""The timetable of the masked Keccak."""

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.keccak import ROUND_CONSTANTS
from ..keccak.serial_permutation import DEPTH, STEPS
from ..prim.logic import count_up, delay, gate, select

RATE_LANES = 17
WORDS = 9  # of two lanes, in a block or a digest
PASSES = len(ROUND_CONSTANTS) + 1
PASS_CYCLES = STEPS + 1  # the gadgets' registers put a gap between two passes


class KeccakControl(wiring.Component):
    """Each output is a register. A step is read a cycle after its count, and written after two.

    Those for reading are ``reading``, ``absorbing``, ``steps`` and, for the memory of each lag,
    ``sources``. ``loading`` and ``unloading`` enable the block's words and the digest's bytes.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **dict.fromkeys(("start", "clear", "absorb", "write", "wipe"), In(1)),
                "word": In(range(WORDS)),
                "loading": Out(WORDS),
                **dict.fromkeys(("reading", "absorbing"), Out(1)),
                "steps": Out(STEPS),
                "sources": Out(range(DEPTH)).array(STEPS),
                "constant": Out(8),
                **dict.fromkeys(("storing", "closing"), Out(1)),
                "address": Out(range(DEPTH)),
                "unloading": Out(STEPS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running, blank, adding = (Signal(name=name) for name in ("running", "blank", "adding"))
        step, gap = count_up(m, PASS_CYCLES, running, "step")
        number, final = count_up(m, PASSES, gap, "number")
        with m.If(self.start):
            m.d.sync += [running.eq(1), blank.eq(self.clear), adding.eq(self.absorb)]
        with m.Elif(gap):
            m.d.sync += [running.eq(~final), blank.eq(0), adding.eq(0)]

        active, byte, half = running & ~gap, step[:3], number[0]
        m.d.sync += [
            self.reading.eq(active & ~blank),
            self.absorbing.eq(active & adding),
            self.steps.eq(gate(active, Cat(byte == each for each in range(STEPS)))),
        ]
        for lag, source in enumerate(self.sources):
            m.d.sync += source.eq(Cat((byte - lag)[:3], ~half))
        constant = delay(m, self._constant(number, byte), "constant_in", reset=True)
        m.d.sync += self.constant.eq(gate(self.reading, constant))

        # The last pass stores nothing, so the next start finds the same bytes again.
        stores = delay(m, active & ~final, "stores", reset=True)
        sweep = Signal(range(DEPTH), reset_less=True)
        # The wipe lasts from power-up to the first masks, so only the reset can align the twins.
        m.d.sync += sweep.eq(gate(self.wipe & ~ResetSignal(allow_reset_less=True), sweep + 1))
        target = Cat(self.sources[0][:3], ~self.sources[0][3])
        m.d.comb += self.address.eq(delay(m, Mux(self.wipe, sweep, target), "address_out"))
        self._enable(m, self.storing, stores)
        self._enable(m, self.closing, stores & self.steps[-1])
        self._enable(m, self.unloading, gate(~stores, self.steps))
        self._enable(m, self.loading, gate(self.write, Cat(self.word == n for n in range(WORDS))))
        return m

    def _constant(self, number: Value, byte: Value) -> Value:
        """The byte of ι. The first pass repeats the last round, as the last pass does."""
        whole = select(number, [Const(ROUND_CONSTANTS[n - 1], 64) for n in range(PASSES)])
        return select(byte, [whole.word_select(step, 8) for step in range(STEPS)])

    def _enable(self, m: Module, port: Signal, value: Value) -> None:
        """A wipe opens every enable, so that zeros flow in."""
        opened = value | self.wipe.replicate(len(port))
        m.d.comb += port.eq(delay(m, opened, f"{port.name}_out"))
