"""Frames from one word width to another. Bytes that are not kept hold no particular value."""

from math import lcm

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from .logic import gate, named, select
from .streams import drive, frame_stream, kept_bytes, transfer
from .wipe import Wipeable


class Packer(Wipeable):
    """Joins words into ones a whole number of times wider. One word a cycle, registered."""

    def __init__(self, narrow: int, wide: int) -> None:
        self._slots = wide // narrow
        super().__init__({"i": In(frame_stream(narrow)), "o": Out(frame_stream(wide))})

    def _build(self, m: Module) -> None:
        i, o = self.i, self.o
        slot = Signal(range(self._slots))
        complete = i.p.last | (slot == self._slots - 1)
        m.d.comb += i.ready.eq(~o.valid | o.ready)
        with m.If(i.ready):
            m.d.sync += [o.valid.eq(i.valid & complete), o.p.last.eq(i.p.last)]
            with m.If(i.valid):
                m.d.sync += slot.eq(Mux(complete, 0, slot + 1))
        for index in range(self._slots):
            piece = Signal.like(i.p.data, name=f"piece{index}", reset_less=True)
            keep = Signal.like(i.p.keep, name=f"keep{index}")
            # The slots ahead load too, which clears their `keep` and lets a wipe flush them.
            with m.If(i.ready & (slot <= index)):
                m.d.sync += [piece.eq(i.p.data), keep.eq(gate(slot == index, i.p.keep))]
            m.d.comb += [
                o.p.data.word_select(index, len(piece)).eq(piece),
                o.p.keep.word_select(index, len(keep)).eq(keep),
            ]


class Splitter(Wipeable):
    """Cuts words into narrower ones. One narrow word a cycle, not registered.

    If ``narrow`` does not divide ``wide``, a frame must be a whole number of narrow words.
    """

    def __init__(self, wide: int, narrow: int) -> None:
        self._wide, self._narrow = wide // 8, narrow // 8
        super().__init__({"i": In(frame_stream(wide)), "o": Out(frame_stream(narrow))})

    def _build(self, m: Module) -> None:
        i, o, wide, narrow = self.i, self.o, self._wide, self._narrow
        # Where each piece ends in the current word. One that ends early began in the word before.
        ends = [(end - 1) % wide + 1 for end in range(narrow, lcm(wide, narrow) + 1, narrow)]
        overhang = narrow - min(ends)
        leftover = Signal(8 * overhang)
        window = Cat(leftover, i.p.data)
        keep = Cat(*[1] * overhang, i.p.keep, 0)
        starts = [overhang + end - narrow for end in ends]

        phase = Signal(range(len(ends)))
        word_spent = select(phase, [end + narrow > wide for end in ends])
        more_kept = select(phase, [keep[start + narrow] for start in starts])
        last = named(m, i.p.last & ~more_kept, "last")
        m.d.comb += [
            o.valid.eq(i.valid),
            o.p.data.eq(select(phase, [window[8 * s : 8 * (s + narrow)] for s in starts])),
            o.p.keep.eq(select(phase, [keep[s : s + narrow] for s in starts])),
            o.p.last.eq(last),
            i.ready.eq(o.ready & (~i.valid | word_spent | last)),
        ]
        with m.If(transfer(o)):
            m.d.sync += phase.eq(Mux(last | (phase == len(ends) - 1), 0, phase + 1))
        with m.If(transfer(i)):
            m.d.sync += leftover.eq(i.p.data[8 * (wide - overhang) :])


def resizer(source: int, sink: int) -> Packer | Splitter:
    return Packer(source, sink) if source < sink else Splitter(source, sink)


class Joiner(Wipeable):
    """Closes the gaps in a frame any of whose words may keep only its low bytes. A word a cycle.

    Proofs: ``joiner/*``.
    """

    def __init__(self, width: int) -> None:
        self._size = width // 8
        super().__init__({"i": In(frame_stream(width)), "o": Out(frame_stream(width))})

    def _build(self, m: Module) -> None:
        i, size = self.i, self._size
        held = Signal(8 * size)
        count = Signal(range(size))
        spilling = Signal()  # the last word did not fit
        keep = named(m, gate(~spilling, i.p.keep), "keep")
        joined = named(m, held | kept_bytes(i.p.data, keep) << Cat(0, 0, 0, count), "joined")
        total = named(m, count + sum(keep), "total")
        full = total >= size
        spills = i.p.last & (total > size)
        last = spilling | (i.p.last & ~spills)
        kept = Cat(total > byte for byte in range(size))
        gives = spilling | (i.valid & (full | i.p.last))
        advance = drive(m, self.o, gives, Cat(joined[: 8 * size], kept, last))
        m.d.comb += i.ready.eq(advance & ~spilling)
        with m.If(advance & (i.valid | spilling)):
            rest = Mux(full, joined[8 * size :], joined)
            m.d.sync += [held.eq(gate(~last, rest)), count.eq(gate(~last, total))]
            m.d.sync += spilling.eq(spills & ~spilling)
