"""One block of the Reed-Muller code, and its distances from two symbols."""

from typing import NamedTuple

from mc_hw.spec.hqc import ReedMullerCode
from mc_hw.spec.hqc.codes import rm_block, rm_encode, rm_rank

from ...logic.word import Word, choose
from ..monitor import Monitor
from ..watch import Watch


def ones(bits: list[Word]) -> Word:
    return sum(bits[1:], bits[0])[: len(bits).bit_length()]


def column_of(code: ReedMullerCode, block: Word, position: int) -> list[Word]:
    """One bit of each copy."""
    return [block[copy * code.length + position] for copy in range(code.copies)]


class _AdderTree:
    """Counts a block's ones in the hardware's order, since solvers stall on reordering a sum.

    Each of ``levels`` merges the groups of points that differ in one more bit, and has the count
    of each group under its lowest point.
    """

    def __init__(self, code: ReedMullerCode, low_bits: int, block: Word) -> None:
        points = range(code.length)
        self.levels = [{point: ones(column_of(code, block, point ^ code.flip)) for point in points}]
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


class Peak(NamedTuple):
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


class Block:
    """Any ``bits``. It ``is_tracked`` if the tracked frame is this block, as far as it has come."""

    def __init__(self, p: Monitor, i: Watch, code: ReedMullerCode, points: int) -> None:
        self.bits = p.constant("block", code.length * code.copies)
        self.is_tracked = p.ghost("is_block", 1)
        agrees = i.data == self.bits.pick(i.word, len(i.data.bits))
        self.is_tracked.set(agrees & (self.is_tracked | (i.word == 0)), i.moves & i.tracked)
        self.winner = Candidate(p, code, points, self.bits, "winner")
        self.rival = Candidate(p, code, points, self.bits, "rival")

    def may_give(self, symbol: Word) -> Word:
        """If the tracked frame is this block and gives the winner, the rival ranks no better."""
        is_best = self.winner.rank <= self.rival.rank
        return ~self.is_tracked | (symbol != self.winner.symbol) | is_best
