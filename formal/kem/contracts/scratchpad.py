"""The contract of a memory that frames are written to and read from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from mc_hw.kem.engine import scratchpad
from mc_hw.kem.engine.stores import Store
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Job, Need, Place, Port, size_of, whole
from ..premises import READS_STAY
from ..verdicts import Refuted
from ..watch import Watch, finish
from .shapes import counted_words, held_job, picked_skew, stored


@dataclass(frozen=True)
class _Byte:
    """The tracked byte: its place, and its ``value`` if it is ``known``, which a write makes it.

    It is ``touched`` while a write that has passed it is under way, and ``landing`` from then until
    it is in the memory. It is ``ahead`` while the write may still reach it.
    """

    word: Word
    lane: Word
    address: Word
    value: Word
    known: Word
    touched: Word
    landing: Word
    ahead: Word


def final_read(job: Job, index: Any) -> Any:
    """The address of the last word that word ``index`` of a reader's frame has bytes of."""
    held = (index + 1 == job["words"]) & job["ends_held"]
    return job["address"] + index + choose(held, 0, job["skew"] != 0)


class Scratchpad(Contract):
    claim = "A read gives each byte as the writes that began before it leave it, and zeros behind"
    mutants = (
        Mutant(
            scratchpad._Reader._build,
            "self.writing & (self.address == self.frontier) & ~beyond",
            "self.writing & (self.address == self.frontier) & ~last",
        ),
        Mutant(
            scratchpad.Scratchpad._build, "frontier.eq(write.addr)", "frontier.eq(write.addr + 1)"
        ),
    )

    def __init__(self, design: Design, store: Store) -> None:
        name, writer = f"engine.{store.name}", store.writer.name
        self.word_bytes = store.word_bytes
        steps = (step for variant in design.variants for step in variant.steps)
        written = [region for step in steps for region in step.writes if region.store == store]
        self._skews = design.skews
        self._size = max(region.start + region.size for region in written)
        self._whole_words = not any((r.start | r.size) % store.word_bytes for r in written)
        readers = dict.fromkeys([store.reader.name, store.hash_reader.name])
        self.readers = [reader for reader in readers if design.jobs(reader)]
        ports = {
            JOB: Port(name, jobs=design.jobs(writer), pulse=True),
            "i": Port(f"{name}.i", unit=writer, job=JOB, also=self._fits),
        }
        for reader in self.readers:
            ports[f"{reader}_job"] = Port(f"{name}.{reader}", jobs=design.jobs(reader), pulse=True)
            ports[reader] = Port(
                f"{name}.{reader}.o",
                gives=True,
                unit=reader,
                job=f"{reader}_job",
                words=lambda job: job["words"],
                keep=lambda job: job["keep"],
            )
        super().__init__(store.name, ports)

    def _start(self, job: Job, index: Any = 0) -> Any:
        """The address of the first byte of a frame's word ``index``."""
        return (job["address"] + index) * self.word_bytes + job["skew"]

    def _written(self, keep: Any) -> Any:
        """A memory without byte enables also takes the bytes that are not kept."""
        return (1 << self.word_bytes) - 1 if self._whole_words else keep

    def _fits(self, index: Any, word: Job, job: Job) -> Any:
        """It leaves room for the next word, if one follows, so the address never wraps round."""
        written = sum(self._written(word["keep"]) >> lane & 1 for lane in range(self.word_bytes))
        return self._start(job, index) + written + choose(word["last"], 0, 1) <= self._size

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Algebra, Frames], Results]]]:
        yield [JOB, "i"], self.transact
        for reader in self.readers:
            yield [f"{reader}_job"], partial(self._read, reader)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        given = join(frames["i"].words, 8 * self.word_bytes).pieces(8)
        written = given if self._whole_words else given[: frames["i"].size]
        algebra.write(self.part, self._start(frames[JOB].settings), written)
        return {}

    def _read(self, reader: str, algebra: Algebra, frames: Frames) -> Results:
        job = frames[f"{reader}_job"].settings
        start, size = self._start(job), size_of(job, self.word_bytes)
        if final_read(job, job["words"] - 1) != (start + size - 1) // self.word_bytes:
            raise Refuted(f"{reader} may wait for a word that has none of its bytes")
        kept = algebra.read(self.part, start, size)
        return {reader: algebra.words(kept, self.word_bytes, zeros=True)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole(self.ports[role].job or role)

    def owes(self, role: str, places: Mapping[str, Place]) -> Any:
        """A reader also waits while the writer is about to write a word that it has yet to give."""
        at, i = places[role], places["i"]
        if role not in self.readers or not isinstance(i, Watch):
            return super().owes(role, places)
        next_write = i.job["address"] + i.word
        in_the_way = (at.job["address"] <= next_write) & (next_write <= final_read(at.job, at.word))
        return super().owes(role, places) & ~(i.has_job & in_the_way)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        byte = self._writer(p, hw, ports[JOB], ports["i"])
        for reader in self.readers:
            job, o = ports[f"{reader}_job"], ports[reader]
            upcoming = self._pipeline(p, hw / reader, job, o)
            chases = self._chase(p, byte, ports[JOB], job, o)
            self._reader(p, hw / reader, o, byte, upcoming)
            unsafe = byte.landing | chases & byte.ahead
            covers = self._covers(o.job, byte) & o.has_job
            p.invariant(chases, upcoming <= hw.frontier, when=covers & unsafe)
            offset = byte.address - self._start(o.job, o.word)
            p.promise(
                self.claim,
                ~self._within_word(offset, o["keep"]) | ~(chases & byte.ahead),
                self._has(byte, o.data, o["keep"], offset),
                o["keep"].pick(byte.lane) | (o.data.pick(byte.lane, 8) == 0),
                when=o.valid,
            )
        return Patience(8)

    def _within_word(self, offset: Word, keep: Word) -> Word:
        return (offset >= 0) & (offset < self.word_bytes) & keep.pick(offset % self.word_bytes)

    def _has(self, byte: _Byte, data: Word, keep: Word, offset: Word) -> Word:
        """That a word is right about the byte, which is ``offset`` bytes from its start."""
        right = data.pick(offset % self.word_bytes, 8) == byte.value
        return ~(byte.known & self._within_word(offset, keep)) | right

    def _covers(self, job: Job, byte: _Byte) -> Word:
        offset = byte.address - self._start(job)
        final = self._within_word(byte.address - self._start(job, job["words"] - 1), job["keep"])
        return (offset >= 0) & (offset // self.word_bytes + 1 < job["words"]) | final

    def _writer(self, p: Monitor, hw: Scope, job: Watch, i: Watch) -> _Byte:
        size, latest, memory = self.word_bytes, job.latest_job, hw / "memory"
        address = p.index("tracked_byte", self._size)
        word, lane = divmod(address, size)
        offset = address - self._start(latest, i.word)
        hits = i.moves & self._within_word(
            offset, p.word(self._written(i["keep"]))[: self.word_bytes]
        )
        value, known, hit = p.ghost("value", 8), p.ghost("known", 1), p.ghost("hit", 1)
        value.set(i.data.pick(offset % size, 8), hits)
        known.set(1, hits)
        hit.set(hits, hits | job.moves)

        flushing, next_word = p.past(i.ends), hw["memory.write.addr"]
        held_job(p, job, i)
        finish(p, i, hw.finished, ours=True)
        picked_skew(p, hw, self._skews(i.port.unit), latest, busy=i.has_job | flushing)
        p.invariant(hw.writing == i.has_job | flushing | hw.flushed, ~(i.has_job & flushing))
        p.invariant(~(hw.flushed & (i.has_job | flushing)))
        p.invariant(
            next_word == (latest["address"] + i.word)[: len(next_word.bits)],
            self._start(latest, i.word) < self._size,
            hw.frontier == (next_word - p.past(i.moves))[: len(next_word.bits)],
            i.word >= p.past(i.moves),
            when=i.has_job,
        )
        # The bytes of a word that lie beyond the memory's word wait for the next.
        carried, waiting = p.word(0), p.word(0)
        if "previous" in hw:
            place = size - latest["skew"] + lane
            carried = (next_word == word) & hw.previous_keep.pick(place)
            waiting = hw.previous.pick(place, 8)
            p.invariant(hw.previous_keep == choose(i.word, (1 << size) - 1, 0), when=~flushing)
        pending = (memory.address == word) & memory.enable.pick(0 if self._whole_words else lane)
        for copy in range(len(self.readers)):
            content = choose(carried, waiting, stored(memory, word, copy).pick(lane, 8))
            p.invariant(content == value, when=known)
        landing, ahead = carried | pending, i.has_job & (offset >= 0)
        p.invariant(hit, known, when=landing)
        p.invariant(i.has_job | flushing, when=carried)
        p.invariant(
            hw.writing,
            latest["address"] <= hw.frontier,
            hw.frontier <= word,
            when=landing | ahead,
        )
        touched = (i.has_job | flushing) & (hit | hits)
        return _Byte(word, lane, address, value, known, touched, landing, ahead)

    def _chase(self, p: Monitor, byte: _Byte, write: Watch, job: Watch, o: Watch) -> Word:
        """That the latest write began before the read, and at no lower word."""
        chases = p.ghost(f"{o.port.name}.chases", 1)
        behind = job["address"] <= write.latest_job["address"]
        chases.set(behind, job.moves)
        chases.set(0, write.moves)
        p.assume(
            READS_STAY, behind, when=byte.touched & job.moves & self._covers(job.settings, byte)
        )
        p.assume(READS_STAY, chases, when=byte.touched & o.has_job & self._covers(o.job, byte))
        return chases

    def _pipeline(self, p: Monitor, hw: Scope, job: Watch, o: Watch) -> Word:
        """The reader's control. Returns the address of its next read."""
        skewed, index = o.job["skew"] != 0, o.word + o.valid
        issued = index + hw.wanted
        upcoming = o.job["address"] + issued + (skewed & ~hw.priming)
        held_job(p, job, o)
        counted_words(p, hw, o.job, busy=o.has_job, made=issued)
        picked_skew(p, hw, self._skews(o.port.unit), o.job, busy=o.has_job)
        p.invariant(hw.address == upcoming[: len(hw.address.bits)], when=hw.due)
        p.invariant(o.has_job, skewed, issued == 0, when=hw.priming)
        framing = {"keep": hw.framing[: self.word_bytes], "last": hw.framing[self.word_bytes]}
        p.invariant(o.has_job, o.fits(index, framing, o.job), when=hw.wanted)
        if "fetched" in hw:
            p.invariant(hw.fetched, when=hw.wanted)
            p.invariant(o.has_job, skewed, ~hw.priming, issued == 0, when=hw.fetched & ~hw.wanted)
        return upcoming

    def _reader(self, p: Monitor, hw: Scope, o: Watch, byte: _Byte, upcoming: Word) -> None:
        """The words that the reader has fetched have the byte."""
        matters = o.has_job & self._covers(o.job, byte) & byte.known
        fetched = hw.fetched if "fetched" in hw else hw.wanted
        is_fetched = fetched & (byte.word == upcoming - 1)
        p.invariant(hw.word.pick(byte.lane, 8) == byte.value, when=matters & is_fetched)
        if "previous" in hw:
            is_previous = (o.job["skew"] != 0) & (byte.word == upcoming - 1 - fetched)
            p.invariant(hw.previous.pick(byte.lane, 8) == byte.value, when=matters & is_previous)
