"""Arithmetic in GF(2^m).

A vector of elements is held as *planes*: plane b has bit b of every element. One wide operation
then serves the whole vector.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from amaranth import Cat, Const, Module, Signal, Value

from ...spec import Field
from ..prim.logic import delay, gate, named, pinned, xor_all

Planes = Sequence[Value]


class Constants:
    """Field arithmetic on integers, for the constants that a circuit is built from.

    It works from logarithms, so as to share nothing with the reference model.
    """

    def __init__(self, field: Field, alpha: int) -> None:
        self.field = field
        self._powers = [1]
        for _ in range((1 << field.bits) - 2):
            columns = _multiples_of_z(field, self._powers[-1], field.bits)
            self._powers.append(xor_all(c * (alpha >> b & 1) for b, c in enumerate(columns)))
        self._logs = {element: log for log, element in enumerate(self._powers)}
        if len(self._logs) != len(self._powers):
            raise ValueError(f"alpha must generate the field, which {alpha:#x} does not")

    def power(self, exponent: int) -> int:
        """α^exponent."""
        return self._powers[exponent % len(self._powers)]

    def times(self, a: int, b: int) -> int:
        return a and b and self.power(self._logs[a] + self._logs[b])

    def inverse(self, a: int) -> int:
        return a and self.power(-self._logs[a])


def _multiples_of_z(field: Field, element: int, count: int) -> list[int]:
    """element, element·z, element·z², ..."""
    multiples = [element]
    for _ in range(count - 1):
        doubled = multiples[-1] << 1
        multiples.append(min(doubled, doubled ^ field.modulus))
    return multiples


def _plane(elements: Sequence[int], bit: int) -> Const:
    return Const(sum((e >> bit & 1) << i for i, e in enumerate(elements)), len(elements))


def multiply(m: Module, field: Field, a: Value, b: Value) -> Value:
    product = named(m, xor_all(gate(bit, a << i) for i, bit in enumerate(b)), "product")
    reduced = _multiples_of_z(field, 1, len(product))
    return combine(product, reduced, field.bits)


def invert(constants: Constants, a: Value) -> Value:
    """1/a from a table, and zero for zero."""
    table = [constants.inverse(element) for element in range(1 << len(a))]
    return Cat(_plane(table, bit).bit_select(a, 1) for bit in range(len(a)))


def plane_registers(field: Field, count: int, name: str, *, reset: bool = True) -> list[Signal]:
    return [Signal(count, name=f"{name}{b}", reset_less=not reset) for b in range(field.bits)]


def assign(registers: Planes, planes: Planes) -> list[object]:
    return [register.eq(plane) for register, plane in zip(registers, planes, strict=True)]


def element(planes: Planes, index: int) -> Value:
    return Cat(plane[index] for plane in planes)


def add(*vectors: Planes) -> Planes:
    return [xor_all(planes) for planes in zip(*vectors, strict=True)]


def times_z(field: Field, planes: Planes) -> Planes:
    top = planes[-1]
    return [top] + [p ^ top if field.modulus >> b & 1 else p for b, p in enumerate(planes[:-1], 1)]


def transform(planes: Planes, images: Sequence[Sequence[int]]) -> Planes:
    """Each element under its own linear map, which is given as the image of each bit."""
    columns = list(zip(*images, strict=True))
    return [
        xor_all(plane & _plane(column, bit) for plane, column in zip(planes, columns, strict=True))
        for bit in range(len(planes))
    ]


def scale(field: Field, planes: Planes, factors: Sequence[int]) -> Planes:
    """Each element times its own constant."""
    return transform(planes, [_multiples_of_z(field, factor, field.bits) for factor in factors])


def combine(bits: Value, images: Sequence[int], width: int) -> Value:
    """The sum of the ``images`` of the set bits."""
    return Cat((bits & _plane(images, bit)).xor() for bit in range(width))


def spread(field: Field, value: Value, factors: Sequence[int]) -> Planes:
    """One element times each of the constants."""
    columns = list(zip(*(_multiples_of_z(field, f, field.bits) for f in factors), strict=True))
    return [
        xor_all(gate(on, _plane(column, bit)) for on, column in zip(value, columns, strict=True))
        for bit in range(field.bits)
    ]


@cache
def primitive(field: Field) -> Constants:
    """Constants from the smallest element that generates the field."""
    for alpha in range(2, 1 << field.bits):
        with suppress(ValueError):
            return Constants(field, alpha)
    raise ValueError(f"the modulus must be irreducible, which {field.modulus:#x} is not")


def square(field: Field, a: Value, times: int = 1) -> Value:
    """``a`` squared so many times, which is a linear map."""
    squares = _multiples_of_z(field, 1, 2 * field.bits)[::2]
    images = [1 << bit for bit in range(field.bits)]
    for _ in range(times):
        images = [xor_all(s * (image >> b & 1) for b, s in enumerate(squares)) for image in images]
    return combine(a, images, field.bits)


def multiples(m: Module, field: Field, scalar: Value, name: str) -> list[Signal]:
    """Registers with ``scalar`` times 1, z, z², ...: the matrix that :func:`times` takes."""
    rows = [named(m, scalar, f"{name}_in")]
    for power in range(1, field.bits):
        doubled = Cat(0, rows[-1][:-1]) ^ gate(rows[-1][-1], field.modulus % (1 << field.bits))
        rows.append(named(m, doubled, f"{name}_in{power}"))
    return [delay(m, row, f"{name}{power}") for power, row in enumerate(rows)]


def times(m: Module, matrix: Sequence[Value], planes: Planes) -> Planes:
    """A vector times a scalar. Three products fill a LUT; a fourth would need a new one."""
    products = []
    for bit in range(len(planes)):
        terms = [gate(row[bit], plane) for row, plane in zip(matrix, planes, strict=True)]
        whole = len(terms) - len(terms) % 3
        triples = [pinned(m, xor_all(terms[i : i + 3]), "triple") for i in range(0, whole, 3)]
        products.append(xor_all([*triples, *terms[whole:]]))
    return products


def shift_in(planes: Planes, value: Value) -> Planes:
    """Each element moves down one place, and ``value`` takes the highest."""
    return [Cat(plane[1:], bit) for plane, bit in zip(planes, value, strict=True)]
