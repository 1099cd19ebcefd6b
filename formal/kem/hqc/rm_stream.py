"""The serial Reed-Muller decoder's values, in terms of one block's distances from two symbols."""

from collections.abc import Callable
from functools import partial

from mc_hw.gates.hqc.serial_rm_decoder import LONGEST_IN_REGISTERS, READ_CYCLES
from mc_hw.spec.hqc import ReedMullerCode

from ...logic.word import Number, Word, join, select
from ..contracts.shapes import delay_line
from ..monitor import Monitor, Scope
from .rm_block import Block, Candidate, Peak, column_of
from .rm_laps import Laps


class StreamingTransform:
    """After ``level`` butterflies, a block is a stream of as many values as it has points.

    A value's number has ``level`` bits of a symbol on top, and below them those of a point,
    complemented. The invariants speak of the values that lead to a candidate's score.
    """

    def __init__(self, p: Monitor, hw: Scope, code: ReedMullerCode, laps: Laps) -> None:
        self._p, self._hw, self._code, self._laps = p, hw, code, laps

    def prove(self, block: Block, most_copies: int) -> None:
        self._schedule()
        self._votes(block, most_copies)
        for candidate in (block.winner, block.rival):
            for level in range(self._code.order + 1):
                self._level(candidate, level)
        self._search(block.winner, block.rival)

    def _schedule(self) -> None:
        p, hw, order = self._p, self._hw, self._code.order
        for level in range(order):
            is_adding = (hw.tick - READ_CYCLES - level)[order - 1 - level]
            p.invariant(hw[f"subtracts{level}"] == ~is_adding)
        p.invariant(hw.index == (hw.tick - self._laps.search_lag)[:order])
        p.invariant(hw.first == (hw.index == 0))

    def _number(self, lag: Number) -> tuple[Word, Word]:
        """That the block has a value which is ``lag`` ticks behind its reading, and its number."""
        number = self._laps.age - lag
        return self._laps.live & (number >> self._code.order == 0), number[: self._code.order]

    def _votes(self, block: Block, most_copies: int) -> None:
        code = self._code
        is_here, number = self._number(1)
        made_up = sum(copy % 2 << copy for copy in range(code.copies, most_copies))
        places = (point ^ code.flip for point in reversed(range(code.length)))
        votes = select(number, (join(column_of(code, block.bits, place)) for place in places))
        self._p.invariant(self._hw.votes == votes | made_up, when=is_here)

    def _level(self, candidate: Candidate, level: int) -> None:
        code, span = self._code, self._code.length >> level
        lag = READ_CYCLES + level + code.length - span
        groups, half = candidate.groups(level), ((code.copies << level) + 1) // 2
        values = [groups[point] - half for point in reversed(range(span))]

        def is_right(start: int, behind: Number, value: Word) -> Word:
            is_here, number = self._number(behind + (lag + start))
            is_on_the_way = is_here & (number // span == candidate.symbol[: code.order] // span)
            return ~is_on_the_way | (value.signed(len(value.bits)) == select(number % span, values))

        self._p.invariant(is_right(0, 0, self._hw[f"value{level}"]))
        if level < code.order:
            for name, start in ((f"middle{level}", 0), (f"oldest{level}", span // 2)):
                self._delay_line(name, span // 2, partial(is_right, start))

    def _delay_line(self, name: str, steps: int, holds: Callable[[Number, Word], Word]) -> None:
        """The invariant ``holds(ticks since it entered, value)``, for each of its values."""
        p, hw = self._p, self._hw
        if steps <= LONGEST_IN_REGISTERS:
            p.invariant(*(holds(behind, value) for behind, value in delay_line(hw, name, steps)))
            return

        def in_memory(address: Word) -> Word:
            return holds(steps - (address - hw.slot) % steps, hw(name, address))

        p.for_all(steps.bit_length() - 1, in_memory, hw.slot)

    def _search(self, winner: Candidate, rival: Candidate) -> None:
        p, hw, code = self._p, self._hw, self._code
        lag = code.length + self._laps.search_lag
        is_here, number = self._number(lag)
        peak = Peak(hw.height, hw.positive, number)
        p.invariant(peak.is_exact(winner), when=is_here)
        p.invariant(peak.beats(rival), when=is_here & (number == rival.symbol[: code.order]))

        is_here, number = self._number(lag + 1)
        best = Peak(hw.best_height, hw.best_symbol[code.order], hw.best_symbol[: code.order])
        p.invariant(best.place <= number, best.is_exact(winner), when=is_here)
        p.invariant(best.beats(rival), when=is_here & (number >= rival.symbol[: code.order]))
