"""The Reed-Muller decoder's registers, in terms of one block's distances from two symbols."""

from collections.abc import Iterator
from typing import NamedTuple

from mc_hw.spec.hqc import ReedMullerCode
from mc_hw.spec.hqc.codes import rm_block, rm_encode, rm_rank

from ...logic.word import Word, choose, join
from ..monitor import Monitor, Scope
from .rm_pipeline import Pipeline
from .shapes import elements


def _ones(bits: list[Word]) -> Word:
    return sum(bits[1:], bits[0])[: len(bits).bit_length()]


def _column(code: ReedMullerCode, block: Word, position: int) -> list[Word]:
    """One bit of each copy."""
    return [block[copy * code.length + position] for copy in range(code.copies)]


class _AdderTree:
    """Counts a block's ones in the hardware's order, since solvers stall on reordering a sum.

    Each of ``levels`` merges the groups of points that differ in one more bit, and has the count
    of each group under its lowest point.
    """

    def __init__(self, code: ReedMullerCode, low_bits: int, block: Word) -> None:
        points = range(code.length)
        self.levels = [{point: _ones(_column(code, block, point ^ code.flip)) for point in points}]
        for bit in [*reversed(range(low_bits, code.order)), *range(1, low_bits), 0]:
            counts, step = self.levels[-1], 1 << bit
            width = (code.copies << len(self.levels)).bit_length()
            self.levels.append(
                {n: (counts[n] + counts[n | step])[:width] for n in counts if not n & step}
            )

    def bit_count(self) -> Word:
        return self.levels[-1][0]


class Candidate:
    """Any one symbol. Its ``score`` is half the block's length, less its distance."""

    def __init__(
        self, p: Monitor, code: ReedMullerCode, points: int, block: Word, name: str
    ) -> None:
        self._code, self.low_bits = code, points.bit_length() - 1
        self.symbol = symbol = p.constant(name, code.order + 1)
        self.low, self.phase = symbol[: self.low_bits], symbol[self.low_bits : code.order]
        self.complemented = symbol[code.order]
        self._codeword = rm_encode(code, symbol)
        self._phase_codeword = rm_encode(code, self.phase << self.low_bits)
        self._differences = _AdderTree(code, self.low_bits, rm_block(code, symbol) ^ block)
        self.rank = rm_rank(code, symbol, self._differences)
        self.score = code.length * code.copies // 2 - self._differences.bit_count()
        for level, counts in enumerate(self._differences.levels):
            p.invariant(*(count <= code.copies << level for count in counts.values()))

    def groups(self, level: int) -> dict[int, Word]:
        """Each group's distance from the codeword, complemented if that is 1 at its point."""
        return self._distances(level, self._codeword)

    def folds(self, level: int) -> dict[int, Word]:
        """Each group's distance from the codeword of the phase alone."""
        return self._distances(level, self._codeword ^ self._phase_codeword)

    def _distances(self, level: int, inverted: Word) -> dict[int, Word]:
        size, flip = self._code.copies << level, self._code.flip
        return {
            point: choose(inverted[point ^ flip], size - distance, distance)
            for point, distance in self._differences.levels[level].items()
        }


class Transform:
    """Invariants for the stages that are ``live`` with a candidate's phase."""

    def __init__(self, p: Monitor, hw: Scope, code: ReedMullerCode, pipeline: Pipeline) -> None:
        self._p, self._hw, self._code, self._pipeline = p, hw, code, pipeline

    def counts(self, block: Word) -> None:
        p, hw, code, pipeline = self._p, self._hw, self._code, self._pipeline
        taken = [hw.counted | (pipeline.copy > copy) for copy in range(code.copies)]
        counts, held = (elements(hw, name, code.copies.bit_length()) for name in ("count", "held"))
        for position in range(code.length):
            column = _column(code, block, position)
            so_far = _ones([bit & is_in for bit, is_in in zip(column, taken, strict=True)])
            p.invariant(counts[position] == so_far, when=pipeline.is_counting)
            p.invariant(held[position] == _ones(column), when=pipeline.stages[0].live)

    def measures(self, candidate: Candidate) -> None:
        """The sums on the way from the counts to the candidate's score."""
        code, levels = self._code, candidate.low_bits
        for level in range(1, code.order - levels + 1):
            sums = elements(self._hw, f"fold{level - 1}_", (code.copies << level).bit_length())
            is_here = self._pipeline.stages[level].has(candidate.phase)
            for point, distance in candidate.folds(level).items():
                self._p.invariant(sums[(point ^ code.flip) % len(sums)] == distance, when=is_here)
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
                is_on_the_way = is_here & (candidate.low[1 : bits + 1] == signs)
                self._p.invariant(value == distance, when=is_on_the_way)


class _Peak(NamedTuple):
    """The highest score among the symbols that differ in the bits of ``place`` and the top one."""

    height: Word
    positive: Word
    place: Word

    def is_exact(self, winner: Candidate) -> Word:
        """If it names the symbol, it has its score."""
        is_named = (self.place == self._place_of(winner)) & (self.positive == winner.complemented)
        return ~is_named | (self.height == winner.score)

    def beats(self, rival: Candidate) -> Word:
        wins_tie = (self.height == rival.score) & (self.place <= self._place_of(rival))
        return (self.height > rival.score) | wins_tie

    def _place_of(self, candidate: Candidate) -> Word:
        return candidate.symbol[: len(self.place.bits)]


def _tournament(hw: Scope, levels: int) -> Iterator[list[_Peak]]:
    """The peaks of each stage. In the first, the two halves of a height are still apart."""
    pairs = 1 << levels - 1
    yield [
        _Peak(hw[f"size{n}x"] + hw[f"size{n}y"], hw[f"positive0_{n}_in1"], hw[f"index0_{n}_in1"])
        for n in range(pairs)
    ]
    for level in range(levels):
        names = (f"height{level}_", f"positive{level}_", f"index{level}_")
        yield [_Peak(*(hw[f"{name}{n}"] for name in names)) for n in range(pairs >> level)]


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
    best = _Peak(hw.best_height, positive, join(place))
    p.invariant(best.place >> winner.low_bits <= last.phase, best.is_exact(winner), when=last.live)
    p.invariant(best.beats(rival), when=last.live & (last.phase >= rival.phase))
