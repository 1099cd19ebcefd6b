"""One lane of the segment multiplier, and how the vectors that it reads lie in memory."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.levels import PerLevel
from ..prim.logic import ceil_div, delay, select
from ..prim.wipe import Wipeable, address_bits
from .bit_delay import BitDelay

WIDTH, LAG_BITS = 128, 7
COARSE, MIDDLE, FINE, FINEST = BitDelay(5, 7), BitDelay(3, 5), BitDelay(1, 3), BitDelay(0, 1)
_LUT_RAM_WORDS = 32


class SegmentLayout:
    """A product is made in ``segments`` of ``rows`` words. The final one may be shorter.

    A slot has a dense vector from word 0 up. Below word 0, which is to say at the slot's top, it
    has the vector's last ``rows`` words once more, so that they end where the vector begins. Then
    the bits of any segment of any rotation lie side by side.
    """

    def __init__(self, lengths: PerLevel[int]) -> None:
        check_range("length", min(lengths), 2 * WIDTH + 1)
        self.lengths = lengths
        self.row_bits = min(_LUT_RAM_WORDS, (min(lengths) - 1) // WIDTH).bit_length() - 1
        self.rows = 1 << self.row_bits
        self.segment_bytes = self.rows * WIDTH // 8
        self.address_bits = address_bits(ceil_div(lengths.highest, WIDTH) + self.rows)
        self.bytes = lengths.map(lambda n: ceil_div(n, 8))
        self.tail_bits = lengths.map(lambda n: (n - 1) % 8 + 1)
        self.segments = self.bytes.map(lambda size: ceil_div(size, self.segment_bytes))
        self.final_bytes = self.bytes.map(lambda size: (size - 1) % self.segment_bytes + 1)
        self.final_rows = self.final_bytes.map(lambda size: ceil_div(8 * size, WIDTH))


class SegmentLane(Wipeable):
    """Reads a slot moved up by ``rotation`` bits, or zeros unless ``live``.

    Word j of that appears on ``o`` ``latency + j`` cycles after ``loads[0]``, from a two-way
    multiplexer. ``loads[d]`` is that pulse d cycles later, and the job stays until the last.
    """

    latency = 5

    def __init__(self, layout: SegmentLayout) -> None:
        super().__init__(
            {
                "loads": In(4),
                "rotation": In(LAG_BITS + layout.address_bits),
                "live": In(1),
                "address": Out(layout.address_bits),
                "word": In(WIDTH),
                "o": Out(WIDTH),
            }
        )

    def _build(self, m: Module) -> None:
        # The first read only fills the delay line.
        m.d.sync += self.address.eq(Mux(self.loads[0], ~self.rotation[LAG_BITS:], self.address + 1))
        idle = Signal(init=1)
        with m.If(self.loads[2]):
            m.d.sync += idle.eq(~self.live)

        def delayed(word: Value, stage: BitDelay, name: str, cycle: int) -> Value:
            choice = Signal(stage.high - stage.low, name=f"{name}_choice")
            with m.If(self.loads[cycle]):
                m.d.sync += choice.eq(stage.choice(self.rotation))
            return select(choice, stage.taps(m, word, f"{name}_history"))

        word = delay(m, delayed(self.word, COARSE, "coarse", 1), "coarse")
        # The mapper spends about 20 more LUTs on the next two in the other order.
        word = delayed(word, FINE, "fine", 2)
        word = delay(m, Mux(idle, 0, delayed(word, MIDDLE, "middle", 2)), "middle")
        m.d.comb += self.o.eq(delayed(word, FINEST, "finest", 3))
