"""One lane of the sparse multiplier: a dense vector, rotated, as a stream of words."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..prim.levels import PerLevel
from ..prim.logic import ceil_div, delay, gate, select
from ..prim.wipe import Wipeable, address_bits
from .bit_delay import BitDelay


class RingLayout:
    """How a vector of ``length`` bits lies in words. The last word holds ``tail`` of them.

    With levels, those are the greatest, and ``levels`` has the layout of each.
    """

    def __init__(self, length: int | PerLevel[int], width: int) -> None:
        self.lengths, self.width = PerLevel.of(length), width
        self.has_levels = len(self.lengths.values) > 1
        self.length = self.lengths.highest
        self.words = ceil_div(self.length, width)
        self.tail = max((each - 1) % width + 1 for each in self.lengths)
        self.shift_bits = exact_log2(width)
        self.address_bits = address_bits(self.words)
        # Two bits of the shift make a six-input LUT. The first stage spends one on the wrap.
        self.stages = [BitDelay(0, 1)] + [
            BitDelay(low, min(low + 2, self.shift_bits)) for low in range(1, self.shift_bits, 2)
        ]
        self.job = data.StructLayout(
            {"lag": self.shift_bits, "word": self.address_bits, "wrapped": 1, "live": 1}
        )

    @property
    def levels(self) -> "PerLevel[RingLayout]":
        return self.lengths.map(lambda length: RingLayout(length, self.width))

    def now(self, function: "Callable[[RingLayout], Any]") -> Any:
        return self.levels.now(function)

    def offset(self, position: Value) -> Value:
        """The bit of the vector that comes just before bit 0 of its product with X^position."""
        top = self.now(lambda ring: ring.length - 1)
        return (top - position)[: self.shift_bits + self.address_bits]

    def start(self, offset: Value, live: Value) -> Value:
        """The job of a lane whose first read must contain bit ``offset``."""
        word = offset[self.shift_bits :]
        wrapped = word == self.now(lambda ring: ring.words - 1)
        return Cat(~offset[: self.shift_bits], gate(~wrapped, word), wrapped, live)

    def tail_of(self, word: Value) -> Value:
        """The vector's bits in its last ``word``, moved up to end where the longest tail does."""
        if not self.has_levels:
            return word
        return self.now(lambda ring: word[: ring.tail].shift_left(self.tail - ring.tail))


class Lane(Wipeable):
    """Reads a vector round and round from a secret word on, and delays it by a secret bit count.

    As a delay line on a stream, a stage is only as wide as the word; a funnel shifter's is wider.
    The price is one read to fill the line. Word j of the rotated vector appears on ``o``
    ``latency + j`` cycles after ``load``; the bits beyond the vector's length are arbitrary.

    The vector does not end on a word boundary. At the wrap the lane skips the short word, splices
    in its bits from ``tail``, and from then on runs that many bits behind the memory.

    With levels that choice fills the first stage. Its bit of the lag then comes last, in a
    multiplexer on ``o`` that can share a LUT with another lane's.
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
        wraps = (self.address == ring.now(lambda level: level.words - 2)) & ~wrapped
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
        word = self._splice(m, wrapped, carry)
        for number, stage in enumerate(ring.stages):
            if number or not ring.has_levels:
                word = _shift(m, word, stage, lag, number, number + 1)
            if number == len(ring.stages) - 1:
                word = gate(delay(m, live, "counts", number + 1), word)
            word = delay(m, word, f"stage{number}")
        if ring.has_levels:
            word = _shift(m, word, ring.stages[0], lag, 0, len(ring.stages) + 1)
        m.d.comb += self.o.eq(word)

    def _splice(self, m: Module, wrapped: Value, carry: Value) -> Value:
        """The memory's word, which after the wrap is a tail behind."""
        ring = self._ring
        line = Cat(carry, self.word)
        if not ring.has_levels:
            return Mux(delay(m, wrapped, "behind"), line[: ring.width], self.word)
        tails = [0, *(level.tail for level in ring.levels)]
        choice = delay(m, gate(wrapped, ring.now(lambda level: tails.index(level.tail))), "behind")
        return select(choice, [line[ring.tail - bits :][: ring.width] for bits in tails])


def _shift(m: Module, word: Value, stage: BitDelay, lag: Value, number: int, behind: int) -> Value:
    """For a ``word`` that was asked for so many cycles ago."""
    taps = stage.taps(m, word, f"history{number}")
    return select(delay(m, stage.choice(lag), f"choice{number}", behind), taps)
