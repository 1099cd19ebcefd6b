"""Ghosts that run `spec.hqc.inversionless` on each received word, and the registers that follow."""

from collections.abc import Sequence
from dataclasses import replace

from mc_hw.spec.hqc import ReedSolomonCode, inversionless
from mc_hw.spec.hqc.inversionless import State, Sums, Vector

from ...logic.word import Number, Word, choose, least
from ..contracts.shapes import counter, elements
from ..monitor import Monitor, Scope
from ..watch import Watch
from .rs_arithmetic import HornerField, check_identity, unknowns

_ERROR_LATENCY = 2


class Timetable:
    """When the ghosts take each step, by a ``clock`` that starts after a word's last symbol.

    That symbol enters the syndromes at time 0, or else the last of the ``zeros`` that follow it at
    a lower level. Then come a round of ``priming``, 2δ rounds of ``iterating``, each of a cycle for
    a digit, and a cycle of ``searching`` for each symbol.
    """

    def __init__(
        self, p: Monitor, i: Watch, code: ReedSolomonCode, digit_bits: int, zeros: int
    ) -> None:
        self._p, self._code, self.digit_bits, self.zeros = p, code, digit_bits, zeros
        self._digits = digits = code.field.bits // digit_bits
        self._search = search = 1 + (code.parity + 1) * digits
        end = search + code.dimension + _ERROR_LATENCY
        elapsed = p.ghost("elapsed", (zeros + end).bit_length(), zeros + end)
        self.clock = clock = elapsed - zeros
        self.is_over, self.left = clock == end, (end - clock)[: len(elapsed.bits)]
        elapsed.set(elapsed + 1, ~self.is_over)
        elapsed.set(0, i.ends)
        p.invariant(clock <= end)

        self.has_symbol = p.past(i.moves)
        self.gathers = self.has_symbol | (clock <= 0)
        self.solving = self._during(1, search - 1)
        self.priming = self._during(1, digits)
        self.iterating = self.solving & ~self.priming
        self.round, self.digit = divmod(choose(self.solving, clock - 1, 0)[:], digits)
        self.round_ends = self.digit == digits - 1
        self.searching = self._during(search, code.dimension)
        self.has_sums = self._during(search + 1, code.dimension)
        self.has_error = self._during(search + _ERROR_LATENCY, code.dimension)
        self.gathering = (clock <= 0) | (clock > search + code.dimension)
        self.errors_found = clock - least(clock, search + _ERROR_LATENCY)

    def _during(self, start: int, cycles: int) -> Word:
        return (self.clock >= start) & (self.clock < start + cycles)

    def is_kept_by(self, hw: Scope) -> None:
        p, code, clock = self._p, self._code, self.clock
        searched = choose(self.searching, clock - self._search, 0)
        p.invariant(self.has_symbol, when=clock == -self.zeros)
        p.invariant((clock == -self.zeros) | self.is_over, when=self.has_symbol)
        if "zeros_left" in hw:
            p.invariant(hw.zeros_left == -least(clock, 0))
        p.invariant(
            hw.gathered == (clock == 0),
            hw.solving == self.solving,
            hw.priming == self.priming,
            counter(p, hw, "digit", self._digits) == self.digit,
            counter(p, hw, "iteration", code.parity + 1) == self.round,
            hw.searching == self.searching,
            counter(p, hw, "searched", code.dimension) == searched,
            hw.step == self.gathers | self.searching,
            hw.clear == (clock == self._search + code.dimension),
            hw.twisting == self.has_sums,
            hw.error_valid_in1 == self.has_sums,
            hw.error_valid == self.has_error,
        )


class Shadow:
    """Ghosts, and ``registers`` that are claimed to equal them ``when`` they are read.

    A step that is computed from the registers has the very gates of the hardware's step.
    """

    def __init__(self, p: Monitor, name: str, registers: Sequence[Word], when: Number) -> None:
        self.registers = registers
        self._ghosts = [p.ghost(f"{name}{n}", len(r.bits)) for n, r in enumerate(registers)]
        p.invariant(*(a == b for a, b in zip(self._ghosts, registers, strict=True)), when=when)

    def set(self, values: Vector, when: Number) -> None:
        for ghost, value in zip(self._ghosts, values, strict=True):
            ghost.set(value, when)


def _padded(code: ReedSolomonCode, zeros: int) -> ReedSolomonCode:
    """A longer code, in which a word with so many zeros after it has the same syndromes."""
    longer = replace(code, length=code.length + zeros, dimension=code.dimension + zeros)

    def finished(syndromes: Vector) -> Vector:
        for _ in range(zeros):
            syndromes = inversionless.syndrome_step(longer, syndromes, 0)
        return syndromes

    symbol, *before = unknowns(code.field, code.parity + 1)
    check_identity(
        "the zeros make up for the longer code's weights",
        finished(inversionless.syndrome_step(longer, before, symbol)),
        inversionless.syndrome_step(code, finished(before), symbol),
    )
    return longer


class Algorithm:
    """The three loops of ``inversionless.decode``, on the ``Timetable``."""

    def __init__(self, p: Monitor, hw: Scope, code: ReedSolomonCode, time: Timetable) -> None:
        self._p, self._hw, self._code, self._time = p, hw, code, time
        self._field = HornerField(code.field, time.digit_bits)
        self._cells = self._row("cells", is_used=~self._hw.clear)

    def _row(self, name: str, is_used: Number) -> Sequence[Word]:
        """The level's part of a row of registers. The rest is zero."""
        row, size = elements(self._hw, name, self._code.field.bits), 3 * self._code.errors + 1
        self._p.invariant(*(spare == 0 for spare in row[size:]), when=is_used)
        return row[:size]

    def error(self, i: Watch) -> Word:
        """The next symbol's error value, while the timetable ``has_error``."""
        return self._search(self._solve(self._gather(i)))

    def _gather(self, i: Watch) -> Vector:
        """The syndromes, during ``priming``."""
        p, hw, code, time, cells = self._p, self._hw, self._code, self._time, self._cells
        in_use = time.gathering | time.priming
        syndromes = Shadow(p, "syndrome", cells[1 : code.parity + 1], in_use)
        p.invariant(*(cell == 0 for cell in [cells[0], *cells[code.parity + 1 :]]), when=in_use)
        p.invariant(hw.symbol == choose(time.has_symbol, p.past(i.data), 0))
        padded = _padded(code, time.zeros)
        stepped = inversionless.syndrome_step(padded, syndromes.registers, hw.symbol)
        syndromes.set(stepped, time.gathers)
        syndromes.set([0] * code.parity, ~in_use)
        return syndromes.registers

    def _solve(self, syndromes: Vector) -> Vector:
        """The cells after an iteration, when its round ends."""
        p, hw, code, time = self._p, self._hw, self._code, self._time
        cells = Shadow(p, "cell", self._cells, time.iterating)
        theta = Shadow(p, "theta", self._row("theta", time.iterating), time.iterating)
        gamma = Shadow(p, "gamma", [hw.gamma], time.iterating)
        biased_slack = p.ghost("slack", (2 * code.parity).bit_length())
        slack = biased_slack - code.parity
        self._follow_slack(slack)

        state = State(cells.registers, theta.registers, hw.gamma, slack)
        iterated = inversionless.iterate(state, self._combine)
        first = inversionless.first_state(code, syndromes)
        for new, when in ((first, time.priming), (iterated, time.iterating)):
            cells.set(new.cells, when & time.round_ends)
            theta.set(new.theta, when & time.round_ends)
            gamma.set([new.gamma], when & time.round_ends)
            biased_slack.set(new.slack + code.parity, when & time.round_ends)
        return iterated.cells

    def _follow_slack(self, slack: Word) -> None:
        """The hardware primes by an iteration with γ = 1, no discrepancy and a slack of -1."""
        p, hw, time = self._p, self._hw, self._time
        theirs, done = hw.slack.signed(len(hw.slack.bits)), time.round - 1
        p.invariant(hw.gamma == 1, theirs == -1, when=time.priming)
        p.invariant(theirs == slack, (slack >= -done) & (slack <= done), when=time.iterating)
        p.invariant(hw.lengthen == (self._cells[0] != 0) & (theirs >= 0), when=time.digit)

    def _combine(self, scalars: Vector, vectors: Sequence[Vector]) -> Vector:
        """``Field.combine`` when a round ends: its operands change only then."""
        p, hw, field, time = self._p, self._hw, self._field, self._time
        shifting = [hw.gamma_digits, hw.discrepancy_digits]
        for register, scalar in zip(shifting, scalars, strict=True):
            p.invariant(register == field.shifted(scalar, time.digit), when=time.solving)
        digits = [field.top_digit(register) for register in shifting]
        totals = Shadow(p, "total", self._row("partial", 1), 1)
        p.invariant(*(total == 0 for total in totals.registers), when=~time.iterating)
        columns = zip(totals.registers, *vectors, strict=True)
        sums = [field.accumulate(total, digits, factors) for total, *factors in columns]
        totals.set([choose(time.iterating & ~time.round_ends, total, 0) for total in sums], 1)
        return sums

    def _search(self, cells: Vector) -> Word:
        p, hw, code, time = self._p, self._hw, self._code, self._time
        terms = Shadow(p, "term", inversionless.first_terms(code, self._cells), time.searching)
        terms.set(inversionless.first_terms(code, cells), time.solving)
        terms.set(inversionless.chien_step(code, terms.registers), time.searching)

        sums = Shadow(p, "sum", [hw.evaluator, hw.locator_even, hw.locator_odd], time.has_sums)
        sums.set(inversionless.chien_sums(code, terms.registers), 1)
        twist = Shadow(p, "twist", [hw.twist], time.has_sums)
        twist.set([choose(time.has_sums, inversionless.twist_step(code, hw.twist), 1)], 1)

        error = p.past(inversionless.error_value(self._field, Sums(*sums.registers), hw.twist))
        p.invariant(hw["errors.i.payload"] == error, when=time.has_error)
        return error
