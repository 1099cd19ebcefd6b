"""The Reed-Muller decoder's registers, in terms of one block's distances from two symbols."""

from collections.abc import Iterator

from mc_hw.spec.hqc import ReedMullerCode

from ...logic.word import Word, join
from ..contracts.shapes import elements
from ..monitor import Monitor, Scope
from .rm_block import Candidate, Peak, column_of, ones
from .rm_pipeline import Pipeline


class Transform:
    """Invariants for the stages that are ``live`` with a candidate's phase.

    The hardware is built for ``most_copies``. Half of those that the code lacks count as ones.
    """

    def __init__(
        self, p: Monitor, hw: Scope, code: ReedMullerCode, most_copies: int, pipeline: Pipeline
    ) -> None:
        self._most_copies, self._made_up = most_copies, (most_copies - code.copies) // 2
        self._p, self._hw, self._code, self._pipeline = p, hw, code, pipeline

    def counts(self, block: Word) -> None:
        p, hw, code, pipeline = self._p, self._hw, self._code, self._pipeline
        taken = [hw.counted | (pipeline.copy > copy) for copy in range(code.copies)]
        bits, made_up = self._most_copies.bit_length(), self._made_up
        counts, held = (elements(hw, name, bits) for name in ("count", "held"))
        for position in range(code.length):
            column = column_of(code, block, position)
            so_far = ones([bit & is_in for bit, is_in in zip(column, taken, strict=True)])
            p.invariant(counts[position] == so_far + made_up, when=pipeline.is_counting)
            p.invariant(held[position] == ones(column) + made_up, when=pipeline.stages[0].live)

    def measures(self, candidate: Candidate) -> None:
        """The sums on the way from the counts to the candidate's score."""
        code, levels = self._code, candidate.low_bits
        for level in range(1, code.order - levels + 1):
            sums = elements(
                self._hw, f"fold{level - 1}_", (self._most_copies << level).bit_length()
            )
            is_here = self._pipeline.stages[level].has(candidate.phase)
            for point, distance in candidate.folds(level).items():
                total = sums[(point ^ code.flip) % len(sums)]
                self._p.invariant(total == distance + (self._made_up << level), when=is_here)
        for level in range(1, levels + 1):
            self._butterflies(candidate, level)

    def _butterflies(self, candidate: Candidate, level: int) -> None:
        """A difference cancels half its group's size. The last level takes that off sums too."""
        code, is_last = self._code, level == candidate.low_bits
        name, bits = ("centred", level - 1) if is_last else (f"butterfly{level}_", level)
        folds = code.order - candidate.low_bits
        is_here = self._pipeline.stages[folds + level].has(candidate.phase)
        half = code.copies << folds + bits - 1
        for point, distance in candidate.groups(folds + bits).items():
            for signs in range(1 << bits):
                value = self._hw[f"{name}{point | signs << 1}"]
                if signs or is_last:
                    value = value.signed(len(value.bits)) + half
                else:
                    value -= self._made_up << folds + bits
                is_on_the_way = is_here & (candidate.low[1 : bits + 1] == signs)
                self._p.invariant(value == distance, when=is_on_the_way)


def _tournament(hw: Scope, levels: int) -> Iterator[list[Peak]]:
    """The peaks of each stage. In the first, the two halves of a height are still apart."""
    pairs = 1 << levels - 1
    yield [
        Peak(hw[f"size{n}x"] + hw[f"size{n}y"], hw[f"positive0_{n}_in1"], hw[f"index0_{n}_in1"])
        for n in range(pairs)
    ]
    for level in range(levels):
        names = (f"height{level}_", f"positive{level}_", f"index{level}_")
        yield [Peak(*(hw[f"{name}{n}"] for name in names)) for n in range(pairs >> level)]


def search(p: Monitor, hw: Scope, pipeline: Pipeline, winner: Candidate, rival: Candidate) -> None:
    """Each peak is exact for the winner and beats the rival, if they are among its symbols."""
    *stages, last = pipeline.stages[-winner.low_bits - 2 :]
    for stage, peaks in zip(stages, _tournament(hw, winner.low_bits), strict=True):
        for number, peak in enumerate(peaks):
            has_winner, has_rival = (
                stage.has(each.phase) & (each.low >> len(peak.place.bits) == number)
                for each in (winner, rival)
            )
            p.invariant(peak.is_exact(winner), when=has_winner)
            p.invariant(peak.beats(rival), when=has_rival)
    *place, positive = hw.best_symbol
    best = Peak(hw.best_height, positive, join(place))
    p.invariant(best.place >> winner.low_bits <= last.phase, best.is_exact(winner), when=last.live)
    p.invariant(best.beats(rival), when=last.live & (last.phase >= rival.phase))
