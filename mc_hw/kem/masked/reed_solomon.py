"""The Reed-Solomon code, as routines. Symbols are bytes, packed in words.

The decoder takes the steps of ``spec.hqc.inversionless``, with sixteen cells in a word.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ...gates.masked.operation import LANES, ROWS
from ...spec.hqc import HQCParameters, ReedSolomonCode
from ...spec.hqc.codes import rs_encode
from .assembler import Assembler
from .expressions import ZERO, Multiplied, Words, bit, byte, choice, shifted
from .planes import cut

BYTES = LANES // ROWS
_CHAINS = 8  # sums in flight, which hide the ALU's latency


def check_room(words: Words, symbols: int) -> None:
    if len(words) * BYTES < symbols:
        raise ValueError(f"{len(words)} words cannot have {symbols} symbols")


def _chunks(count: int) -> list[range]:
    """The places in each word of so many bytes."""
    return [range(count)[first : first + BYTES] for first in range(0, count, BYTES)]


def _word(values: Sequence[int]) -> int:
    return int.from_bytes(bytes(values), "little")


def _weighted_sum(
    m: Assembler, words: Words, places: range, lanes: range, weight: Callable[[int, int], int]
) -> Words:
    """A word with Σ weight(lane, place) · (byte ``place`` of ``words``) for each of ``lanes``.

    One addition is left to the caller.
    """
    sums, used = m.array(min(_CHAINS, len(places))), 0
    while places:
        word, first = divmod(places[0], BYTES)
        room = len(sums) - used or len(sums)
        taken = range(first, BYTES, places.step)[: min(room, len(places))]
        weights = (_word([weight(lane, place) for lane in lanes]) for place in places[: len(taken)])
        products = byte(words[word], taken) * m.constants(*weights)
        if used < len(sums):
            m.let(products, sums[used : used + len(taken)])
            used += len(taken)
        else:
            m.let(products ^ sums[: len(taken)], sums[: len(taken)])
        places = places[len(taken) :]
    while len(sums) > 2:
        half = len(sums) // 2
        m.let(sums[:half] ^ sums[-half:], sums[:half])
        sums = sums[:-half]
    return sums[0] ^ sums[1] if len(sums) == 2 else sums


def _nonzero(m: Assembler, words: Words) -> Words:
    """Each byte's lowest lane tells."""
    for distance in (1, 2, 4):
        words = m.let(shifted(words, words, distance) | words)
    return words


def _first_cells(m: Assembler, code: ReedSolomonCode, symbols: Words) -> Words:
    """The syndromes, zeros, a one, and then a word of zeros."""

    def weight(cell: int, place: int) -> int:
        return code.field.power(code.alpha, (cell + 1) * (place - code.parity))

    last_word, last_byte = divmod(3 * code.errors, BYTES)
    cells, syndromes = m.array(last_word + 2), _chunks(code.parity)
    for word, into in enumerate(cells):
        value = m.constants(1 << ROWS * last_byte) if word == last_word else ZERO
        if word < len(syndromes):
            value ^= _weighted_sum(m, symbols, range(code.length), syndromes[word], weight)
        m.let(value, into)
    return cells


def _solved(m: Assembler, code: ReedSolomonCode, padded: Words) -> Words:
    """The cells after 2δ iterations. The discrepancy and γ are the lowest bytes of their words.

    The slack k and its negation are two words of half ones, turned by k and by -k lanes. So lane 0
    of the first says that k >= 0, and to negate k is to swap them.
    """
    half_ones, spare = (1 << LANES // 2) - 1, m.array(len(padded))
    m.let(ZERO, spare[-1])
    theta, gamma = m.let(padded[:-1]), m.let(m.constants(1))
    slack = m.let(m.constants(half_ones), m.array(2))
    for left in reversed(range(code.parity)):
        cells = padded[:-1]
        cut(m, "state", cells, theta, gamma, slack)
        above = m.let(shifted(cells, padded[1:], ROWS))
        m.let(byte(cells[0], 0) * theta ^ m.let(byte(gamma, 0) * above), spare[:-1])
        padded, spare = spare, padded
        if left:
            nonzero = _nonzero(m, cells[0])
            # γ is needed a step before θ, so it does not wait for `lengthen`.
            offered = m.let(choice(bit(slack[0], 0), cells[0], gamma))
            gamma = m.let(choice(bit(nonzero, 0), offered, gamma))
            lengthen = bit(m.let(nonzero & slack[0]), 0)
            theta = m.let(choice(lengthen, above, theta))
            slack = m.let(shifted(slack, slack, range(1, LANES, LANES - 2)))
            slack = m.let(choice(lengthen, slack[::-1], slack))
    cut(m, "solved", padded[:-1])
    return padded[:-1]


def _inverse(m: Assembler, power: Words) -> Words:
    """1/x = x^2 · x^4 · ... · x^128, in each byte."""
    cut(m, "divisor", power)
    product = power = m.let(power * power)
    for _ in range(ROWS - 2):
        power = m.let(power * power)
        product = m.let(product * power)
    cut(m, "inverse", product)
    return product


def _errors(m: Assembler, code: ReedSolomonCode, cells: Words, lanes: range) -> Multiplied:
    """Chien's search and Forney's formula, for a word of the message."""

    def weight(twist: int, lane: int, term: int) -> int:
        return code.field.power(code.alpha, -lane * (term + twist))

    def total(terms: range, twist: int = 0) -> Words:
        return _weighted_sum(m, cells, terms, lanes, partial(weight, twist))

    locator = range(code.errors, code.parity + 1)
    odd = m.let(total(locator[1::2]))
    inverse = _inverse(m, odd)
    evaluator = m.let(total(range(code.errors), twist=3 * code.errors + 1))
    nonzero = _nonzero(m, m.let(total(locator[::2]) ^ odd))
    is_root = m.let(~nonzero & m.constants(_word([1] * len(lanes))))
    return m.let(evaluator * inverse) * is_root


def decode(m: Assembler, params: HQCParameters, symbols: Words) -> Words:
    """``inversionless.decode``, and zeros after it. Bytes after the last symbol are ignored."""
    code = params.rs
    if code.parity >= LANES // 2:
        raise ValueError(f"a code may have {LANES // 2 - 2} parity symbols, not {code.parity}")
    check_room(symbols, code.length)
    with m.routine("rs_decode", symbols) as outputs:
        cells = _solved(m, code, _first_cells(m, code, symbols))
        chunks = _chunks(code.dimension)
        outputs.append(m.array(len(chunks)))
        for lanes, into in zip(chunks, outputs[0], strict=True):
            word, place = divmod(code.parity + lanes[0], BYTES)
            high = symbols[word + 1] if place + len(lanes) > BYTES else ZERO
            kept = m.constants(_word([0xFF] * len(lanes)))
            received = m.let(shifted(symbols[word], high, ROWS * place) & kept)
            m.let(_errors(m, code, cells, lanes) ^ received, into)
    return outputs[0]


def encode(m: Assembler, params: HQCParameters, message: Words) -> Words:
    """``rs_encode``, and zeros after it. Bytes after the message are ignored."""
    check_room(message, params.k)
    code, places = params.rs, range(params.k)
    rows = [rs_encode(code, [int(place == one) for place in places]) for one in places]
    with m.routine("rs_encode", message) as outputs:
        chunks = _chunks(code.length)
        outputs.append(m.array(len(chunks)))
        for lanes, into in zip(chunks, outputs[0], strict=True):
            m.let(_weighted_sum(m, message, places, lanes, lambda lane, n: rows[n][lane]), into)
    return outputs[0]
