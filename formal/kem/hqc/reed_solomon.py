"""The contracts of the Reed-Solomon code's encoder and decoder."""

from collections.abc import Sequence
from functools import cached_property, reduce

from mc_hw.gates.hqc import rs_decoder, rs_encoder
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.codes import rs_divide_step, rs_parity

from ...logic.word import Number, Word, choose, select
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import Queue, counter, elements
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from ..watch import Watch
from .algebra import HQCAlgebra
from .design import HQCDesign
from .rs_algorithm import Algorithm, Timetable
from .rs_arithmetic import check_identity, unknowns


def symbols_sent(p: Monitor, i: Watch, o: Watch, busy: Word) -> Word:
    """The symbols of the frame that it is ``busy`` with that have entered the output register."""
    is_next, sent = o.ahead(o.valid)
    p.invariant(i.lead(o) == busy + is_next)
    p.invariant(i.word == 0, when=busy)
    p.invariant(sent == 0, when=~busy)
    return sent


def has_tracked_frame(i: Watch, busy: Word) -> Word:
    """That the frame which it takes, or else is ``busy`` with, is the tracked one."""
    return i.turns_since_tracked == busy


class ReedSolomonEncoder(FrameByFrame):
    claim = "Each message gives its `spec.hqc.rs_encode`"
    mutants: tuple[Mutant, ...] = (
        Mutant(rs_encoder.ReedSolomonEncoder._residues, "length - 1):", "length - 2):"),
        Mutant(rs_encoder.ReedSolomonEncoder._build, "| (in_parity & advance)", "| in_parity"),
    )
    mutants_with_levels: tuple[Mutant, ...] = (
        mutants[1],
        Mutant(rs_encoder.ReedSolomonEncoder._turn, "turns, turning", "turns.highest, turning"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._code = code = design.params.rs
        self._turns = self._base = 0
        if len(design.levels) > 1:
            self.mutants = self.mutants_with_levels
            self._turns = (1 << code.field.bits) - 1 - code.length
            self._base = (design.levels[0].params.rs.parity - code.parity) * (design.level % 2)
        ports = {
            "i": Port("engine.rs_encoder.i", unit="encoder", words=code.dimension),
            "o": Port("engine.rs_encoder.o", gives=True, words=code.length),
        }
        super().__init__("rs_encoder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": algebra.rs_encode(frames["i"].words)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        code, i, o = self._code, ports["i"], ports["o"]
        self._check_steps()
        turns_left = self._turns_left(p, hw, i)
        turning, in_parity = turns_left != 0, hw.in_parity
        loading = hw.loading & ~turning
        sent, is_tracked = symbols_sent(p, i, o, ~loading), has_tracked_frame(i, ~loading)
        replayed = choose(sent < code.parity, 0, sent - code.parity)
        p.invariant(
            in_parity == ~hw.loading & (sent < code.parity),
            ~turning | hw.loading & (sent == 0),
            counter(p, hw, "parity", code.parity) == choose(in_parity, sent, 0),
            counter(p, hw, "symbol", code.dimension) == choose(loading, i.word, replayed),
        )

        index = p.index("tracked_symbol", code.length)
        symbol = i.capture("symbol", index - code.parity, i.data)
        message = Queue(p, hw / "message")
        p.invariant(message.count == choose(loading, i.word, code.dimension - replayed))
        message.each(
            lambda ahead, held: (
                ~is_tracked | (code.parity + replayed + ahead != index) | (held == symbol)
            )
        )

        parity = self._parity(p, i, turning)
        expected = choose(index < code.parity, select(index, parity), symbol)
        remainder, shifts = elements(hw, "remainder", code.field.bits)[self._base :], hw.parity
        p.invariant(*(spare == 0 for spare in remainder[code.parity :]))
        is_empty = ~in_parity & ~turning & (i.word == 0)
        for place, (register, term) in enumerate(zip(remainder, parity, strict=False)):
            p.invariant(register == 0, when=is_empty | (place + shifts >= code.parity))
            p.invariant(register == term, when=is_tracked & ~is_empty & (shifts == 0))
            is_index = in_parity & (place + shifts == index) & (index < code.parity)
            p.invariant(register == expected, when=is_tracked & is_index)
        follows(p, o, ports, whole("i"))
        p.promise(self.claim, o.data == expected, when=o.valid & o.tracked & (o.word == index))
        return Patience(4, turns_left)

    def _turns_left(self, p: Monitor, hw: Scope, i: Watch) -> Word:
        """The steps that it has yet to take after a message's last symbol."""
        if not self._turns:
            return p.word(0)
        left = p.ghost("turns_left", self._turns.bit_length())
        left.set(left - 1, left != 0)
        left.set(self._turns, i.ends)
        p.invariant(
            hw.turning == (left != 0),
            counter(p, hw, "turn", self._turns) == choose(left, self._turns - left, 0),
        )
        return left

    @cached_property
    def _powers_of_x(self) -> list[list[int]]:
        """Modulo the generator, up to the last before they repeat, which is 1/X."""
        powers = [[1] + [0] * (self._code.parity - 1)]
        while len(powers) < (1 << self._code.field.bits) - 1:
            powers.append(rs_divide_step(self._code, powers[-1], 0))
        return powers

    def _step(self, remainder: Sequence[Number], symbol: Number) -> Sequence[Number]:
        """remainder/X + symbol·X^(length - 1), which takes a message from its lowest symbol up.

        If more steps follow the message, it is (remainder + symbol)/X.
        """
        field, powers = self._code.field, self._powers_of_x
        if self._turns:
            terms = field.combine([remainder[0] ^ symbol], [powers[-1]])
        else:
            vectors = powers[-1], powers[self._code.length - 1]
            terms = field.combine([remainder[0], symbol], vectors)
        return [above ^ term for above, term in zip([*remainder[1:], 0], terms, strict=True)]

    def _check_steps(self) -> None:
        code = self._code
        message = unknowns(code.field, code.dimension)
        zero: Sequence[Number] = [0] * code.parity
        symbols: list[Number] = [*message, *[0] * self._turns]
        check_identity(
            "division from the lowest symbol up gives `rs_parity`",
            reduce(self._step, symbols, zero),
            rs_parity(code, message),
        )

    def _parity(self, p: Monitor, i: Watch, turning: Word) -> Sequence[Word]:
        """What the steps make of the tracked frame."""
        code = self._code
        parity = [p.ghost(f"parity{place}", code.field.bits) for place in range(code.parity)]
        before = [choose(i.word | turning, term, 0) for term in parity]
        stepped = self._step(before, choose(turning, 0, i.data))
        for term, value in zip(parity, stepped, strict=True):
            term.set(value, (i.moves | turning) & has_tracked_frame(i, turning))
        return parity


class ReedSolomonDecoder(FrameByFrame):
    claim = "Each word gives the message that Sarwate and Shanbhag's algorithm finds"
    axioms = (
        "From a word that differs from a codeword in at most δ symbols, the reformulated "
        "inversionless algorithm, `spec.hqc.inversionless.decode`, finds that codeword's message "
        '(D. V. Sarwate and N. R. Shanbhag, "High-speed architectures for Reed-Solomon decoders", '
        "IEEE Trans. VLSI Systems 9(5), 2001)",
        "From a word that differs from a codeword in at most δ symbols, the Berlekamp-Massey "
        "decoder, `spec.hqc.rs_decode`, finds that codeword's message "
        '(J. L. Massey, "Shift-register synthesis and BCH decoding", '
        "IEEE Trans. Inf. Theory 15(1), 1969)",
    )
    mutants: tuple[Mutant, ...] = (
        Mutant(rs_decoder.ReedSolomonDecoder._solve, "slack >= 0", "slack > 0"),
        Mutant(rs_decoder.ReedSolomonDecoder._error_value, "even == odd", "even[1:] == odd[1:]"),
        Mutant(
            rs_decoder.ReedSolomonDecoder._build, "eq(transfer(errors.o))", "eq(errors.o.valid)"
        ),
    )
    mutants_with_levels: tuple[Mutant, ...] = (
        *mutants,
        Mutant(
            rs_decoder.ReedSolomonDecoder._clear_spare_syndromes,
            "code.parity + 1 :",
            "code.parity + 2 :",
        ),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._code, self._digit_bits = design.params.rs, design.config.rs_digit_bits
        self._zeros = design.levels[0].params.rs.dimension - self._code.dimension
        if len(design.levels) > 1:
            self.mutants = self.mutants_with_levels
        ports = {
            "i": Port("engine.rs_decoder.i", words=self._code.length),
            "o": Port(
                "engine.rs_decoder.o", gives=True, unit="decoded", words=self._code.dimension
            ),
        }
        super().__init__("rs_decoder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": algebra.rs_decode(frames["i"].words)}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        code, i, o = self._code, ports["i"], ports["o"]
        time = Timetable(p, i, code, self._digit_bits, self._zeros)
        time.is_kept_by(hw)
        busy = ~hw.listening
        sent, is_tracked = symbols_sent(p, i, o, busy), has_tracked_frame(i, busy)
        p.invariant(
            busy | time.is_over,
            counter(p, hw, "index", code.length) == i.word,
            counter(p, hw, "sent", code.dimension) == sent,
            hw.in_message == (i.word >= code.parity),
        )
        p.require("a word comes only when the one before is decoded", time.is_over, when=i.moves)

        index = p.index("tracked_symbol", code.dimension)
        received = i.capture("received", code.parity + index, i.data)
        error, is_known = p.ghost("error", code.field.bits), p.ghost("error_is_known", 1)
        is_due = time.has_error & (time.errors_found == index) & (i.turns_since_tracked == 1)
        error.set(Algorithm(p, hw, code, time).error(i), is_due)
        is_known.set(0, i.moves & i.tracked)
        is_known.set(1, is_due)
        p.invariant(is_known, when=busy & is_tracked & (time.errors_found > index))

        def holds(queue: Queue, value: Word) -> None:
            queue.each(lambda ahead, held: ~is_tracked | (sent + ahead != index) | (held == value))

        message, errors = Queue(p, hw / "message"), Queue(p, hw / "errors")
        gathered = choose(hw.in_message, i.word - code.parity, 0)
        p.invariant(
            message.count == choose(busy, code.dimension - sent, gathered),
            errors.count == choose(busy, time.errors_found - sent, 0),
        )
        # The hardware takes a symbol of the message without looking whether there is one.
        p.invariant(~hw["message.ring.enable"], when=busy & (time.clock > 0))
        p.invariant(hw["message.o.valid"], when=busy & (time.clock > 1))
        holds(message, received)
        holds(errors, error)
        follows(p, o, ports, whole("i"))
        is_right = is_known & (o.data == received ^ error)
        p.promise(self.claim, is_right, when=o.valid & o.tracked & (o.word == index))
        return Patience(4, time.left)
