"""The multiplier's contract.

A product is the XOR of one term for each position. So the proof shows that any one bit of the
output is the XOR of one bit for each index, and that any one of those is the specification's.
"""

from collections.abc import Callable, Iterator

from mc_hw.gates.hqc.lane import Lane, RingLayout
from mc_hw.gates.hqc.multiplier import SparseMultiplier
from mc_hw.mutants import Mutant

from ...logic.word import Word, choose, join, lookup
from ..contract import Contract, Frames, Patience, Results, Watches
from ..contracts.shapes import Queue, stored
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole
from ..premises import OPERANDS_STAY
from ..watch import Watch
from .algebra import HQCAlgebra
from .design import WORD_BITS, HQCDesign
from .multiplier_lanes import RingRoute
from .multiplier_passes import ADDED, Passes
from .multiplier_route import RunningSum, groups_add_up
from .multiplier_term import Term


class Multiplier(Contract):
    claim = "The product is `spec.hqc.multiply` of the vectors that its two slots were given last"
    mutants: tuple[Mutant, ...] = (
        Mutant(Lane._build, "at_seam.eq(job.wrapped)", "at_seam.eq(0)"),
        Mutant(SparseMultiplier._build, "& delivering)", "& delivering & self.o.ready)"),
        Mutant(SparseMultiplier._accumulate, "total[: level.tail]", "total[: level.tail + 1]"),
    )
    _level_mutant = Mutant(RingLayout.tail_of, "self.tail - ring.tail", "0")

    def __init__(self, design: HQCDesign) -> None:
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
        if len(design.levels) > 1:
            self.mutants += (self._level_mutant,)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[HQCAlgebra, Frames], Results]]]:
        yield from [(["dense"], self._load), (["sparse"], self._load), ([JOB], self.transact)]

    def _load(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        for role, frame in frames.items():
            algebra.write(role, frame.settings["slot"], [frame.words])
        return {}

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        job, n, bits = frames[JOB].settings, self._design.params.n, self._design.word_bits
        [dense], [positions] = (algebra.read(role, job[role], 1) for role in ("dense", "sparse"))
        return {"o": algebra.multiply(join(dense, bits)[:n], positions).pieces(bits)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == JOB:
            yield whole("o", turn=-1)
        if role == "o":
            yield Need(JOB, 1, offered=True)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        assume_operands_stay(p, ports)
        passes, term = Passes(p, hw, ports, self._design), Term(p, ports, self._design)
        rotated = RingRoute(p, hw, ports, passes, term, self._design).follow()
        groups_add_up(p, hw, rotated)

        total, word, stage = (
            RunningSum(p, passes, term),
            term.place // WORD_BITS,
            passes.stages[ADDED],
        )
        p.invariant(
            total.is_in(stored(hw / "sums", word)),
            (stage.row != word + 1) | total.is_in(hw["sums.reads.0.data"]),
            when=total.add(rotated, ADDED, word + 1),
        )
        _queue(p, hw, ports["o"], passes, term, total)
        self._promise(p, ports, term, total)
        return Patience(4, passes.rank())

    def _promise(self, p: Monitor, ports: Watches, term: Term, total: RunningSum) -> None:
        job, o, (word, bit) = ports[JOB], ports["o"], divmod(term.place, self._design.word_bits)
        offered = (job.lead(o) > 0) | (job.lead(o) == 0) & job.waited
        p.promise("a product is offered only after its job", offered, when=o.valid)
        conditions = [o.data.pick(bit) == total.tally.total, *total.complete]
        p.promise(
            self.claim,
            *(~term.chosen | condition for condition in conditions),
            when=o.valid & o.tracked & (o.word == word),
        )


def assume_operands_stay(p: Monitor, ports: Watches) -> None:
    job = ports[JOB]
    for role in ("dense", "sparse"):
        port = ports[role]
        offered = port.valid & (port["slot"] == job[role])
        partly_written = (port.word != 0) & (port.frame_settings["slot"] == job[role])
        p.assume(OPERANDS_STAY, ~offered, ~partly_written, when=job.valid)


def _queue(p: Monitor, hw: Scope, o: Watch, passes: Passes, term: Term, total: RunningSum) -> None:
    """The last pass puts its sums in the queue, which holds no more than one product."""
    word, bit = divmod(term.place, WORD_BITS)
    stage, queue = passes.stages[ADDED], Queue(p, hw / "product")
    behind, making = passes.behind_output(stage), stage.makes_word & stage.last
    made = choose(behind, passes.words, choose(making, stage.row - 1, 0))
    p.invariant(behind + (stage.reading & stage.last) <= 1, o.word + queue.count == made)
    is_tracked = o.tracked & term.chosen
    p.invariant(*total.complete, when=is_tracked & (made > word))

    def is_right(ahead: Word, payload: Word) -> Word:
        fields, number = o.split(payload), o.word + ahead
        is_sum = fields["data"].pick(bit) == total.tally.total
        return o.fits(number, fields, {}) & (~is_tracked | (number != word) | is_sum)

    queue.each(is_right)
