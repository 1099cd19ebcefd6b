"""The two continuous health tests of NIST SP 800-90B."""

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from ...spec.randomness import NoiseSource
from ..prim.declassify import declassify
from ..prim.logic import count_up, delay
from ..prim.wipe import Wipeable


class HealthTests(Wipeable):
    """Tests the ``sample`` of each cycle with ``valid``.

    ``failed`` rises three cycles after the sample that reaches a cutoff, and stays.

    Proofs: ``generator/health``.
    """

    def __init__(self, source: NoiseSource) -> None:
        self._source = source
        super().__init__({"valid": In(1), "sample": In(source.bits), "failed": Out(1)})

    def _build(self, m: Module) -> None:
        source = self._source
        repetitions, proportion = source.repetition_cutoff, source.proportion_cutoff
        latest, first = (Signal(source.bits, name=name) for name in ("latest", "first"))
        repeats = Signal(range(repetitions + 1))
        matches = Signal(range(proportion + 1))
        opening = Signal(init=1)  # the next sample is the first of a window
        _, closing = count_up(m, source.window, self.valid, "place")
        with m.If(self.valid):
            m.d.sync += [latest.eq(self.sample), opening.eq(closing), repeats.eq(1)]
            with m.If(self.sample == latest):
                m.d.sync += repeats.eq(repeats + 1)
            with m.If(opening):
                m.d.sync += [first.eq(self.sample), matches.eq(1)]
            with m.Elif(self.sample == first):
                m.d.sync += matches.eq(matches + 1)
        fails = delay(m, (repeats == repetitions) | (matches == proportion), "fails", reset=True)
        with m.If(declassify(m, fails, "a health test of the noise source has failed")):
            m.d.sync += self.failed.eq(1)
