"""Field elements in bulk, so that the model makes a key in a second.

A vector is a list of *planes*: bit j of plane b is bit b of element j.
"""

from collections.abc import Sequence

from ..field import Field

Planes = list[int]


def planes_of(field: Field, elements: Sequence[int]) -> Planes:
    digits = "".join(f"{element:0{field.bits}b}" for element in reversed(elements))
    return [int(digits[field.bits - 1 - bit :: field.bits], 2) for bit in range(field.bits)]


def element(planes: Planes, index: int) -> int:
    return sum((plane >> index & 1) << bit for bit, plane in enumerate(planes))


def repeated(field: Field, value: int, count: int) -> Planes:
    return [(1 << count) - 1 if value >> bit & 1 else 0 for bit in range(field.bits)]


def add(a: Planes, b: Planes) -> Planes:
    return [x ^ y for x, y in zip(a, b, strict=True)]


def multiply(field: Field, a: Planes, b: Planes) -> Planes:
    product = [0] * (2 * field.bits - 1)
    for i, x in enumerate(a):
        if x:
            for j, y in enumerate(b, i):
                product[j] ^= x & y
    taps = [bit for bit in range(field.bits) if field.modulus >> bit & 1]
    for shift in reversed(range(field.bits - 1)):
        top = product.pop()
        for tap in taps:
            product[shift + tap] ^= top
    return product


def scale(field: Field, factor: int, planes: Planes) -> Planes:
    return multiply(field, [-(factor >> bit & 1) for bit in range(field.bits)], planes)


def invert(field: Field, a: Planes) -> Planes:
    """Each element to the power q - 2."""
    power = a
    for _ in range(field.bits - 2):
        power = multiply(field, multiply(field, power, power), a)
    return multiply(field, power, power)


def horner(field: Field, monic: Sequence[int], points: Planes, count: int) -> Planes:
    """The values at ``count`` points of a polynomial whose leading 1 is left out."""
    values = repeated(field, 1, count)
    for coefficient in reversed(monic):
        values = add(multiply(field, values, points), repeated(field, coefficient, count))
    return values
