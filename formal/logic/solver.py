"""Questions about a circuit, for a SAT solver that keeps what it learns from one to the next."""

import time
from collections.abc import Iterable, Sequence

from mc_hw.extras import import_extra

from .gates import AND, FALSE, MUX, TRUE, XOR, Circuit

_CONFLICTS_BETWEEN_LOOKS = 20_000


class Solver:
    """Raises ``TimeoutError`` once ``time.monotonic()`` is past ``deadline``."""

    def __init__(self, circuit: Circuit, deadline: float) -> None:
        self._circuit, self._deadline = circuit, deadline
        self._sat = import_extra("pysat.solvers", "prove").Solver(name="cadical195")
        self._numbers = {0: 1}
        self._sat.add_clause([-1])

    def _literals(self, bits: Sequence[int]) -> list[int]:
        numbers, add = self._numbers, self._sat.add_clause

        def literals(bits: Iterable[int]) -> list[int]:
            return [-numbers[bit >> 1] if bit & 1 else numbers[bit >> 1] for bit in bits]

        for index in self._circuit.cone(bits, numbers):
            y = numbers[index] = len(numbers) + 1
            kind, *operands = self._circuit.nodes[index]
            clauses = []
            if kind == AND:
                a, b = literals(operands)
                clauses = [[-y, a], [-y, b], [y, -a, -b]]
            elif kind == XOR:
                a, b = literals(operands)
                clauses = [[-y, a, b], [-y, -a, -b], [y, -a, b], [y, a, -b]]
            elif kind == MUX:
                s, a, b = literals(operands)
                clauses = [
                    [-s, -a, y],
                    [-s, a, -y],
                    [s, -b, y],
                    [s, b, -y],
                    [-a, -b, y],
                    [a, b, -y],
                ]
            for clause in clauses:
                add(clause)
        return literals(bits)

    def assume(self, bits: Iterable[int]) -> None:
        for literal in self._literals([bit for bit in bits if bit != TRUE]):
            self._sat.add_clause([literal])

    def can_hold(self, *bits: int) -> bool:
        """Whether all of ``bits`` can be true together with what was assumed."""
        if FALSE in bits:
            return False
        literals, answer = self._literals(bits), None
        while answer is None:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            self._sat.conf_budget(_CONFLICTS_BETWEEN_LOOKS)
            answer = self._sat.solve_limited(literals)
        return answer

    def true_variables(self) -> set[int]:
        """The bits of the nodes that are true in the case found last."""
        true = set(self._sat.get_model())
        return {2 * index for index, number in self._numbers.items() if number in true}
