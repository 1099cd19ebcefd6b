"""FixedWeight, Encode, and the steps of KeyGen and Decode, as functions known only by name."""

from collections.abc import Sequence
from typing import Any

from mc_hw.spec import McElieceParameters

from ...logic.word import Number, Word
from ..algebra import Algebra, Term
from ..verdicts import Refuted
from .design import WORD_BITS


class McElieceAlgebra(Algebra):
    """``complemented`` says that the latest ciphertext's probes are those of its zeros.

    With ``two_banks``, a table is filled in cell 1 of its space, and read in cell 0.
    """

    def __init__(self, params: McElieceParameters, *, two_banks: bool) -> None:
        super().__init__(params.n, WORD_BITS)
        self._params, self._next = params, int(two_banks)
        self._routed: dict[Term, list[Word]] = {}
        self.complemented: Any = None
        self._supports: set[tuple[Term, ...]] = set()

    def same(self, ours: Sequence[Number], theirs: Sequence[Number]) -> bool:
        return list(map(self.term, ours)) == list(map(self.term, theirs))

    def current(self, table: str) -> list[Word]:
        return self.read(table, 0, 1)[0]

    def fill(self, table: str, words: Sequence[Word]) -> None:
        self.write(table, self._next, [words])

    def promote(self, table: str) -> None:
        """What was current is of no further use."""
        if self._next:
            self.write(table, 0, [*self.read(table, 1, 1), None])
            del self.memory[table, 1]

    def fixed_weight(self, random: Sequence[Word]) -> list[Word]:
        """The positions from the bytes of a round that is not discarded."""
        return self._positions_from("fixed_weight", random, self._params.t)

    def encode(self, public_key: Word, e: Word) -> list[Word]:
        """The bytes of C0."""
        c0 = self._result("encode", [public_key, e], self._params.rows)
        return c0[: 8 * self._params.syndrome_bytes].pieces(8)

    def _permutation(self, name: str, *arguments: Word) -> list[Word]:
        m = self._params.m
        pi = self._result(name, arguments, m << m).pieces(m)
        self._supports.add(tuple(map(self.term, self.support_of(pi))))
        return pi

    def permutation(self, control_bits: Word) -> list[Word]:
        routed = self._routed.get(self.term(control_bits))
        return routed or self._permutation("permutation", control_bits)

    def control_bits(self, pi: Sequence[Word]) -> Word:
        """By the axiom about them, ``permutation`` undoes it."""
        self._check_support(self.support_of(pi))
        bits = self._result("control_bits", pi, 8 * self._params.control_bytes)
        self._routed[self.term(bits)] = list(pi)
        return bits

    def has_repeats(self, random: Word) -> Word:
        return self._result("has_repeats", [random], 1)

    def traces(self, beta: Sequence[Word]) -> list[Word]:
        m = self._params.m
        return self._result("traces", beta, 2 * self._params.t * m).pieces(m)

    def is_inexact(self, sequence: Sequence[Word]) -> Word:
        return self._result("is_inexact", sequence, 1)

    def pivots(self, g: Sequence[Word], pi: Sequence[Word]) -> tuple[Word, Word]:
        """That the code's matrix has no systematic or semi-systematic form, and else c."""
        params = self._params
        found = self._result("pivots", [*g, *self.support_of(pi)], 1 + params.nu)
        fixed = Word.of(self.circuit, (1 << params.mu) - 1)
        return found[0], found >> 1 if params.semi_systematic else fixed

    def public_key(self, g: Sequence[Word], pi: Sequence[Word]) -> list[Word]:
        size = self._params.sizes.public_key
        return self._result("public_key", [*g, *self.support_of(pi)], 8 * size).pieces(8)

    def field_ordering(self, random: Word) -> list[Word]:
        return self._permutation("field_ordering", random)

    def exchange(self, pi: Sequence[Word], pivots: Word) -> list[Word]:
        self._check_support(self.support_of(pi))
        return (
            self._permutation("exchange", *pi, pivots) if self._params.semi_systematic else list(pi)
        )

    def _check_support(self, support: Sequence[Word]) -> None:
        """The table of positions is the support's inverse only if π is a permutation."""
        if tuple(map(self.term, support)) not in self._supports:
            raise Refuted("the support is not known to come from a permutation")

    def support_of(self, pi: Sequence[Word]) -> list[Word]:
        m = self._params.m
        return [Word(self.circuit, index.low(m)[::-1]) for index in pi[: self._params.n]]

    def has_more_ones(self, c0: Word) -> Word:
        return self._result("has_more_ones", [c0], 1)

    def _probes(self, name: str, arguments: Sequence[Number], count: int) -> list[Word]:
        """One that is not real is zero."""
        m = self._params.m
        words = self._result(name, arguments, count * (m + 1)).pieces(m + 1)
        return [(word & -word[m])[: m + 1] for word in words]

    def set_bits(self, word: Word) -> list[Word]:
        return self._probes("set_bits", [word], self._params.rows // 2)

    def sums(
        self, g: Sequence[Word], support: Sequence[Word], probes: Sequence[Number]
    ) -> list[Word]:
        m, t = self._params.m, self._params.t
        return self._result("sums", [*g, *support, *probes], 2 * t * m).pieces(m)

    def locator(self, sequence: Sequence[Word]) -> list[Word]:
        m = self._params.m
        return self._result("locator", sequence, self._params.t * m).pieces(m)

    def errors(self, support: Sequence[Word], sigma: Sequence[Word]) -> list[Word]:
        self._check_support(support)
        probes = self._probes("errors", [*support, *sigma], self._params.t)
        self._positions.update(self.term(probe[: self._params.m]) for probe in probes)
        return probes
