"""A call of a Reed-Solomon routine does what the specification says, for all inputs.

Each ``check`` raises ``Refuted``, or ``TimeoutError`` once ``time.monotonic()`` is past its
deadline. The function before it says what the call's output then is, given its inputs' words.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import inf
from typing import Any

from mc_hw.gates.masked.operation import LANES, ONES
from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.spec import Field, HQCParameters
from mc_hw.spec.hqc import ReedSolomonCode, inversionless
from mc_hw.spec.hqc.codes import rs_parity
from mc_hw.spec.hqc.inversionless import State, Vector

from ..kem.verdicts import Refuted
from ..logic.gates import Circuit, Logic
from ..logic.solver import Solver
from ..logic.word import Number, Word
from .calls import Symbolic, check_equal, check_frame, check_same, cuts_in, packed, unpacked
from .xors import Xors

OnBytes = Callable[[Sequence[Word]], Sequence[Word]]

_BYTES = LANES // 8


def encoded(rs_encode: OnBytes, params: HQCParameters, message: Sequence[Word]) -> list[Word]:
    return packed(rs_encode(unpacked(message, params.k)))


def check_encode(m: Assembler, call: Call, params: HQCParameters, deadline: float = inf) -> None:
    check_frame(m, call)
    (message,), (symbols,), code = call.inputs, call.outputs, params.rs
    machine = Symbolic(Xors(), m, call, code.field)
    expected = encoded(lambda data: [*rs_parity(code, data), *data], params, machine[message])
    machine.run()
    check_same("the symbols are the parity and the message", machine[symbols], expected)


def _packed(logic: Logic, symbols: Sequence[Number]) -> list[Word]:
    return packed([Word.of(logic, symbol) for symbol in symbols])


def _slack_words(logic: Logic, slack: Number) -> list[Word]:
    """Half ones, turned by the slack and by its negation."""
    half = (1 << LANES // 2) - 1
    turns = (Word.of(logic, turn)[: LANES.bit_length() - 1] for turn in (slack, -slack))
    return [(Word.of(logic, half << LANES | half) >> turn) & ONES for turn in turns]


def _stored(logic: Logic, state: State) -> list[list[Word]]:
    """The words of a cut, but that γ's has other bytes above it."""
    cells, theta = _packed(logic, state.cells), _packed(logic, state.theta)
    return [cells, theta, _packed(logic, [state.gamma]), _slack_words(logic, state.slack)]


def _found(machine: Symbolic, cut: Call) -> list[Word]:
    cells, theta, gamma, slack = (machine[words] for words in cut.inputs)
    return [*cells, *theta, *unpacked(gamma, 1), *slack]


def _check_first_state(machine: Symbolic, code: ReedSolomonCode, call: Call, cut: Call) -> None:
    syndromes: Vector = [0] * code.parity
    for symbol in unpacked(machine[call.inputs[0]], code.length):
        syndromes = inversionless.syndrome_step(code, syndromes, symbol)
    machine.run(cut)
    expected = [*chain(*_stored(machine.logic, inversionless.first_state(code, syndromes)))]
    check_same("the first state has the syndromes", _found(machine, cut), expected)


def _iterated(
    before: Symbolic, code: ReedSolomonCode, cuts: Sequence[Call], done: int, deadline: float
) -> Symbolic:
    """Checks the iteration after so many, from any state whose slack is no further from zero."""
    circuit, (cut, following) = Circuit(), cuts[done : done + 2]
    machine, solver = before.afresh(circuit), Solver(circuit, deadline)
    cells, theta = (Word.unknown(circuit, 8 * (3 * code.errors + 1)).pieces(8) for _ in range(2))
    gamma, slack = Word.unknown(circuit, LANES), Word.unknown(circuit, 8).signed(8)
    solver.assume(((slack >= -done) & (slack <= done)).bits)
    state = State(cells, theta, gamma[:8], slack)
    for words, values in zip(cut.inputs, _stored(circuit, state), strict=True):
        machine[words] = values
    machine[cut.inputs[2]] = [gamma]
    machine.run(following)
    state = inversionless.iterate(state, code.field.combine)
    expected, is_near = (
        _stored(circuit, state),
        (state.slack >= -done - 1) & (state.slack <= done + 1),
    )
    check_equal("the slack moves away by one at most", [is_near], [1], solver)
    if following.name == cut.name:
        check_equal(
            "an iteration is right", _found(machine, following), [*chain(*expected)], solver
        )
    else:
        check_same("the last iteration is right", machine[following.inputs[0]], expected[0])
    return machine


class _Tables:
    """Functions of a byte. Bit 0 is the value at 0, and bit n says whether that at n differs."""

    _OTHERS = (1 << 256) - 2

    def _converted(self, bit: int) -> int:
        """To a plain truth table, and back."""
        return bit ^ self._OTHERS * (bit & 1)

    def of(self, values: Iterable[int]) -> list[int]:
        """The bits of the function that has these values."""
        tables = zip(*(Word.of(self, value).low(8) for value in values), strict=True)
        return [self._converted(sum(bit << n for n, bit in enumerate(table))) for table in tables]

    def variable(self) -> int:
        raise Refuted("an inverse depends on more than its byte")

    def and_(self, a: int, b: int) -> int:
        return self._converted(self._converted(a) & self._converted(b))

    def xor(self, a: int, b: int) -> int:
        return a ^ b

    def mux(self, choice: int, high: int, low: int) -> int:
        return low ^ self.and_(choice, high ^ low)


def _check_inverse(field: Field, machine: Symbolic, first: Call, last: Call) -> None:
    """That the instructions between two cuts invert any bytes."""
    circuit, tables = Circuit(), _Tables()
    machine, given = machine.afresh(circuit), Word.unknown(circuit, LANES)
    machine[first.inputs[0]] = [given]
    machine.run(last)
    elements, inverses = tables.of(range(256)), tables.of(map(field.inverse, range(256)))
    for a, b in zip(given.pieces(8), unpacked(machine[last.inputs[0]], _BYTES), strict=True):
        copies = {bit >> 1: table for bit, table in zip(a.bits, elements, strict=True)}
        if circuit.copy(b.bits, tables, copies, lambda _: tables.variable()) != inverses:
            raise Refuted("it was not shown that the power is the inverse")


class _Inverting(Field):
    """The same field, in which the routine has been seen to find some inverses."""

    def __init__(self, field: Field) -> None:
        super().__init__(field.modulus)
        self._field, self._known = field, dict[tuple[int, ...], Word]()

    def learn(self, machine: Symbolic, first: Call, last: Call) -> None:
        """Runs up to the second cut."""
        machine.run(first)
        _check_inverse(self._field, machine, first, last)
        divisors = unpacked(machine[first.inputs[0]], _BYTES)
        machine.run(last)
        for a, b in zip(divisors, unpacked(machine[last.inputs[0]], _BYTES), strict=True):
            self._known[tuple(a.bits)] = b

    def inverse(self, a: Any) -> Any:
        if (known := self._known.get(tuple(a.low(self.bits)))) is None:
            raise Refuted("it was not shown that the divisor is the locator's odd terms")
        return known


def _corrected(code: ReedSolomonCode, field: Field, cells: Vector, symbols: Vector) -> list[Word]:
    terms, twist, message = inversionless.first_terms(code, cells), 1, []
    for symbol in symbols[code.parity :]:
        sums = inversionless.chien_sums(code, terms)
        message.append(symbol ^ inversionless.error_value(field, sums, twist))
        terms, twist = inversionless.chien_step(code, terms), inversionless.twist_step(code, twist)
    return message


def decoded(rs_decode: OnBytes, params: HQCParameters, symbols: Sequence[Word]) -> list[Word]:
    return packed(rs_decode(unpacked(symbols, params.rs.length)))


def check_decode(m: Assembler, call: Call, params: HQCParameters, deadline: float = inf) -> None:
    """The three loops of ``inversionless.decode``. Each iteration begins with new variables."""
    check_frame(m, call)
    (symbols,), (message,), code = call.inputs, call.outputs, params.rs
    cuts = [*cuts_in(m, call, "state"), *cuts_in(m, call, "solved")]
    if [cut.name for cut in cuts] != ["cut/state"] * code.parity + ["cut/solved"]:
        raise Refuted(f"the decoder does not have {code.parity} iterations")
    machine = Symbolic(Xors(), m, call, code.field)
    _check_first_state(machine, code, call, cuts[0])
    for done in range(code.parity):
        machine = _iterated(machine, code, cuts, done, deadline)

    machine, field = machine.afresh(Xors()), _Inverting(code.field)
    cells = Word.unknown(machine.logic, 8 * (3 * code.errors + 1)).pieces(8)
    machine[cuts[-1].inputs[0]], received = packed(cells), machine[symbols]
    for first, last in zip(cuts_in(m, call, "divisor"), cuts_in(m, call, "inverse"), strict=True):
        field.learn(machine, first, last)
    machine.run()
    expected = decoded(lambda word: _corrected(code, field, cells, word), params, received)
    check_same("the errors are those of Forney's formula", machine[message], expected)
