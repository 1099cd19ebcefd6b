"""The Reed-Solomon encoder that works with one multiplier."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec.hqc import ReedSolomonCode
from ..gf.arithmetic import Constants
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate
from ..prim.ram import asynchronous_ram
from ..prim.streams import transfer
from ..prim.wipe import Wipeable, address_bits
from .rs_shared import Sweep, generator, nested_codes, reduced, unreduced


class SerialReedSolomonEncoder(Wipeable):
    """As ``ReedSolomonEncoder``, with one product a cycle and k symbols of LUT-RAM.

    k is ``code.dimension``.

    Model: ``spec.hqc.rs_encode``.
    Proofs: ``kem/*``.
    Latency, last input to first output: ``(k + 1) * (k + 3) + 1`` cycles.
    Throughput: it takes a symbol every 2 cycles, and gives one every k + 3.

    Parameters
    ----------
    code : ReedSolomonCode
        The code, such as ``hqc.HQC_1.rs``, or one for each level.

    Attributes
    ----------
    i : In(stream), secret
        k symbols of ``code.field.bits`` bits. Not ready again until the codeword has left.
    o : Out(stream), secret
        ``code.length`` symbols: the parity, then the message. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The codeword is q·g, where g is the generator and q is m·X^2δ div g. Its one operation is to
    find the coefficient of X^(2δ + ``place``) in g times the polynomial in its memory. After
    ``loading`` that is m. While ``dividing``, the coefficients replace its terms from the highest
    down, which makes it q. Then they are the codeword.
    """

    def __init__(self, code: ReedSolomonCode | PerLevel[ReedSolomonCode]) -> None:
        self._codes = nested_codes(code)
        code = self._codes.highest
        self._field, self._constants = code.field, Constants(code.field, code.alpha)
        symbols = stream.Signature(code.field.bits)
        super().__init__({"i": In(symbols), "o": Out(symbols)}, deepest_memory=code.dimension)

    def _build(self, m: Module) -> None:
        code = self._codes.highest
        loading = Signal(init=1)
        dividing = Signal()
        summing = Signal()
        storing = Signal()
        # It goes below zero for the parity, and wraps round without meeting another of g's terms.
        place = Signal(address_bits(code.length + code.dimension - 1), reset_less=True)
        term, is_last_term = count_up(m, self._codes.map(lambda c: c.dimension), summing, "term")

        write, read = asynchronous_ram(
            m, "terms", shape=self._field.bits, depth=1 << address_bits(code.dimension)
        )
        m.d.comb += [
            write.addr.eq(place),
            write.data.eq(self.o.payload),
            write.en.eq(storing | self.wipe),
            read.addr.eq(term),
        ]
        coefficient = self._sum(m, summing, read.data, (place - term)[: len(place)])
        summed = delay(m, summing & is_last_term, "summed", 2, reset=True)

        closing = Signal()
        final = gate(~dividing, self._codes.now(lambda c: c.dimension - 1))
        with m.If(self.i.ready | summed):
            m.d.sync += [
                self.o.payload.eq(Mux(loading, self.i.payload, coefficient)),
                closing.eq(place == final),
            ]

        sweep = Sweep(m, self.wipe)
        steps = storing | transfer(self.o)
        finishes = transfer(self.o) & closing
        listens = Mux(loading, storing & ~closing, finishes)
        with m.If(steps & closing):
            m.d.sync += [loading.eq(~loading & ~dividing), dividing.eq(loading)]
        m.d.sync += [
            self.i.ready.eq(sweep.is_over | listens | self.i.ready & ~self.i.valid),
            summing.eq(steps & ~listens | summing & ~is_last_term),
            storing.eq(transfer(self.i) | summed & dividing),
            self.o.valid.eq(summed & ~dividing | self.o.valid & ~self.o.ready),
        ]

        lowest = self._codes.now(lambda c: -c.parity % (1 << len(place)))
        moved = place + Mux(dividing & ~self.wipe, -1, 1)
        sweep.count(
            place,
            step=steps & ~(loading & closing),
            clear=finishes,
            to=Mux(dividing & closing & ~self.wipe, lowest, moved),
        )

    def _sum(self, m: Module, summing: Value, term: Value, degree: Value) -> Value:
        """Σ term·g[2δ + degree], in the third cycle after the last term."""
        factor = self._codes.now(lambda code: self._generator_term(code, degree))
        pair = delay(m, term, "operand"), delay(m, gate(summing, factor), "factor")
        adding = delay(m, summing, "adding", reset=True)
        total = Signal(2 * self._field.bits - 1, reset_less=True)
        m.d.sync += total.eq(gate(adding, total ^ unreduced(m, pair)))
        return reduced(self._field, total)

    def _generator_term(self, code: ReedSolomonCode, degree: Value) -> Value:
        size = 1 << len(degree)
        terms = list(enumerate(generator(self._constants, code), -code.parity))
        planes = [
            Const(sum((term >> bit & 1) << place % size for place, term in terms), size)
            for bit in range(self._field.bits)
        ]
        return Cat(plane.bit_select(degree, 1) for plane in planes)
