"""The SHA-3 and SHAKE functions."""

from collections.abc import Iterable

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ..prim.enum import Enum
from ..prim.logic import delay, gate, named, or_all, select
from ..prim.streams import SkidBuffer, drive, frame_layout, frame_stream, transfer
from ..prim.wipe import Wipeable
from .permutation import ROUNDS_PER_CYCLE, Keccak


class HashFunction(Enum, shape=3):
    """The functions of FIPS 202."""

    SHAKE128 = 0
    SHAKE256 = 1
    SHA3_224 = 2
    SHA3_256 = 3
    SHA3_384 = 4
    SHA3_512 = 5


_RATE_LANES = {
    HashFunction.SHAKE128: 21,
    HashFunction.SHAKE256: 17,
    HashFunction.SHA3_224: 18,
    HashFunction.SHA3_256: 17,
    HashFunction.SHA3_384: 13,
    HashFunction.SHA3_512: 9,
}
_SHAKE_PADDING, _SHA3_PADDING = 0x1F, 0x06


class AppendByte(Wipeable):
    """Ends each frame with ``byte`` if ``enable`` is set, and zeroes the bytes beyond."""

    def __init__(self) -> None:
        super().__init__(
            {"i": In(frame_stream(64)), "o": Out(frame_stream(64)), "byte": In(8), "enable": In(1)}
        )

    def _build(self, m: Module) -> None:
        i = self.i
        spilling = Signal()  # the last word was full, so the byte gets a word of its own
        keep = named(m, gate(~spilling, i.p.keep), "keep")
        grown = named(m, Mux(self.enable, Cat(1, keep[:-1]), keep), "grown")
        spills = i.p.last & keep[-1] & self.enable
        word = Cat(
            Mux(keep[index], i.p.data.word_select(index, 8), gate(grown[index], self.byte))
            for index in range(8)
        )
        last = spilling | (i.p.last & ~spills)
        advance = drive(m, self.o, i.valid | spilling, Cat(word, grown, last))
        m.d.comb += i.ready.eq(advance & ~spilling)
        with m.If(advance):
            m.d.sync += spilling.eq(i.valid & spills)


class SpongePorts(Wipeable):
    """What a sponge looks like from outside, however its permutation is built."""

    def __init__(
        self,
        *,
        functions: Iterable[HashFunction],
        max_words: int,
        width: int = 64,
        deepest_memory: int = 1,
    ) -> None:
        functions = list(functions)
        check_range("the number of functions", len(functions), 1)
        for function in functions:
            check_choice("function", function, _RATE_LANES)
        check_range("max_words", max_words, 1)
        self._rates = {function: _RATE_LANES[function] for function in functions}
        self._lanes = max(self._rates.values())
        command = data.StructLayout(
            {"function": HashFunction, "has_domain": 1, "domain": 8, "words": range(max_words + 1)}
        )
        super().__init__(
            {
                "cmd": In(stream.Signature(command)),
                "i": In(frame_stream(width)),
                "o": Out(stream.Signature(width)),
            },
            deepest_memory=deepest_memory,
        )

    @property
    def _padding(self) -> Value:
        """The first byte of padding for the function on ``cmd``."""
        shake = self.cmd.p.function.as_value().matches(HashFunction.SHAKE128, HashFunction.SHAKE256)
        return Mux(shake, _SHAKE_PADDING, _SHA3_PADDING)


class Sponge(SpongePorts):
    """SHA-3 and SHAKE: for each command, one frame in and a number of 64-bit words out.

    Model: the functions of FIPS 202, as in Python's ``hashlib``.
    Proofs: ``sponge/*``, ``keccak/*``.
    Latency, last input to first output: ``8 + 24 / rounds_per_cycle`` cycles if the padded message
    is one block, and one more if the last word has no room for the padding's first byte.
    Throughput: a block takes ``1 + 24 / rounds_per_cycle`` cycles, or three more than it has words
    if that is longer.

    Parameters
    ----------
    functions : Iterable[HashFunction]
        Those that a command may name, by default all six. The widest rate sets the buffers' size.
    rounds_per_cycle : int
        Keccak rounds in a cycle: 1, 2, 3, 4, 6, 8 or 12.
    max_words : int
        The longest output that a command may ask for.

    Attributes
    ----------
    cmd : In(stream), public
        The ``function``, one of ``functions``, and the ``words`` of output, 1 to ``max_words``. If
        ``has_domain`` is set, the byte ``domain`` is hashed after the frame. Ready again once the
        output is on its way.
    i : In(stream), secret
        The message, as a frame of 64-bit words. An empty message is one word with ``last`` and no
        byte kept. Ready only between a command and ``last``; may stall at any time.
    o : Out(stream), secret
        ``cmd.words`` words of 64 bits. May stall at any time.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Words move while the permutation runs: a buffer collects the next block, and the output leaves
    from a copy of the state.
    """

    def __init__(
        self,
        *,
        functions: Iterable[HashFunction] = tuple(_RATE_LANES),
        rounds_per_cycle: int = 1,
        max_words: int = 65535,
    ) -> None:
        check_choice("rounds_per_cycle", rounds_per_cycle, ROUNDS_PER_CYCLE)
        self._rounds_per_cycle = rounds_per_cycle
        super().__init__(functions=functions, max_words=max_words)

    def _build(self, m: Module) -> None:
        keccak = self._add(
            m, "keccak", Keccak(rate=self._lanes, rounds_per_cycle=self._rounds_per_cycle)
        )
        busy = Signal()
        rate = Signal(self._lanes)  # one-hot: the last lane of a block
        m.d.comb += self.cmd.ready.eq(~busy)
        with m.If(transfer(self.cmd)):
            function = self.cmd.p.function
            m.d.sync += [
                busy.eq(1),
                rate.eq(or_all(gate(function == f, 1 << n - 1) for f, n in self._rates.items())),
            ]
        absorbing, absorbed = self._absorb(m, keccak, self._pad(m), rate)
        squeezing, finished = self._squeeze(m, keccak, absorbed, rate)
        m.d.comb += [keccak.i.valid.eq(absorbing | squeezing), keccak.clear.eq(~busy)]
        with m.If(finished):
            m.d.sync += busy.eq(0)

    def _pad(self, m: Module) -> stream.Interface:
        """The message, the domain byte and the first byte of padding."""
        entry = self._add(m, "entry", SkidBuffer(frame_layout(64)))
        domain = self._add(m, "domain", AppendByte())
        padding = self._add(m, "padding", AppendByte())
        wiring.connect(m, entry.o, domain.i)
        wiring.connect(m, domain.o, padding.i)

        listening = Signal()
        m.d.comb += [
            entry.i.valid.eq(self.i.valid & listening),
            entry.i.payload.eq(self.i.payload),
            self.i.ready.eq(entry.i.ready & listening),
            padding.enable.eq(1),
        ]
        with m.If(transfer(self.cmd)):
            cmd = self.cmd.p
            m.d.sync += [
                listening.eq(1),
                domain.enable.eq(cmd.has_domain),
                domain.byte.eq(cmd.domain),
                padding.byte.eq(self._padding),
            ]
        with m.If(transfer(self.i) & self.i.p.last):
            m.d.sync += listening.eq(0)
        return padding.o

    def _absorb(
        self, m: Module, keccak: Keccak, padded: stream.Interface, rate: Value
    ) -> tuple[Value, Value]:
        """Collect blocks. Returns that one is waiting, and that the final one is being taken."""
        cursor = Signal(self._lanes, init=1)  # one-hot, and zero while the block is full
        full = Signal()
        final = Signal()
        block_end = (cursor & rate).any() | padded.p.last
        m.d.comb += padded.ready.eq(~full)
        with m.If(keccak.i.ready):
            m.d.sync += [cursor.eq(1), full.eq(0), final.eq(0)]
        with m.Elif(transfer(padded)):
            m.d.sync += [
                cursor.eq(gate(~block_end, cursor << 1)),
                full.eq(block_end),
                final.eq(padded.p.last),
            ]
        # An emptied buffer is both the padding's zeros and the block that squeezing adds.
        idle = delay(m, self.cmd.ready, "idle")
        for index in range(self._lanes):
            lane = Signal(64, name=f"block{index}", reset_less=True)
            with m.If(keccak.i.ready | idle):
                m.d.sync += lane.eq(0)
            with m.Elif(cursor[index] & padded.valid):
                m.d.sync += lane.eq(padded.p.data)
            m.d.comb += keccak.i.p[index].eq(Cat(lane[:63], lane[63] ^ (final & rate[index])))
        return full, final & keccak.i.ready

    def _squeeze(
        self, m: Module, keccak: Keccak, absorbed: Value, rate: Value
    ) -> tuple[Value, Value]:
        """Send words from a copy of the state. Returns a request to permute, and the end."""
        remaining = Signal.like(self.cmd.p.words, name="remaining")
        index = Signal(range(self._lanes))
        active = Signal()
        fresh = Signal()
        sending = Signal()
        copying = Signal(init=1)
        copy_next = active & (keccak.finishing | fresh) & ~sending
        m.d.sync += [
            fresh.eq(active & (keccak.finishing | fresh) & sending),
            copying.eq(copy_next),
        ]
        copy = [Signal(64, name=f"copy{lane}", reset_less=True) for lane in range(self._lanes)]
        with m.If(copying):
            m.d.sync += [held.eq(lane) for held, lane in zip(copy, keccak.state, strict=False)]

        sent = drive(m, self.o, sending, select(index, copy)) & sending
        rates = sorted(set(self._rates.values()))
        block_end = or_all(rate[lanes - 1] & (index == lanes - 1) for lanes in rates)
        finished = sent & (remaining == 1)
        with m.If(copying & active):
            m.d.sync += [sending.eq(1), index.eq(0)]
        with m.If(sent):
            m.d.sync += [remaining.eq(remaining - 1), index.eq(index + 1)]
            with m.If(block_end | finished):
                m.d.sync += sending.eq(0)
        with m.If(transfer(self.cmd)):
            m.d.sync += remaining.eq(self.cmd.p.words)
        with m.If(absorbed):
            m.d.sync += active.eq(1)
        with m.If(finished):
            m.d.sync += active.eq(0)

        another_block = or_all(rate[lanes - 1] & (remaining > lanes) for lanes in rates)
        return (copy_next & another_block) | keccak.i.ready, finished
