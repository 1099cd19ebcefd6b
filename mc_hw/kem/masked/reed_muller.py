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
    Expression,
    Words,
    byte,
    choice,
    combination,
    majority,
    shifted,
    unzipped,
)
from .reed_solomon import check_room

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


def _halves(words: Words) -> tuple[Words, Words]:
    """Those of the sums, and those of the differences."""
    return words[: len(words) // 2], words[len(words) // 2 :]


def _lowest_plane(m: Assembler, code: ReedMullerCode, plane: Words, stage: int) -> Words:
    """After the first stage it is the same for all symbols, so only one period of it is kept."""
    a, b = _partners(code, plane, stage)
    if stage:
        return m.let((a ^ b)[: max(_HALF >> stage, 1)])
    result = m.array(GROUP)
    for value, half in zip((~a ^ b, a ^ b), _halves(result), strict=True):
        m.let(value, half)
    return result


def _first_carries(m: Assembler, code: ReedMullerCode, plane: Words, stage: int) -> Words:
    """Out of the lowest plane. Two counts need one more unit to make a signed number."""
    a, b = _partners(code, plane, stage)
    carries = m.array(2 if len(a) == 1 else GROUP)
    for value, half in zip((a & b if stage else a | b, a | ~b), _halves(carries), strict=True):
        for start in range(0, len(half), len(a)):
            m.let(value, half[start : start + len(a)])
    return carries


def _butterflies(
    m: Assembler, code: ReedMullerCode, planes: Planes, carries: Words, stage: int
) -> Planes:
    """Sums and differences, for the planes above the lowest."""
    results = []
    for plane in planes:
        (a, b), result, following = _partners(code, plane, stage), m.array(GROUP), m.array(GROUP)
        for term, carry, into, carry_into in zip(
            (b, ~b), _halves(carries), _halves(result), _halves(following), strict=True
        ):
            m.let(majority(a, term, carry), carry_into)
            m.let(a ^ term ^ carry, into)
        results.append(result)
        carries = following
    return [*results, carries]


def _candidates(m: Assembler, code: ReedMullerCode, blocks: Words) -> tuple[Planes, Words]:
    """For each value of a symbol's low six bits, the best key, and the top bit that goes with it.

    The last stage of the transform is max(|a + b|, |a - b|) = |a| + |b|. The key is that height,
    but for its lowest bit, which a block has in common: there it has the symbol's bit 6, negated.
    """
    last = code.order - 1
    lowest, *planes = _zeros_counted(m, code, blocks)
    carries = _first_carries(m, code, lowest, 0)
    for stage in range(last):
        # These are few words, which would stall if they were not a stage ahead.
        lowest = _lowest_plane(m, code, lowest, stage)
        following = _first_carries(m, code, lowest, stage + 1)
        planes, carries = list(_butterflies(m, code, planes, carries, stage)), following

    sign, nonzero, carry, height = planes.pop(), lowest, carries[0], []
    for plane in planes:
        a, b = _partners(code, m.let(~sign & nonzero ^ plane), last)
        nonzero = m.let(nonzero | plane)
        height.append(m.let(a ^ b ^ carry))
        carry = m.let(majority(a, b, carry))
    (a_nonzero, b_nonzero), (a_sign, b_sign) = (_partners(code, p, last) for p in (nonzero, sign))
    opposed = m.let(a_nonzero & m.let(a_sign ^ b_sign))
    return [m.let(~(opposed & b_nonzero)), *height, carry], m.let(~b_sign ^ opposed)


def _round(
    m: Assembler, planes: Sequence[Expression], key_bits: int, distance: int = 0
) -> list[Expression]:
    """Of a tournament between neighbouring words, or lanes so far apart. The lower wins a tie.

    Gives the winners' planes, and one more that tells their side. Each is computed only when the
    next round comes to it, which fills the gaps in that round's chain of carries.
    """
    higher_wins, pairs = ZERO, []
    for place, plane in enumerate(planes):
        words = _stored(m, plane)
        low, high = (
            (words, shifted(words, words, distance)) if distance else (words[::2], words[1::2])
        )
        pairs.append((high, low))
        if place < key_bits:
            higher_wins = m.let(majority(~low, high, higher_wins))
    return [*(choice(higher_wins, *pair) for pair in pairs), higher_wins]


def _stored(m: Assembler, plane: Expression) -> Words:
    return plane if isinstance(plane, Words) else m.let(plane)


def _packed(m: Assembler, planes: Sequence[Expression]) -> Words:
    """Bytes, from the first lanes of eight planes."""
    low = high = ZERO
    for lower, higher in zip(planes[: ROWS // 2], planes[ROWS // 2 :], strict=True):
        low = m.let(shifted(low, _stored(m, lower), 2 * GROUP))
        high = m.let(shifted(high, _stored(m, higher), 2 * GROUP))
    for _ in range(_GROUP_BITS):
        low, high = map(m.let, unzipped(low, high))
    return m.let(unzipped(low, high)[0])


def decode(m: Assembler, params: HQCParameters, received: Words) -> Words:
    """``rm_decode`` of each block of ``copies`` words. Zeros fill up the last word of symbols."""
    code, step = _checked(params.rm), GROUP * params.rm.copies
    if len(received) != params.rs.length * code.copies:
        raise ValueError(f"{params.name} has no codeword of {len(received)} words")
    starts, key_bits = range(0, len(received), step), code.copies.bit_length() + code.order - 1
    with m.routine("rm_decode", received) as outputs:
        # Each group plays its first round alone, which halves the registers that it keeps.
        kept = [m.array(_HALF // 2 * len(starts)) for _ in range(key_bits + 2)]
        for group, start in enumerate(starts):
            key, top = _candidates(m, code, received[start : start + step])
            for plane, words in zip(_round(m, [*key, top], key_bits), kept, strict=True):
                m.let(plane, words[_HALF // 2 * group :][: _HALF // 2])
        winners: Sequence[Expression] = kept
        for distance in (0, 0, GROUP, 2 * GROUP, 4 * GROUP):
            winners = _round(m, winners, key_bits, distance)
        top_bit, *low_bits = winners[key_bits:]
        outputs.append(_packed(m, [*low_bits, ~winners[0], top_bit]))
    return outputs[0]


def add_codeword(m: Assembler, params: HQCParameters, symbols: Words, words: Words) -> None:
    """Add each symbol's ``rm_block`` to its words, in place."""
    code, count = _checked(params.rm), params.rs.length
    if len(words) < count * code.copies:
        raise ValueError(f"a codeword of {params.name} does not fit {len(words)} words")
    check_room(symbols, count)
    words = words[: count * code.copies]
    with m.routine("add_codeword", symbols, words) as outputs:
        m.set_rows(m.constants(*(rm_encode(code, 1 << row) for row in range(ROWS))))
        for first in range(0, count, GROUP):
            selectors = byte(symbols[first // GROUP], range(min(GROUP, count - first)))
            for copy in range(code.copies):
                part = words[copy :: code.copies][first : first + GROUP]
                m.let(combination(selectors) ^ part, part)
        outputs.append(words)
