"""``mc_hw.spec``'s own code, run on symbolic bytes with an algebra's functions as primitives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

from mc_hw.gates import HashFunction
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc import codes, kem, ring, round4, samplers, v5

from ..logic.word import Number, Word, join
from .algebra import Algebra
from .verdicts import Refuted

Read = Callable[[int], "Bytes"]


class Bytes:
    """As ``bytes``, of symbolic values."""

    def __init__(self, algebra: Algebra, values: Sequence[Number]) -> None:
        self._algebra = algebra
        self.values = [Word.of(algebra.circuit, value) for value in values]

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.values)

    def __getitem__(self, part: slice) -> "Bytes":
        return Bytes(self._algebra, self.values[part])

    def __add__(self, other: Iterable[Number]) -> "Bytes":
        return Bytes(self._algebra, [*self, *other])

    def __radd__(self, other: Iterable[Number]) -> "Bytes":
        return Bytes(self._algebra, [*other, *self])

    def __eq__(self, other: "Bytes") -> Word:  # type: ignore[override]
        return self._algebra.equal(self.values, other.values)


class Specification:
    """``keygen``, ``encap`` and ``decap``. ``replaced`` are further functions to stand in for."""

    def __init__(self, algebra: Algebra, params: HQCParameters, **replaced: Any) -> None:
        self._algebra, self._params = algebra, params
        self._second_vectors: dict[Read, list[Word]] = {}
        primitives = {
            "int": SimpleNamespace(from_bytes=self._from_bytes),
            "BytesIO": _Reader,
            "check_size": self._check_size,
            "shake_256": partial(self._hash, HashFunction.SHAKE256, None),
            "sha3_256": partial(self._hash, HashFunction.SHA3_256, 32),
            "sha3_512": partial(self._hash, HashFunction.SHA3_512, 64),
            "multiply": self._multiply,
            "_sparse": algebra.sparse,
            "sample_rejection": self._sample_rejection,
            "sample_constant_weight": partial(self._sample, algebra.sample_constant_weight),
            "sample_remainders": partial(self._sample, algebra.sample_remainders),
            "rs_encode": lambda _, message: Bytes(algebra, algebra.rs_encode(list(message))),
            "rs_decode": lambda _, symbols: Bytes(algebra, algebra.rs_decode(symbols)),
            "rm_decode": lambda _, block: algebra.rm_decode(block),
        }
        copy = _copied([codes, samplers, ring, v5, round4, kem], primitives | replaced)
        self.keygen, self.encap, self.decap = (
            partial(getattr(copy, name), params) for name in ("keygen", "encap", "decap")
        )

    @staticmethod
    def _check_size(name: str, value: Bytes, size: int) -> None:
        if len(value) != size:
            raise Refuted(f"{name} has {len(value)} bytes, not {size}")

    @staticmethod
    def _from_bytes(packed: Iterable[Word], order: str) -> Word:
        return join(list(packed)[:: {"little": 1, "big": -1}[order]], 8)

    def _hash(self, function: HashFunction, fixed: int | None, text: Bytes) -> SimpleNamespace:
        def digest(size: int = fixed or 0) -> Bytes:
            result = self._algebra.sponge(function.value, text.values, size)
            return Bytes(self._algebra, result.pieces(8))

        return SimpleNamespace(digest=digest)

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
        return sampler(self._from_bytes(read(4 * weight), "little").pieces(32))

    def _sample_rejection(self, read: Read, n: int, weight: int) -> list[Word]:
        """The two vectors of a stream, if its first ``draws`` draws suffice for them."""
        self._check_ring(n)
        if read in self._second_vectors:
            return self._second_vectors.pop(read)[:weight]
        draws = self._from_bytes(read(3 * self._params.draws), "little").pieces(24)
        first, self._second_vectors[read] = self._algebra.sample_rejection(draws)
        return first[:weight]


class _Reader:
    def __init__(self, text: Bytes) -> None:
        self._rest = text

    def read(self, size: int | None = None) -> Bytes:
        size = len(self._rest) if size is None else size
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken


def _copied(modules: Sequence[Any], replaced: dict[str, Any]) -> Any:
    """The last of ``modules``, in a copy of them all whose functions see ``replaced`` names."""
    copies: dict[int, Any] = {}
    for module in modules:
        copies[id(module)] = copy = SimpleNamespace()
        names = vars(copy)
        for name, value in vars(module).items():
            if isinstance(value, FunctionType) and value.__globals__ is vars(module):
                function = FunctionType(value.__code__, names, name, value.__defaults__)
                function.__kwdefaults__ = value.__kwdefaults__
                copies[id(value)] = function
            names[name] = copies.get(id(value), value)
        names |= replaced
    return copy
