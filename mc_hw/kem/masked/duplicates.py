"""Finds equal positions by comparing all pairs, and repairs them as the specification does."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ...gates.masked.operation import LANES, ONES, ROWS
from .assembler import Assembler
from .expressions import Words, byte, choice, combination, shifted
from .planes import Positions, any_of, cut, lane_numbers, lanes_below, one_hot, window

MOST_POSITIONS = 2 * LANES - 1
"""A word's lanes can move by half as many in one step."""

_BLOCK_BITS = (ROWS - 1).bit_length()


def _matches(m: Assembler, positions: Positions, enabled: Sequence[Words]) -> list[Words]:
    """For each group, word d - 1 has the ``enabled`` lanes i that equal lane (i - d) mod count.

    Distances up to half the count reach every pair.
    """
    groups, count = positions.groups, positions.count
    shifts = range(LANES - 1, LANES - 1 - count // 2, -1)
    lower_groups = [m.let(window(groups, count - LANES)), *groups]
    matches = []
    for lower, planes, lanes in zip(lower_groups, groups, enabled, strict=False):
        same = m.array(len(shifts))
        for place, (below, plane) in enumerate(zip(lower, planes, strict=True)):
            m.let((same if place else lanes) & ~(shifted(below, plane, shifts) ^ plane), same)
        matches.append(same)
    return matches


def _windows(groups: Sequence[Words], firsts: range) -> Iterator[tuple[slice, Words]]:
    """Word k of the groups from lane ``firsts[k]`` on, in parts that one instruction can do."""
    for _, together in groupby(range(len(firsts)), lambda step: firsts[step] // LANES):
        steps = list(together)
        part = slice(steps[0], steps[-1] + 1)
        yield part, window([words[part] for words in groups], firsts[part])


def equals_later(m: Assembler, positions: Positions) -> list[Words]:
    """For each group, the lanes whose position comes again."""
    count, found = positions.count, []
    valid = [lanes_below(m, count - first) for first in range(0, count, LANES)]
    matches, farthest = _matches(m, positions, valid), count // 2
    for first in range(0, count, LANES):
        # Lane i is the earlier of a pair in lane i + d, and in its own if that wraps around.
        above = window(matches, range(first + 1, first + 1 + farthest))
        if first:
            pairs = m.let(above)
        else:
            pairs = m.let(matches[0] & ~window(valid, range(-1, -1 - farthest, -1)))
            m.let(above | pairs, pairs)
        found.append(any_of(m, pairs))
    return found


def equals_earlier(m: Assembler, positions: Positions, eligible: Sequence[Words]) -> list[Words]:
    """For each group, which ``eligible`` lanes repeat an eligible one. Others hold anything."""
    count, found = positions.count, []
    matches, farthest = _matches(m, positions, eligible), count // 2
    for same, first in zip(matches, range(0, count, LANES), strict=True):
        # Lane i is the later of a pair in its own lane, and in lane i + d - count.
        pairs = m.let(same & window(eligible, range(first - 1, first - 1 - farthest, -1)))
        wrapped = range(first + 1 - count, first + 1 - count + farthest)
        for part, lanes in _windows(matches, wrapped):
            m.let(lanes | pairs[part], pairs[part])
        found.append(any_of(m, pairs))
    return found


class _Pointers:
    """A group's positions, read as lanes. A *block* is the eight lanes of a byte."""

    def __init__(self, m: Assembler, planes: Words, first: int, blocks: int) -> None:
        self._m, self._planes = m, planes
        self.numbers = lane_numbers(m, len(planes), first)
        self._to_block = one_hot(m, planes[_BLOCK_BITS:], blocks)
        self._leaves_block = any_of(m, m.let((planes ^ self.numbers)[_BLOCK_BITS:]))

    def enable(self, lanes: Words) -> None:
        """Only ``lanes`` point anywhere. Follows all chains that stay in a block, in all blocks."""
        m = self._m
        self._to_lane = one_hot(m, self._planes[:_BLOCK_BITS], ROWS, lanes)
        self.chains = itself = m.constants(*(ONES // 0xFF << row for row in range(ROWS)))
        m.set_rows(m.let(self._to_lane & ~self._leaves_block))
        for _ in range(ROWS - 1):
            self.chains = m.let(combination(self.chains) ^ itself)

    def to(self, block: int) -> Words:
        """For each lane of ``block``, the lanes that point to it."""
        return self._m.let(self._to_lane & self._to_block[block])


def repaired(m: Assembler, positions: Positions) -> Positions:
    """Position i, which is at least i, gives way to a later one that it equals, and becomes i.

    It meets a later one either as that was drawn, or at the lane j > i to which that gave way. So
    giving way spreads down chains of pointers, and is settled here a block at a time from the top.
    """
    count, firsts = positions.count, range(0, positions.count, LANES)
    blocks = -(-count // ROWS)
    groups = zip(positions.groups, firsts, strict=True)
    pointers = [_Pointers(m, planes, first, blocks) for planes, first in groups]
    gives_way = equals_later(m, positions)
    cut(m, "repeated", *gives_way)
    for theirs, repeated, first in zip(pointers, gives_way, firsts, strict=True):
        theirs.enable(m.let(lanes_below(m, count - first) & ~repeated))
    for block in reversed(range(blocks)):
        group, place = divmod(block, LANES // ROWS)
        m.set_rows(pointers[group].chains)
        settled = m.let(combination(gives_way[group]))
        cut(m, "settled", settled)
        for theirs, lanes in zip(pointers[: group + 1], gives_way, strict=False):
            m.set_rows(theirs.to(block))
            m.let(combination(byte(settled, place)) ^ lanes, lanes)
    choices = zip(gives_way, pointers, positions.groups, strict=True)
    return Positions([m.let(choice(g, p.numbers, planes)) for g, p, planes in choices], count)
