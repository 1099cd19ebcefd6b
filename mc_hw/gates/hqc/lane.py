"""One lane of the sparse multiplier: a dense vector, rotated, as a stream of words."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.logic import ceil_div, delay, gate, select
from ..prim.wipe import Wipeable, address_bits


class RingLayout:
    """How a vector of ``length`` bits lies in words. The last word holds ``tail`` of them."""

    def __init__(self, length: int, width: int) -> None:
        self.length, self.width = length, width
        self.words = ceil_div(length, width)
        self.tail = length - (self.words - 1) * width
        self.shift_bits = exact_log2(width)
        self.address_bits = address_bits(self.words)
        # Two bits of the shift make a six-input LUT. The first stage spends one on the wrap.
        self.stages = [(0, 1)] + [
            (low, min(low + 2, self.shift_bits)) for low in range(1, self.shift_bits, 2)
        ]
        self.job = data.StructLayout(
            {"lag": self.shift_bits, "word": self.address_bits, "wrapped": 1, "live": 1}
        )

    def offset(self, position: Value) -> Value:
        """The bit of the vector that comes just before bit 0 of its product with X^position."""
        return (self.length - 1 - position)[: self.shift_bits + self.address_bits]

    def start(self, offset: Value, live: Value) -> Value:
        """The job of a lane whose first read must contain bit ``offset``."""
        word = offset[self.shift_bits :]
        wrapped = word == self.words - 1
        return Cat(~offset[: self.shift_bits], gate(~wrapped, word), wrapped, live)


class Lane(Wipeable):
    """Reads a vector round and round from a secret word on, and delays it by a secret bit count.

    As a delay line on a stream, a stage is only as wide as the word; a funnel shifter's is wider.
    The price is one read to fill the line. Word j of the rotated vector appears on ``o``
    ``latency + j`` cycles after ``load``; the bits beyond the vector's length are arbitrary.

    The vector does not end on a word boundary. At the wrap the lane skips the short word, splices
    in its bits from ``tail``, and from then on runs that many bits behind the memory.
    """

    def __init__(self, ring: RingLayout) -> None:
        self._ring = ring
        self.latency = 3 + len(ring.stages)
        super().__init__(
            {
                "load": In(1),
                "job": In(ring.job),
                "tail": In(ring.tail),
                "address": Out(ring.address_bits),
                "word": In(ring.width),
                "o": Out(ring.width),
            }
        )

    def _build(self, m: Module) -> None:
        ring, job = self._ring, self.job
        wrapped = Signal()
        at_seam = Signal()
        live = Signal()
        lag = Signal(ring.shift_bits)
        wraps = (self.address == ring.words - 2) & ~wrapped
        with m.If(self.load):
            m.d.sync += [
                self.address.eq(job.word),
                wrapped.eq(job.wrapped),
                at_seam.eq(job.wrapped),
            ]
            m.d.sync += [lag.eq(job.lag), live.eq(job.live)]
        with m.Else():
            m.d.sync += [self.address.eq(gate(~wraps, self.address + 1)), at_seam.eq(wraps)]
            m.d.sync += wrapped.eq(wrapped | wraps)

        carry = delay(m, Mux(at_seam, self.tail, self.word[-ring.tail :]), "carry")
        behind = delay(m, wrapped, "behind")
        word = Mux(behind, Cat(carry, self.word)[: ring.width], self.word)
        for stage, (low, high) in enumerate(ring.stages):
            lags = range(0, 1 << high, 1 << low)
            line = Cat(delay(m, word[-lags[-1] :], f"history{stage}"), word)
            choice, taps = lag[low:high], [line[lags[-1] - bits :][: ring.width] for bits in lags]
            if len(taps) == 4:
                # In their own order, bits could share half a multiplexer, and the mapper would
                # spend a LUT on that half.
                choice, taps = Cat(choice[1], choice.xor()), [taps[i] for i in (0, 3, 1, 2)]
            word = select(delay(m, choice, f"choice{stage}", stage + 1), taps)
            if stage == len(ring.stages) - 1:
                word = gate(delay(m, live, "counts", stage + 1), word)
            word = delay(m, word, f"stage{stage}")
        m.d.comb += self.o.eq(word)
