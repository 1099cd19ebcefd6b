"""SHA-3 and SHAKE256, on the masked Keccak."""

from collections.abc import Iterator

from ...gates import HashFunction
from ...gates.masked.keccak_control import WORDS
from ...gates.masked.operation import LANES
from ...gates.prim.logic import ceil_div
from .assembler import Assembler, place
from .expressions import ZERO, Words, shifted
from .instructions import ABSORB, CLEAR, Space
from .text import WORD_BYTES, Text, copy

SPONGE = place(Space.SPONGE, 0, WORDS)
"""The block when it is written, and the digest when it is read. The last word is half a word."""

_TWO_BLOCKS = 2 * WORDS - 1
_PART_WORDS = 2 * _TWO_BLOCKS

# The bytes in a block, and the bits that follow the message.
_SPONGES = {
    HashFunction.SHA3_256: (136, 0x06),
    HashFunction.SHA3_512: (72, 0x06),
    HashFunction.SHAKE256: (136, 0x1F),
}


def _permute(m: Assembler, flags: int) -> None:
    m.let(ZERO, place(Space.PERMUTE, flags))


def absorb(m: Assembler, function: HashFunction, message: Text) -> Words:
    """Returns the digest's first block, which lasts until the next hash."""
    rate, suffix = _SPONGES[function]
    padding = bytearray(rate - message.size % rate)
    padding[0] = suffix
    padding[-1] |= 0x80
    padded = message + bytes(padding)
    # The sponge ignores the rest of its last word, and whole words are quicker to copy.
    shown = WORDS * WORD_BYTES if ceil_div(rate, WORD_BYTES) == WORDS else rate
    for start in range(0, padded.size, rate):
        copy(m, padded[start : start + shown], SPONGE)
        _permute(m, ABSORB | CLEAR * (start == 0))
    return SPONGE


def _squeeze(m: Assembler, into: Words, why_public: str = "") -> Words:
    """From the present digest on."""
    whole = WORDS - 1
    for start in range(0, len(into), _TWO_BLOCKS):
        if start:
            _permute(m, 0)
        words = into[start : start + _TWO_BLOCKS]
        m.let(SPONGE[: min(whole, len(words))], words[:whole], why_public=why_public)
        if (rest := len(words) - whole) > 0:
            straddling = m.array(1 + rest)
            m.let(shifted(ZERO, SPONGE[whole], LANES // 2), straddling[0])
            _permute(m, 0)
            m.let(SPONGE[:rest], straddling[1:])
            aligned = shifted(straddling[:-1], straddling[1:], LANES // 2)
            m.let(aligned, words[whole:], why_public=why_public)
    return into


def shake(m: Assembler, message: Text, into: Words, *, why_public: str = "") -> Words:
    """Fills ``into`` with SHAKE256 of the message."""
    absorb(m, HashFunction.SHAKE256, message)
    return _squeeze(m, into, why_public)


def shake_in_parts(m: Assembler, message: Text, count: int) -> Iterator[Words]:
    """So many words of SHAKE256, a few at a time, for which few registers will do."""
    absorb(m, HashFunction.SHAKE256, message)
    for start in range(0, count, _PART_WORDS):
        if start:
            _permute(m, 0)
        yield _squeeze(m, m.array(min(_PART_WORDS, count - start)))
