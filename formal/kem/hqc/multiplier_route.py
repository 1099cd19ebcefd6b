"""What both multipliers do with one term: its position reaches a lane, and its bit a sum."""

from collections.abc import Sequence
from functools import reduce
from operator import xor

from mc_hw.gates.hqc.bit_delay import BitDelay

from ...logic.word import Number, Word, choose, join
from ..contract import Watches
from ..contracts.shapes import stored
from ..monitor import Monitor, Scope
from .design import WORD_BITS
from .multiplier_schedule import Schedule
from .multiplier_term import Tally, Term


class Route:
    """Where the bit of ``term`` is in each cycle. All places are functions of its constants.

    The lane delays it by ``_lag`` bits, and it ends as bit ``_place`` of what a pass makes.
    """

    _lag: Word
    _place: Word

    def __init__(self, p: Monitor, hw: Scope, ports: Watches, passes: Schedule, term: Term) -> None:
        self._p, self._hw, self._ports, self._passes, self._term = p, hw, ports, passes, term
        self._live = term.index < term.weight
        self._matters = self._live & term.provided & term.in_ring

    def _ours(self, behind: int) -> Word:
        return self._passes.stages[behind].tracked & self._term.chosen

    def _holds(self, lane: int, behind: int) -> Word:
        """That ``behind`` cycles ago the lane was reading for the term. Lane 0 is the last."""
        stage = self._passes.stages[behind]
        is_lane = self._term.index - stage.first == self._passes.lanes - 1 - lane
        return self._ours(behind) & stage.reading & is_lane

    def _lies(self, lane: int, behind: int, row: Word, bit: Word, *, when: Number = 1) -> None:
        """The invariant that ``bit`` is the term's, ``behind`` cycles after the read of ``row``."""
        due = self._matters & (self._passes.stages[behind].row == row) & when
        self._p.invariant(bit == self._term.expected, when=due & self._holds(lane, behind))

    def _before(self, to_come: Sequence[BitDelay]) -> tuple[Word, Word]:
        """The row and the bit, while these stages have yet to delay it."""
        lag = self._lag & sum(stage.mask for stage in to_come)
        return divmod((self._place + WORD_BITS - lag)[:], WORD_BITS)

    def _in_word(self, lane: int, behind: int, word: Word, to_come: Sequence[BitDelay]) -> None:
        row, bit = self._before(to_come)
        self._lies(lane, behind, row, word.pick(bit))

    def _in_history(self, lane: int, behind: int, top: Word, to_come: Sequence[BitDelay]) -> None:
        """A stage keeps the ``top`` of its word, for the next."""
        row, bit = self._before(to_come)
        kept = bit - (WORD_BITS - len(top.bits))
        self._lies(lane, behind, row, top.pick(kept), when=kept >= 0)

    def _choice(self, stage: BitDelay) -> Word:
        lag = self._lag[stage.low : stage.high]
        return lag if stage.high == stage.low + 1 else join([lag[1], lag[0] ^ lag[1]])

    def _is_not_written(self, memory: Scope, role: str, slot: Word, address_bits: int) -> None:
        """While a job uses the slot."""
        in_use = self._hw.busy & (self._passes.slots[role] == slot)
        self._p.invariant(
            memory.address >> address_bits != slot, when=in_use & (memory.enable != 0)
        )

    def _sparse(self, offset: Word) -> None:
        """The position is stored as ``offset``."""
        p, hw, term = self._p, self._hw, self._term
        offsets, slot, index_bits = hw / "offsets", term.sparse.number, len(hw["index"].bits)
        p.invariant(hw["index"] == self._ports["sparse"].word)
        address = term.index[:index_bits] | slot << index_bits
        given = self._live & term.sparse.has(term.index) & term.has_position
        p.invariant(stored(offsets, address) == offset, when=given)
        self._is_not_written(offsets, "sparse", slot, index_bits)

    def _is_fetched(self, behind: int) -> Word:
        """That the position that was asked for ``behind`` cycles ago has the term's index."""
        carries, index = self._passes.being_fetched(behind)
        return carries & (index == self._term.index)

    def _is_shifted_in(self, lane: int) -> Word:
        filled, index = self._passes.shifted_in(lane)
        return filled & (index == self._term.index)


class RunningSum:
    """The term's bit of the sum keeps step with a ``tally`` of the tracked passes' lanes."""

    def __init__(self, p: Monitor, passes: Schedule, term: Term) -> None:
        self._p, self._passes, self._term = p, passes, term
        self.tally = tally = Tally(p, term.index, self._bit_of)
        self._is_right = (term.index >= tally.count) | term.is_right(tally.term)
        self.complete = [tally.count >= term.weight, self._is_right]

    def _bit_of(self, word: Word) -> Word:
        """Beyond the ring the sums are arbitrary, and the output drops them."""
        return word.pick(self._term.place % WORD_BITS) & self._term.in_ring

    def is_in(self, word: Word) -> Word:
        return self._bit_of(word) == self.tally.total

    def add(self, rotated: list[Word], behind: int, row: Word) -> Word:
        """A pass adds its lanes' words of ``row``. Returns that one has done so."""
        p, passes, term, tally = self._p, self._passes, self._term, self.tally
        stage = passes.stages[behind]
        tally.add(rotated, when=stage.tracked & (stage.row == row), afresh=stage.first == 0)
        added = stage.first + choose(stage.row > row, passes.lanes, 0)
        begun = stage.tracked & (added != 0)
        p.invariant(tally.count == added, ~term.chosen | self._is_right, when=begun)
        for stage in passes.stages[: behind + 1]:
            is_last = stage.tracked & term.chosen & stage.reading & stage.last
            p.invariant(stage.first + passes.lanes >= term.weight, when=is_last)
        return begun


def groups_add_up(p: Monitor, hw: Scope, rotated: list[Word]) -> None:
    """The invariant of ``sums_of_groups``."""
    groups = [hw[name] for each in range(len(rotated)) if (name := f"group{each}") in hw]
    p.invariant(reduce(xor, groups) == reduce(xor, rotated))
