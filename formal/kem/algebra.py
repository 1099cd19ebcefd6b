"""What programs compute with: symbolic bits, a memory, and functions known only by name.

The units' contracts and the specification call the same functions here. Equal arguments give the
same bits, and nothing else is known of a result. So where two results are the same bits, they are
equal whatever the functions are.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..logic.gates import FALSE, Circuit
from ..logic.word import Number, Word, join
from .verdicts import Refuted

Term = tuple[int, ...]


@dataclass(frozen=True)
class Touch:
    """A read or a write of some ``cells`` of a ``space``."""

    space: str
    cells: range
    writes: bool


class Algebra:
    """For vectors of ``length`` bits. ``touches`` lists what has been done to ``memory``."""

    def __init__(self, length: int, word_bits: int) -> None:
        self.circuit, self._length, self._word_bits = Circuit(), length, word_bits
        self.memory: dict[tuple[str, int], Any] = {}
        self.touches: list[Touch] = []
        self._results: dict[Hashable, list[int]] = {}
        self._equated: dict[int, dict[Term, Term]] = {}
        self._positions: set[Term] = set()

    def unknown(self, width: int) -> Word:
        return Word.unknown(self.circuit, width)

    def term(self, value: Number) -> Term:
        """The same for equal bits, however many zeros lead."""
        bits = list(Word.of(self.circuit, value)[:].bits)
        while bits and bits[-1] == FALSE:
            bits.pop()
        return tuple(bits)

    def words(self, kept: Sequence[Word], word_bytes: int, *, zeros: bool = False) -> list[Word]:
        """A frame of bytes. Its final word is filled up with anything, or with ``zeros``."""
        fill = 8 * (-len(kept) % word_bytes)
        rest = [FALSE] * fill if zeros else self.unknown(fill).bits
        return Word(self.circuit, join(kept, 8).bits + rest).pieces(8 * word_bytes)

    def write(self, space: str, start: int, values: Sequence[Any]) -> None:
        self.touches.append(Touch(space, range(start, start + len(values)), writes=True))
        self.memory |= {(space, start + index): value for index, value in enumerate(values)}

    def read(self, space: str, start: int, count: int) -> list[Any]:
        cells = range(start, start + count)
        self.touches.append(Touch(space, cells, writes=False))
        if stale := [cell for cell in cells if (space, cell) not in self.memory]:
            raise Refuted(f"place {stale[0]} of {space} is read, but holds what was left there")
        return [self.memory[space, cell] for cell in cells]

    def _result(self, name: Hashable, arguments: Iterable[Number], width: int) -> Word:
        """A longer result begins with the shorter one."""
        bits = self._results.setdefault((name, *map(self.term, arguments)), [])
        bits += self.unknown(width - len(bits)).bits
        return Word(self.circuit, bits[:width])

    def equal(self, ours: Sequence[Word], theirs: Sequence[Word]) -> Word:
        pairs = list(zip(ours, theirs, strict=True))
        same = ~self.any_set(a ^ b for a, b in pairs)
        self._equated[same.bits[0]] = {self.term(a): self.term(b) for a, b in pairs}
        return same

    def given(self, same: Word, digest: Sequence[Word]) -> list[Word]:
        """A digest where ``same``, from ``equal``, holds: that of the other side's bytes."""
        bits, equated = join(digest, 8).bits, self._equated.get(same.bits[0], {})
        for key, result in self._results.items():
            if isinstance(key, tuple) and result[: len(bits)] == bits:
                name, arguments = key[0], cast(Sequence[Term], key[1:])
                others = [Word(self.circuit, equated.get(term, term)) for term in arguments]
                return self._result(name, others, len(bits)).pieces(8)
        return list(digest)

    def any_set(self, words: Iterable[Word]) -> Word:
        bits = frozenset(bit for word in words for bit in word.bits) - {FALSE}
        if bits not in self._results:
            self._results[bits] = [Word(self.circuit, sorted(bits)).nonzero]
        return Word(self.circuit, self._results[bits])

    def follows_from(self, found: Word, bits: Word) -> bool:
        """That ``found`` is an ``any_set`` of words that have each of ``bits``."""
        sets = (key for key, result in self._results.items() if result == found.bits)
        return any(isinstance(key, frozenset) and key >= set(self.term(bits)) for key in sets)

    def sponge(self, function: int, message: Sequence[Number], size: int) -> Word:
        return self._result(("sponge", function), message, 8 * size)

    def _positions_from(self, name: str, draws: Sequence[Word], count: int) -> list[Word]:
        width = (self._length - 1).bit_length()
        positions = self._result(name, draws, count * width).pieces(width)
        self._positions.update(map(self.term, positions))
        return positions

    def _in_range(self, positions: Iterable[Word]) -> list[Word]:
        """Samplers promise positions below the length, and nothing else does."""
        positions = list(positions)
        if not self._positions.issuperset(map(self.term, positions)):
            raise Refuted("a sparse vector has a position that is not from a sampler")
        return positions

    def _whole_words(self, vector: Word) -> Word:
        return vector[: self._length + -self._length % self._word_bits]

    def sparse(self, positions: Iterable[Word]) -> Word:
        ordered = sorted(self._in_range(positions), key=self.term)
        return self._whole_words(self._result("sparse", ordered, self._length))
