"""Sums, products and remainders of the numbers in all lanes at once."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import and_, xor

from .assembler import Assembler
from .expressions import ZERO, Words, bit, choice, majority
from .planes import Number, cut, padded, planewise, update


def _times_power(number: Number, place: int) -> list[Words]:
    return [*[ZERO] * place, *number]


def _constant(m: Assembler, value: int, bits: int) -> Words:
    return m.let(bit(m.constants(value), range(bits)))


class _Columns:
    """A sum under way, with at most two planes for each of its bits."""

    def __init__(self, m: Assembler, bits: int) -> None:
        self._m, self._homes = m, (m.array(bits), m.array(bits))
        self.planes: list[list[Words]] = [[] for _ in range(bits)]

    def add(self, addend: Number) -> None:
        """By Dadda's rule, an adder goes only where there would be too many planes otherwise."""
        crowded: list[int] = []
        for place, plane in enumerate(padded(addend, len(self.planes))):
            column = self.planes[place]
            column += [plane] * (plane != ZERO)
            if len(column) + (place - 1 in crowded) > 2:
                crowded.append(place)
        if crowded:
            self._retire(crowded[0])
            self._compress(crowded)

    def _retire(self, end: int) -> None:
        """Moves what the adders leave behind, which would keep a whole run of registers in use."""
        for row, home in enumerate(self._homes):
            columns = zip(self.planes[:end], home, strict=False)
            strays = [(c, word) for c, word in columns if row < len(c) and c[row] != word]
            update(self._m, [word for _, word in strays], lambda a: a, [c[row] for c, _ in strays])
            for column, word in strays:
                column[row] = word

    def _compress(self, places: Sequence[int]) -> None:
        operands = list(zip(*(padded(self.planes[place], 3) for place in places), strict=True))
        carries = planewise(self._m, majority, *operands)
        sums = [self._homes[0][place] for place in places]
        update(self._m, sums, lambda a, b, c: a ^ b ^ c, *operands)
        for place, plane in zip(places, sums, strict=True):
            self.planes[place] = [plane]
        for place, plane in zip(places, carries, strict=True):
            if place + 1 < len(self.planes):
                self.planes[place + 1].append(plane)


def carry_save(m: Assembler, addends: Iterable[Number], bits: int) -> tuple[Number, Number]:
    """Two numbers with the same sum as ``addends``, in its low ``bits``."""
    columns = _Columns(m, bits)
    for addend in addends:
        columns.add(addend)
    one, other = zip(*(padded(column, 2) for column in columns.planes), strict=True)
    return one, other


def _ripple(m: Assembler, generates: Words, propagates: Words, first: int) -> None:
    """Turns ``generates[first:]`` into the carries out of their columns, by Brent and Kung."""
    if not (pairs := len(generates) // 2):
        return
    upper = generates[1::2]
    m.let(propagates[1::2] & generates[::2][:pairs] ^ upper, upper)
    if pairs > 1:
        both = m.let(propagates[1::2] & propagates[::2][:pairs])
        _ripple(m, upper, both, max(first - 1, 0) // 2)
    if (start := max(2, first + first % 2)) < len(generates):
        lower = generates[start::2]
        m.let(propagates[start::2] & generates[start - 1 : -1 : 2] ^ lower, lower)


def add(m: Assembler, a: Number, b: Number, wanted: range) -> Words:
    """The ``wanted`` planes of the sum."""
    a, b = padded(a, wanted.stop), padded(b, wanted.stop)
    carries, sums = planewise(m, and_, a[:-1], b[:-1]), planewise(m, xor, a, b)
    first = max(wanted.start, 1)
    _ripple(m, carries, sums[:-1], first - 1)
    m.let(sums[first:] ^ carries[first - 1 :], sums[first:])
    return sums[wanted.start :]


def at_least(m: Assembler, number: Words, bound: int) -> Words:
    bits = len(number)
    return add(m, number, _constant(m, (1 << bits) - bound, bits), range(bits, bits + 1))


def _signed_bits(value: int) -> list[tuple[int, int]]:
    """The fewest powers of two that add up to ``value``, as places and signs."""
    signs = ((3 * value >> k & 1) - (value >> k & 1) for k in range(1, value.bit_length() + 2))
    return [(place, sign) for place, sign in enumerate(signs) if sign]


def _digits(value: int, count: int) -> list[int]:
    """In base 4, each from -2 to 2."""
    digits = [0] * count
    for place in reversed(range(count)):
        digits[place] = max(-2, min(round(value / 4**place), 2))
        value -= digits[place] * 4**place
    return digits


def _loaded(m: Assembler, numbers: Sequence[int], bits: int) -> list[Words]:
    """The low planes of a known number for each lane."""
    planes = [sum((n >> k & 1) << lane for lane, n in enumerate(numbers)) for k in range(bits)]
    wanted = [plane for plane in dict.fromkeys(planes) if plane]
    words = dict(zip(wanted, m.let(m.constants(*wanted)), strict=True)) if wanted else {}
    return [words.get(plane, ZERO) for plane in planes]


def scaled(m: Assembler, draw: Words, n: int, indices: range) -> Words:
    """``i + (draw * (n - i) >> len(draw))``, with one of the ``indices`` below n in each lane.

    Each factor is a common one with few rows, plus signed digits of the lane's own. A negative
    row is made as a complement, and one known number for each lane makes up for all those.
    """
    count = next(count for count in range(1, n) if 4 * (4**count - 1) // 3 + 1 >= len(indices))
    reach, width = 2 * (4**count - 1) // 3, len(draw)
    near = range(max(n - indices[0] - reach, 0), n - indices[-1] + reach + 1)
    common = min(near, key=lambda factor: len(_signed_bits(factor)))
    digits = [_digits(n - i - common, count) for i in indices]

    def addends() -> Iterator[Number]:
        known = [i << width for i in indices]
        for place, own in enumerate(zip(*digits, strict=True)):
            once, twice, negative = _loaded(m, [abs(digit) | (digit < 0) << 2 for digit in own], 3)
            row = m.array(width + 1)
            m.let(negative, row[-1])
            m.let(draw & once ^ negative, row[:-1])
            yield _times_power([row[0], *m.let(draw & twice ^ row[1:], row[1:])], 2 * place)
            excess = (2 << width) - 1 << 2 * place
            known = [k - excess * (digit < 0) for k, digit in zip(known, own, strict=True)]
        for place, sign in _signed_bits(common):
            yield _times_power(draw if sign > 0 else ~draw, place)
            known = [k - ((1 << width) - 1 << place) * (sign < 0) for k in known]
        yield _loaded(m, known, wanted.stop)

    wanted = range(len(draw), len(draw) + (n - 1).bit_length())
    one, other = (
        [m.let(plane) if plane.inverted else plane for plane in number]
        for number in carry_save(m, addends(), wanted.stop)
    )
    cut(m, "addends", *one, *other)
    return add(m, one, other, wanted)


def _quotient(m: Assembler, number: Words, n: int) -> Words:
    """``number // n``, or one less: the number times the first bits of 1 / n, rows cut short."""
    bits = len(number)
    shifts = [shift for shift in range(bits + 2) if (1 << shift) // n % 2]
    spare = 1 - (Fraction(1, n) - sum(Fraction(1, 1 << shift) for shift in shifts)) * (1 << bits)
    point = next(point for point in range(bits) if len(shifts) <= spare * (1 << point))
    rows = [number[shift - point :] for shift in reversed(shifts) if shift - point < bits]
    wanted = range(point, point + ((1 << bits) // n).bit_length())
    return add(m, *carry_save(m, rows, wanted.stop), wanted)


def remainder(m: Assembler, number: Words, n: int) -> Words:
    """``number % n``, by Barrett's method. A difference a - b is made as ``~(~a + b)``."""
    quotient, bits = _quotient(m, number, n), (n - 1).bit_length()
    rows = [_times_power(quotient, place) for place in range(bits + 1) if n >> place & 1]
    rest = ~add(m, *carry_save(m, [~number, *rows], bits + 1), range(bits + 1))
    less = ~add(m, ~rest, _constant(m, n, bits + 1), range(bits + 2))
    return m.let(choice(less[-1], less[:bits], rest[:bits]))
