"""The Reed-Solomon encoder."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec.hqc import ReedSolomonCode
from ..gf.arithmetic import Constants, add, assign, element, plane_registers, spread
from ..prim.fifo import Fifo
from ..prim.levels import PerLevel
from ..prim.logic import count_up, gate, named
from ..prim.streams import drive, transfer
from ..prim.wipe import Wipeable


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
    """

    def __init__(self, code: ReedSolomonCode | PerLevel[ReedSolomonCode]) -> None:
        code = PerLevel.of(code).highest
        self._code = code
        self._constants = Constants(code.field, code.alpha)
        symbols = stream.Signature(code.field.bits)
        super().__init__({"i": In(symbols), "o": Out(symbols)}, deepest_memory=code.dimension + 1)

    def _residues(self) -> tuple[list[int], list[int]]:
        """X^-1 and X^(length - 1), modulo the generator."""
        times, power = self._constants.times, self._constants.power
        generator = [1]
        for root in map(power, range(1, self._code.parity + 1)):
            pairs = zip([0, *generator], [*generator, 0], strict=True)
            generator = [lower ^ times(root, term) for lower, term in pairs]
        highest = [1] + [0] * (self._code.parity - 1)
        for _ in range(self._code.length - 1):
            pairs = zip([0, *highest[:-1]], generator[:-1], strict=True)
            highest = [lower ^ times(highest[-1], term) for lower, term in pairs]
        return [
            times(term, self._constants.inverse(generator[0])) for term in generator[1:]
        ], highest

    def _build(self, m: Module) -> None:
        code, field = self._code, self._code.field
        message = self._add(m, "message", Fifo(field.bits, code.dimension))
        remainder = plane_registers(field, code.parity, "remainder")
        lowest = element(remainder, 0)
        loading = Signal(init=1)
        in_parity = Signal()

        valid = in_parity | (~loading & message.o.valid)
        advance = drive(m, self.o, valid, Mux(in_parity, lowest, message.o.payload))
        m.d.comb += [
            self.i.ready.eq(loading),
            message.i.valid.eq(transfer(self.i)),
            message.i.payload.eq(self.i.payload),
            message.o.ready.eq(advance & ~loading & ~in_parity),
        ]
        _, message_end = count_up(
            m, code.dimension, transfer(self.i) | transfer(message.o), "symbol"
        )
        _, parity_end = count_up(m, code.parity, in_parity & advance, "parity")
        with m.If(transfer(self.i) & message_end):
            m.d.sync += [loading.eq(0), in_parity.eq(1)]
        with m.If(in_parity & advance & parity_end):
            m.d.sync += in_parity.eq(0)
        with m.If(transfer(message.o) & message_end):
            m.d.sync += loading.eq(1)

        # Without feedback the same shift sends the parity out and leaves zeros behind.
        inverse_x, highest = self._residues()
        feedback = spread(field, named(m, gate(loading, lowest), "feedback"), inverse_x)
        entering = spread(field, named(m, gate(loading, self.i.payload), "entering"), highest)
        with m.If(transfer(self.i) | (in_parity & advance)):
            m.d.sync += assign(remainder, add([p[1:] for p in remainder], feedback, entering))
