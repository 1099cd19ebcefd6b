"""The Reed-Solomon encoder."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec.hqc import ReedSolomonCode
from ..gf.arithmetic import Constants, Planes, add, assign, element, plane_registers, spread
from ..prim.fifo import Fifo
from ..prim.levels import PerLevel
from ..prim.logic import count_up, gate, named, pinned
from ..prim.streams import drive, transfer
from ..prim.wipe import Wipeable
from .rs_shared import generator, nested_codes, spread_by_halves


class ReedSolomonEncoder(Wipeable):
    """A message's codeword in a systematic Reed-Solomon code, parity first.

    Model: ``spec.hqc.rs_encode``.
    Proofs: ``rs-encoder/*``.
    Latency, last input to first output: ``2`` cycles.
    Throughput: a symbol a cycle on both streams, one message at a time.

    Parameters
    ----------
    code : ReedSolomonCode
        The code, such as ``hqc.HQC_1.rs``.

    Attributes
    ----------
    i : In(stream), secret
        ``code.dimension`` symbols of ``code.field.bits`` bits. Not ready again until the codeword's
        last symbol is on its way.
    o : Out(stream), secret
        ``code.length`` symbols: the parity, then the message. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Symbols come lowest degree first, the wrong way for the usual division. So the remainder is
    divided by X at each step, and each symbol enters at the weight of the final one.

    The phases are ``loading``, ``in_parity``, and the replay of the message from a FIFO.

    With levels, each needs constants of its own. To halve them, a symbol enters at the weight 1,
    and ``loading`` ends with ``turning``: 2^m - 1 - ``code.length`` more divisions by X, a cycle
    each, which multiply by X^length.
    """

    def __init__(self, code: ReedSolomonCode | PerLevel[ReedSolomonCode]) -> None:
        self._codes = nested_codes(code)
        self._code = code = self._codes.highest
        self._constants = Constants(code.field, code.alpha)
        symbols = stream.Signature(code.field.bits)
        super().__init__({"i": In(symbols), "o": Out(symbols)}, deepest_memory=code.dimension + 1)

    def _residues(self, code: ReedSolomonCode) -> tuple[list[int], list[int]]:
        """X^-1 and X^(length - 1), modulo the generator."""
        times, terms = self._constants.times, generator(self._constants, code)
        highest = [1] + [0] * (code.parity - 1)
        for _ in range(code.length - 1):
            pairs = zip([0, *highest[:-1]], terms[:-1], strict=True)
            highest = [lower ^ times(highest[-1], term) for lower, term in pairs]
        return [times(term, self._constants.inverse(terms[0])) for term in terms[1:]], highest

    def _base(self, code: ReedSolomonCode) -> int:
        """Where a level's remainder starts. The lower two keep apart, so few cells serve three."""
        return (self._code.parity - code.parity) * (self._codes.values.index(code) % 2)

    def _build(self, m: Module) -> None:
        codes, code, field = self._codes, self._code, self._code.field
        message = self._add(m, "message", Fifo(field.bits, code.dimension))
        remainder = plane_registers(field, code.parity, "remainder")
        lowest = codes.now(lambda each: element(remainder, self._base(each)))
        loading = Signal(init=1)
        turning = Signal()
        in_parity = Signal()

        valid = in_parity | (~loading & message.o.valid)
        advance = drive(m, self.o, valid, Mux(in_parity, lowest, message.o.payload))
        m.d.comb += [
            self.i.ready.eq(loading if codes.level is None else loading & ~turning),
            message.i.valid.eq(transfer(self.i)),
            message.i.payload.eq(self.i.payload),
            message.o.ready.eq(advance & ~loading & ~in_parity),
        ]
        _, message_end = count_up(
            m, codes.map(lambda c: c.dimension), transfer(self.i) | transfer(message.o), "symbol"
        )
        _, parity_end = count_up(m, codes.map(lambda c: c.parity), in_parity & advance, "parity")
        loaded = transfer(self.i) & message_end
        with m.If(loaded if codes.level is None else self._turn(m, turning, loaded)):
            m.d.sync += [loading.eq(0), in_parity.eq(1)]
        with m.If(in_parity & advance & parity_end):
            m.d.sync += in_parity.eq(0)
        with m.If(transfer(message.o) & message_end):
            m.d.sync += loading.eq(1)

        # Without feedback the same shift sends the parity out and leaves zeros behind.
        moves = transfer(self.i) | (in_parity & advance)
        if codes.level is None:
            inverse_x, highest = self._residues(code)
            terms = [
                spread(field, named(m, gate(loading, lowest), "feedback"), inverse_x),
                spread(field, named(m, gate(loading, self.i.payload), "entering"), highest),
            ]
        else:
            moves |= turning
            terms = [self._feedback(m, each, remainder, loading, turning) for each in codes]
        with m.If(moves):
            m.d.sync += assign(remainder, add([p[1:] for p in remainder], *terms))

    def _turn(self, m: Module, turning: Signal, begin: Value) -> Value:
        """Returns when it ends."""
        turns = self._codes.map(lambda code: (1 << code.field.bits) - 1 - code.length)
        if min(turns) < 2:
            raise ValueError("with levels, a Reed-Solomon code must be shortened by 2 or more")
        _, ends = count_up(m, turns, turning, "turn")
        m.d.sync += turning.eq(begin | turning & ~ends)
        return ends

    def _feedback(
        self, m: Module, code: ReedSolomonCode, remainder: Planes, loading: Value, turning: Value
    ) -> Planes:
        """(lowest term + symbol)/X at the level of ``code``, and zero at the others."""
        base, (inverse_x, _) = self._base(code), self._residues(code)
        lowest = element(remainder, base) ^ gate(~turning, self.i.payload)
        feedback = pinned(m, gate(loading & self._codes.now(code.__eq__), lowest), "feedback")
        factors = [0] * base + inverse_x + [0] * (self._code.parity - base - code.parity)
        return spread_by_halves(m, self._constants, feedback, factors)
