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
    """The product of two elements of GF(2^m).

    Model: ``spec.Field.multiply``.
    Proofs: ``field/multiplier/*``, ``field/whole-multiplier``.
    Latency, input to output: ``1`` cycle.
    Throughput: a product a cycle.

    Parameters
    ----------
    field : Field
        GF(2^m).

    Attributes
    ----------
    i : In(stream), secret
        The factors ``a`` and ``b``, of m bits each. Ready unless ``o`` is stalled.
    o : Out(stream), secret
        a · b, of m bits. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    """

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
    """The inverse of an element of GF(2^m), and zero for zero.

    Model: ``spec.Field.inverse``.
    Proofs: ``field/inverter/*``, ``field/whole-inverter``.
    Latency, input to output: ``latency`` cycles.
    Throughput: an inverse a cycle.

    Parameters
    ----------
    field : Field
        GF(2^m), with m at least 2.
    tag_bits : int
        Bits of a tag that travels along with each value.

    Attributes
    ----------
    i : In(stream), secret
        ``value``, of m bits, and ``tag``. Ready unless ``o`` is stalled.
    o : Out(stream), secret
        The inverse in ``value``, with its ``tag``. May stall, which holds the whole pipeline.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    latency : int
        Two cycles for each product of the chain, and one more: 11 for m = 12, and 9 for m = 13.

    Notes
    -----
    The inverse is the power q - 2, by Itoh and Tsujii's chain: five products for m = 12, and four
    for m = 13.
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
