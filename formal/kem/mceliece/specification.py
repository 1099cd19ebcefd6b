"""``mc_hw.spec.mceliece`` on symbolic bytes, with the algebra's functions and the core's routes."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from mc_hw.spec.mceliece import kem, key_generation

from ...logic.word import Word, join
from ..replay import Bytes, replayed
from ..verdicts import Refuted
from . import route
from .algebra import McElieceAlgebra
from .design import ELEMENT_BYTES, McElieceDesign
from .keygen import polynomial_route


class Specification:
    """``kem`` and ``keys`` are its modules. FixedWeight fails on the round ``discarded`` alone."""

    def __init__(self, design: McElieceDesign, algebra: McElieceAlgebra) -> None:
        self._params, self._algebra = design.params, algebra
        self.discarded = Bytes(algebra, algebra.unknown(16 * design.params.tau).pieces(8))
        self._is_decided = False
        steps = self._of_algebra("has_more_ones", "set_bits", "sums", "locator", "errors")
        [decoding] = replayed(algebra, [route], {**steps, "_vector": algebra.sparse})
        steps = {**self._of_algebra("traces"), "recurrence": self._recurrence}
        [polynomial] = replayed(algebra, [polynomial_route], steps)
        primitives = {
            **self._of_algebra("support_of", "exchange"),
            "bytes": partial(Bytes, algebra),
            "fixed_weight": self._fixed_weight,
            "_vector": algebra.sparse,
            "encode": lambda _, key, e: Bytes(algebra, algebra.encode(join(key.values, 8), e)),
            "elements": self._elements,
            "permutation": lambda bits, _: algebra.permutation(bits),
            "control_bits": algebra.control_bits,
            "field_ordering": self._field_ordering,
            "minimal_polynomial": polynomial.goppa_polynomial,
            "_parity_checks": lambda _, g, pi: (g, pi),
            "_pivots": self._pivots,
            "_public_key": lambda _, code: Bytes(algebra, algebra.public_key(*code)),
            "struct": SimpleNamespace(unpack=_unpack, pack=self._pack),
            "decode": partial(decoding.decode, halves=design.config.half_syndrome),
        }
        self.keys, self.kem = replayed(algebra, [key_generation, kem], primitives)

    def keygen(self, seeds: Sequence[Bytes]) -> tuple[Bytes, Bytes]:
        """From the first of a chain of ``seeds``, where only the last one's attempt succeeds."""
        self._is_decided, prepare = True, self.keys.prepare

        def decided(params: Any, seed: Bytes) -> Any:
            if not any(self._algebra.same(seed.values, each.values) for each in seeds):
                raise Refuted("the specification goes on with another seed")
            is_last = self._algebra.same(seed.values, seeds[-1].values)
            return prepare(params, seed) if is_last else "failed"

        self.keys.prepare = decided
        public_key, secret_key = self.keys.keygen(self._params, seeds[0])
        self._is_decided, self.keys.prepare = False, prepare
        return public_key, secret_key

    def _of_algebra(self, *names: str) -> dict[str, Any]:
        return {n: lambda _, *others, n=n: getattr(self._algebra, n)(*others) for n in names}

    def _is_good(self, flaw: Word) -> Any:
        """A branch on it takes both ways, unless the attempt is known to succeed."""
        return self._is_decided or ~flaw

    def _fixed_weight(self, _: object, random: Bytes) -> list[Word] | None:
        if len(random) != len(self.discarded):
            raise Refuted(f"a round has {len(self.discarded)} bytes, not {len(random)}")
        fails = self._algebra.same(random.values, self.discarded.values)
        return None if fails else self._algebra.fixed_weight(random.values)

    def _elements(self, _: object, packed: Bytes) -> list[Word]:
        return [word[: self._params.m] for word in join(packed.values, 8).pieces(8 * ELEMENT_BYTES)]

    def _pack(self, layout: str, *elements: Word) -> Bytes:
        if layout != f"<{len(elements)}H":
            raise Refuted(f"the layout {layout} is not one of 16-bit words")
        return Bytes(self._algebra, join(elements, 8 * ELEMENT_BYTES).pieces(8))

    def _field_ordering(self, random: Bytes) -> tuple[list[Word], Any]:
        keys = join(random.values, 8)
        return self._algebra.field_ordering(keys), self._is_good(self._algebra.has_repeats(keys))

    def _recurrence(self, _: object, sequence: Sequence[Word]) -> tuple[list[Word], Any]:
        return self._algebra.locator(sequence), self._is_good(self._algebra.is_inexact(sequence))

    def _pivots(self, _: object, code: tuple[list[Word], list[Word]]) -> Word | None:
        is_singular, pivots = self._algebra.pivots(*code)
        return pivots if self._is_good(is_singular) else None


def _unpack(layout: str, packed: Bytes) -> Iterator[Bytes]:
    """As ``struct.unpack``, for a layout of strings of bytes."""
    for size in map(int, layout.split("s")[:-1]):
        yield packed[:size]
        packed = packed[size:]
