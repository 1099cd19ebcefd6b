"""The buffers between a bus's 32-bit words and a core's streams.

Each has a ``count`` of the words that may move now, which only a move or a wipe lowers. Moves
are at least three cycles apart, so flags may lag behind the counts.
"""

from collections.abc import Mapping, Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...gates.prim.fifo import Fifo
from ...gates.prim.logic import ceil_div, delay, gate, or_all, select
from ...gates.prim.resize import Packer
from ...gates.prim.streams import final_keep, frame_stream, transfer
from ...gates.prim.wipe import Wipeable
from ...kem.shell.ports import SECRET_WIDTH
from .register_map import WORD_BITS, WORD_BYTES

# A queue's ring holds one word less, and its output register that one.
DEPTH = 32
COUNT_BITS = DEPTH.bit_length()
# McEliece's ENCAP reads its randomness as 16-bit positions, of which at most 13 bits count.
_POSITION_BITS, _SIGNIFICANT_BITS = 16, 13


def _track(m: Module, level: Signal, *, up: Signal, down: Signal) -> None:
    with m.If(up != down):
        m.d.sync += level.eq(level + Mux(up, 1, -1))


def improvised(bits: int) -> tuple[Signal, Value]:
    """A counter, and the word that it gives in place of a random one.

    Positions that count up are distinct, and soon in range: McEliece's rounds come to an end.
    """
    low = exact_log2(bits // _POSITION_BITS)
    turn = Signal(_SIGNIFICANT_BITS - low)
    positions = (Cat(Const(n, low), turn) << _POSITION_BITS * n for n in range(1 << low))
    return turn, or_all(positions)


class RandomWindow(Wipeable):
    """Has room only while the core asks, so software can tell when a request begins.

    With ``improvise`` it answers by itself, for a command whose results nobody will see.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("write", "improvise")},
                "word": In(WORD_BITS),
                "count": Out(2),
                "open": Out(1),
                "o": Out(stream.Signature(SECRET_WIDTH)),
            }
        )

    def _build(self, m: Module) -> None:
        o, count = self.o, self.count
        m.d.comb += self.open.eq(count.any() & ~self.improvise)
        with m.If(o.ready & ~o.valid & (count == 0)):
            m.d.sync += count.eq(SECRET_WIDTH // WORD_BITS)

        turn, filler = improvised(WORD_BITS)
        with m.If(count.any() & (self.write | self.improvise)):
            word = Mux(self.improvise, filler, self.word)
            m.d.sync += [o.payload.eq(Cat(o.payload[WORD_BITS:], word)), o.valid.eq(count == 1)]
            m.d.sync += [count.eq(count - 1), turn.eq(turn + 1)]
        with m.If(transfer(o)):
            m.d.sync += o.valid.eq(0)


class InputWindow(Wipeable):
    """Makes frames of the words written. ``start`` has a bit for each of ``frames``.

    A frame is a stream's name and a size in bytes. ``open`` has a bit for each of ``widths``.
    """

    def __init__(self, widths: Mapping[str, int], frames: Sequence[tuple[str, int]]) -> None:
        self._widths, self._frames = widths, frames
        super().__init__(
            {
                "start": In(len(frames)),
                "write": In(1),
                "word": In(WORD_BITS),
                "count": Out(COUNT_BITS),
                "open": Out(len(widths)),
                **{name: Out(frame_stream(width)) for name, width in widths.items()},
            },
            deepest_memory=DEPTH,
        )

    def _build(self, m: Module) -> None:
        queue = self._add(m, "queue", Fifo(WORD_BITS + 1, DEPTH - 1))
        names, sizes = zip(*self._frames, strict=True)
        words = [ceil_div(size, WORD_BYTES) for size in sizes]
        chosen = Signal.like(self.start, name="chosen")
        targets = {
            stream: or_all(bit for bit, name in zip(chosen, names, strict=True) if name == stream)
            for stream in self._widths
        }

        # Room is promised a word at a time, so `count` never reaches past the end of the frame.
        further = Signal(range(-1, max(words)), init=-1)
        all_promised = further[-1]
        promised = Signal(COUNT_BITS)
        promises = ~all_promised & ~promised[-1]
        with m.If(self.start.any()):
            first = or_all(gate(bit, n - 1) for bit, n in zip(self.start, words, strict=True))
            m.d.sync += [chosen.eq(self.start), further.eq(first)]
        with m.Elif(promises):
            m.d.sync += further.eq(further - 1)
        _track(m, promised, up=promises, down=delay(m, transfer(queue.o), "left", reset=True))
        _track(m, self.count, up=promises, down=self.write)
        m.d.sync += self.open.eq(gate(self.count.any(), Cat(targets.values())))
        m.d.comb += [
            queue.i.valid.eq(self.write),
            queue.i.payload.eq(Cat(self.word, all_promised & (self.count == 1))),
        ]

        word, last = queue.o.payload[:WORD_BITS], queue.o.payload[WORD_BITS]
        tails = (gate(bit, final_keep(n, WORD_BITS)) for bit, n in zip(chosen, sizes, strict=True))
        keep = Mux(last, or_all(tails), -1)
        readies = []
        for width in sorted(set(self._widths.values())):
            users = [name for name in self._widths if self._widths[name] == width]
            in_use = or_all(targets[name] for name in users)
            packer = self._add(m, f"packer{width}", Packer(WORD_BITS, width))
            # A register keeps the core's `ready` away from the wide word, at a cycle's cost.
            ports = [getattr(self, name) for name in users]
            taken = delay(m, or_all(map(transfer, ports)), f"taken{width}", reset=True)
            m.d.comb += [
                packer.i.valid.eq(queue.o.valid & in_use),
                packer.i.p.data.eq(word),
                packer.i.p.keep.eq(keep),
                packer.i.p.last.eq(last),
                packer.o.ready.eq(taken),
            ]
            readies.append(packer.i.ready & in_use)
            for name, port in zip(users, ports, strict=True):
                m.d.comb += port.valid.eq(packer.o.valid & ~taken & targets[name])
                m.d.comb += port.payload.eq(packer.o.payload)
        m.d.comb += queue.o.ready.eq(or_all(readies))


class OutputWindow(Wipeable):
    """Cuts a core's frames into words, and holds those of one stream at a time.

    ``open`` has a bit for each of ``widths``. ``word`` means nothing while none of them is set.
    """

    def __init__(self, widths: Mapping[str, int]) -> None:
        self._widths = widths
        super().__init__(
            {
                "read": In(1),
                "word": Out(WORD_BITS),
                "count": Out(COUNT_BITS),
                "open": Out(len(widths)),
                **{name: In(frame_stream(width)) for name, width in widths.items()},
            },
            deepest_memory=DEPTH,
        )

    def _build(self, m: Module) -> None:
        queue = self._add(m, "queue", Fifo(WORD_BITS, DEPTH - 1))
        # A core gives one frame at a time, and zeros on its other outputs.
        ports = [getattr(self, name) for name in self._widths]
        offered = Cat(port.valid for port in ports)
        data, keep = or_all(p.p.data for p in ports), or_all(p.p.keep for p in ports)
        lanes = len(data) // WORD_BITS
        lane = Signal(range(lanes))
        more = select(lane, [*keep[WORD_BYTES::WORD_BYTES], 0])
        owner = Signal(len(ports))
        with m.If(self.count == 0):
            m.d.sync += owner.eq(offered)

        stores = (owner & offered).any() & ~self.count[-1] & ~queue.i.valid
        spent = delay(m, stores & ~more, "spent", reset=True)
        words = [data.word_select(index, WORD_BITS) for index in range(lanes)]
        m.d.sync += [queue.i.valid.eq(stores), queue.i.payload.eq(select(lane, words))]
        with m.If(queue.i.valid):
            m.d.sync += lane.eq(gate(~spent, lane + 1))
        _track(m, self.count, up=queue.i.valid, down=self.read)
        m.d.comb += [
            *(port.ready.eq(spent) for port in ports),
            queue.o.ready.eq(self.read),
            self.word.eq(queue.o.payload),
            self.open.eq(gate(queue.o.valid, owner)),
        ]
