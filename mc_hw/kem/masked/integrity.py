"""The two checks that DECAP makes: of the loaded key, and of the ciphertext."""

from collections.abc import Iterable, Iterator, Sequence

from ...gates.masked.operation import LANES, ONES
from .assembler import Assembler
from .expressions import ZERO, Words, choice, shifted

CHECKSUM_WORDS = 8
"""As many as are in the ALU at a time, so that no step waits."""

_TREE_WORDS = 32


def checksum(m: Assembler, parts: Iterable[Words]) -> Words:
    """Horner's rule in each byte of eight words. No change to one word leaves it the same."""
    generator = m.let(m.constants(ONES // 0xFF * 3))
    sums = m.let(ZERO, m.array(CHECKSUM_WORDS))
    for words in parts:
        chain = m.array(CHECKSUM_WORDS + len(words))
        m.let(sums, chain[:CHECKSUM_WORDS])
        m.let(generator * chain[: len(words)] ^ words, chain[CHECKSUM_WORDS:])
        sums = chain[len(words) :]
    return sums


class Comparison:
    """Whether all the words that it is shown are zero."""

    def __init__(self, m: Assembler) -> None:
        self._m, self._zeros = m, m.let(~ZERO, m.array(_TREE_WORDS))

    def add(self, differences: Words) -> None:
        for start in range(0, len(differences), _TREE_WORDS):
            words = differences[start : start + _TREE_WORDS]
            zeros = self._zeros[: len(words)]
            self._m.let(zeros & ~words, zeros)

    def halve(self) -> Iterator[Words]:
        """Narrows it down, until the verdict is in all lanes of one word."""
        m, zeros = self._m, self._zeros
        while len(zeros) > 1:
            yield (zeros := m.let(zeros[::2] & zeros[1::2]))
        for level in range(LANES.bit_length() - 1):
            yield (zeros := m.let(shifted(zeros, zeros, 1 << level) & zeros))


def chosen(m: Assembler, comparisons: Sequence[Comparison], real: Words, rejection: Words) -> Words:
    """The ``real`` secret only if each comparison accepts.

    They are never compared: under a fault, that alarm would depend on the decrypted message.
    """
    *_, verdicts = zip(*(each.halve() for each in comparisons), strict=True)
    for accepts in verdicts:
        real = m.let(choice(accepts, real, rejection))
    return real
