"""Strings of bytes that lie in words, and copying them across the words' boundaries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor

from ...gates.masked.operation import LANES
from ...gates.prim.logic import ceil_div
from .assembler import Assembler
from .expressions import ZERO, Words, shifted
from .instructions import Space

WORD_BYTES = LANES // 8


def words_for(size: int) -> int:
    return ceil_div(size, WORD_BYTES)


@dataclass(frozen=True)
class _Piece:
    """The bytes at the places ``span`` of a text. Byte 0 of ``words`` would be at ``origin``."""

    words: Words
    origin: int
    span: range

    def moved(self, by: int) -> "_Piece":
        span = range(self.span.start + by, self.span.stop + by)
        return replace(self, origin=self.origin + by, span=span)


@dataclass(frozen=True)
class Text:
    """``size`` bytes: those of ``pieces``, and elsewhere those of the number ``known``."""

    size: int
    pieces: tuple[_Piece, ...] = ()
    known: int = 0

    @classmethod
    def of(cls, words: Words, size: int | None = None) -> "Text":
        size = WORD_BYTES * len(words) if size is None else size
        return cls(size, (_Piece(words, 0, range(size)),))

    def __add__(self, other: "Text | bytes") -> "Text":
        if isinstance(other, bytes):
            other = Text(len(other), known=int.from_bytes(other, "little"))
        pieces = self.pieces + tuple(piece.moved(self.size) for piece in other.pieces)
        return Text(self.size + other.size, pieces, self.known | other.known << 8 * self.size)

    def __getitem__(self, part: slice) -> "Text":
        start, stop, _ = part.indices(self.size)
        spans = (range(max(start, p.span.start), min(stop, p.span.stop)) for p in self.pieces)
        cut = (
            replace(p, span=s).moved(-start) for p, s in zip(self.pieces, spans, strict=True) if s
        )
        return Text(stop - start, tuple(cut), self.known % (1 << 8 * stop) >> 8 * start)


def _window(m: Assembler, piece: _Piece, count: int, *, stored: bool = False) -> Words:
    """The words at the text's start. A shift, or a mask, needs them ``stored`` in registers."""
    first, skew = divmod(-piece.origin, WORD_BYTES)
    words = piece.words[max(first, 0) : first + count + bool(skew)]
    if (skew or stored) and words.run.space != Space.REGISTERS:
        words = m.let(words)
    if not skew:
        return words
    if len(words) > count:
        return shifted(words[:-1], words[1:], 8 * skew)
    return shifted(*((ZERO, words) if first < 0 else (words, ZERO)), 8 * skew)


def _mixed(m: Assembler, text: Text) -> Words:
    """A word that no one piece fills."""
    terms = [m.constants(text.known)] if text.known else []
    for piece in text.pieces:
        mask = m.constants((1 << 8 * piece.span.stop) - (1 << 8 * piece.span.start))
        terms.append(m.let(_window(m, piece, 1, stored=True) & mask))
    while len(terms) > 3:
        terms.append(m.let(terms.pop() ^ terms.pop() ^ terms.pop()))
    return reduce(xor, terms)


def _stretches(m: Assembler, text: Text, count: int) -> Iterator[tuple[int, Words]]:
    """Expressions for ``count`` words, each with the number of words that it makes."""
    while count:
        starts = [piece.span.start for piece in text.pieces]
        starts += [((text.known & -text.known).bit_length() - 1) // 8] * bool(text.known)
        if blank := min(count, min(starts, default=count * WORD_BYTES) // WORD_BYTES):
            made, words = blank, ZERO
        elif text.pieces and not starts[0] and (whole := len(text.pieces[0].span) // WORD_BYTES):
            made, words = min(count, whole), _window(m, text.pieces[0], min(count, whole))
        else:
            made, words = 1, _mixed(m, text[:WORD_BYTES])
        yield made, words
        text, count = text[made * WORD_BYTES :], count - made


def copy(m: Assembler, text: Text, into: Words | None = None, *, why_public: str = "") -> Words:
    """The text from the first byte of ``into`` on, and zeros after it."""
    into, done = m.array(words_for(text.size)) if into is None else into, 0
    for made, words in _stretches(m, text, len(into)):
        m.let(words, into[done : done + made], why_public=why_public)
        done += made
    return into
