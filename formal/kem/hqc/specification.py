"""The code of ``mc_hw.spec.hqc``, run on symbolic bytes with an algebra's primitives."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc import codes, kem, ring, round4, samplers, v5

from ...logic.word import Word
from ..replay import Bytes, from_bytes, replayed
from ..verdicts import Refuted
from .algebra import HQCAlgebra

Read = Callable[[int], Bytes]


class Specification:
    """``keygen``, ``encap`` and ``decap``. ``replaced`` are further functions to stand in for."""

    def __init__(self, algebra: HQCAlgebra, params: HQCParameters, **replaced: Any) -> None:
        self._algebra, self._params = algebra, params
        self._second_vectors: dict[Read, list[Word]] = {}
        primitives = {
            "multiply": self._multiply,
            "_sparse": algebra.sparse,
            "sample_rejection": self._sample_rejection,
            "sample_constant_weight": partial(self._sample, algebra.sample_constant_weight),
            "sample_remainders": partial(self._sample, algebra.sample_remainders),
            "rs_encode": lambda _, message: Bytes(algebra, algebra.rs_encode(list(message))),
            "rs_decode": lambda _, symbols: Bytes(algebra, algebra.rs_decode(symbols)),
            "rm_decode": lambda _, block: algebra.rm_decode(block),
        }
        *_, copy = replayed(
            algebra, [codes, samplers, ring, v5, round4, kem], primitives | replaced
        )
        self.keygen, self.encap, self.decap = (
            partial(getattr(copy, name), params) for name in ("keygen", "encap", "decap")
        )

    def _check_ring(self, n: int) -> None:
        if n != self._params.n:
            raise Refuted(f"the units are proven for the ring of length {self._params.n}, not {n}")

    def _multiply(self, n: int, dense: Word, positions: Sequence[Word]) -> Word:
        self._check_ring(n)
        return self._algebra.multiply(dense, positions)

    def _sample(
        self, sampler: Callable[[list[Word]], list[Word]], read: Read, n: int, weight: int
    ) -> list[Word]:
        self._check_ring(n)
        return sampler(from_bytes(read(4 * weight), "little").pieces(32))

    def _sample_rejection(self, read: Read, n: int, weight: int) -> list[Word]:
        """The two vectors of a stream, if its first ``draws`` draws suffice for them."""
        self._check_ring(n)
        if read in self._second_vectors:
            return self._second_vectors.pop(read)[:weight]
        draws = from_bytes(read(3 * self._params.draws), "little").pieces(24)
        first, self._second_vectors[read] = self._algebra.sample_rejection(draws)
        return first[:weight]
