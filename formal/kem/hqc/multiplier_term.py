"""What the multiplier owes, bit by bit. Nothing here looks inside the hardware."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import xor

from mc_hw.gates.prim.levels import PerLevel
from mc_hw.spec.hqc import multiply

from ...logic.word import Word, choose, lookup, select
from ..contract import Watches
from ..contracts.lazy import Lazy
from ..monitor import Monitor
from ..ports import JOB, Job
from ..watch import Watch
from .design import HQCDesign


def lengths_of(design: HQCDesign) -> PerLevel[int]:
    return PerLevel(tuple(level.params.n for level in design.levels))


def index_bits(design: HQCDesign) -> int:
    """Enough to count the positions that a job's passes have room for."""
    return (max(design.weights) + design.config.lanes).bit_length()


class Slot:
    """Any one slot of a port, and what it was given last."""

    def __init__(self, p: Monitor, port: Watch) -> None:
        self._p, self._port = p, port
        self.number = p.constant(f"{port.port.unit}_slot", len(port["slot"].bits))
        self._takes = port.moves & (port["slot"] == self.number)
        self.given = p.ghost(f"{port.port.unit}_given", 1)
        self.given.set(1, self._takes & port.final)

    def latest(self, name: str, index: Word, value: Word) -> Word:
        """``value``, as it was when the slot was last given word ``index``."""
        ghost = self._p.ghost(name, len(value.bits))
        ghost.set(value, self._takes & (self._port.word == index))
        return ghost

    def has(self, index: Word) -> Word:
        """That word ``index`` has been given since the wipe."""
        partly = self._port.frame_settings["slot"] == self.number
        return self.given | partly & (self._port.word > index)


class Term:
    """Bit ``place`` of the product with position number ``index`` alone, in the tracked job.

    That is ``expected``, if the job is ``chosen`` (it names the two slots) and its operands are
    ``provided``: both slots have been given a vector, and that position is ``position``.
    The constants are any, and all else is a function of the ports' history.
    """

    def __init__(self, p: Monitor, ports: Watches, design: HQCDesign) -> None:
        self._p, self._ports, self.n = p, ports, design.params.n
        self._word_bits = design.word_bits
        self.dense, self.sparse = Slot(p, ports["dense"]), Slot(p, ports["sparse"])
        self.weight = lookup(self.sparse.number, design.weights)
        self.index = p.constant("tracked_index", index_bits(design))
        self.position = p.index("tracked_position", self.n)
        self.place = p.index("tracked_bit", design.ring_words * design.word_bits)
        self.in_ring = self.place < self.n
        # Hints for the invariants: the bit is number `source` of the dense vector.
        self.unwrapped = (self.place + self.n - self.position)[:]
        self.wraps = self.place >= self.position
        self.source = choose(self.wraps, self.place - self.position, self.unwrapped)[:]

        is_position = ports["sparse"].data == self.position
        self.has_position = self.sparse.latest("has_position", self.index, is_position)
        self.bit = multiply(self.n, Lazy(self._dense_bit), [self.position])[self.place]

        job, provided = ports[JOB], self.dense.given & self.sparse.given & self.has_position
        self.chosen = self._at_job("chosen", self._is_chosen(job.settings))
        self.provided = self._at_job("provided", provided)
        self.expected = self._at_job("expected", self.bit)

        waits = job.waited & job.tracked
        p.invariant(self.chosen == self._is_chosen(job.split(p.past(job.payload))), when=waits)
        p.invariant(self.provided == provided, self.expected == self.bit, when=waits & self.chosen)
        p.invariant(self.in_ring, when=self.expected)

    def _dense_bit(self, place: Word) -> Word:
        word, bit = divmod(place, self._word_bits)
        given = self.dense.latest("dense_bit", word, self._ports["dense"].data.pick(bit))
        return given & (place < self.n)

    def _is_chosen(self, job: Job) -> Word:
        return (self.dense.number == job["dense"]) & (self.sparse.number == job["sparse"])

    def _at_job(self, name: str, condition: Word) -> Word:
        """``condition``, as it was when the tracked job was last on offer."""
        job, ghost = self._ports[JOB], self._p.ghost(name, 1)
        ghost.set(condition, job.valid & job.tracked)
        return ghost

    def is_right(self, bit: Word) -> Word:
        """That ``bit`` is the term. Beyond the weight there are only zeros."""
        return choose(self.index < self.weight, ~self.provided | (bit == self.expected), ~bit)


class Tally:
    """``total`` is the XOR of ``count`` bits. Number ``index`` is ``term``, if there is one.

    That is so whatever is added and when. The bits do not depend on ``index``, so if ``term`` is
    right for every index, then so is ``total``.
    """

    def __init__(self, p: Monitor, index: Word, bit_of: Callable[[Word], Word]) -> None:
        """The bits come in words, of which ``bit_of`` picks one bit or none."""
        self._index, self._bit_of = index, bit_of
        self.count = p.ghost("count", len(index.bits))
        self.total, self.term = p.ghost("total", 1), p.ghost("term", 1)

    def add(self, words: Sequence[Word], *, when: Word, afresh: Word) -> None:
        count, total = choose(afresh, 0, self.count), choose(afresh, 0, self.total)
        self.count.set(count + len(words), when)
        self.total.set(total ^ self._bit_of(reduce(xor, words)), when)
        term = select(self._index - count, map(self._bit_of, words))
        self.term.set(term, when & (self._index >= count))
