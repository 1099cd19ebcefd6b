"""From a polynomial's terms at one point, its values at several points beside it.

With α the field's generator, lane p is for the point times α^(``first`` + p · ``ratio``). Steps of
α^``stride`` from 1 take the lanes over all non-zero elements. Terms and values are in ``basis``.
"""

from collections.abc import Sequence

from amaranth import Cat, Module, Value

from ...spec import Field
from ..gf import arithmetic as gf
from ..gf.basis import Basis
from ..prim.logic import delay, named, pinned, xor_all

_LUT_INPUTS = 6


def _registered(m: Module, planes: gf.Planes, name: str) -> gf.Planes:
    return [delay(m, plane, f"{name}{bit}") for bit, plane in enumerate(planes)]


def _parity(m: Module, bits: Value, places: Sequence[int]) -> Value:
    """The XOR of some bits, as a tree of full LUTs. Synthesis alone fills them only to four."""
    while len(places) > _LUT_INPUTS:
        whole = len(places) - len(places) % _LUT_INPUTS
        groups = [places[at : at + _LUT_INPUTS] for at in range(0, whole, _LUT_INPUTS)]
        sums = pinned(m, Cat(_parity(m, bits, group) for group in groups), "sixes")
        bits = Cat(sums, (bits[place] for place in places[whole:]))
        places = range(len(bits))
    return Cat(bits[place] for place in places).xor()


class FourierLanes:
    """The fifteenth roots of unity, for a field that has them.

    Terms fifteen apart are added first. The rest is Good and Thomas's transform of 3 · 5 points.
    Its constants lie in GF(16), so in a basis over that field they mix only four bits each.
    """

    count, latency, first, stride = 15, 3, 0, 1

    def __init__(self, field: Field) -> None:
        self._order, constants = (1 << field.bits) - 1, gf.primitive(field)
        fifth = self._order // 5
        self.ratio = self._order // 3 + fifth
        exponents = [bit // 4 + bit % 4 * fifth for bit in range(field.bits)]
        self.basis = Basis(constants, [constants.power(exponent) for exponent in exponents])

    def values(self, m: Module, terms: gf.Planes) -> list[Value]:
        count = self.count
        padded = [Cat(plane, [0] * (-len(plane) % count)) for plane in terms]
        classes = [xor_all(p[at : at + count] for at in range(0, len(p), count)) for p in padded]
        planes = _registered(m, classes, "class")
        for size in (3, 5):
            parts = [
                self.basis.scale(
                    [plane.rotate_right(shift) for plane in planes],
                    [self._order // size * lane * (lane + shift) for lane in range(count)],
                )
                for shift in range(0, count, count // size)
            ]
            planes = _registered(m, gf.add(*parts), f"transform{size}_")
        return [gf.element(planes, lane) for lane in range(count)]


class ShiftLanes:
    """The point times α^-2 to α^3, for any field.

    In the basis of α's powers, a product with one is a shift. So a lane adds all terms as long
    polynomials, and reduces just their sum.
    """

    count, latency, first, stride, ratio = 6, 2, -2, 6, 1

    def __init__(self, field: Field) -> None:
        self._constants = constants = gf.primitive(field)
        self.basis = Basis(constants, [constants.power(bit) for bit in range(field.bits)])

    def values(self, m: Module, terms: gf.Planes) -> list[Value]:
        shifts = range(self.first, self.first + self.count)
        return [
            delay(m, self._value(m, terms, shift, f"long{lane}_"), f"lane{lane}")
            for lane, shift in enumerate(shifts)
        ]

    def _value(self, m: Module, terms: gf.Planes, shift: int, name: str) -> Value:
        if shift == 0:
            return delay(m, Cat(_parity(m, p, range(len(p))) for p in terms), f"{name}0")
        spacing, lowest = abs(shift), min(0, shift * (len(terms[0]) - 1))
        planes = [plane[::-1] if shift < 0 else plane for plane in terms]
        sums, exponents = [], list[int]()
        for phase in range(spacing):  # the exponents that are equal mod the spacing
            long = xor_all(plane.shift_left(at) for at, plane in enumerate(planes[phase::spacing]))
            sums.append(delay(m, long, f"{name}{phase}"))
            exponents += [lowest + phase + spacing * at for at in range(len(long))]
        images = [self.basis.coordinates[self._constants.power(each)] for each in exponents]
        places = ([at for at, i in enumerate(images) if i >> bit & 1] for bit in range(len(terms)))
        long = named(m, Cat(sums), "long")
        return Cat(_parity(m, long, each) for each in places)


def lanes_for(field: Field) -> FourierLanes | ShiftLanes:
    return ShiftLanes(field) if field.bits % 4 else FourierLanes(field)
