"""The Reed-Solomon decoder that works on one cell at a time."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec.hqc import ReedSolomonCode
from ..gf import arithmetic as gf
from ..prim.levels import PerLevel
from ..prim.logic import delay, gate, named
from ..prim.ram import asynchronous_ram
from ..prim.wipe import Wipeable, address_bits
from .rs_shared import nested_codes, reduced, scaled, unreduced
from .serial_rs_schedule import Schedule


class SerialReedSolomonDecoder(Wipeable):
    """As ``ReedSolomonDecoder``, with the same output for every word, and its cells in LUT-RAM.

    δ is ``code.errors``, k is ``code.dimension``, and m is ``code.field.bits``.

    Model: ``spec.hqc.inversionless.decode``.
    Proofs: ``kem/*``.
    Latency, last input to first output: ``(2 * δ + 1) * (3 * δ + 3) + 4 * δ + 2 * m + 4`` cycles.
    Throughput: it takes a symbol every 2δ + 3 cycles, and gives one every 2δ + 2m + 2.

    Parameters
    ----------
    code : ReedSolomonCode
        The code, such as ``hqc.HQC_1.rs``, or one for each level.

    Attributes
    ----------
    i : In(stream), secret
        ``code.length`` symbols of m bits, parity first. Not ready again until the message has left.
    o : Out(stream), secret
        The k symbols of the message. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Every pass of the ``Schedule`` makes ``scale·cell + weight·other`` of each cell c.

    ============= ======== ============ ==========
    phase         scale    weight       other
    ============= ======== ============ ==========
    ``gathering`` α^-c     α^(c(k - 1)) the symbol
    ``priming``   1                     0
    ``iterating`` γ        cell 0       θ[c - 1]
    ``searching`` α^-c                  0
    ============= ======== ============ ==========

    Priming moves the syndromes down a cell, puts a 1 on top, and copies all to θ. The search steps
    the locator by α^(3δ + 1) more, which leaves Forney's formula a plain quotient. For that,
    ``weight`` sums the evaluator, and is then multiplied by the divisor's powers 2, 4, ... 2^(m-1).
    """

    def __init__(self, code: ReedSolomonCode | PerLevel[ReedSolomonCode]) -> None:
        self._codes = nested_codes(code)
        code = self._codes.highest
        self._field, self._power = code.field, gf.Constants(code.field, code.alpha).power
        symbols = stream.Signature(code.field.bits)
        super().__init__(
            {"i": In(symbols), "o": Out(symbols)},
            deepest_memory=max(3 * code.errors + 1, code.dimension),
        )

    def _build(self, m: Module) -> None:
        time = Schedule(m, self._codes, self)
        scale = Signal(self._field.bits, init=1)
        cell = Signal(self._field.bits)
        weight = Signal(self._field.bits)
        other = Signal(self._field.bits)
        product = delay(m, unreduced(m, (scale, cell), (weight, other)), "product")
        result = named(m, reduced(self._field, product), "result")

        lengthen = self._decide(m, time, cell)
        stored = self._row(m, time, "cells", result, time.writing)
        theta = self._row(m, time, "thetas", delay(m, cell, "above"), time.writing & lengthen)
        m.d.sync += cell.eq(gate(~time.blank, stored) | time.priming & time.has_top)
        self._drive_scale(m, time, scale, weight, lengthen)
        self._drive_weight(m, time, weight, cell, result)

        divisor_power, is_root = self._locate(m, time, cell)
        factor = Mux(time.iterating, delay(m, theta, "theta", reset=True), divisor_power)
        with m.If(time.priming | time.searching & ~time.squaring):
            m.d.sync += other.eq(0)
        with m.Elif(~time.gathering | self.i.ready):
            m.d.sync += other.eq(Mux(time.gathering, self.i.payload, factor))
        self._correct(m, time, other, gate(is_root, result))

    def _row(self, m: Module, time: Schedule, name: str, value: Value, enable: Value) -> Value:
        """A memory with a word for each cell. Returns the one that the pass has come to."""
        write, read = asynchronous_ram(m, name, shape=len(value), depth=1 << len(time.target))
        m.d.comb += [
            write.addr.eq(time.target),
            write.data.eq(value),
            write.en.eq(enable | self.wipe),
            read.addr.eq(time.clock),
        ]
        return read.data

    def _decide(self, m: Module, time: Schedule, cell: Value) -> Value:
        """Whether the pass lengthens the locator. γ and the slack follow as the next one begins."""
        lengthen = Signal()
        slack = Signal(signed(self._codes.highest.parity.bit_length() + 1), reset_less=True)
        with m.If(time.has_first):
            m.d.sync += lengthen.eq(time.priming | cell.any() & (slack >= 0))
        with m.If(~time.iterating):
            m.d.sync += slack.eq(-1)
        with m.Elif(time.begins):
            m.d.sync += slack.eq(Mux(lengthen, ~slack, slack + 1))
        return lengthen

    def _drive_scale(
        self, m: Module, time: Schedule, scale: Signal, weight: Value, lengthen: Value
    ) -> None:
        for_locator = self._codes.now(lambda code: self._power(code.parity + 1))
        stepped = Mux(time.turns, for_locator, scaled(self._field, scale, self._power(-1)))
        with m.If(time.begins & ~time.iterating):
            m.d.sync += scale.eq(1)
        with m.Elif(~time.solving | time.begins & lengthen):
            m.d.sync += scale.eq(Mux(time.iterating, weight, stepped))

    def _drive_weight(
        self, m: Module, time: Schedule, weight: Signal, cell: Value, result: Value
    ) -> None:
        stepped = self._codes.now(
            lambda code: scaled(self._field, weight, self._power(code.dimension - 1))
        )
        with m.If(time.begins):
            m.d.sync += weight.eq(time.gathering | time.priming)
        with m.Elif(time.gathering | time.absorbing | time.dividing):
            summed = Mux(time.dividing, result, weight ^ cell)
            m.d.sync += weight.eq(Mux(time.gathering, stepped, summed))

    def _locate(self, m: Module, time: Schedule, cell: Value) -> tuple[Value, Value]:
        """Sum the locator's even and odd terms. Returns the divisor's powers, and if it is a root.

        The two sums change places in each cycle. At a root they are equal, so either can divide.
        """
        ahead = Signal(self._field.bits, reset_less=True)
        behind = Signal(self._field.bits, reset_less=True)
        is_root = Signal(reset_less=True)
        squared = gf.square(self._field, behind)
        following = named(m, Mux(time.squaring, squared, behind ^ cell), "following")
        m.d.sync += [
            ahead.eq(gate(time.locating, following)),
            behind.eq(gate(time.locating, ahead)),
        ]
        with m.If(~time.dividing):
            m.d.sync += is_root.eq(ahead == behind)
        return following, is_root

    def _correct(self, m: Module, time: Schedule, symbol: Value, error: Value) -> None:
        """Keep the latest symbols, which are the message, and give each with its error removed."""
        depth = 1 << address_bits(self._codes.highest.dimension)
        write, read = asynchronous_ram(m, "message", shape=len(symbol), depth=depth)
        m.d.comb += [
            write.addr.eq(time.position),
            write.data.eq(symbol),
            write.en.eq(time.gathering),
            read.addr.eq(time.position),
        ]
        with m.If(time.dividing & time.ends):
            m.d.sync += self.o.payload.eq(read.data ^ error)
