"""The duplicated Reed-Muller code, as routines. Symbols are bytes, packed in words.

The decoder is a Hadamard transform and a tournament, on bit planes: a number is a list of runs of
words, lowest bit first, with a value in each lane. A signed number is stored plus half its range,
so its top plane is set where it is not negative.
"""

from collections.abc import Sequence

from ...gates.masked.operation import LANES, ROWS
from ...spec.hqc import HQCParameters, ReedMullerCode
from ...spec.hqc.codes import rm_encode
from .assembler import Assembler
from .expressions import (
    ZERO,
    Multiplied,
    Words,
    byte,
    choice,
    combination,
    majority,
    shifted,
    unzipped,
)

Planes = Sequence[Words]

GROUP = LANES // ROWS
"""Blocks that are transformed together. Their symbols fill a word."""

_HALF = GROUP // 2
_GROUP_BITS = GROUP.bit_length() - 1


def _checked(code: ReedMullerCode) -> ReedMullerCode:
    if code.length != LANES:
        raise ValueError(f"a Reed-Muller word must have {LANES} bits, not {code.length}")
    return code


def _zeros_counted(m: Assembler, code: ReedMullerCode, blocks: Words) -> Planes:
    """The zeros among each point's copies, centred: inverting the planes counts the ones."""
    padded, width = m.array(GROUP * code.copies), code.copies.bit_length()
    m.let(~blocks, padded[: len(blocks)])
    if len(blocks) < len(padded):
        m.let(~ZERO, padded[len(blocks) :])
    column = [padded[copy :: code.copies] for copy in range(code.copies)]
    column += [~ZERO] * ((1 << width) - 1 - code.copies >> 1)
    planes = []
    for _ in range(width):
        carries = []
        while len(column) > 1:
            a, b, c = [*column, ZERO][:3]
            column = [*column[3:], m.let(a ^ b ^ c, m.array(GROUP))]
            carries.append(m.let(majority(a, b, c), m.array(GROUP)))
        planes.append(column[0])
        column = carries
    return planes


def _partners(code: ReedMullerCode, plane: Words, stage: int) -> tuple[Words, Words]:
    """The points that differ in bit ``stage``, which is the lowest of a lane's number by then.

    Unzipping moves a bit of the word's number to the top of the lane's. First those are the bits
    of the block. Then they are the symbol's bits 3 to 5, so that bits 0 to 2 number the words.
    """
    if len(plane) == 1:
        even, odd = unzipped(plane, plane)
    elif stage < _GROUP_BITS:
        even, odd = unzipped(plane[::2], plane[1::2])
    else:
        even, odd = unzipped(plane[:_HALF], plane[_HALF:])
    return (odd, even) if code.flip >> stage & 1 else (even, odd)


def _lowest_plane(m: Assembler, a: Words, b: Words, stage: int) -> Words:
    """After the first stage it is the same for all symbols, so only one period of it is kept."""
    if stage:
        return m.let((a ^ b)[: max(_HALF >> stage, 1)])
    plane = m.array(GROUP)
    m.let(~a ^ b, plane[:_HALF])
    m.let(a ^ b, plane[_HALF:])
    return plane


def _butterflies(m: Assembler, code: ReedMullerCode, planes: Planes, stage: int) -> Planes:
    """A stage of the transform: sums in the first half of the words, differences in the second."""
    a, b = _partners(code, planes[0], stage)
    results = [_lowest_plane(m, a, b, stage), *(m.array(GROUP) for _ in planes)]
    halves = slice(_HALF), slice(_HALF, GROUP)

    def carried(values: Sequence[Multiplied], place: int) -> list[Words]:
        """A single word may serve for all. The last carry is the top plane."""
        period, is_top = len(values[0].p), place == len(planes) - 1
        if period in (1, _HALF) and not is_top:
            return [m.let(value) for value in values]
        plane = results[-1] if is_top else m.array(GROUP)
        for value, half in zip(values, halves, strict=True):
            for start in range(0, _HALF, period):
                m.let(value, plane[half][start : start + period])
        return [plane[half] for half in halves]

    # Two counts lack a unit to be stored as signed numbers are.
    carries = carried([a & b if stage else a | b, a | ~b], 0)
    for place, plane in enumerate(planes[1:], 1):
        a, b = _partners(code, plane, stage)
        terms = list(zip((b, ~b), carries, strict=True))
        for (term, carry), half in zip(terms, halves, strict=True):
            m.let(a ^ term ^ carry, results[place][half])
        carries = carried([majority(a, term, carry) for term, carry in terms], place)
    return results


def _peaks(m: Assembler, code: ReedMullerCode, planes: Planes) -> tuple[Planes, Words]:
    """The last stage, by max(|a + b|, |a - b|) = |a| + |b|: a key, and the symbol's top bit.

    The key is that height, but its lowest bit, which a block has in common, is the negation of the
    symbol's bit 6.
    """
    stage = code.order - 1
    parity, *middle, sign = planes
    a, b = _partners(code, parity, stage)
    nonzero, carry, height = parity, m.let(a & b), []
    for plane in middle:
        a, b = _partners(code, m.let(~sign & nonzero ^ plane), stage)
        nonzero = m.let(nonzero | plane)
        height.append(m.let(a ^ b ^ carry))
        carry = m.let(majority(a, b, carry))
    a_nonzero, b_nonzero = (m.let(half) for half in _partners(code, nonzero, stage))
    a_sign, b_sign = _partners(code, sign, stage)
    negative = m.let(~choice(a_nonzero, a_sign, b_sign))
    is_sum = m.let(~((a_sign ^ b_sign) & m.let(a_nonzero & b_nonzero)))
    return [is_sum, *height, carry], negative


def _beats(m: Assembler, left: Planes, right: Planes, into: Words | None = None) -> Words:
    """Where the right key is the greater."""
    greater = ZERO
    for place, (a, b) in enumerate(zip(left, right, strict=True), 1):
        greater = m.let(majority(~a, b, greater), into if place == len(left) else None)
    return greater


def _round(
    m: Assembler, left: Planes, right: Planes, key_bits: int, into: Planes | None = None
) -> Planes:
    """The winners' planes, and one more that tells their side. A tie goes to the left."""
    *places, side = into or [None] * (len(left) + 1)
    side = _beats(m, left[:key_bits], right[:key_bits], side)
    sides = zip(left, right, places, strict=True)
    return [*(m.let(choice(side, b, a), place) for a, b, place in sides), side]


def _word_round(m: Assembler, planes: Planes, key_bits: int, into: Planes | None = None) -> Planes:
    return _round(m, [p[::2] for p in planes], [p[1::2] for p in planes], key_bits, into)


def _packed(m: Assembler, planes: Planes) -> Words:
    """Bytes, from the first lanes of eight planes."""
    words = ZERO
    for plane in planes:
        words = m.let(shifted(words, plane, GROUP))
    for _ in range(_GROUP_BITS):
        words = m.let(unzipped(words, m.let(shifted(words, words, 1)))[0])
    return words


def decode(m: Assembler, params: HQCParameters, received: Words) -> Words:
    """``rm_decode`` of each block of ``copies`` words. Zeros fill up the last word of symbols."""
    code, step = _checked(params.rm), GROUP * params.rm.copies
    if len(received) != params.rs.length * code.copies:
        raise ValueError(f"{params.name} has no codeword of {len(received)} words")
    starts, key_bits = range(0, len(received), step), code.copies.bit_length() + code.order - 1
    with m.routine("rm_decode", received) as outputs:
        kept = GROUP // 4  # words of a group after its first round, which frees registers
        winners: Planes = [m.array(kept * len(starts)) for _ in range(key_bits + 2)]
        for group, start in enumerate(starts):
            planes = _zeros_counted(m, code, received[start : start + step])
            for stage in range(code.order - 1):
                planes = _butterflies(m, code, planes, stage)
            key, negative = _peaks(m, code, planes)
            places = [plane[kept * group : kept * (group + 1)] for plane in winners]
            _word_round(m, [*key, negative], key_bits, places)
        while len(winners[0]) > len(starts):
            winners = _word_round(m, winners, key_bits)
        for distance in (GROUP, 2 * GROUP, 4 * GROUP):
            rivals = [shifted(plane, plane, distance) for plane in winners]
            winners = _round(m, winners, rivals, key_bits)
        negative, *low_bits = winners[key_bits:]
        outputs.append(_packed(m, [*low_bits, m.let(~winners[0]), negative]))
    return outputs[0]


def add_codeword(m: Assembler, params: HQCParameters, symbols: Words, words: Words) -> None:
    """Add each symbol's ``rm_block`` to its words, in place."""
    code, count = _checked(params.rm), params.rs.length
    if len(words) < count * code.copies:
        raise ValueError(f"a codeword of {params.name} does not fit {len(words)} words")
    words = words[: count * code.copies]
    with m.routine("add_codeword", symbols, words) as outputs:
        m.set_rows(m.constants(*(rm_encode(code, 1 << row) for row in range(ROWS))))
        for first in range(0, count, GROUP):
            selectors = byte(symbols[first // GROUP], range(min(GROUP, count - first)))
            for copy in range(code.copies):
                part = words[copy :: code.copies][first : first + GROUP]
                m.let(combination(selectors) ^ part, part)
        outputs.append(words)
