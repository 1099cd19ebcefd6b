"""Products in the ring, on the masked multiplier."""

from collections.abc import Iterable

from ...gates.masked.multiplier_plan import MultiplierPlan
from ...gates.masked.operation import LANES
from ...gates.prim.logic import ceil_div
from .assembler import Assembler, place
from .expressions import ZERO, Words, shifted
from .instructions import Space

_IS_PUBLIC = "h, s and u are public"


class Ring:
    """A product takes a public factor and a secret one, each from a slot of the multiplier."""

    def __init__(self, m: Assembler, plan: MultiplierPlan) -> None:
        self._m, self._plan, self.words = m, plan, ceil_div(plan.length, LANES)
        self.product = place(Space.PRODUCT, 0, self.words)

    def secret_slot(self, slot: int) -> Words:
        return place(Space.KEPT, slot * self._plan.words, self._plan.words)

    def padded_slot(self, slot: int) -> Words:
        """Clears the words after a secret factor, and returns those of the factor."""
        words = self.secret_slot(slot)
        if len(words) > self.words:
            self._m.let(ZERO, words[self.words :])
        return words[: self.words]

    def set_factor(self, slot: int, parts: Iterable[Words]) -> None:
        """The diagonals of its matrix: the element in ``parts``, and the same before it."""
        m, address, previous = self._m, (2 * slot + 1) * self._plan.words, ZERO
        for part in parts:
            words = part if part.run.space == Space.REGISTERS else m.let(part)
            before = place(Space.FACTOR, address - self.words, len(words))
            m.let(words, place(Space.FACTOR, address, len(words)), why_public=_IS_PUBLIC)
            if not (skew := self._plan.length % LANES):
                m.let(words, before, why_public=_IS_PUBLIC)
            else:
                m.let(shifted(previous, words[0], skew), before[0], why_public=_IS_PUBLIC)
                if len(words) > 1:
                    m.let(shifted(words[:-1], words[1:], skew), before[1:], why_public=_IS_PUBLIC)
            address, previous = address + len(words), words[-1]

    def multiply(self, factor: int, secret: int) -> None:
        """Starts a ``product``, which the steps that read it will wait for."""
        self._m.let(ZERO, place(Space.MULTIPLY, 2 * factor + secret))

    def plus_product(self, addend: Words) -> tuple[Words, Words]:
        """The sum up to its last word, and that word, without the product's junk from bit n on."""
        mask = self._m.constants((2 << (self._plan.length - 1) % LANES) - 1)
        return (self.product ^ addend)[:-1], self._m.let(self.product[-1] & mask ^ addend[-1])
