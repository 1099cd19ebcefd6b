"""The front of a ``SerialSampler``: from its port's bytes to the position of a draw."""

from typing import Any

from mc_hw.gates.sampling.serial_arithmetic import DIGIT_BITS
from mc_hw.spec.hqc.samplers import scale_draw

from ...logic.word import Number, Word, choose, join, long_division, partial_products, select
from ..contracts.shapes import counter
from ..monitor import Monitor, Scope
from ..watch import Watch


class Intake:
    """The port's bytes as draws of ``size`` bytes, of which a frame has ``count``.

    Draw ``index`` has its first ``filled`` bytes in ``draw``. It stays ``whole`` until it
    ``arrives`` at the list. The hardware only says when: no draw is lost or used twice.
    """

    def __init__(self, p: Monitor, i: Watch, arrives: Word, *, size: Word, count: Word) -> None:
        self._p, self.arrives = p, arrives
        self.filled = filled = p.ghost("filled", 3)
        self.index = index = p.ghost("index", len(count.bits))
        self.whole = filled == size
        pieces = [p.ghost(f"byte{place}", 8) for place in range(4)]
        self.draw = join(pieces, 8)
        for place, piece in enumerate(pieces):
            piece.set(i.data, i.moves & (filled == place))
        filled.set(filled + 1, i.moves)
        filled.set(0, arrives)
        index.set(choose(index + 1 == count, 0, index + 1), arrives)
        p.invariant(filled <= size, index < count)
        p.require("a byte comes only if its draw has room", ~self.whole, when=i.moves)
        p.require("only a whole draw arrives", self.whole, when=arrives)

    def steady(self, value: Word, bits: int) -> None:
        """The lemma that ``value`` stays, if made of the draw's low ``bits`` and ``index``."""
        p = self._p
        p.invariant(value == p.past(value), when=p.past((self.filled * 8 >= bits) & ~self.arrives))


def divide(p: Monitor, hw: Scope, intake: Intake, *, size: int, by: Number, active: Word) -> int:
    """A ``Divider`` has the steps of the long division that ``%`` makes. Returns their number."""
    draw, steps = intake.draw[: 8 * size], len(hw["o.payload.quotient"].bits)
    filled, done = choose(active, intake.filled, 0), hw["o.valid"]
    step = counter(p, hw, "step", size + steps)
    p.invariant(hw.loading + hw.dividing + done == 1, hw.loading == (filled < size))
    p.invariant(choose(hw.dividing, step >= size, step == choose(done, 0, filled)))
    for taken in range(1, size):
        p.invariant(hw.rest >> 8 * (size - taken) == draw[: 8 * taken], when=filled == taken)

    division = [(p.word(0), draw), *long_division(draw, by)][-steps - 1 :]
    p.invariant(division[0][0] == 0, division[0][1] == draw)
    for taken, (quotient, remainder) in enumerate(division):
        intake.steady(remainder, 8 * size)
        intake.steady(quotient, 8 * size)
        p.invariant(remainder < by << steps - taken)
        there = done if taken == steps else step == size + taken
        p.invariant(hw.rest == remainder << taken | quotient >> steps - taken, when=there)
    return steps


class _Multiplier(Word):
    """A number whose products have a row for each of its own bits, not of the other factor's."""

    __slots__ = ()

    def __mul__(self, other: Number) -> Word:
        return Word.of(self.logic, other) * Word(self.logic, self.bits)


def scale(p: Monitor, hw: Scope, intake: Intake, *, n: int, active: Word) -> Word:
    """A ``Scaler`` has ``index``, plus the high part of the product so far. Returns the result."""
    draw, index, digits = intake.draw, intake.index, intake.draw.pieces(DIGIT_BITS)
    filled = choose(active, intake.filled, 0)
    begun = filled * 2 - hw.low_half * 2 - hw.high_half
    added = begun - hw.adding
    p.invariant(counter(p, hw, "taken", 4) == filled[:2], hw.loading == (filled < 4), added >= 0)
    p.invariant(~hw.high_half | hw.adding & ~hw.low_half, hw["o.valid"] == (added == len(digits)))
    p.invariant(hw.index == index, when=filled)
    p.invariant(hw.digit == select(begun, digits), when=hw.low_half | hw.high_half)
    p.invariant(hw.upper == select(begun + 1, digits), when=hw.low_half)
    rows = hw.rows ^ (1 << len(hw.rows.bits)) - 1
    complement = (hw.added_digit ^ -1)[: DIGIT_BITS - 1]
    p.invariant(hw.added_digit == select(added, digits), rows == index * complement, when=hw.adding)
    p.invariant(hw.total < n, hw.total >= index, when=begun)

    factor = n - index
    highs = [
        p.word(0),
        *(sum_ >> bits for bits, sum_ in enumerate(partial_products(factor, draw), 1)),
    ]
    for bits, high in enumerate(highs[1:], 1):
        intake.steady(high, bits)
    ours = _add_digit(p, hw, index, factor)
    for number in range(len(digits) + 1):
        theirs, there = highs[number * DIGIT_BITS :], (begun > 0) & (added == number)
        p.invariant(hw.total == index + theirs[0], when=there)
        p.invariant(*(a == b for a, b in zip(ours, theirs, strict=False)), when=there & hw.adding)
    arguments: Any = (_Multiplier(draw.logic, draw.bits), n, index)
    return p.word(scale_draw(*arguments))


def _add_digit(p: Monitor, hw: Scope, index: Word, factor: Word) -> list[Word]:
    """The product's high part after each bit of a digit. The lemma is shown once for all digits."""
    highs = [(hw.total - index)[: len(hw.total.bits)]]
    for bit in hw.added_digit:
        highs.append(highs[-1] + (factor & -bit) >> 1)
    for digit in range(1 << DIGIT_BITS):
        p.invariant(hw.summed == index + highs[-1], when=hw.adding & (hw.added_digit == digit))
    return highs
