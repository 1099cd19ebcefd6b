"""Invariants of the small components that many parts contain."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...logic.word import Number, Word, choose, join, select
from ..monitor import Monitor, Scope
from ..ports import Job
from ..watch import Watch


def counter(p: Monitor, hw: Scope, name: str, limit: int) -> Word:
    """The count of a ``count_up``."""
    if limit == 1:
        return p.word(0)
    count = hw[name]
    p.invariant(count < limit, hw[f"{name.removesuffix('#1')}_final"] == (count == limit - 1))
    return count


def counted(p: Monitor, hw: Scope, name: str, limit: int, step: Word) -> tuple[Word, Word]:
    """A count of steps modulo ``limit``, which a ``count_up`` has too, and that it starts anew."""
    count = p.ghost(name, (limit - 1).bit_length())
    count.set(choose(count == limit - 1, 0, count + 1), step)
    p.invariant(counter(p, hw, name, limit) == count)
    return count, step & (count == limit - 1)


def falling(count: Word) -> Word:
    """For a rank: it falls as ``count`` rises."""
    return Word(count.logic, [bit ^ 1 for bit in count.bits])


def elements(hw: Scope, name: str, bits: int) -> list[Word]:
    """A vector that is held as planes, of which each has one bit of every element."""
    planes = [hw[f"{name}{bit}"] for bit in range(bits)]
    # A signed constant in the hardware leaves some planes with a spare bit on top.
    return [join(element) for element in zip(*planes, strict=False)]


def folded(hw: Scope, name: str, bits: int, folds: int) -> list[Word]:
    """The places of a ``FoldedVector``, in the order of the elements that they have at first."""
    names = (name, *(f"{name}_behind{stage}_" for stage in range(1, folds)))
    lanes = zip(*(elements(hw, each, bits) for each in names), strict=False)
    return [element for lane in lanes for element in lane]


def ahead_of(hw: Scope, name: str, cycles: int) -> Word:
    """The register of a ``delay`` whose value reaches ``name`` in so many cycles."""
    return hw[f"{name}_in{cycles}" if cycles else name]


def delay_line(hw: Scope, name: str, cycles: int) -> Iterator[tuple[int, Word]]:
    """The registers of a ``delay``, each with the cycles by which it is behind."""
    for behind in range(1, cycles + 1):
        yield behind, ahead_of(hw, name, cycles - behind)


def stored(memory: Scope, address: Number, copy: int = 0) -> Word:
    """A word of a ``WipedMemory``, with the write that waits in its register."""
    address = Word.of(memory.address.logic, address)[: len(memory.address.bits)]
    old, here = memory(f"copy{copy}", address), memory.address == address
    size = len(old.bits) // len(memory.enable.bits)
    pieces = zip(memory.enable, memory.pending.pieces(size), old.pieces(size), strict=True)
    return join([choose(here & enable, new, piece) for enable, new, piece in pieces], size)


class Queue:
    """A ``Fifo``. It holds ``count`` words, the one on ``o`` included."""

    def __init__(self, p: Monitor, hw: Scope) -> None:
        self._p, self._hw, self._bits = p, hw, len(hw.head.bits)
        ring = hw / "ring"
        self._front = (hw.tail - hw["o.valid"])[: self._bits]
        self.count = (hw.head - self._front)[: self._bits]
        p.invariant(
            hw.head == (hw.stored + ring.enable)[: self._bits],
            self.count >= ring.enable + hw["o.valid"],
        )
        p.invariant(ring.address == hw.stored, when=ring.enable)

    def each(self, holds: Callable[[Word, Word], Any]) -> None:
        """The invariant ``holds(words ahead of it, word)``, for each word that it holds."""
        p, hw = self._p, self._hw

        def in_ring(address: Word) -> Word:
            ahead = (address - self._front)[: self._bits]
            waiting = (ahead >= hw["o.valid"]) & (ahead < self.count)
            return ~waiting | holds(ahead, stored(hw / "ring", address))

        p.for_all(self._bits, in_ring, hw.tail)
        p.invariant(holds(p.word(0), hw["o.payload"]), when=hw["o.valid"])


class Skid:
    """A ``SkidBuffer``, or a ``HalfRateBuffer``, which has no spare. It holds ``count`` words."""

    def __init__(self, p: Monitor, hw: Scope) -> None:
        self._p, self._hw = p, hw
        self.count = hw["o.valid"]
        if "spare" in hw:
            self.count += ~hw.spare_free
            p.invariant(hw["o.valid"] | hw.spare_free)

    def each(self, holds: Callable[[Word, Word], Any]) -> None:
        """As ``Queue.each``."""
        p, hw = self._p, self._hw
        p.invariant(holds(p.word(0), hw["o.payload"]), when=hw["o.valid"])
        if "spare" in hw:
            p.invariant(holds(p.word(1), hw.spare), when=~hw.spare_free)


def counted_words(p: Monitor, hw: Scope, job: Job, *, busy: Word, made: Word) -> None:
    """The invariants of ``count_words``, which has counted off ``made`` words for ``job``."""
    p.invariant(hw.due == busy & (made < job["words"]))
    p.invariant(made <= job["words"], when=busy)
    p.invariant(
        hw.remaining == job["words"] - made,
        hw.last == (hw.remaining == 1),
        hw.keep == job["keep"],
        when=hw.due,
    )


def picked_skew(p: Monitor, hw: Scope, skews: Sequence[int], job: Job, *, busy: Word) -> None:
    """The invariant of ``pick_skew``."""
    if len(skews) > 1:
        p.invariant(hw.skew < len(skews), select(hw.skew, skews) == job["skew"], when=busy)


def held_job(p: Monitor, job: Watch, frames: Watch) -> None:
    """A job that came with ``load`` stays on its port until its frame has ended."""
    before = job.split(p.past(job.payload))
    p.invariant(job.lead(frames) <= 1)
    p.invariant(*(before[field] == frames.job[field] for field in before), when=frames.has_job)
