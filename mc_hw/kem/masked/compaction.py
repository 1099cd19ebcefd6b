"""Closes the gaps between the lanes that are kept. Each moves down by the gaps below it."""

from collections.abc import Sequence

from ...gates.masked.operation import LANES
from .assembler import Assembler
from .expressions import ZERO, Words, choice, majority, shifted
from .planes import Positions, window


def _plus_lower(
    m: Assembler, counts: Sequence[Words], group: int, distance: int, bits: int
) -> Words:
    """The low ``bits`` of each count plus the one ``distance`` lanes below it."""
    planes, carry = counts[group], ZERO
    sums = m.array(min(len(planes) + 1, bits))
    for place, plane in enumerate(planes):
        lower = window([each[place] for each in counts], group * LANES - distance)
        carried, carry = carry, sums[-1] if place + 1 == len(planes) else m.array(1)
        if place + 1 < bits:
            m.let(majority(lower, plane, carried), carry)
        m.let(lower ^ plane ^ carried, sums[place])
    return sums


def gaps_so_far(m: Assembler, kept: Sequence[Words], count: int, bits: int) -> Sequence[Words]:
    """For each group, the low planes of how many lanes up to its own are not ``kept``."""
    counts = [m.let(~lanes) for lanes in kept]
    for level in range((count - 1).bit_length()):
        counts = [_plus_lower(m, counts, group, 1 << level, bits) for group in range(len(kept))]
    return counts


def compacted(
    m: Assembler, positions: Positions, kept: Sequence[Words], gaps: Sequence[Words], count: int
) -> Positions:
    """The first ``count`` positions that are ``kept``, if the planes of ``gaps`` suffice for them.

    They move by the low bits of their distances first, so no two meet. The distances need not move
    along: the lane that a position has reached has the same higher bits in its own.
    """
    groups = list(positions.groups)
    for level in range(len(gaps[0])):
        pairs = [(lanes, planes[level]) for lanes, planes in zip(kept, gaps, strict=True)]
        stay = [m.let(lanes & ~odd) for lanes, odd in pairs]
        if level + 1 < len(gaps[0]):
            move = [m.let(lanes & odd) for lanes, odd in pairs]
            kept = [m.let(window(move[g:], 1 << level) ^ stay[g]) for g in range(len(stay))]
        for group, planes in enumerate(groups):
            # The last group rotates, which takes one operand less.
            higher = groups[group + 1 :]
            above = shifted(planes, higher[0] if higher else planes, 1 << level)
            groups[group] = m.let(choice(stay[group], planes, m.let(above) if higher else above))
    return Positions(groups[: -(-count // LANES)], count)
