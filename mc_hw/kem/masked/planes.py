"""Numbers side by side, one in each lane. A *plane* is the word that has one bit of them all.

More numbers than a word has lanes make several *groups*.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from ...gates.masked.operation import LANES
from .assembler import Assembler
from .expressions import ZERO, Amounts, Expression, Words, choice, shifted, unzipped

Number = Words | Sequence[Words]
"""Planes, the lowest first. They need not be a run, and some may be ``ZERO``."""

FIELD_BITS = 32
"""The widest number that ``planes_of`` takes."""


@dataclass(frozen=True)
class Positions:
    """``count`` numbers, with a run of planes for each group. Further lanes hold anything."""

    groups: Sequence[Words]
    count: int


def cut(m: Assembler, name: str, *words: Words) -> None:
    """Names values for the proofs, which check them and go on from there. It emits nothing."""
    with m.routine(f"cut/{name}", *words) as outputs:
        outputs += words


def lanes_below(m: Assembler, end: int) -> Words:
    return m.constants((1 << min(end, LANES)) - 1)


def lane_numbers(m: Assembler, bits: int, first: int = 0) -> Words:
    """The low planes of ``first``, ``first + 1`` and so on."""
    lanes = range(LANES)
    return m.constants(*(sum((first + n >> k & 1) << n for n in lanes) for k in range(bits)))


def window(groups: Sequence[Words], first: Amounts) -> Words:
    """The lanes from ``first`` on, with zeros outside the groups. A range stays in one group."""
    firsts = range(first, first + 1) if isinstance(first, int) else first
    index = firsts[0] // LANES
    low, high = (groups[n] if 0 <= n < len(groups) else ZERO for n in (index, index + 1))
    start, stop = (end - index * LANES for end in (firsts.start, firsts.stop))
    return shifted(low, high, range(start, stop, firsts.step))


def _stride(word: Words, following: Words) -> int | None:
    """From one to the other, if a run can have both."""
    if word == following:
        return 0
    if not (word.terms and following.terms) or word.inverted != following.inverted:
        return None
    here, there = Words(word.terms).run, Words(following.terms).run
    return there.start - here.start if here.array is there.array else None


def _runs(operands: Sequence[Number]) -> Iterator[list[Words]]:
    """The same words, side by side, in few runs."""
    steps = list(zip(*operands, strict=True))
    strides = [list(map(_stride, *pair)) for pair in pairwise(steps)]
    first = 0
    while first < len(steps):
        last = first
        while last < len(strides) and strides[last] == strides[first] and None not in strides[last]:
            last += 1
        count, runs = last + 1 - first, list(steps[first])
        for place, stride in enumerate(strides[first] if count > 1 else ()):
            if stride:
                run = replace(Words(runs[place].terms).run, stride=stride, count=count)
                runs[place] = replace(runs[place], terms=(run,))
        yield runs
        first += count


def update(
    m: Assembler, into: Number, function: Callable[..., Expression], *operands: Number
) -> None:
    """``function`` of single words that lie anywhere. Evenly spaced ones share an instruction."""
    for *runs, results in _runs([*operands, into]):
        m.let(function(*runs), results)


def planewise(m: Assembler, function: Callable[..., Expression], *operands: Number) -> Words:
    """As ``update``, into new registers."""
    update(m, results := m.array(len(operands[0])), function, *operands)
    return results


def padded(words: Number, count: int) -> list[Words]:
    return [*words, *[ZERO] * count][:count]


def planes_of(m: Assembler, packed: Words) -> Words:
    """The planes of up to a group of 32-bit numbers.

    Each round moves the lowest bit of a bit's place to the top of its word's number.
    """
    half = FIELD_BITS // 2
    for _ in range(half.bit_length()):
        words, packed = padded(packed, FIELD_BITS), m.array(FIELD_BITS)
        update(m, packed[:half], lambda a, b: unzipped(a, b)[0], words[::2], words[1::2])
        update(m, packed[half:], lambda a, b: unzipped(a, b)[1], words[::2], words[1::2])
    return packed


def widened(m: Assembler, packed: Words, first: int, count: int) -> Words:
    """``count`` 24-bit numbers from number ``first`` on, each with a fourth byte of anything."""
    wide = m.array(-(-count * FIELD_BITS // LANES))
    words = padded(packed, len(packed) + 1)
    for phase in range(min(4, len(wide))):
        (start, by), into = divmod(24 * (first + 4 * phase), LANES), wide[phase::4]
        low, high = (words[start + k :: 3][: len(into)] for k in range(2))
        update(m, into, partial(shifted, by=by), low, high)
    # The upper two numbers of a word move up by two bytes, and then every other one by a byte.
    for plane, by in ((6, 16), (5, 8)):
        moves = lane_numbers(m, 7)[plane]
        m.let(choice(moves, shifted(ZERO, wide, LANES - by), wide), wide)
    return wide


def any_of(m: Assembler, words: Words) -> Words:
    """The OR of ``words``, which it overwrites."""
    while half := len(words) // 2:
        m.let(words[:half] | words[-half:], words[:half])
        words = words[:-half]
    return words


def one_hot(m: Assembler, planes: Words, count: int, enabled: Words = ~ZERO) -> Words:
    """For each number below ``count``, the ``enabled`` lanes that have it."""
    words = enabled
    for place in reversed(range(len(planes))):
        prefixes, words = words, m.array((count - 1 >> place) + 1)
        m.let(prefixes & ~planes[place], words[::2])
        if ones := len(words) // 2:
            m.let(prefixes[:ones] & planes[place], words[1::2])
    return words
