"""Makes fewer and larger gates, as an instruction costs little more than its loads and store."""

from collections.abc import Iterable

from .gates import ZERO, Gates, Kind

# A sum by its numbers of products and of plain terms. The products' factors come first.
_SUMS = {
    (0, 2): Kind.XOR,
    (0, 3): Kind.XOR3,
    (0, 4): Kind.XOR4,
    (1, 0): Kind.AND,
    (1, 1): Kind.AND_XOR,
    (1, 2): Kind.AND_XOR2,
    (2, 0): Kind.DOT,
    (2, 1): Kind.DOT_XOR,
}
_PRODUCTS = {kind: products for (products, _), kind in _SUMS.items()}


def _count_users(gates: Gates, roots: Iterable[int]) -> list[int]:
    users = [0] * len(gates.kinds)
    for root in roots:
        users[root] += 2  # so that it is never taken into another gate
    for node in reversed(range(len(users))):
        if users[node]:
            for operand in gates.operands[node]:
                users[operand] += 1
    return users


def fuse(gates: Gates, roots: Iterable[int]) -> None:
    """Let gates take in operands that have no other user. No gate may be added afterwards."""
    kinds, operands, users = gates.kinds, gates.operands, _count_users(gates, roots)
    for node, kind in enumerate(kinds):
        if not users[node]:
            continue
        if kind is Kind.MUX and operands[node][1] == ZERO:
            kinds[node], operands[node] = Kind.AND, operands[node][::2]
        elif kind is Kind.OR:
            for term, other in (operands[node], operands[node][::-1]):
                if users[term] == 1 and kinds[term] is Kind.AND:
                    kinds[node], operands[node] = Kind.AND_OR, (*operands[term], other)
        elif kind is Kind.XOR:
            factors, terms = list[int](), list(operands[node])
            for term in operands[node]:
                if users[term] == 1 and kinds[term] in _PRODUCTS:
                    split = 2 * _PRODUCTS[kinds[term]]
                    more = [*factors, *operands[term][:split]]
                    rest = [*(each for each in terms if each != term), *operands[term][split:]]
                    if larger := _SUMS.get((len(more) // 2, len(rest))):
                        kinds[node], factors, terms = larger, more, rest
            operands[node] = (*factors, *terms)
