"""What it takes to run ``mc_hw.spec``'s own code on symbolic bytes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

from mc_hw.gates import HashFunction

from ..logic.word import Number, Word, join
from .algebra import Algebra
from .verdicts import Refuted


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

    def __mul__(self, times: int) -> "Bytes":
        return Bytes(self._algebra, self.values * times)

    def __eq__(self, other: "Bytes") -> Word:  # type: ignore[override]
        return self._algebra.equal(self.values, other.values)


def from_bytes(packed: Iterable[Word], order: str) -> Word:
    return join(list(packed)[:: {"little": 1, "big": -1}[order]], 8)


def _check_size(name: str, value: Bytes, size: int) -> None:
    if len(value) != size:
        raise Refuted(f"{name} has {len(value)} bytes, not {size}")


def _hash(algebra: Algebra, function: HashFunction, fixed: int, text: Bytes) -> SimpleNamespace:
    def digest(size: int = fixed) -> Bytes:
        return Bytes(algebra, algebra.sponge(function.value, text.values, size).pieces(8))

    return SimpleNamespace(digest=digest)


def replayed(algebra: Algebra, modules: Sequence[Any], replaced: Mapping[str, Any]) -> list[Any]:
    """Copies of ``modules``, with the algebra's hashes and with some functions ``replaced``."""
    common = {
        "int": SimpleNamespace(from_bytes=from_bytes),
        "BytesIO": _Reader,
        "check_size": _check_size,
        "shake_256": partial(_hash, algebra, HashFunction.SHAKE256, 0),
        "sha3_256": partial(_hash, algebra, HashFunction.SHA3_256, 32),
        "sha3_512": partial(_hash, algebra, HashFunction.SHA3_512, 64),
    }
    return _copied(modules, {**common, **replaced})


def compare(
    algebra: Algebra,
    command: str,
    outputs: Mapping[str, Sequence[Word]],
    **expected: Iterable[Word],
) -> None:
    """The bytes that a command gives at each port are the ``expected`` terms."""
    for name, given in outputs.items():
        ours, theirs = (list(map(algebra.term, each)) for each in (given, expected[name]))
        if ours != theirs:
            pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
            place = next(place for place, (a, b) in pairs if a != b)
            raise Refuted(f"byte {place} of {command}'s {name} is not the specification's")


class _Reader:
    def __init__(self, text: Bytes) -> None:
        self._rest = text

    def read(self, size: int | None = None) -> Bytes:
        size = len(self._rest) if size is None else size
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken


def _copied(modules: Sequence[Any], replaced: dict[str, Any]) -> list[Any]:
    """Their functions see ``replaced`` names, and the copies of those before."""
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
    return [copies[id(module)] for module in modules]
