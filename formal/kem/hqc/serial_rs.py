"""The contracts of the serial Reed-Solomon encoder and decoder."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import xor

from mc_hw.gates.hqc import serial_rs_decoder, serial_rs_encoder
from mc_hw.gates.hqc.serial_rs_schedule import Schedule
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.codes import rs_divide_step, rs_parity

from ...logic.word import Number, Word, choose, lookup, select
from ..contract import Patience, Watches, follows
from ..contracts.shapes import counter
from ..monitor import Monitor, Scope
from ..ports import whole
from ..watch import Watch
from .reed_solomon import ReedSolomonDecoder, ReedSolomonEncoder, has_tracked_frame, symbols_sent
from .rs_algorithm import Shadow
from .rs_arithmetic import check_identity, reduced, unknowns, unreduced
from .serial_rs_algorithm import SerialAlgorithm
from .serial_rs_timetable import Passes, Sums

_Encoder = serial_rs_encoder.SerialReedSolomonEncoder
_Decoder = serial_rs_decoder.SerialReedSolomonDecoder


class SerialReedSolomonEncoder(ReedSolomonEncoder):
    """Its ghosts take the steps of ``_encode``, a product in each cycle."""

    mutants: tuple[Mutant, ...] = (
        Mutant(_Encoder._generator_term, "-code.parity", "1 - code.parity"),
        Mutant(_Encoder._build, "storing | transfer(self.o)", "storing | self.o.valid"),
    )
    mutants_with_levels = (
        *mutants,
        Mutant(_Encoder._build, "-c.parity %", "-code.parity %"),
    )

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        code, i, o = self._code, ports["i"], ports["o"]
        message = unknowns(code.field, code.dimension)
        codeword = [*rs_parity(code, message), *message]
        check_identity("quotient times generator is the codeword", self._encode(message), codeword)

        time = Sums(p, i, o, code)
        time.is_kept_by(hw)
        sent = symbols_sent(p, i, o, time.busy)
        p.invariant(sent == choose(time.giving, time.degree + o.valid, 0), when=time.busy)
        p.invariant(i.word == choose(time.loading & ~time.busy, time.place + time.has_result, 0))
        p.invariant(counter(p, hw, "term", code.dimension) == choose(time.summing, time.clock, 0))

        result = self._result(p, hw, time, i)
        follows(p, o, ports, whole("i"))
        is_right = time.giving & (time.degree == o.word) & (o.data == result)
        p.promise(self.claim, is_right, when=o.valid)
        return Patience(1, time.left)

    @cached_property
    def _generator(self) -> list[int]:
        return [*rs_divide_step(self._code, [0] * self._code.parity, 1), 1]

    def _factor(self, degree: Number, term: Number) -> Number:
        """What a term is multiplied by, for the coefficient of X^degree in a product with g."""
        below = [0] * self._code.dimension
        factor: Number = lookup(degree - term + len(below), [*below, *self._generator, *below])
        return factor

    def _encode(self, message: Sequence[Word]) -> list[Word]:
        code, terms = self._code, list(message)

        def coefficient(degree: int) -> Word:
            factors = (self._factor(degree, term) for term in range(code.dimension))
            products = (unreduced(code.field, a, b) for a, b in zip(terms, factors, strict=True))
            total: Word = reduced(code.field, reduce(xor, products))
            return total

        for place in reversed(range(code.dimension)):
            terms[place] = coefficient(code.parity + place)
        return [coefficient(degree) for degree in range(code.length)]

    def _result(self, p: Monitor, hw: Scope, time: Sums, i: Watch) -> Word:
        """The symbol or the coefficient, while the timetable ``has_result``."""
        code, field = self._code, self._code.field
        result = p.ghost("result", field.bits)
        terms = [p.ghost(f"term{place}", field.bits) for place in range(code.dimension)]
        for place, term in enumerate(terms):
            term.set(result, time.storing & (time.place == place))
            p.invariant(hw("terms", place) == term, when=~time.loading | (time.place > place))

        p.invariant(
            hw.operand == select(time.clock - 1, terms),
            hw.factor == self._factor(time.degree, time.clock - 1),
            when=time.adding,
        )
        total = Shadow(p, "total", [hw.total], 1)
        total.set([choose(time.adding, hw.total ^ unreduced(field, hw.operand, hw.factor), 0)], 1)
        p.invariant(hw.total == 0, when=(time.clock <= 1) | (time.clock > code.dimension + 1))
        result.set(i.data, i.moves)
        result.set(reduced(field, hw.total), time.summed)
        p.invariant(hw["o.payload"] == result, when=time.has_result)
        return result


class SerialReedSolomonDecoder(ReedSolomonDecoder):
    mutants: tuple[Mutant, ...] = (
        Mutant(_Decoder._decide, "slack >= 0", "slack > 0"),
        Mutant(_Decoder._locate, "ahead == behind", "ahead[1:] == behind[1:]"),
        Mutant(Schedule._time_cells, "self.searching & closing", "0"),
    )
    mutants_with_levels = (
        *mutants,
        Mutant(_Decoder._drive_scale, "(code.parity + 1)", "(self._codes.highest.parity + 1)"),
    )

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        code, i, o = self._code, ports["i"], ports["o"]
        time = Passes(p, i, o, code)
        time.is_kept_by(hw)
        sent = symbols_sent(p, i, o, time.busy)
        p.invariant(sent == choose(time.searching, time.position - code.parity, 0))
        p.invariant(i.word == time.position + time.running, when=~time.busy)

        index = p.index("tracked_symbol", code.dimension)
        position = code.parity + index
        received = i.capture("received", position, i.data)
        is_tracked = has_tracked_frame(i, time.busy)
        is_here = time.gathering & time.running & (time.position == position)
        is_kept = ~time.gathering | (time.position > position) | is_here & (time.clock > 0)
        p.invariant(hw.other == received, when=is_tracked & is_here)
        p.invariant(hw("message", position) == received, when=is_tracked & is_kept)

        error = p.ghost("error", code.field.bits)
        error.set(SerialAlgorithm(p, hw, code, time).error(i), time.searching & time.ends)
        follows(p, o, ports, whole("i"))
        is_right = o.data == received ^ error
        p.promise(self.claim, is_right, when=o.valid & o.tracked & (o.word == index))
        return Patience(1, time.left)
