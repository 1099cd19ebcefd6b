"""Byte-addressed memory that frames are written to and read from, and framing for plain streams."""

from collections.abc import Collection, Mapping
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..gates._logic import ceil_div, delay, gate, select
from ..gates._streams import drive, final_keep, frame_stream, kept_bytes, transfer
from ..gates._wipe import Wipeable, WipedMemory, address_bits
from ._schedule import End, Region, Store


def _length_fields(width: int, words: int) -> dict[str, object]:
    size = width // 8
    return {"words": range(max(2, words) + 1), "keep": size, "skew": range(size), "ends_held": 1}


def length_job(size: int, width: int) -> dict[str, object]:
    """What a unit that makes frames must know to make one of ``size`` bytes."""
    return {"words": ceil_div(size, width // 8), "keep": final_keep(size, width)}


def skewed_job(start: int, size: int, width: int) -> dict[str, object]:
    """As ``length_job``, for a frame that begins at any byte of a stream of words.

    With ``ends_held``, its last word lies wholly in a word that the one before it needed too.
    """
    skew = start % (width // 8)
    ends_held = 0 < skew < width // 8 - (size - 1) % (width // 8)
    return {**length_job(size, width), "skew": skew, "ends_held": ends_held}


def read_end(unit: str, region: Region) -> End:
    job = skewed_job(region.start, region.size, 8 * region.store.word_bytes)
    return End(unit, {"address": region.words.start, **job}, region)


def write_end(unit: str, region: Region) -> End:
    address, skew = divmod(region.start, region.store.word_bytes)
    return End(unit, {"address": address, "skew": skew}, region)


def _count_words(m: Module, job: data.View, load: Value, step: Value) -> tuple[Value, Value, Value]:
    """Count off a frame's words. Returns that one is due, its ``keep``, and that it is the last."""
    due = Signal()
    last = Signal()
    remaining, keep = Signal.like(job.words, name="remaining"), Signal.like(job.keep, name="keep")
    with m.If(load):
        m.d.sync += [due.eq(1), last.eq(job.words == 1), remaining.eq(job.words), keep.eq(job.keep)]
    with m.Elif(step):
        m.d.sync += [due.eq(~last), last.eq(remaining == 2), remaining.eq(remaining - 1)]
    return due, Mux(last, keep, (1 << len(keep)) - 1), last


class Framer(Wipeable):
    """Cuts a frame from a stream of 64-bit words on each ``load``. It takes no word ahead of need.

    ``jobs`` are all that it will be given. A frame with a ``skew`` begins that many bytes into the
    word taken last.
    """

    def __init__(self, jobs: Collection[Mapping[str, Any]]) -> None:
        self._skews = sorted({job.get("skew", 0) for job in jobs})
        lengths = _length_fields(64, max(job["words"] for job in jobs))
        super().__init__(
            {
                "job": In(data.StructLayout(lengths)),
                "load": In(1),
                "i": In(stream.Signature(64)),
                "o": Out(frame_stream(64)),
            }
        )

    def _build(self, m: Module) -> None:
        step = Signal()
        due, keep, last = _count_words(m, self.job, self.load, step)
        word, takes = self.i.payload, Const(1)
        if any(self._skews):
            skew = _pick_skew(m, self._skews, self.job, self.load)
            previous = Signal(64)
            with m.If(transfer(self.i)):
                m.d.sync += previous.eq(word)
            word = select(skew, [Cat(previous, word)[8 * s or 64 :][:64] for s in self._skews])
            takes = ~(last & self.job.ends_held)
        present = due & (self.i.valid | ~takes)
        advance = drive(m, self.o, present, Cat(gate(due, word), keep, last))
        m.d.comb += [step.eq(present & advance), self.i.ready.eq(advance & due & takes)]


def _pick_skew(m: Module, skews: list[int], job: data.View, load: Value) -> Signal:
    """The index in ``skews`` of the job's: only the shifts that are used get built."""
    index = Signal(range(len(skews)), name="skew")
    with m.If(load):
        m.d.sync += index.eq(sum(gate(job.skew == skew, i) for i, skew in enumerate(skews)))
    return index


class _Reader(Wipeable):
    """Gives a region as a frame, with zeros in the bytes not kept. It waits at ``frontier``."""

    def __init__(self, width: int, bits: int, skews: list[int]) -> None:
        self._skews = skews
        job = data.StructLayout({"address": bits, **_length_fields(width, 1 << bits)})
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
        skew = _pick_skew(m, self._skews, job, self.load)
        priming = Signal()  # a frame that starts inside a word needs one more read
        issue = Signal()
        due, keep, last = _count_words(m, job, self.load, issue & ~priming)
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


class Buffer(Wipeable):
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
        skew = _pick_skew(m, self._skews, self.job, self.load)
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
