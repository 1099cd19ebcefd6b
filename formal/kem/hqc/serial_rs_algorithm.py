"""Ghosts that run `spec.hqc.inversionless` a cell at a time, and the memories that follow them."""

from collections.abc import Sequence
from itertools import accumulate
from operator import xor

from mc_hw.spec.hqc import ReedSolomonCode, inversionless
from mc_hw.spec.hqc.inversionless import State, Vector

from ...logic.machine import Ghost
from ...logic.word import Word, choose, select
from ..monitor import Monitor, Scope
from ..watch import Watch
from . import serial_rs_steps as steps
from .serial_rs_steps import Operands
from .serial_rs_timetable import Passes


class SerialAlgorithm:
    """``cells`` change when a pass ends, to the ``results`` that it has made one by one.

    Each result is computed from the hardware's operands, which are claimed to be the step's.
    """

    def __init__(self, p: Monitor, hw: Scope, code: ReedSolomonCode, time: Passes) -> None:
        self._p, self._hw, self._code, self._time = p, hw, code, time
        steps.check_steps(code)
        self._operands = Operands(hw.scale, hw.cell, hw.weight, hw.other)
        self._result = self._operands.result(code.field)
        self._cells, self._results = self._row("cell"), self._row("result")

    def error(self, i: Watch) -> Word:
        """The symbol's error value, when its search ends."""
        self._store()
        self._gather(i)
        self._solve()
        return self._search()

    def _row(self, name: str) -> list[Ghost]:
        size = 3 * self._code.errors + 1
        return [self._p.ghost(f"{name}{c}", self._code.field.bits) for c in range(size)]

    def _stored(self, memory: str, address: Word, writing: Word, pending: Word) -> Word:
        """A word of a memory, with the write that is under way."""
        hw = self._hw
        word: Word = choose(writing & (hw.target == address), pending, hw(memory, address))
        return word

    def _goes_over(
        self, word: Word, address: Word, old: Vector, new: Vector, has_old: Word
    ) -> Word:
        """That the ``word`` at an address is ``new`` once the pass has made it, else ``old``."""
        is_old = ~has_old | (word == select(address, old))
        holds: Word = choose(address < self._time.done, word == select(address, new), is_old)
        return holds

    def _store(self) -> None:
        p, hw, time = self._p, self._hw, self._time
        for c, (cell, result) in enumerate(zip(self._cells, self._results, strict=True)):
            is_made = time.multiplying & (time.done == c)
            result.set(self._result, is_made)
            cell.set(choose(is_made, self._result, result), time.ends)
            cell.set(0, time.ends & time.searching & time.closing)
            p.invariant(cell == 0, when=time.is_first)

        def holds(address: Word) -> Word:
            word = self._stored("cells", address, hw.writing, hw.result)
            is_read = ~time.is_first & (address <= time.last_read)
            return self._goes_over(word, address, self._cells, self._results, is_read)

        p.for_all(len(hw.target.bits), holds, time.clock)

    def _makes(self, operands: Sequence[Operands], phase: Word) -> None:
        """That the results of a pass in ``phase`` are those of ``operands``."""
        time, columns = self._time, zip(*operands, strict=True)
        self._p.invariant(
            *(
                ours == select(time.done, each)
                for ours, each in zip(self._operands, columns, strict=True)
            ),
            when=phase & time.multiplying,
        )

    def _gather(self, i: Watch) -> None:
        p, time = self._p, self._time
        symbol = p.ghost("symbol", self._code.field.bits)
        symbol.set(i.data, i.moves)
        p.invariant(self._hw.other == symbol, when=time.gathering & time.running)
        self._makes(steps.gathering(self._code, self._cells, symbol), time.gathering)

    def _solve(self) -> None:
        p, hw, code, time = self._p, self._hw, self._code, self._time
        theta, gamma = self._row("theta"), p.ghost("gamma", code.field.bits)
        biased_slack = p.ghost("slack", (2 * code.parity).bit_length())
        state = State(self._cells, theta, gamma, biased_slack - code.parity)

        def combine(scalars: Vector, vectors: Sequence[Vector]) -> Vector:
            self._makes(steps.combining(scalars, vectors), time.iterating)
            return self._results

        first = inversionless.first_state(code, self._cells[1 : code.parity + 1])
        self._makes(steps.copying(first.cells), time.priming)
        iterated = inversionless.iterate(state, combine)
        new_theta = [
            choose(time.priming, *pair) for pair in zip(first.theta, iterated.theta, strict=True)
        ]
        for ghost, value in zip(theta, new_theta, strict=True):
            ghost.set(value, time.ends)
        gamma.set(choose(time.iterating, iterated.gamma, first.gamma), time.ends)
        biased_slack.set(
            choose(time.iterating, iterated.slack, first.slack) + code.parity, time.ends
        )

        def holds(address: Word) -> Word:
            word = self._stored("thetas", address, hw.writing & hw.lengthen, hw.above)
            is_read = time.iterating & (address < len(theta))
            return ~time.solving | self._goes_over(word, address, theta, new_theta, is_read)

        p.for_all(len(hw.target.bits), holds, time.clock)
        self._follow(state)

    def _follow(self, state: State) -> None:
        """The hardware finishes an iteration as the next begins. Priming is one that lengthens."""
        p, hw, time, clock = self._p, self._hw, self._time, self._time.clock
        slack, discrepancy = hw.slack.signed(len(hw.slack.bits)), state.cells[0]
        p.invariant(hw.scale == 1, hw.weight == 1, slack == -1, when=time.priming & (clock > 0))
        p.invariant(hw.lengthen, when=time.priming & (clock > 1))
        is_bounded = (state.slack >= -time.position) & (state.slack <= time.position)
        p.invariant(is_bounded, when=time.iterating)
        p.invariant(
            state.gamma == choose(hw.lengthen, hw.weight, hw.scale),
            state.slack == choose(hw.lengthen, -slack - 1, slack + 1),
            when=time.iterating & (clock == 0),
        )
        p.invariant(
            hw.scale == state.gamma,
            slack == state.slack,
            time.ends | (hw.theta == select(clock - 1, state.theta)),
            when=time.iterating & (clock > 0),
        )
        p.invariant(hw.weight == 0, hw.cell == discrepancy, when=time.iterating & (clock == 1))
        lengthens = (discrepancy != 0) & (state.slack >= 0)
        p.invariant(hw.lengthen == lengthens, when=time.iterating & (clock > 1))

    def _search(self) -> Word:
        p, hw, code, time, clock = self._p, self._hw, self._code, self._time, self._time.clock
        self._makes(steps.searching(code, self._cells, hw.weight), time.searching)
        terms = inversionless.first_terms(code, self._cells)
        evaluator = [0, *accumulate(terms[: code.errors], xor)]
        locator = [(0, 0)]
        for term in terms[code.errors :]:
            locator.append((locator[-1][1] ^ term, locator[-1][0]))
        for now in range(1, time.division):
            when = time.searching & (clock == now)
            p.invariant(hw.weight == evaluator[min(now - 1, code.errors)], when=when)
            if now > code.errors:
                ahead, behind = locator[now - code.errors - 1]
                p.invariant(hw.ahead == ahead, hw.behind == behind, when=when)
        return self._divide(inversionless.chien_sums(code, terms))

    def _divide(self, sums: inversionless.Sums) -> Word:
        """The divisor's ``power`` is squared at even times, and multiplies in at odd ones."""
        p, hw, field, time = self._p, self._hw, self._code.field, self._time
        step = time.clock - time.division
        quotient, power = p.ghost("quotient", field.bits), p.ghost("power", field.bits)
        is_root = p.ghost("is_root", 1)
        for ghost, value in (
            (quotient, sums.evaluator),
            (power, sums.odd),
            (is_root, sums.even == sums.odd),
        ):
            ghost.set(value, step == -1)
        dividing = time.searching & (step >= 0)
        squares, multiplies = dividing & ~step[0], dividing & step[0]
        power.set(field.multiply(power, power), squares)
        quotient.set(self._result, multiplies)

        p.invariant(hw.cell == 0, when=dividing)
        p.invariant(choose(step, hw.is_root, hw.ahead == hw.behind) == is_root, when=dividing)
        p.invariant(
            hw.behind == power,
            choose(step, hw.result, hw.weight) == quotient,
            when=squares & is_root,
        )
        p.invariant(
            hw.ahead == power, hw.other == power, hw.weight == quotient, when=multiplies & is_root
        )
        return quotient & -is_root
