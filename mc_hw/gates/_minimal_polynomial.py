"""The Goppa polynomial, by way of a linear recurrence."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..spec import Field
from . import _field as gf
from ._logic import clear_on, count_up, delay
from ._streams import element_stream, transfer
from ._wipe import Wipeable


class PowerSequence(Wipeable):
    """Takes the t coefficients of β in GF(q)[y] / F(y), and gives the constant ones of β^j, j < 2t.

    F is irreducible, so the shortest recurrence of that sequence is β's minimal polynomial:
    Berlekamp-Massey finds it without a linear system. ``extension`` is F without its y^t, as pairs
    of degree and coefficient. A power takes t + 3 cycles.
    """

    def __init__(self, field: Field, *, t: int, extension: Sequence[tuple[int, int]]) -> None:
        self._field, self._t = field, t
        self._tail = [dict(extension).get(degree, 0) for degree in range(t)]
        super().__init__(
            {"i": In(stream.Signature(field.bits)), "o": Out(element_stream(field.bits))}
        )

    def _build(self, m: Module) -> None:
        field, t = self._field, self._t
        beta, power, product = (
            gf.plane_registers(field, t, name, reset=False) for name in ("beta", "power", "product")
        )
        loading = Signal(init=1)
        shifting = Signal()
        _, final_coefficient = count_up(m, t, transfer(self.i), "loaded")
        _, final_shift = count_up(m, t, shifting, "shifted")
        _, final_power = count_up(m, 2 * t, transfer(self.o), "sent")
        multiplied = delay(m, final_shift, "multiplied", 2, reset=True)
        m.d.comb += [
            self.i.ready.eq(loading),
            self.o.payload.eq(Cat(gf.element(power, 0), final_power)),
        ]
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), shifting.eq(~final_power), loading.eq(final_power)]
        with m.If(final_shift):
            m.d.sync += shifting.eq(0)
        with m.If((transfer(self.i) & final_coefficient) | multiplied):
            m.d.sync += [loading.eq(0), self.o.valid.eq(1)]

        # Horner's rule: product ← product · y + (the power's next coefficient) · β.
        scaled = gf.times(m, gf.multiples(m, field, gf.element(power, t - 1), "scalar"), beta)
        overflow = gf.spread(field, gf.element(product, t - 1), self._tail)
        m.d.sync += gf.assign(product, gf.add([plane << 1 for plane in product], overflow, scaled))
        clear_on(m, ~delay(m, shifting, "adding", reset=True), product)
        with m.If(transfer(self.i)):
            m.d.sync += gf.assign(beta, gf.shift_in(beta, self.i.payload))
        clear_on(m, self.wipe, beta)
        with m.If(multiplied):
            m.d.sync += gf.assign(power, product)
        with m.Elif(shifting):
            m.d.sync += gf.assign(power, [plane << 1 for plane in power])
        with m.If(loading):
            m.d.sync += gf.assign(power, [Const(bit == 0) for bit in range(field.bits)])
