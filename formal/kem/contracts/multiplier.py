"""The multiplier's contract.

A product is the XOR of one term for each position. So the proof shows that any one bit of the
output is the XOR of one bit for each index, and that any one of those is the specification's.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import xor

from mc_hw.gates.hqc.lane import Lane
from mc_hw.gates.hqc.multiplier import SparseMultiplier
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose, join, lookup
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole
from ..premises import OPERANDS_STAY
from ..watch import Watch
from .multiplier_lanes import Route
from .multiplier_passes import ADDED, Passes
from .multiplier_term import Tally, Term
from .shapes import Queue, stored


class Multiplier(Contract):
    claim = "The product is `spec.hqc.multiply` of the vectors that its two slots were given last"
    mutants = (
        Mutant(Lane._build, "at_seam.eq(job.wrapped)", "at_seam.eq(0)"),
        Mutant(SparseMultiplier._build, "& delivering)", "& delivering & self.o.ready)"),
        Mutant(SparseMultiplier._accumulate, "total[: ring.tail]", "total[: ring.tail + 1]"),
    )

    def __init__(self, design: Design) -> None:
        self._design, words = design, design.ring_words
        name, weights = "engine.multiplier", design.weights
        ports = {
            JOB: Port(f"{name}.cmd", unit="multiplier_cmd", jobs=design.jobs("multiplier_cmd")),
            "dense": Port(f"{name}.dense", unit="dense", words=words),
            "sparse": Port(
                f"{name}.sparse", unit="sparse", words=lambda job: lookup(job["slot"], weights)
            ),
            "o": Port(f"{name}.o", gives=True, words=words),
        }
        super().__init__("multiplier", ports)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Algebra, Frames], Results]]]:
        yield from [(["dense"], self._load), (["sparse"], self._load), ([JOB], self.transact)]

    def _load(self, algebra: Algebra, frames: Frames) -> Results:
        for role, frame in frames.items():
            algebra.write(role, frame.settings["slot"], [frame.words])
        return {}

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        job, n = frames[JOB].settings, self._design.params.n
        [dense], [positions] = (algebra.read(role, job[role], 1) for role in ("dense", "sparse"))
        return {"o": algebra.multiply(join(dense, WORD_BITS)[:n], positions).pieces(WORD_BITS)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == JOB:
            yield whole("o", turn=-1)
        if role == "o":
            yield Need(JOB, 1, offered=True)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        job, o = ports[JOB], ports["o"]
        _assume_operands_stay(p, ports)
        passes = Passes(p, hw, ports, self._design)
        term = Term(p, ports, self._design, passes.index_bits)
        rotated = Route(p, hw, ports, passes, term).follow()

        sums = Sums(p, hw, passes, term)
        sums.add(rotated)
        sums.queue(o)

        offered = (job.lead(o) > 0) | (job.lead(o) == 0) & job.waited
        p.promise("a product is offered only after its job", offered, when=o.valid)
        conditions = [o.data.pick(term.place % WORD_BITS) == sums.tally.total, *sums.complete]
        p.promise(
            self.claim,
            *(~term.chosen | condition for condition in conditions),
            when=o.valid & o.tracked & (o.word == term.place // WORD_BITS),
        )
        return Patience(4, passes.rank)


def _assume_operands_stay(p: Monitor, ports: Watches) -> None:
    job = ports[JOB]
    for role in ("dense", "sparse"):
        port = ports[role]
        offered = port.valid & (port["slot"] == job[role])
        partly_written = (port.word != 0) & (port.frame_settings["slot"] == job[role])
        p.assume(OPERANDS_STAY, ~offered, ~partly_written, when=job.valid)


class Sums:
    """The term's bit of the running sum keeps step with a ``tally`` of the tracked job's lanes."""

    def __init__(self, p: Monitor, hw: Scope, passes: Passes, term: Term) -> None:
        self._p, self._hw, self._passes, self._term = p, hw, passes, term
        self._word, self._bit = divmod(term.place, WORD_BITS)
        self.tally = tally = Tally(p, term.index, self._bit_of)
        self._is_right = (term.index >= tally.count) | term.is_right(tally.term)
        self.complete = [tally.count >= term.weight, self._is_right]

    def _bit_of(self, word: Word) -> Word:
        """Beyond the ring the sums are arbitrary, and the output drops them."""
        return word.pick(self._bit) & self._term.in_ring

    def add(self, rotated: list[Word]) -> None:
        """Each pass adds its lanes' words, in groups."""
        p, hw, passes, tally = self._p, self._hw, self._passes, self.tally
        groups = [hw[name] for each in range(passes.lanes) if (name := f"group{each}") in hw]
        p.invariant(reduce(xor, groups) == reduce(xor, rotated))

        stage, row = passes.stages[ADDED], self._word + 1
        adds = stage.tracked & (stage.row == row)
        tally.add(rotated, when=adds, afresh=stage.first == 0)
        added = stage.first + choose(stage.row > row, passes.lanes, 0)
        begun = stage.tracked & (added != 0)
        p.invariant(
            tally.count == added,
            ~self._term.chosen | self._is_right,
            self._bit_of(stored(hw / "sums", self._word)) == tally.total,
            ~adds | (self._bit_of(hw["sums.reads.0.data"]) == tally.total),
            when=begun,
        )

    def queue(self, o: Watch) -> None:
        """The last pass puts its sums in the queue, which holds no more than one product."""
        p, passes, term = self._p, self._passes, self._term
        for stage in passes.stages[: ADDED + 1]:
            is_last = stage.tracked & term.chosen & stage.reading & stage.last
            p.invariant(stage.first + passes.lanes >= term.weight, when=is_last)

        stage, queue = passes.stages[ADDED], Queue(p, self._hw / "product")
        behind, making = passes.behind_output(stage), stage.makes_word & stage.last
        made = choose(behind, passes.words, choose(making, stage.row - 1, 0))
        p.invariant(behind + (stage.reading & stage.last) <= 1, o.word + queue.count == made)
        is_tracked = o.tracked & term.chosen
        p.invariant(*self.complete, when=is_tracked & (made > self._word))

        def is_right(ahead: Word, payload: Word) -> Word:
            fields, number = o.split(payload), o.word + ahead
            is_sum = fields["data"].pick(self._bit) == self.tally.total
            return o.fits(number, fields, {}) & (~is_tracked | (number != self._word) | is_sum)

        queue.each(is_right)
