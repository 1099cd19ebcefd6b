"""The places of a few set bits among many, in a time that tells nothing of them."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from .logic import Pipeline, count_ones, count_up, delay, gate, lowest_set
from .ram import WipedMemory
from .wipe import Wipeable

_PRIMING = 2  # moves that bring the first word from the queue to the front


def flags_layout(width: int, tag_bits: int) -> data.StructLayout:
    return data.StructLayout({"flags": width, "tag": tag_bits, "last": 1})


class Sieve(Wipeable):
    """Takes words of ``flags`` up to ``last``, of which at most ``count`` bits are set in all.

    Then it gives exactly ``count`` words, one a cycle: the ``lane`` and ``tag`` of each set bit in
    order, with ``real``, and after those some without. Only words with a set bit are queued, so
    each move finds one. The queue holds ``depth`` words, and none may come until the last output
    has left.

    Proofs: ``sieve/*``.
    """

    def __init__(self, *, width: int, tag_bits: int, count: int, depth: int) -> None:
        self._count, self._depth = count, depth
        place = data.StructLayout({"lane": range(width), "tag": tag_bits, "real": 1, "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(flags_layout(width, tag_bits), always_ready=True)),
                "o": Out(stream.Signature(place)),
            },
            deepest_memory=depth,
        )

    def _build(self, m: Module) -> None:
        i, pipe = self.i, Pipeline(m, self.o)
        # With its number of set bits, a word is known to be spent a cycle ahead.
        ones = count_ones(m, i.p.flags, "ones")
        entry = Cat(delay(m, Cat(i.p.flags, i.p.tag), "entry", 2), ones)
        queue = self._add(m, "queue", WipedMemory(shape=len(entry), depth=self._depth))
        pushing = delay(m, i.valid & i.p.flags.any(), "pushing", 2, reset=True)
        head = Signal(range(self._depth + 1))
        tail = Signal.like(head)
        m.d.sync += head.eq(head + pushing)

        playing = Signal()
        move = playing & pipe.advance
        moved, final = count_up(m, _PRIMING + self._count, move, "moved")
        flags, tag = Signal.like(i.p.flags, name="flags"), Signal.like(i.p.tag, name="tag")
        left = Signal(len(ones))
        fetched = Signal()  # the queue's output is a word
        spent = Signal(init=1)  # this move takes the last set bit, or there is none
        with m.If(move & spent):
            m.d.sync += Cat(flags, tag, left).eq(gate(fetched, queue.read.data))
            m.d.sync += spent.eq(~fetched | (queue.read.data[-len(ones) :] == 1))
            m.d.sync += [fetched.eq(tail != head), tail.eq(tail + (tail != head))]
        with m.Elif(move):
            m.d.sync += [flags.eq(flags & flags - 1), left.eq(left - 1), spent.eq(left == 2)]
        with m.If(delay(m, i.valid & i.p.last, "queued", 3, reset=True)):
            m.d.sync += playing.eq(1)
        with m.If(move & final):
            m.d.sync += [playing.eq(0), head.eq(0)]
        with m.If(~playing):
            m.d.sync += [tail.eq(0), fetched.eq(0), flags.eq(0), spent.eq(1)]

        place = Cat(lowest_set(flags), tag, flags.any())
        m.d.comb += [
            queue.write.addr.eq(head),
            queue.write.data.eq(entry),
            queue.write.en.eq(pushing),
            queue.read.addr.eq(tail),
            queue.read.en.eq(move & spent),
            self.o.valid.eq(pipe.control(playing & (moved >= _PRIMING), "valid")),
            self.o.payload.eq(Cat(pipe.data(place, "place"), pipe.control(final, "last"))),
        ]
