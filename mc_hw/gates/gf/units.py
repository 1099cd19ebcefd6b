"""Products and inverses in GF(2^m), one a cycle."""

from amaranth import Cat, Module
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ...spec import Field
from ..prim.logic import Pipeline
from ..prim.wipe import Wipeable
from . import arithmetic as gf


class FieldMultiplier(Wipeable):
    """Gives ``a · b`` for each pair, one a cycle and a cycle later."""

    def __init__(self, field: Field) -> None:
        self._field = field
        pair = data.StructLayout({"a": field.bits, "b": field.bits})
        super().__init__({"i": In(stream.Signature(pair)), "o": Out(stream.Signature(field.bits))})

    def _build(self, m: Module) -> None:
        pipe = Pipeline(m, self.o)
        product = gf.multiply(m, self._field, self.i.p.a, self.i.p.b)
        m.d.comb += [
            self.i.ready.eq(pipe.advance),
            self.o.valid.eq(pipe.control(self.i.valid, "valid")),
            self.o.payload.eq(pipe.data(product, "result")),
        ]


class FieldInverter(Wipeable):
    """Gives 1 / ``value``, and zero for zero: one a cycle, ``latency`` cycles later.

    ``tag``, of ``tag_bits``, travels along. The inverse is the power q - 2, by Itoh and Tsujii's
    chain: five products for m = 12, and four for m = 13.
    """

    def __init__(self, field: Field, *, tag_bits: int = 0) -> None:
        check_range("the bits of the field", field.bits, 2)
        check_range("tag_bits", tag_bits, 0)
        self._field = field
        # Each link doubles the number of ones in the exponent, or adds one.
        self._doubles = [
            d for bit in f"{field.bits - 1:b}"[1:] for d in [True, False][: 1 + int(bit)]
        ]
        self.latency = 2 * len(self._doubles) + 1
        word = stream.Signature(data.StructLayout({"value": field.bits, "tag": tag_bits}))
        super().__init__({"i": In(word), "o": Out(word)})

    def _build(self, m: Module) -> None:
        field, pipe = self._field, Pipeline(m, self.o)
        base = power = self.i.p.value
        ones = 1
        for link, doubles in enumerate(self._doubles):
            gained = ones if doubles else 1
            raised = pipe.data(gf.square(field, power, gained), f"raised{link}")
            factor = pipe.data(power if doubles else base, f"factor{link}")
            power = pipe.data(gf.multiply(m, field, raised, factor), f"power{link}")
            base, ones = pipe.data(base, f"base{link}", 2), ones + gained
        inverse = pipe.data(gf.square(field, power), "inverse")
        m.d.comb += [
            self.i.ready.eq(pipe.advance),
            self.o.valid.eq(pipe.control(self.i.valid, "valid", self.latency)),
            self.o.payload.eq(Cat(inverse, pipe.data(self.i.p.tag, "tag", self.latency))),
        ]
