"""From the positions of a sparse vector to its words."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...checks import check_choice, check_range
from ..prim.levels import PerLevel
from ..prim.logic import ceil_div, count_up, delay, gate
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from ..prim.wipe import Wipeable


def position_stream(length: int) -> stream.Signature:
    """The positions of a sparse vector, with ``last`` on its final one."""
    return stream.Signature(data.StructLayout({"position": range(length), "last": 1}))


class Scatter(Wipeable):
    """Takes positions up to ``last``, then gives the ``ceil(length / width)`` words of the vector.

    It takes a position a cycle wherever they fall, and gives a word a cycle. Reading erases the
    vector. After a reset it first spends a cycle a word on clearing.

    Proofs: ``scatter/*``.
    """

    def __init__(self, *, length: int | PerLevel[int], width: int = 128) -> None:
        lengths = PerLevel.of(length)
        check_choice("width", width, [1 << bits for bits in range(2, 11)])
        check_range("length", lengths.highest, 2)
        self._width, self._words = width, lengths.map(lambda n: ceil_div(n, width))
        super().__init__(
            {"i": In(position_stream(lengths.highest)), "o": Out(stream.Signature(width))},
            deepest_memory=self._words.highest,
        )

    def _build(self, m: Module) -> None:
        bitmap = self._add(m, "bitmap", WipedMemory(shape=self._width, depth=self._words.highest))
        bit_bits = exact_log2(self._width)
        collecting = Signal()
        clearing = Signal(init=1)
        sweeping = Signal(init=1)
        m.d.comb += self.i.ready.eq(collecting & ~self.o.valid)

        position = delay(m, self.i.p.position, "position", reset=True)
        fetching = delay(m, transfer(self.i), "fetching", reset=True)
        setting = delay(m, fetching, "setting", reset=True)
        word = position[bit_bits:]
        previous = delay(m, word, "previous")
        # The read misses the two writes before it, so those are forwarded.
        follows = delay(m, setting & (word == previous), "follows")
        near = delay(m, setting, "stored") & (word == delay(m, previous, "older"))
        forwarded = gate(follows, bitmap.pending) | delay(m, gate(near, bitmap.pending), "earlier")
        split = bit_bits // 2
        fine = delay(m, Const(1) << position[:split], "fine")
        coarse = delay(m, Const(1) << position[split:bit_bits], "coarse")
        bit = Cat(gate(chosen, fine) for chosen in coarse)

        advance = ~self.o.valid | self.o.ready
        row, row_final = count_up(m, self._words, sweeping & advance, "row")
        m.d.comb += [
            bitmap.read.addr.eq(Mux(sweeping, row, word)),
            bitmap.read.en.eq(advance),
            bitmap.write.addr.eq(Mux(sweeping, row, previous)),
            bitmap.write.data.eq(gate(setting, bitmap.read.data | forwarded | bit)),
            bitmap.write.en.eq(setting | (sweeping & advance)),
            self.o.payload.eq(bitmap.read.data),
        ]
        ends = transfer(self.i) & self.i.p.last
        with m.If(ends):
            m.d.sync += collecting.eq(0)
        with m.If(delay(m, ends, "settled", 3, reset=True)):
            m.d.sync += sweeping.eq(1)
        with m.If(advance):
            m.d.sync += self.o.valid.eq(sweeping & ~clearing)
            with m.If(sweeping & row_final):
                m.d.sync += [sweeping.eq(0), clearing.eq(0), collecting.eq(1)]
