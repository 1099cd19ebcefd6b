"""A public Toeplitz matrix times a shared vector, one in each cycle.

Each level of ``multiplier_plan`` halves the sizes and triples the products. Those are kept as
*lanes*: a vector is a list of planes, and a plane has that element of each product. So one wide
operation serves all of them.
"""

from collections.abc import Sequence

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ..prim.logic import delay, named, pinned, xor_all
from .gadgets import Shared
from .multiplier_plan import TILE_BITS

LEAF_BITS = 8
TILE_CYCLES = 4
# Two levels add up four bits, which one LUT does. It also does three products and their sum.
_INNER_LEVELS, _PRODUCTS_PER_LUT = 2, 3


def _interleaved(parts: Sequence[Value], lanes: int) -> Value:
    """One vector with the lanes of all the parts."""
    return Cat(part[at : at + lanes] for at in range(0, len(parts[0]), lanes) for part in parts)


def _split_matrix(m: Module, diagonals: Value, lanes: int) -> Value:
    """The diagonals of A, A + B and A + C. The two sums are windows of one sequence."""
    half = (len(diagonals) + lanes) // 4
    sums = named(m, diagonals[:-half] ^ diagonals[half:], "diagonal_sums")
    return _interleaved([diagonals[half:-half], sums[:-half], sums[half:]], lanes)


def _split_vector(m: Module, vector: Value, lanes: int) -> Value:
    """p + q, q and p."""
    p, q = vector[: len(vector) // 2], vector[len(vector) // 2 :]
    return _interleaved([named(m, p ^ q, "vector_sums"), q, p], lanes)


def _join(m: Module, products: Value, lanes: int) -> Value:
    """The first of three products, added to the second for the top and the third for the bottom."""
    planes = [products[at : at + lanes] for at in range(0, len(products), lanes)]
    both, top, bottom = (named(m, Cat(planes[n::3]), "products") for n in range(3))
    return Cat(both ^ top, both ^ bottom)


def _leaves(m: Module, diagonals: Value, vector: Value, lanes: int) -> Value:
    """The plain products, a column at a time."""
    columns = [
        diagonals[(LEAF_BITS - 1 - column) * lanes :][: len(vector)]
        & vector.word_select(column, lanes).replicate(LEAF_BITS)
        for column in range(LEAF_BITS)
    ]
    step = _PRODUCTS_PER_LUT
    *first, last = (xor_all(columns[at : at + step]) for at in range(0, LEAF_BITS, step))
    return xor_all([last, *(pinned(m, each, "columns") for each in first)])


class ToeplitzTile(wiring.Component):
    """Bit i of ``product`` is the sum of ``diagonals[bits - 1 + i - j] & vector[j]``, by share.

    It follows the inputs by ``TILE_CYCLES``, and its last sums have no register. There is no
    reset: zeros flush it.

    Proofs: ``masked/multiplier/*``.
    """

    def __init__(self, bits: int) -> None:
        check_choice("bits", bits, TILE_BITS)
        lanes = [3**level for level in range((bits // LEAF_BITS).bit_length() - 1)]
        self._stages = lanes[:-_INNER_LEVELS], lanes[-_INNER_LEVELS:]
        self._leaves = 3 * lanes[-1]
        super().__init__(
            {
                "diagonals": In(2 * bits - 1),
                "vector": In(Shared(bits)),
                "product": Out(Shared(bits)),
            }
        )

    def _multiply(self, m: Module, diagonals: Value, share: int) -> Value:
        vector = self.vector[share]
        for number, stage in enumerate(self._stages):
            for lanes in stage:
                vector = named(m, _split_vector(m, vector, lanes), "split_vector")
            vector = delay(m, vector, f"vector{share}_stage{number}")
        product = _leaves(m, diagonals, vector, self._leaves)
        for number, stage in reversed(list(enumerate(self._stages))):
            product = delay(m, product, f"product{share}_stage{number}")
            for lanes in reversed(stage):
                product = named(m, _join(m, product, lanes), "joined")
        return product

    def elaborate(self, platform: object) -> Module:
        m = Module()
        diagonals: Value = self.diagonals
        for number, stage in enumerate(self._stages):
            for lanes in stage:
                diagonals = named(m, _split_matrix(m, diagonals, lanes), "split_matrix")
            diagonals = delay(m, diagonals, f"diagonals_stage{number}")
        for share in range(2):
            m.d.comb += self.product[share].eq(self._multiply(m, diagonals, share))
        return m
