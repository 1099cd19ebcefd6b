"""A search for the nearest Reed-Muller symbol, on numbers, and the proof that it is ``rm_decode``.

Its steps run on symbolic values, and on one block they have the gates of the masked machine's.

1. ``_zeros`` counts, for every value of a point's copies.
2. After that, ``_transform`` only adds and subtracts, and a symbol's distance from a block is a sum
   of its bits too. So they agree for all blocks if they do for those of at most one set bit.
3. ``_peak`` finds the best of four symbols, and ``_duel`` the better of two, says a solver.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from mc_hw.spec.hqc import ReedMullerCode
from mc_hw.spec.hqc.codes import rm_block, rm_rank

from ..kem.verdicts import Refuted
from ..logic.gates import Circuit
from ..logic.solver import Solver
from ..logic.word import Number, Word, choose, least
from .calls import check_equal, check_same


class _Candidate(NamedTuple):
    """A symbol, and a ``height``: half the block's length, less the symbol's distance."""

    symbol: Word
    height: Word


class _Distance(NamedTuple):
    """What ``rm_rank`` asks of a block's differences."""

    value: Any

    def bit_count(self) -> Any:
        return self.value


def _zeros(bits: Sequence[Any]) -> Any:
    """How many are zero, in the middle of the range of the bits that it takes to say so."""
    width, count = len(bits).bit_length(), 0
    column = [bit ^ 1 for bit in bits] + [1] * ((1 << width) - 1 - len(bits) >> 1)
    for place in range(width):
        carries = []
        while len(column) > 1:
            a, b, c = [*column, 0][:3]
            column = [*column[3:], a ^ b ^ c]
            carries.append((a ^ c) & (b ^ c) ^ c)
        count, column = count | column[0] << place, carries
    return count


def _width(code: ReedMullerCode) -> int:
    """Bits of magnitude before the last stage. Values are stored plus 2 to that power."""
    return code.copies.bit_length() + code.order - 2


def _transform(code: ReedMullerCode, block: Any) -> list[tuple[Any, Any]]:
    """All stages but the last: for each value of a symbol's low bits, the two that it would add."""
    points, half = range(code.length), code.length // 2
    copies = range(0, code.copies * code.length, code.length)
    values = [
        _zeros([block >> copy + (point ^ code.flip) & 1 for copy in copies]) for point in points
    ]
    for stage in range(code.order - 1):
        step, centre = 1 << stage, 1 << code.copies.bit_length() + stage
        for low in (point for point in points if not point & step):
            a, b = values[low], values[low + step]
            values[low] = a + b if stage else a - (centre - 1 - b) + centre  # that is a + b + 1
            values[low + step] = a - b + centre
    return list(zip(values[:half], values[half:], strict=True))


def _heights(code: ReedMullerCode, a: Any, b: Any) -> dict[int, Any]:
    """Those of the four symbols that belong to a pair, by their two top bits."""
    a, b, half = a - (1 << _width(code)), b - (1 << _width(code)), code.length // 2
    return {0: a + b, half: a - b, 2 * half: -a - b, 3 * half: b - a}


def _peak(code: ReedMullerCode, low_bits: Number, a: Word, b: Word) -> _Candidate:
    width = _width(code)

    def magnitude(value: Word) -> tuple[Word, Word]:
        result = nonzero = value[0]
        for place in range(1, width):
            result |= (~value[width] & nonzero ^ value[place]) << place
            nonzero |= value[place]
        return result, nonzero

    (a_size, a_nonzero), (b_size, b_nonzero) = magnitude(a), magnitude(b)
    opposed = a_nonzero & (a[width] ^ b[width])
    top_bits = (~b[width] ^ opposed) << 1 | opposed & b_nonzero
    return _Candidate(top_bits << code.order - 1 | low_bits, a_size + b_size)


def _duel(code: ReedMullerCode, low: _Candidate, high: _Candidate) -> _Candidate:
    """Of two whose heights are both even or both odd."""
    keys = [each.height >> 1 << 1 | ~each.symbol[code.order - 1] for each in (low, high)]
    return _Candidate(*(choose(keys[1] > keys[0], b, a) for a, b in zip(low, high, strict=True)))


def nearest(code: ReedMullerCode, block: Word) -> Word:
    """``rm_decode``, once ``check_search`` has passed."""
    field = [_peak(code, low_bits, *pair) for low_bits, pair in enumerate(_transform(code, block))]
    parities = [each.height[0] for each in field]
    check_same("a block's heights are all even or all odd", parities, parities[:1] * len(field))
    while len(field) > 1:
        field = [_duel(code, *pair) for pair in zip(field[::2], field[1::2], strict=True)]
    return field[0].symbol


def _standing(code: ReedMullerCode, symbol: Any, height: Any) -> Word:
    """``rm_decode`` takes the least rank, and the first symbol of that. This tells the symbol."""
    distance = _Distance(code.copies * code.length // 2 - height)
    standing: Word = rm_rank(code, symbol, distance) << 1 | symbol >> code.order
    return standing


def _check_transform(code: ReedMullerCode) -> None:
    base = _zeros([0] * code.copies)
    if any(_zeros(bits) != base - sum(bits) for bits in product((0, 1), repeat=code.copies)):
        raise Refuted("a point's copies are miscounted")
    size, codewords = code.copies * code.length, [rm_block(code, n) for n in range(2 * code.length)]
    blocks = [0, *(1 << place for place in range(size))]
    transforms = [_transform(code, block) for block in blocks]
    for block, pairs in zip(blocks, transforms, strict=True):
        for low_bits, pair in enumerate(pairs):
            for top_bits, height in _heights(code, *pair).items():
                if size // 2 - height != (codewords[top_bits | low_bits] ^ block).bit_count():
                    raise Refuted("the transform does not give a symbol's distance")
    for at_zero, *others in zip(*(sum(pairs, ()) for pairs in transforms), strict=True):
        lowest = at_zero + sum(min(value - at_zero, 0) for value in others)
        highest = at_zero + sum(max(value - at_zero, 0) for value in others)
        if not 0 < lowest <= highest < 2 << _width(code):
            raise Refuted("a value of the transform may leave its range")


def _check_peak(code: ReedMullerCode, deadline: float) -> None:
    circuit = Circuit()
    solver, low_bits = Solver(circuit, deadline), Word.unknown(circuit, code.order - 1)
    a, b = (Word.unknown(circuit, _width(code) + 1) for _ in range(2))
    solver.assume([a.nonzero, b.nonzero])
    four = (_standing(code, low_bits | top, height) for top, height in _heights(code, a, b).items())
    peak = _standing(code, *_peak(code, low_bits, a, b))
    check_equal("a peak is the best of four symbols", [peak], [reduce(least, four)], solver)


def _check_duel(code: ReedMullerCode, deadline: float) -> None:
    """In each round, the first of a pair has the smaller low bits."""
    circuit, half = Circuit(), code.length // 2
    low, high = (
        _Candidate(Word.unknown(circuit, code.order + 1), Word.unknown(circuit, _width(code) + 1))
        for _ in range(2)
    )
    solver = Solver(circuit, deadline)
    solver.assume((low.height[0] == high.height[0]).bits)
    solver.assume((low.symbol % half < high.symbol % half).bits)
    better = least(_standing(code, *low), _standing(code, *high))
    winner = _standing(code, *_duel(code, low, high))
    check_equal("a duel keeps the better symbol", [winner], [better], solver)


def check_search(code: ReedMullerCode, deadline: float) -> None:
    _check_transform(code)
    _check_peak(code, deadline)
    _check_duel(code, deadline)
