"""Classic McEliece's FixedWeight and Encode, as functions known only by name."""

from collections.abc import Sequence

from mc_hw.spec import McElieceParameters

from ...logic.word import Word
from ..algebra import Algebra
from .design import WORD_BITS


class McElieceAlgebra(Algebra):
    def __init__(self, params: McElieceParameters) -> None:
        super().__init__(params.n, WORD_BITS)
        self._params = params

    def fixed_weight(self, random: Sequence[Word]) -> list[Word]:
        """The positions from the bytes of a round that is not discarded."""
        return self._positions_from("fixed_weight", random, self._params.t)

    def encode(self, public_key: Word, e: Word) -> list[Word]:
        """The bytes of C0."""
        c0 = self._result("encode", [public_key, e], self._params.rows)
        return c0[: 8 * self._params.syndrome_bytes].pieces(8)
