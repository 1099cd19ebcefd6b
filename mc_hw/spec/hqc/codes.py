"""The Reed-Solomon and duplicated Reed-Muller codes, and their concatenation.

A polynomial is a list of coefficients, constant term first.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import xor
from typing import Any

from ..field import Field
from .parameters import HQCParameters, ReedMullerCode, ReedSolomonCode, hqc_set


def _total(terms: Iterable[Any]) -> Any:
    return reduce(xor, terms, 0)


def _joined(pieces: Iterable[Any], bits: int) -> Any:
    """Pieces of ``bits`` bits each as one number, the first lowest."""
    return _total(piece << bits * i for i, piece in enumerate(pieces))


def _evaluate(field: Field, polynomial: Sequence[int], point: int) -> int:
    return reduce(lambda value, term: field.multiply(value, point) ^ term, polynomial[::-1], 0)


def _coefficient(field: Field, a: Sequence[int], b: Sequence[int], degree: int) -> int:
    """The coefficient of X^degree in a·b."""
    return _total(
        field.multiply(term, b[degree - i]) for i, term in enumerate(a) if 0 <= degree - i < len(b)
    )


@cache
def _generator(code: ReedSolomonCode) -> tuple[int, ...]:
    generator = [1]
    for i in range(1, code.parity + 1):
        factor = [code.field.power(code.alpha, i), 1]
        generator = [_coefficient(code.field, generator, factor, d) for d in range(i + 1)]
    return tuple(generator)


def rs_divide_step(code: ReedSolomonCode, remainder: Sequence[Any], symbol: Any) -> list[Any]:
    """(remainder·X + symbol·X^2δ) mod g, on integers or on Amaranth values."""
    quotient = symbol ^ remainder[-1]
    return [
        term ^ code.field.multiply(g, quotient)
        for term, g in zip([0, *remainder[:-1]], _generator(code), strict=False)
    ]


def rs_parity(code: ReedSolomonCode, message: Sequence[Any]) -> list[Any]:
    """m·X^2δ mod g."""
    remainder = [0] * code.parity
    for symbol in reversed(message):
        remainder = rs_divide_step(code, remainder, symbol)
    return remainder


def rs_encode(code: ReedSolomonCode, message: Sequence[int]) -> bytes:
    """The parity, then the message."""
    return bytes([*rs_parity(code, message), *message])


def _error_locator(code: ReedSolomonCode, syndromes: Sequence[int]) -> list[int]:
    """Berlekamp-Massey, with polynomials cut to degree δ."""
    field = code.field
    locator = [1] + [0] * code.errors
    previous = [0, *locator[:-1]]
    degree, previous_discrepancy = 0, 1
    for step in range(code.parity):
        discrepancy = _coefficient(field, locator, syndromes, step)
        ratio = field.multiply(discrepancy, field.inverse(previous_discrepancy))
        updated = [a ^ field.multiply(ratio, b) for a, b in zip(locator, previous, strict=True)]
        if discrepancy and 2 * degree <= step:
            previous, degree, previous_discrepancy = locator, step + 1 - degree, discrepancy
        previous, locator = [0, *previous[:-1]], updated
    return locator


def rs_decode(code: ReedSolomonCode, received: Sequence[int]) -> bytes:
    """The message, if at most δ symbols are wrong. Failure is not reported."""
    field = code.field
    syndromes = [
        _evaluate(field, received, field.power(code.alpha, i + 1)) for i in range(code.parity)
    ]
    locator = _error_locator(code, syndromes)
    evaluator = [_coefficient(field, locator, [1, *syndromes], d) for d in range(code.errors + 1)]
    odd_terms = [term if i % 2 else 0 for i, term in enumerate(locator)]
    word = list(received)
    for j in range(code.parity, code.length):
        point = field.power(code.alpha, -j)
        if _evaluate(field, locator, point) == 0:
            denominator = field.inverse(_evaluate(field, odd_terms, point))
            word[j] ^= field.multiply(_evaluate(field, evaluator, point), denominator)
    return bytes(word[code.parity :])


def rm_encode(code: ReedMullerCode, symbol: Any) -> Any:
    """One copy of the symbol's codeword, from an integer or an Amaranth value."""
    ones = (1 << code.length) - 1
    return _total(row & -(symbol >> i & 1) for i, row in enumerate([*_rm_rows(code), ones]))


@cache
def _rm_rows(code: ReedMullerCode) -> tuple[int, ...]:
    return tuple(
        sum(((j ^ code.flip) >> i & 1) << j for j in range(code.length)) for i in range(code.order)
    )


def rm_block(code: ReedMullerCode, symbol: Any) -> Any:
    """The symbol's codeword with all its copies."""
    return _joined([rm_encode(code, symbol)] * code.copies, code.length)


@cache
def _rm_blocks(code: ReedMullerCode) -> tuple[int, ...]:
    return tuple(rm_block(code, symbol) for symbol in range(2 * code.length))


def rm_rank(code: ReedMullerCode, symbol: Any, differences: Any) -> Any:
    """Orders symbols by the bits in which their blocks differ from one, then by their low bits."""
    return differences.bit_count() << code.order | symbol % code.length


def rm_decode(code: ReedMullerCode, block: int) -> int:
    """The symbol nearest to a block of all copies; a tie goes to the smallest low bits."""
    blocks = _rm_blocks(code)
    return min(range(len(blocks)), key=lambda a: rm_rank(code, a, blocks[a] ^ block))


def encode(params: str | HQCParameters, message: bytes) -> int:
    """Code(m)."""
    params = hqc_set.if_named(params)
    blocks = [rm_block(params.rm, symbol) for symbol in rs_encode(params.rs, message)]
    word: int = _joined(blocks, params.rm.length * params.rm.copies)
    return word


def decode(params: str | HQCParameters, word: int) -> bytes:
    """Decode(word)."""
    params = hqc_set.if_named(params)
    block_bits = params.rm.length * params.rm.copies
    blocks = (word >> block_bits * i & (1 << block_bits) - 1 for i in range(params.rs.length))
    return rs_decode(params.rs, [rm_decode(params.rm, block) for block in blocks])
