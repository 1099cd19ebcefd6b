"""The positions whose terms make up the syndrome of C0."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...gates.prim.logic import ceil_div, count_ones, count_up, delay, gate
from ...gates.prim.sieve import Sieve
from ...gates.prim.streams import transfer
from ...gates.prim.wipe import Wipeable
from .support_tables import probe_stream

_COUNTED_BITS, _SIFTED_BITS = 64, 32


class EveryBit(Wipeable):
    """Takes C0 in bytes, and gives each of its ``rows`` positions, with its bit as ``real``.

    Proofs: ``ciphertext-bits/every/*``.
    """

    def __init__(self, *, rows: int, bits: int) -> None:
        self._rows = rows
        super().__init__({"i": In(stream.Signature(8)), "o": Out(probe_stream(bits))})

    def _build(self, m: Module) -> None:
        i, o = self.i, self.o
        position, final = count_up(m, self._rows, transfer(o), "position")
        m.d.comb += [
            o.valid.eq(i.valid),
            o.p.position.eq(position),
            o.p.real.eq(i.payload.bit_select(position[:3], 1)),
            o.p.last.eq(final),
            i.ready.eq(transfer(o) & (position[:3].all() | final)),
        ]


class FewerBits(Wipeable):
    """Gives the positions of C0's ones, or of its zeros if those are fewer: half as many at most.

    C0 comes twice: on ``counted``, with zeros behind it, and then on ``i``. Always ``rows // 2``
    words leave, of which the surplus is not ``real``. ``complemented`` says that they are the
    zeros, and holds until the next C0.

    Proofs: ``ciphertext-bits/fewer/*``, ``sieve/*``.
    """

    def __init__(self, *, rows: int, bits: int) -> None:
        self._rows, self._words = rows, ceil_div(rows, _SIFTED_BITS)
        super().__init__(
            {
                "counted": In(stream.Signature(_COUNTED_BITS)),
                "i": In(stream.Signature(_SIFTED_BITS)),
                "o": Out(probe_stream(bits)),
                "complemented": Out(1),
            },
            deepest_memory=self._words,
        )

    def _build(self, m: Module) -> None:
        rows, counted, i, o = self._rows, self.counted, self.i, self.o
        counting = Signal(init=1)
        sifting = Signal()
        m.d.comb += [counted.ready.eq(counting), i.ready.eq(sifting)]
        _, final_count = count_up(m, ceil_div(rows, _COUNTED_BITS), transfer(counted), "summed")
        halves = (counted.payload.word_select(n, _COUNTED_BITS // 2) for n in range(2))
        count = delay(m, sum(count_ones(m, h, f"half{n}_") for n, h in enumerate(halves)), "ones")
        weight = Signal(range(rows + _COUNTED_BITS))
        with m.If(delay(m, transfer(counted), "adding", 3, reset=True)):
            m.d.sync += weight.eq(weight + count)
        ends = transfer(counted) & final_count
        with m.If(ends):
            m.d.sync += counting.eq(0)
        with m.If(delay(m, ends, "weighed", 4, reset=True)):
            m.d.sync += [self.complemented.eq(weight > rows // 2), weight.eq(0), sifting.eq(1)]

        word, final_word = count_up(m, self._words, transfer(i), "word")
        width, word = min(rows, _SIFTED_BITS), word[: ceil_log2(self._words)]
        sieve = Sieve(width=width, tag_bits=len(word), count=rows // 2, depth=self._words)
        self._add(m, "sieve", sieve)
        inside = Mux(final_word, (2 << (rows - 1) % _SIFTED_BITS) - 1, -1)
        flags = (i.payload ^ gate(self.complemented, -1)) & inside
        with m.If(transfer(i) & final_word):
            m.d.sync += sifting.eq(0)
        with m.If(transfer(o) & o.p.last):
            m.d.sync += counting.eq(1)
        m.d.comb += [
            sieve.i.valid.eq(transfer(i)),
            sieve.i.payload.eq(Cat(flags[:width], word, final_word)),
            sieve.o.ready.eq(o.ready),
            o.valid.eq(sieve.o.valid),
            o.p.position.eq(Cat(sieve.o.p.lane, sieve.o.p.tag)),
            o.p.real.eq(sieve.o.p.real),
            o.p.last.eq(sieve.o.p.last),
        ]
