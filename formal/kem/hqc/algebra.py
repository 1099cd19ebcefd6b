"""HQC's samplers, product and codes, as functions known only by name."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mc_hw.spec import HQCParameters

from ...logic.word import Word
from ..algebra import Algebra, Term


class HQCAlgebra(Algebra):
    """``decoded`` is the latest message of the Reed-Solomon decoder."""

    def __init__(self, params: HQCParameters, word_bits: int) -> None:
        super().__init__(params.n, word_bits)
        self._params = params
        self.decoded: list[Word] = []
        self._products: dict[Term, list[tuple[Counter[Term], Word]]] = {}

    def sample_rejection(self, draws: Sequence[Word]) -> tuple[list[Word], list[Word]]:
        weight = self._params.w
        positions = self._positions_from("sample_rejection", draws, 2 * weight)
        return positions[:weight], positions[weight:]

    def sample_constant_weight(self, draws: Sequence[Word]) -> list[Word]:
        return self._positions_from("sample_constant_weight", draws, len(draws))

    def sample_remainders(self, draws: Sequence[Word]) -> list[Word]:
        return self._positions_from("sample_remainders", draws, len(draws))

    def multiply(self, dense: Word, positions: Iterable[Word]) -> Word:
        """A product is the XOR of a term for each position, so it may be made in parts."""
        rest = Counter(map(self.term, self._in_range(positions)))
        parts = self._products.setdefault(self.term(dense), [])
        total = Word(self.circuit, [])
        for terms, product in parts:
            if terms <= rest:
                total, rest = total ^ product, rest - terms
        if rest:
            parts.append((rest, self.unknown(self._params.n)))
            total ^= parts[-1][1]
        return self._whole_words(total)

    def rs_encode(self, message: Sequence[Word]) -> list[Word]:
        return self._result("rs_encode", message, 8 * self._params.rs.length).pieces(8)

    def rm_decode(self, block: Word) -> Word:
        return self._result("rm_decode", [block], 8)

    def rs_decode(self, symbols: Sequence[Word]) -> list[Word]:
        self.decoded = self._result("rs_decode", symbols, 8 * self._params.k).pieces(8)
        return self.decoded
