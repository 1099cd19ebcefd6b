"""A polynomial's values on the whole field."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from .._checks import check_range
from ..spec import Field
from . import _field as gf
from ._logic import Pipeline, clear_on, count_up, gate
from ._streams import transfer
from ._wipe import Wipeable

_GROUP = 36  # two levels of LUTs


class PolynomialEvaluator(Wipeable):
    """Takes the low coefficients of a monic polynomial of ``degree``, the constant one first.

    It then gives each ``point`` of the field with the ``value`` there, one a cycle, in a fixed
    order that ends with zero. This is Chien's search: from one power of a generator to the next,
    each term is multiplied by a constant, which costs a quarter of a general product.
    """

    def __init__(self, field: Field, *, degree: int) -> None:
        check_range("degree", degree, 1)
        self._constants, self._degree = gf.primitive(field), degree
        result = data.StructLayout({"point": field.bits, "value": field.bits, "last": 1})
        super().__init__(
            {"i": In(stream.Signature(field.bits)), "o": Out(stream.Signature(result))}
        )

    def _build(self, m: Module) -> None:
        constants, degree, pipe = self._constants, self._degree, Pipeline(m, self.o)
        field = constants.field
        scanning = Signal()
        m.d.comb += self.i.ready.eq(~scanning)
        _, final_coefficient = count_up(m, degree, transfer(self.i), "loaded")
        step = scanning & pipe.advance
        _, at_zero = count_up(m, 1 << field.bits, step, "scanned")
        with m.If(transfer(self.i) & final_coefficient):
            m.d.sync += scanning.eq(1)
        with m.If(step & at_zero):
            m.d.sync += scanning.eq(0)

        terms = gf.plane_registers(field, degree, "term", reset=False)
        scaled = gf.scale(field, terms, [constants.power(j) for j in range(degree)])
        with m.If(transfer(self.i) | step):
            for term, new, shifted in zip(terms, scaled, gf.shift_in(terms, self.i.p), strict=True):
                m.d.sync += term.eq(Mux(scanning, new, shifted))
        clear_on(m, self.wipe, terms)
        point, leading = (Signal(field.bits, name=name, init=1) for name in ("point", "leading"))
        with m.If(step & ~at_zero):
            for power, exponent in ((point, 1), (leading, degree)):
                m.d.sync += power.eq(Cat(gf.scale(field, list(power), [constants.power(exponent)])))

        value = pipe.data(gate(~at_zero, leading) ^ gf.element(terms, 0), "outer")
        zero = pipe.control(at_zero, "zero")
        for start in range(1, degree, _GROUP):
            group = Cat(term[start : start + _GROUP].xor() for term in terms)
            value ^= gate(~zero, pipe.data(group, f"group{start // _GROUP}"))
        points = pipe.data(gate(~at_zero, point), "points", 2)
        m.d.comb += [
            self.o.valid.eq(pipe.control(scanning, "valid", 2)),
            self.o.payload.eq(Cat(points, pipe.data(value, "value"), pipe.control(zero, "last"))),
        ]
