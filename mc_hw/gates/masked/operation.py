"""What the masked ALU can do in a cycle."""

from typing import NamedTuple

from amaranth.lib import data

from ..prim.enum import Enum

LANES = 128
"""Bits in a word."""

ONES = (1 << LANES) - 1
ROWS = 8


class Product(Enum, shape=3):
    """How p and q are multiplied. All but ``NONE`` and ``COMBINATION`` overwrite the rows."""

    NONE = 0
    AND = 1
    FIELD = 2  # byte by byte, in the field of the Reed-Solomon code
    PUSH = 3  # p becomes the last row, and the first is dropped; the product is zero
    COMBINATION = 4  # in each byte, the sum of the rows whose bits are set in that byte of q


class Spread(Enum, shape=2):
    """What q has of x."""

    NONE = 0
    LANES = 1
    BIT = 2  # its lowest bit, in every lane
    BYTE = 3  # its lowest byte, in every byte


class Terms(NamedTuple):
    """A sum of some of y, z, and a word of ones."""

    y: bool = False
    z: bool = False
    ones: bool = False


class Operation(NamedTuple):
    """The result is ``product(p, spread(x) ^ q) ^ plus``, and with ``plus_x`` also ``^ x``.

    Before that, x becomes the low word of ``(y << LANES | x) >> shift``. With ``unzip``, x and y
    become the even and the odd bits of that double word instead, and the shift must be 0.
    """

    unzip: bool = False
    product: Product = Product.NONE
    spread: Spread = Spread.NONE
    p: Terms = Terms()
    q: Terms = Terms()
    plus: Terms = Terms()
    plus_x: bool = False


_TERMS = data.StructLayout(dict.fromkeys(Terms._fields, 1))
OPERATION = data.StructLayout(
    {
        "unzip": 1,
        "product": Product,
        "spread": Spread,
        **dict.fromkeys(("p", "q", "plus"), _TERMS),
        "plus_x": 1,
    }
)


def fields_of(operation: Operation) -> dict[str, object]:
    """As ``OPERATION`` takes them."""
    fields = operation._asdict().items()
    return {name: f._asdict() if isinstance(f, Terms) else f for name, f in fields}
