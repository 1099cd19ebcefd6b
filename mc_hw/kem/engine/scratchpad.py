"""Byte-addressed memory that frames are written to and read from."""

from collections.abc import Collection, Mapping

from amaranth import Cat, Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...gates.prim.logic import delay, gate, select
from ...gates.prim.ram import WipedMemory
from ...gates.prim.streams import drive, frame_stream, kept_bytes
from ...gates.prim.wipe import Wipeable, address_bits
from .framer import count_words, length_fields, pick_skew
from .stores import Region, Store


class _Reader(Wipeable):
    """Gives a region as a frame, with zeros in the bytes not kept. It waits at ``frontier``."""

    def __init__(self, width: int, bits: int, skews: list[int]) -> None:
        self._skews = skews
        job = data.StructLayout({"address": bits, **length_fields(width, 1 << bits)})
        super().__init__(
            {
                "job": In(job),
                "load": In(1),
                "o": Out(frame_stream(width)),
                "address": Out(bits),
                "enable": Out(1),
                "word": In(width),
                "writing": In(1),
                "frontier": In(bits),
            }
        )

    def _build(self, m: Module) -> None:
        width, job = len(self.word), self.job
        skew = pick_skew(m, self._skews, job, self.load)
        priming = Signal()  # a frame that starts inside a word needs one more read
        issue = Signal()
        due, keep, last = count_words(m, job, self.load, issue & ~priming)
        # A read beyond the region must not wait: the writer there may be waiting for this frame.
        beyond = last & ~priming & job.ends_held
        caught_up = self.writing & (self.address == self.frontier) & ~beyond
        m.d.comb += issue.eq(due & self.enable & ~caught_up)
        with m.If(self.load):
            m.d.sync += [self.address.eq(job.address), priming.eq(job.skew != 0)]
        with m.Elif(issue):
            m.d.sync += [self.address.eq(self.address + 1), priming.eq(0)]

        fetched = Signal()
        wanted = Signal()
        framing = Signal(len(keep) + 1)
        previous = Signal(width, reset_less=True)
        with m.If(self.enable):
            m.d.sync += [
                fetched.eq(issue),
                wanted.eq(issue & ~priming),
                framing.eq(Cat(keep, last)),
            ]
        with m.If((self.enable & fetched) | self.wipe):
            m.d.sync += previous.eq(self.word)
        window = Cat(previous, self.word)
        aligned = select(skew, [window[8 * s or width :][:width] for s in self._skews])
        advance = drive(m, self.o, wanted, Cat(kept_bytes(aligned, framing[:-1]), framing))
        m.d.comb += self.enable.eq(advance)


class Scratchpad(Wipeable):
    """The memory of a store. Frames go in through one writer and out through several ``readers``.

    ``writes`` and ``reads`` list every region that will be asked for, the latter by reader.
    A reader that meets the writer waits for it.
    """

    def __init__(
        self, store: Store, writes: Collection[Region], reads: Mapping[str, Collection[Region]]
    ) -> None:
        self._width = 8 * store.word_bytes
        self._depth = max(region.words.stop for region in writes)
        self._whole_words = not any((r.start | r.size) % store.word_bytes for r in writes)
        bits = address_bits(self._depth)

        def skews(regions: Collection[Region]) -> list[int]:
            return sorted({region.start % store.word_bytes for region in regions})

        self._skews = skews(writes)
        self.readers = {name: _Reader(self._width, bits, skews(rs)) for name, rs in reads.items()}
        super().__init__(
            {
                "job": In(data.StructLayout({"address": bits, "skew": range(store.word_bytes)})),
                "load": In(1),
                "i": In(frame_stream(self._width)),
                "finished": Out(1),
            },
            deepest_memory=self._depth,
        )

    def _build(self, m: Module) -> None:
        i, size = self.i, self._width // 8
        memory = WipedMemory(
            shape=self._width,
            depth=self._depth,
            reads=len(self.readers),
            granularity=None if self._whole_words else 8,
        )
        write = self._add(m, "memory", memory).write
        skew = pick_skew(m, self._skews, self.job, self.load)
        flushing = delay(m, i.valid & i.p.last, "flushing", reset=True)
        previous = Signal(self._width)
        previous_keep = Signal(size)
        with m.If(i.valid | flushing):
            m.d.sync += [previous.eq(i.p.data), previous_keep.eq(gate(i.valid, i.p.keep))]
            m.d.sync += write.addr.eq(write.addr + 1)
        data_window = Cat(previous, i.p.data)
        keep_window = Cat(previous_keep, gate(i.valid, i.p.keep))
        enables = select(skew, [keep_window[size - s :][:size] for s in self._skews])
        m.d.comb += [
            i.ready.eq(1),
            write.data.eq(select(skew, [data_window[8 * (size - s) :] for s in self._skews])),
            write.en.eq(i.valid if self._whole_words else gate(i.valid | flushing, enables)),
            self.finished.eq(flushing),
        ]

        # The frontier is the first word that the memory does not hold yet.
        writing = Signal()
        frontier = Signal.like(write.addr, name="frontier")
        flushed = delay(m, flushing, "flushed", reset=True)
        m.d.sync += frontier.eq(write.addr)
        with m.If(self.load):
            m.d.sync += [write.addr.eq(self.job.address), frontier.eq(self.job.address)]
            m.d.sync += writing.eq(1)
        with m.Elif(flushed):
            m.d.sync += writing.eq(0)
        for (name, reader), port in zip(self.readers.items(), memory.reads, strict=True):
            self._add(m, name, reader)
            m.d.comb += [port.addr.eq(reader.address), port.en.eq(reader.enable)]
            m.d.comb += [reader.word.eq(port.data), reader.writing.eq(writing)]
            m.d.comb += reader.frontier.eq(frontier)
