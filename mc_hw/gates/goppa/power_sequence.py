"""The Goppa polynomial, by way of a linear recurrence."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec import Field
from ..gf import arithmetic as gf
from ..gf.folded_vector import FoldedVector
from ..prim.logic import clear_on, count_up, delay, gate
from ..prim.streams import element_stream, transfer
from ..prim.wipe import Wipeable


class PowerSequence(Wipeable):
    """Takes the t coefficients of β in GF(q)[y] / F(y), and gives the constant ones of β^j, j < 2t.

    F is irreducible, so the shortest recurrence of that sequence is β's minimal polynomial:
    Berlekamp-Massey finds it without a linear system. ``extension`` is F without its y^t, as pairs
    of degree and coefficient. A power takes t · ``folds`` + 4 cycles.

    Proofs: ``power-sequence/*``.
    """

    def __init__(
        self, field: Field, *, t: int, extension: Sequence[tuple[int, int]], folds: int = 1
    ) -> None:
        self._field, self._t, self._tail, self._folds = field, t, dict(extension), min(folds, t)
        super().__init__(
            {"i": In(stream.Signature(field.bits)), "o": Out(element_stream(field.bits))}
        )

    def _build(self, m: Module) -> None:
        field, t, folds = self._field, self._t, self._folds
        beta, product = (FoldedVector(field, t, folds, name) for name in ("beta", "product"))
        power = gf.plane_registers(field, t, "power", reset=False)
        loading = Signal(init=1)
        shifting = Signal()
        loads, shifted, loaded = beta.loader(m, self.i, loading)
        chunk, final_chunk = count_up(m, folds, shifting, "chunk")
        index, final_shift = count_up(m, t, shifting & final_chunk, "shifted")
        _, final_power = count_up(m, 2 * t, transfer(self.o), "sent")
        multiplied = delay(m, final_shift & final_chunk, "multiplied", 3, reset=True)
        m.d.comb += self.o.payload.eq(Cat(gf.element(power, 0), final_power))
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), shifting.eq(~final_power), loading.eq(final_power)]
        with m.If(final_shift & final_chunk):
            m.d.sync += shifting.eq(0)
        with m.If(loaded | multiplied):
            m.d.sync += [loading.eq(0), self.o.valid.eq(1)]

        # Horner's rule: product ← product · y + (the power's next coefficient) · β.
        picked = delay(m, Cat(plane[::-1].bit_select(index, 1) for plane in power), "picked")
        scaled = gf.times(m, gf.multiples(m, field, picked, "scalar"), beta.front)
        adding = delay(m, shifting, "adding", 2, reset=True)
        raised = self._times_y(m, product, delay(m, chunk, "added_chunk", 2))
        m.d.sync += product.turn(gf.add(raised, scaled))
        clear_on(m, ~adding, product.registers)
        with m.If(loads | adding if folds > 1 else loads):
            kept = [Mux(loading, *new) for new in zip(shifted, beta.front, strict=True)]
            m.d.sync += beta.turn(kept if folds > 1 else shifted)
        clear_on(m, self.wipe, beta.registers)
        with m.If(multiplied):
            elements = [product.element(j) for j in range(t)]
            m.d.sync += gf.assign(power, [gf.element(elements, b) for b in range(field.bits)])
        with m.If(loading):
            m.d.sync += gf.assign(power, [Const(bit == 0) for bit in range(field.bits)])

    def _times_y(self, m: Module, vector: FoldedVector, chunk: Value) -> gf.Planes:
        """A ``chunk`` of the vector times y mod F, as the ring comes round to it."""
        top, below = vector.element(self._t - 1), [plane << 1 for plane in vector.back]
        if self._folds > 1:
            with m.If(chunk == 0):
                held = delay(m, top, "top", reset=True)
            top = Mux(chunk == 0, top, held)
            passed = [delay(m, plane, f"passed{b}") for b, plane in enumerate(vector.front)]
            below = [Mux(chunk == 0, *pair) for pair in zip(below, passed, strict=True)]
        for number in {degree % self._folds for degree in self._tail}:
            factors = [self._tail.get(j, 0) for j in range(number, vector.size, self._folds)]
            due = gate(chunk == number, top) if self._folds > 1 else top
            below = list(gf.add(below, gf.spread(self._field, due, factors)))
        return below
