"""Columns of a Goppa code's parity-check matrix, and their sum."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from .._checks import check_choice, check_range
from ..spec import Field
from . import _field as gf
from ._logic import clear_on, count_up, delay, gate, named
from ._streams import element_stream, transfer
from ._wipe import Wipeable


def column_members(field: Field, t: int) -> dict[str, object]:
    point = data.StructLayout({"point": field.bits, "weight": field.bits})
    return {
        "probe": In(stream.Signature(point, always_ready=True)),
        "column": Out(stream.Signature(field.bits * t, always_ready=True)),
    }


class Powers(Wipeable):
    """For each ``probe``, the ``column`` weight · point^j for j < t, ``latency`` cycles later.

    Bit b of element j is bit b·t + j. Each level doubles the column by multiplying it by one
    scalar, which costs a third less than products of unrelated elements would.
    """

    def __init__(self, field: Field, t: int) -> None:
        self._field, self._t = field, t
        self.latency = (t - 1).bit_length() + 1
        super().__init__(column_members(field, t))

    def _build(self, m: Module) -> None:
        field, scalar = self._field, self.probe.p.point
        planes: gf.Planes = list(delay(m, self.probe.p.weight, "weight"))
        for level in range(self.latency - 1):
            matrix = gf.multiples(m, field, scalar, f"scalar{level}_")
            higher = gf.times(m, matrix, [plane[: self._t - (1 << level)] for plane in planes])
            planes = [
                delay(m, Cat(low, high), f"level{level}_{bit}")
                for bit, (low, high) in enumerate(zip(planes, higher, strict=True))
            ]
            scalar = gf.square(field, matrix[0])
        m.d.comb += [
            self.column.valid.eq(delay(m, self.probe.valid, "valid", self.latency, reset=True)),
            self.column.payload.eq(Cat(planes)),
        ]


class DoubleSyndrome(Wipeable):
    """For each j < 2t, the sum of weight² · point^j over the words of ``i`` up to ``last``.

    With the weights 1 / g(point) that is the syndrome for g². A point takes two cycles; then ``o``
    gives a sum a cycle. If the last word has ``hold`` set, the next run adds to these sums.

    With ``lends``, the t multipliers also serve others: between runs, each word of ``probe`` gives
    a ``column``, in which bit b of weight · point^j is bit b·t + j.
    """

    def __init__(self, field: Field, *, t: int, lends: bool = False) -> None:
        check_range("t", t, 2)
        check_choice("lends", lends, (True, False))
        self._field, self._t, self._lends = field, t, lends
        word = data.StructLayout({"point": field.bits, "weight": field.bits, "last": 1, "hold": 1})
        super().__init__(
            {
                "i": In(stream.Signature(word)),
                "o": Out(element_stream(field.bits)),
                **(column_members(field, t) if lends else {}),
            }
        )

    def _build(self, m: Module) -> None:
        field, i = self._field, self.i
        powers = self._add(m, "powers", Powers(field, self._t))
        listening = Signal(init=1)
        resting = delay(m, transfer(i), "resting", reset=True)
        m.d.comb += i.ready.eq(listening & ~resting)

        # The even sums are those of (point², weight²); the odd ones have weight² · point.
        point = delay(m, i.p.point, "point")
        weight = delay(m, gf.square(field, i.p.weight), "weight")
        odd_weight = delay(m, gf.multiply(m, field, weight, point), "odd_weight")
        probe = Signal(2 * field.bits, reset_less=True)
        with m.If(resting):
            m.d.sync += probe.eq(Cat(gf.square(field, point), weight))
        with m.Else():
            m.d.sync += probe[field.bits :].eq(odd_weight)
        clear_on(m, self.wipe, [probe])
        even = delay(m, resting, "even", reset=True)
        own = named(m, even | delay(m, even, "odd", reset=True), "own")
        m.d.comb += powers.probe.payload.eq(probe)
        if self._lends:
            with m.If(~own):
                m.d.comb += powers.probe.payload.eq(self.probe.payload)
            m.d.comb += [
                powers.probe.valid.eq(self.probe.valid),
                self.column.valid.eq(powers.column.valid),
                self.column.payload.eq(powers.column.payload),
            ]

        hold = Signal()
        ends = transfer(i) & i.p.last
        with m.If(ends):
            m.d.sync += [listening.eq(0), hold.eq(i.p.hold)]
        with m.If(delay(m, ends, "summed", powers.latency + 3, reset=True)):
            m.d.sync += self.o.valid.eq(1)
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += [self.o.valid.eq(0), listening.eq(1)]
        adding = delay(m, own, "adding", powers.latency, reset=True)
        self._accumulate(m, powers.column.payload, adding, hold)

    def _accumulate(self, m: Module, column: Value, adding: Value, hold: Value) -> None:
        """The even and the odd sums take turns at the front, both when added to and when sent."""
        front, back = (
            gf.plane_registers(self._field, self._t, name, reset=False)
            for name in ("front", "back")
        )
        first = gf.element(front, 0)
        rotated = gf.shift_in(front, gate(hold, first))
        with m.If(adding | transfer(self.o)):
            for bit, plane in enumerate(front):
                added = plane ^ column.word_select(bit, self._t)
                m.d.sync += [
                    plane.eq(back[bit]),
                    back[bit].eq(Mux(self.o.valid, rotated[bit], added)),
                ]
        clear_on(m, self.wipe, [*front, *back])
        _, final = count_up(m, 2 * self._t, transfer(self.o), "sent")
        m.d.comb += self.o.payload.eq(Cat(first, final))
