"""What the Reed-Solomon encoders and decoders share."""

from collections.abc import Sequence
from functools import cache

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ...spec import Field
from ...spec.hqc import ReedSolomonCode
from ..gf import arithmetic as gf
from ..prim.levels import PerLevel
from ..prim.logic import pinned, xor_all
from ..prim.sweep import just_wiped


def nested_codes(code: ReedSolomonCode | PerLevel[ReedSolomonCode]) -> PerLevel[ReedSolomonCode]:
    """The code of each level, which must fit the hardware of the highest."""
    codes = PerLevel.of(code)
    highest = codes.highest
    for each in codes:
        if (each.field, each.alpha) != (highest.field, highest.alpha):
            raise ValueError("the levels' Reed-Solomon codes must have one field and one alpha")
        if each.parity > highest.parity or each.dimension > highest.dimension:
            raise ValueError("no Reed-Solomon code may have more symbols than the highest level's")
    return codes


def generator(constants: gf.Constants, code: ReedSolomonCode) -> list[int]:
    """The code's generator polynomial, constant term first."""
    terms = [1]
    for root in map(constants.power, range(1, code.parity + 1)):
        pairs = zip([0, *terms], [*terms, 0], strict=True)
        terms = [lower ^ constants.times(root, term) for lower, term in pairs]
    return terms


def scaled(field: Field, element: Value, factor: int) -> Value:
    """``element`` times a constant."""
    return Cat(gf.spread(field, element, [factor]))


def spread_by_halves(
    m: Module, constants: gf.Constants, element: Value, factors: Sequence[int]
) -> gf.Planes:
    """As ``gf.spread``. Each bit is the sum of two, from tables of all sums of each half's bits."""
    bits = len(element)

    @cache
    def total(places: tuple[int, ...]) -> Value:
        return pinned(m, Cat(element[p] for p in places).xor(), "half") if places else Const(0, 1)

    def share(half: range, factor: int, bit: int) -> Value:
        return total(tuple(p for p in half if constants.times(factor, 1 << p) >> bit & 1))

    return gf.add(
        *(
            [Cat(share(half, factor, bit) for factor in factors) for bit in range(bits)]
            for half in (range(bits // 2), range(bits // 2, bits))
        )
    )


def unreduced(m: Module, *pairs: tuple[Value, Value]) -> Value:
    """The sum of the pairs' products, as polynomials. Three products of bits fill a LUT."""
    bits, sums = len(pairs[0][0]), []
    for degree in range(2 * bits - 1):
        places = [i for i in range(bits) if 0 <= degree - i < bits]
        terms = [a[i] & b[degree - i] for a, b in pairs for i in places]
        whole = len(terms) - len(terms) % 3
        triples = [pinned(m, xor_all(terms[i : i + 3]), "triple") for i in range(0, whole, 3)]
        sums.append(xor_all([*triples, *terms[whole:]]))
    return Cat(sums)


def reduced(field: Field, polynomial: Value) -> Value:
    """The element that an ``unreduced`` sum stands for."""
    high = polynomial[field.bits :]
    return polynomial[: field.bits] ^ scaled(
        field, Cat(high, Const(0, 1)), field.modulus ^ 1 << field.bits
    )


class Sweep:
    """Lends counters to the wipe, which needs each memory's write address to step by one.

    They are cleared as the wipe begins, and again in the cycle after it, which ``is_over`` marks.
    """

    def __init__(self, m: Module, wipe: Value) -> None:
        self._m, self._wipe = m, wipe
        self.is_over = just_wiped(m)

    def count(self, counter: Signal, *, step: Value, clear: Value, to: Value | None = None) -> None:
        """Drive ``counter``, which must have no reset. In a wipe, ``to`` must be one more."""
        with self._m.If(Mux(self._wipe, ~self.is_over, clear | self.is_over)):
            self._m.d.sync += counter.eq(0)
        with self._m.Elif(step | self._wipe):
            self._m.d.sync += counter.eq(counter + 1 if to is None else to)
