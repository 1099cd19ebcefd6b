"""Two ways to check arithmetic, on which solvers stall: by algebra, and by trying every input."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush

from ..logic.gates import AND, MUX, TRUE, VARIABLE, XOR, Circuit
from ..logic.word import Word

Polynomial = Counter[frozenset[int]]
"""The whole-number coefficient of each product of nodes."""

_MOST_TERMS = 2000  # with one node. Adders that are right never come near that.
_MOST_VARIABLES, _AT_ONCE = 24, 16


def _of_bit(bit: int) -> list[tuple[frozenset[int], int]]:
    node = [(frozenset([bit >> 1]), -1 if bit & 1 else 1)] * (bit > TRUE)
    return node + [(frozenset(), 1)] * (bit & 1)


def _of_gate(kind: int, a: int, b: int) -> list[tuple[frozenset[int], int]]:
    both = [(one | other, x * y) for one, x in _of_bit(a) for other, y in _of_bit(b)]
    if kind == AND:
        return both
    return [*_of_bit(a), *_of_bit(b), *((nodes, -2 * times) for nodes, times in both)]


def sums_to_zero(
    circuit: Circuit, terms: Iterable[tuple[int, Word]], constant: int, bits: int
) -> bool:
    """Whether the numbers, each times its factor, and ``constant`` add up to zero in ``bits``.

    Gates are replaced by polynomials in their operands, the last first. What is not linear in a
    full adder's sum cancels against its carry, so the whole stays short, or else the answer is no.
    """
    by_last, pending = defaultdict[int, Polynomial](Counter), list[int]()

    def add(nodes: frozenset[int], times: int) -> None:
        if (last := max(nodes, default=0)) not in by_last:
            heappush(pending, -last)
        by_last[last][nodes] += times

    add(frozenset(), constant)
    for factor, number in terms:
        for place, bit in enumerate(number):
            for nodes, times in _of_bit(bit.nonzero):
                add(nodes, factor * times << place)
    while pending:
        last = -heappop(pending)
        left = [(nodes, t) for nodes, t in by_last.pop(last).items() if t % (1 << bits)]
        kind, *operands = circuit.nodes[last]
        if left and (kind not in (AND, XOR) or len(left) > _MOST_TERMS):
            return False
        for nodes, times in left:
            for others, factor in _of_gate(kind, *operands):
                add(nodes - {last} | others, times * factor)
    return True


def holds_for_every_input(circuit: Circuit, claim: int, deadline: float) -> bool:
    """By trying them all, a bit of a long integer for each. With too many, the answer is no."""
    cone = circuit.cone([claim])
    variables = [index for index in cone if circuit.nodes[index][0] == VARIABLE]
    if len(variables) > _MOST_VARIABLES:
        return False
    gates = [(index, *circuit.nodes[index]) for index in cone if index not in variables]
    ones, values = (1 << (1 << _AT_ONCE)) - 1, {0: 0}
    for place, index in enumerate(variables[:_AT_ONCE]):
        values[index] = ones // ((1 << (1 << place)) + 1)

    def value(bit: int) -> int:
        return values[bit >> 1] ^ ones if bit & 1 else values[bit >> 1]

    for case in range(1 << len(variables[_AT_ONCE:])):
        if time.monotonic() > deadline:
            raise TimeoutError
        values |= {index: ones * (case >> n & 1) for n, index in enumerate(variables[_AT_ONCE:])}
        for index, kind, *operands in gates:
            a, b, *rest = map(value, operands)
            if kind == MUX:
                values[index] = a & (b ^ rest[0]) ^ rest[0]
            else:
                values[index] = a & b if kind == AND else a ^ b
        if value(claim) != ones:
            return False
    return True
