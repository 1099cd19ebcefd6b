"""The segment multiplier's contract. It claims what ``Multiplier`` does, and in the same way."""

from collections.abc import Iterator

from mc_hw.gates.hqc import segment_multiplier
from mc_hw.gates.hqc.segment_sums import SegmentSums
from mc_hw.mutants import Mutant

from ...logic.word import Word
from ..contract import Patience, Watches
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place
from .design import WORD_BITS
from .multiplier import Multiplier, assume_operands_stay
from .multiplier_route import RunningSum, groups_add_up
from .multiplier_term import Term
from .segment_multiplier_lanes import SegmentRoute
from .segment_multiplier_passes import ROTATED, SegmentPasses, Segments

_Hardware = segment_multiplier.SegmentMultiplier


class SegmentMultiplier(Multiplier):
    mutants = (
        Mutant(_Hardware._job, "position[low:] > segment", "position[low:] >= segment"),
        Mutant(_Hardware._build, "& ~waits", "& ~(waits & self.o.ready)"),
        Mutant(SegmentSums._drain, "(1 << bits) - 1", "(2 << bits) - 1"),
    )
    _level_mutant = Mutant(
        _Hardware._job, "(1 << bits) - n", "(1 << bits) - layout.lengths.highest"
    )

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == JOB:
            segments = Segments(self._design)
            yield Need("o", segments.size * (segments.count - 1))
        if role == "o":
            yield Need(JOB, 1, offered=True)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        assume_operands_stay(p, ports)
        term = Term(p, ports, self._design)
        passes = SegmentPasses(p, hw, ports, self._design, term)
        rotated = SegmentRoute(p, hw, ports, passes, term).follow()
        if passes.added > ROTATED:
            groups_add_up(p, hw, rotated)

        total, word = RunningSum(p, passes, term), _word_of(passes, term)
        begun = total.add(rotated, passes.added, word + 1)
        p.invariant(total.is_in(hw("sums.running", word)), when=begun)
        _drain(p, hw, passes, term, total)
        self._promise(p, ports, term, total)
        return Patience(passes.added + 4, passes.rank(passes.stages[0].segment))


def _word_of(passes: SegmentPasses, term: Term) -> Word:
    """That of its segment which has the tracked bit."""
    return term.place // WORD_BITS % passes.segments.layout.rows


def _drain(p: Monitor, hw: Scope, passes: SegmentPasses, term: Term, total: RunningSum) -> None:
    """The last pass leaves the sum in memory, where it stays until its segment has left."""
    stage, word = passes.stages[passes.added], _word_of(passes, term)
    is_made = passes.is_ahead(stage) | stage.last & (stage.row > word + 1)
    is_kept = is_made & passes.is_tracked(passes.out_turn, passes.out_segment)
    memory = "sums.finished" if passes.is_buffered else "sums.running"
    p.invariant(total.is_in(hw(memory, word)), when=is_kept)
    p.invariant(*total.complete, when=is_kept & term.chosen)
