"""Makes fewer and larger gates, as an instruction costs little more than its loads and store."""

from collections.abc import Iterable
from typing import NamedTuple

from .gates import ZERO, Gates, Kind

# The largest sum that `kernel.c` has an instruction for.
_MOST_PRODUCTS, _MOST_TERMS = 4, 6


class _Sum(NamedTuple):
    """The XOR of the ``terms`` and of the products of pairs of ``factors``."""

    factors: tuple[int, ...]
    terms: tuple[int, ...]

    @property
    def fits(self) -> bool:
        return len(self.factors) <= 2 * _MOST_PRODUCTS and len(self.terms) <= _MOST_TERMS

    @property
    def is_one_product(self) -> bool:
        return len(self.factors) == 2 and not self.terms

    @property
    def instruction(self) -> int:
        return Kind.SUM + len(self.factors) // 2 * (_MOST_TERMS + 1) + len(self.terms)

    def expanding(self, term: int, inner: "_Sum") -> "_Sum":
        rest = list(self.terms)
        rest.remove(term)
        return _Sum((*self.factors, *inner.factors), (*rest, *inner.terms))


def _count_users(gates: Gates, roots: Iterable[int]) -> list[int]:
    users = [0] * len(gates.kinds)
    for root in roots:
        users[root] += 3  # so that it is never taken into another gate
    for node in reversed(range(len(users))):
        if users[node]:
            for operand in gates.operands[node]:
                users[operand] += 1
    return users


def fuse(gates: Gates, roots: Iterable[int]) -> list[int]:
    """Let gates take in their operands, and return each one's instruction. None may be added."""
    kinds, operands, users = gates.kinds, gates.operands, _count_users(gates, roots)
    sums: dict[int, _Sum] = {}

    def is_cheaper_inside(node: int) -> bool:
        """A plain gate that is done twice needs as many loads as before, and no store."""
        return users[node] == 1 or users[node] == len(operands[node]) == 2

    for node, kind in enumerate(kinds):
        if not users[node]:
            continue
        if kind is Kind.AND:
            sums[node] = _Sum(operands[node], ())
        elif kind is Kind.MUX and operands[node][1] == ZERO:
            sums[node] = _Sum(operands[node][::2], ())
        elif kind is Kind.XOR:
            sums[node] = _Sum((), operands[node])
            for term in operands[node]:
                if term in sums and is_cheaper_inside(term):
                    larger = sums[node].expanding(term, sums[term])
                    sums[node] = larger if larger.fits else sums[node]
        elif kind is Kind.OR:
            for term, other in (operands[node], operands[node][::-1]):
                if users[term] == 1 and term in sums and sums[term].is_one_product:
                    kinds[node], operands[node] = Kind.AND_OR, (*operands[term], other)
        if node in sums:
            kinds[node], operands[node] = Kind.SUM, (*sums[node].factors, *sums[node].terms)
    return [sums[node].instruction if node in sums else kind for node, kind in enumerate(kinds)]
