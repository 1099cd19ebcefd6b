"""The SHA-3 and SHAKE functions in a fifth of the area."""

from collections.abc import Iterable

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ...checks import check_choice
from ..prim.logic import clear_on, count_up, delay, gate, or_all
from ..prim.streams import transfer
from .serial_permutation import DEPTH, InPlaceKeccak, SerialKeccak
from .sponge import HashFunction, SpongePorts


class SerialSponge(SpongePorts):
    """As ``Sponge``, but a block takes 193 cycles.

    One shift register is the block. While the permutation runs, the result of the one before leaves
    at one end, a byte a cycle, and the next block enters at the other.

    ``width`` is that of the words of ``i`` and ``o``: 64, or 8. With 8, ``cmd.words`` counts bytes,
    every word of ``i`` keeps its byte, and so no message is empty.

    Proofs: ``serial-sponge/*``, ``serial-keccak/*``, ``kem/*``.
    """

    def __init__(
        self, *, functions: Iterable[HashFunction], max_words: int, width: int = 64
    ) -> None:
        check_choice("width", width, (8, 64))
        self._has_bytes = width == 8
        super().__init__(
            functions=functions, max_words=max_words, width=width, deepest_memory=DEPTH
        )

    def _build(self, m: Module) -> None:
        permutation = InPlaceKeccak if self._has_bytes else SerialKeccak
        keccak = self._add(m, "keccak", permutation(self._lanes))
        busy = Signal()
        shifting = Signal()
        waiting = Signal()  # the block is whole
        step = Signal()
        position, final = count_up(m, 8 * self._lanes, step, "position")
        rate = Signal(range(8 * self._lanes))  # less two
        rate_ends = Signal()
        with m.If(step):
            m.d.sync += rate_ends.eq(position == rate)
        in_rate = Signal(init=1)
        closed = Signal()  # the final block has entered
        giving = Signal()
        m.d.comb += [
            self.cmd.ready.eq(~busy),
            keccak.clear.eq(~busy),
            keccak.start.eq(waiting & ~keccak.running),
        ]
        byte, has_byte, padded = self._pad(m, position[:3], shifting & in_rate)
        if self._has_bytes:
            taken, finished = self._give_bytes(m, shifting & in_rate & giving & busy)
        else:
            taken, finished = self._give(m, position[:3], shifting & in_rate & giving, step)
        m.d.comb += step.eq(shifting & (~in_rate | Mux(giving, taken, has_byte)))

        with m.If(keccak.start):
            m.d.sync += waiting.eq(0)
        with m.If(delay(m, keccak.exchanging, "exchanged", reset=True) & ~keccak.exchanging):
            m.d.sync += shifting.eq(1)
        with m.If(step & rate_ends):
            m.d.sync += [in_rate.eq(0), closed.eq(padded), giving.eq(closed)]
        with m.If(step & final):
            m.d.sync += [in_rate.eq(1), shifting.eq(0), waiting.eq(1)]
        with m.If(finished):
            m.d.sync += busy.eq(0)
        with m.If(~busy):
            function = self.cmd.p.function
            m.d.sync += [
                Cat(position, final, rate_ends, waiting, closed, giving).eq(0),
                in_rate.eq(1),
                Cat(busy, shifting).eq(self.cmd.valid.replicate(2)),
                rate.eq(or_all(gate(function == f, 8 * n - 2) for f, n in self._rates.items())),
            ]

        block = [Signal(64, name=f"block{n}", reset_less=True) for n in range(self._lanes)]
        entering = gate(in_rate, byte | (rate_ends & padded & ~closed) << 7)
        with m.If(step | keccak.exchanging):
            for n, (lane, above) in enumerate(zip(block, [*block[1:], entering], strict=True)):
                m.d.sync += lane.eq(Cat(lane[8:], Mux(keccak.exchanging, keccak.o[n], above[:8])))
        clear_on(m, self.wipe, block)
        m.d.comb += [keccak.i.eq(Cat(lane[:8] for lane in block)), self.o.payload.eq(block[0])]

    def _pad(self, m: Module, index: Value, wanted: Value) -> tuple[Value, Value, Value]:
        """The next byte, that it is there, and that the padding begins with it or has begun."""
        i = self.i
        listening = Signal()
        suffix = Signal(16)  # the domain byte, if any, and the first byte of padding
        if self._has_bytes:
            text, kept, word_ends = i.p.data, Const(1), Const(1)
        else:
            text, kept = i.p.data.word_select(index, 8), i.p.keep.bit_select(index, 1)
            word_ends = ~kept | index.all()
        m.d.comb += i.ready.eq(listening & wanted & word_ends)
        with m.If(transfer(i) & i.p.last):
            m.d.sync += listening.eq(0)
        with m.If(wanted & ~listening):
            m.d.sync += suffix.eq(suffix >> 8)
        with m.If(transfer(self.cmd)):
            cmd, padding = self.cmd.p, self._padding
            m.d.sync += listening.eq(1)
            m.d.sync += suffix.eq(Mux(cmd.has_domain, Cat(cmd.domain, padding), padding))
        byte = Mux(listening, text, suffix[:8])
        return byte, ~listening | (i.valid & kept), ~listening & (suffix[8:] == 0)

    def _give(self, m: Module, index: Value, wanted: Value, step: Value) -> tuple[Value, Value]:
        """Offer the lane at the end when it is whole. Returns that it may move on, and the end."""
        remaining = Signal.like(self.cmd.p.words, name="remaining")
        sent = Signal()
        m.d.sync += self.o.valid.eq(wanted & ~sent & ~transfer(self.o))
        with m.If(transfer(self.o)):
            m.d.sync += [sent.eq(1), remaining.eq(remaining - 1)]
        with m.If((step & index.all()) | self.cmd.ready):
            m.d.sync += [sent.eq(0), self.o.valid.eq(0)]
        with m.If(transfer(self.cmd)):
            m.d.sync += remaining.eq(self.cmd.p.words)
        return sent, transfer(self.o) & (remaining == 1)

    def _give_bytes(self, m: Module, wanted: Value) -> tuple[Value, Value]:
        """As ``_give``. Counting up to a copy of ``words`` takes fewer LUTs than counting down."""
        words = Signal.like(self.cmd.p.words, name="words")
        number = Signal.like(words, name="number", reset_less=True)
        m.d.comb += self.o.valid.eq(wanted)
        with m.If(self.cmd.ready):
            m.d.sync += [words.eq(self.cmd.p.words), number.eq(1)]
        with m.Elif(transfer(self.o)):
            m.d.sync += number.eq(number + 1)
        return self.o.ready, transfer(self.o) & (number == words)
