"""A stage of a delay line that moves a stream of words up by a secret number of bits."""

from dataclasses import dataclass

from amaranth import Cat, Module, Value

from ..prim.logic import delay


@dataclass(frozen=True)
class BitDelay:
    """Delays by the bits ``low`` up to ``high`` of a lag. Two of them make a six-input LUT."""

    low: int
    high: int

    @property
    def mask(self) -> int:
        return (1 << self.high) - (1 << self.low)

    def taps(self, m: Module, word: Value, history: str) -> list[Value]:
        """``word`` under each delay. The register ``history`` has the top of the word before."""
        lags = range(0, 1 << self.high, 1 << self.low)
        line = Cat(delay(m, word[-lags[-1] :], history), word)
        taps = [line[lags[-1] - bits :][: len(word)] for bits in lags]
        # In their own order, bits could share half a multiplexer, and the mapper would spend a LUT
        # on that half.
        return [taps[i] for i in (0, 3, 1, 2)] if len(taps) == 4 else taps

    def choice(self, lag: Value) -> Value:
        """The tap for ``lag``."""
        bits = lag[self.low : self.high]
        return Cat(bits[1], bits.xor()) if len(bits) == 2 else bits
