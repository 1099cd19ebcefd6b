"""Turns positions into a dense vector. No position may steer an address, so each meets every word.

A *pass* adds eight positions to all words. Its rows are their words with a single bit, and each
word takes the rows of the positions that are in it.
"""

from collections.abc import Iterator

from ...gates.masked.operation import LANES, ONES, ROWS
from ...spec import HQCParameters
from .assembler import Assembler
from .expressions import ZERO, Words, byte, combination, shifted
from .instructions import Space
from .planes import Positions, lane_numbers, lanes_below, one_hot

_BIT_PLANES, _LANE_PLANES = (ROWS - 1).bit_length(), (LANES - 1).bit_length()
_FINE_PLANES = 4


def _selectors(m: Assembler, planes: Words, count: int, words: int) -> Words:
    """For each word, which of the first ``count`` lanes have its number in ``planes``."""
    valid = lanes_below(m, count)
    if len(planes) <= _FINE_PLANES:
        return one_hot(m, planes, words, valid)
    starts = range(0, words, 1 << _FINE_PLANES)
    fine = one_hot(m, planes[:_FINE_PLANES], 1 << _FINE_PLANES)
    coarse = one_hot(m, planes[_FINE_PLANES:], len(starts), valid)
    selectors = m.array(words)
    for start, lanes in zip(starts, coarse, strict=True):
        m.let(fine[: words - start] & lanes, selectors[start : start + len(fine)])
    return selectors


def _rows(m: Assembler, planes: Words, passes: range) -> Iterator[Words]:
    """For each pass, the one-hot words of its positions, as products of a byte and a bit in it."""
    numbers = lane_numbers(m, _LANE_PLANES)
    # Bit r of byte b: that the pass's position r is in byte b.
    in_byte = ~ZERO
    for plane, number in zip(planes[_BIT_PLANES:], numbers[_BIT_PLANES:], strict=True):
        in_byte = m.let(in_byte & ~(byte(plane, passes) ^ number))
    # Bit k of byte r: that it is bit k of its byte. These rows turn bit r into all of byte r.
    m.set_rows(m.constants(*(0xFF << ROWS * row for row in range(ROWS))))
    pairs = zip(planes[:_BIT_PLANES], numbers[:_BIT_PLANES], strict=True)
    at_bit, *others = [m.let(~combination(byte(plane, passes)) ^ number) for plane, number in pairs]
    for other in others:
        m.let(at_bit & other, at_bit)
    lowest_bits = m.constants(ONES // 0xFF)
    for bytes_, bits in zip(in_byte, at_bit, strict=True):
        units = m.let(shifted(bytes_, ZERO, range(ROWS)) & lowest_bits)
        yield m.let(units * byte(bits, range(ROWS)), units)


def expand(m: Assembler, params: HQCParameters, positions: Positions, into: Words) -> None:
    """Writes the words that have a bit for each position, if those are distinct and below n.

    ``into`` is not read, and written only once, unless it is in the registers.
    """
    words = -(-params.n // LANES)
    if len(into) != words:
        raise ValueError(f"a vector has {words} words, not {len(into)}")
    sums, so_far = into if into.run.space == Space.REGISTERS else m.array(words), ZERO
    with m.routine("expand", *positions.groups) as outputs:
        for planes, first in zip(positions.groups, range(0, positions.count, LANES), strict=True):
            count = min(positions.count - first, LANES)
            selectors = _selectors(m, planes[_LANE_PLANES:], count, words)
            passes = range(-(-count // ROWS))
            for number, rows in enumerate(_rows(m, planes[:_LANE_PLANES], passes)):
                m.set_rows(rows)
                is_last = first + ROWS * (number + 1) >= positions.count
                total = combination(byte(selectors, number)) ^ so_far
                so_far = m.let(total, into if is_last else sums)
        outputs.append(into)
