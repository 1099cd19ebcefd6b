"""A polynomial's roots, at several points in a cycle."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec import Field
from ..gf import arithmetic as gf
from ..prim.logic import ceil_div, clear_on, count_up, delay, gate, select
from ..prim.sieve import flags_layout
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .evaluator import value_layout
from .lanes import lanes_for


class WideEvaluator(Wipeable):
    """Chien's search with 15 lanes if 4 divides m, and otherwise with 6.

    Model: ``spec.mceliece.evaluate``.
    Proofs: ``wide-evaluator/*``.

    Parameters
    ----------
    field : Field
        GF(2^m), with m at least 3.
    degree : int
        Degree of the monic polynomial.

    Attributes
    ----------
    i : In(stream), secret
        The ``degree`` low coefficients, the constant one first. Not ready while it scans the field.
    search : In(1), public
        Whether a scan is for ``zeros`` or for ``o``. It holds until the last word of either.
    zeros : Out(stream), secret
        A word a cycle. Bit p of ``flags`` says that ``tag`` times ``offsets[p]`` is a root. Each
        element has one bit, and zero comes ``last``.
    o : Out(stream), secret
        A ``point`` and its ``value`` in each cycle. A few points may come twice; zero is ``last``.
    offsets : list[int]
        Field elements, one for each lane.
    """

    def __init__(self, field: Field, *, degree: int) -> None:
        self._constants, self._degree = gf.primitive(field), degree
        self._lanes = lanes = lanes_for(field)
        self._steps = ceil_div((1 << field.bits) - 1, lanes.count)
        self.offsets = [self._constants.power(lanes.ratio * lane) for lane in range(lanes.count)]
        zeros = flags_layout(lanes.count, field.bits)
        super().__init__(
            {
                "i": In(stream.Signature(field.bits)),
                "search": In(1),
                "zeros": Out(stream.Signature(zeros, always_ready=True)),
                "o": Out(stream.Signature(value_layout(field.bits), always_ready=True)),
            }
        )

    def _build(self, m: Module) -> None:
        lanes, bits = self._lanes, self._constants.field.bits
        scanning = Signal()
        step = Signal()
        _, final_coefficient = count_up(m, self._degree, transfer(self.i), "loaded")
        at_zero = Signal()
        _, final_step = count_up(m, self._steps, step & ~at_zero, "scanned")
        lane, final_lane = count_up(m, lanes.count, scanning & ~self.search & ~at_zero, "lane")
        m.d.comb += [
            self.i.ready.eq(~scanning),
            step.eq(scanning & (self.search | final_lane | at_zero)),
        ]
        with m.If(transfer(self.i) & final_coefficient):
            m.d.sync += scanning.eq(1)
        with m.If(step):
            m.d.sync += [scanning.eq(~at_zero), at_zero.eq(final_step & ~at_zero)]

        terms = self._terms(m, scanning, step, to_zero=step & final_step & ~at_zero)
        values, lag = lanes.values(m, terms), 1 + lanes.latency
        fresh = (1 << bits) - 1 - lanes.count * (self._steps - 1)
        wanted = Mux(at_zero, 1, Mux(final_step, (1 << fresh) - 1, (1 << lanes.count) - 1))
        flags = Cat(value == 0 for value in values) & delay(m, wanted, "wanted", lag)
        point = delay(m, gate(~at_zero, self._point(m, scanning, step)), "points", lag + 1)
        valid = delay(m, scanning, "valid", lag + 1, reset=True)
        last = delay(m, at_zero, "last", lag + 1, reset=True)
        chosen = delay(m, select(delay(m, lane, "chosen_lane", lag), values), "chosen")
        word = delay(m, Cat(point, lanes.basis.leave(chosen), last), "word")
        m.d.comb += [
            self.zeros.valid.eq(valid & self.search),
            self.zeros.payload.eq(Cat(delay(m, flags, "flags"), point, last)),
            self.o.valid.eq(delay(m, valid & ~self.search, "giving", reset=True)),
            self.o.payload.eq(word),
        ]

    def _terms(self, m: Module, scanning: Value, step: Value, *, to_zero: Value) -> gf.Planes:
        """The polynomial's terms at the point of the cycle before, the leading one included."""
        basis, degree = self._lanes.basis, self._degree
        terms = gf.plane_registers(self._constants.field, degree + 1, "term", reset=False)
        incoming = delay(m, basis.enter(self.i.payload), "incoming")
        shifted = [
            Cat(plane[1:degree], incoming[bit], basis.coordinates[1] >> bit & 1)
            for bit, plane in enumerate(terms)
        ]
        scaled = basis.scale(terms, [self._lanes.stride * j for j in range(degree + 1)])
        scaling = delay(m, scanning, "scaling", reset=True)
        with m.If(delay(m, step | transfer(self.i), "moving", reset=True)):
            pairs = zip(scaled, shifted, strict=True)
            m.d.sync += gf.assign(terms, [Mux(scaling, *pair) for pair in pairs])
        vanishing = delay(m, to_zero | self.wipe, "vanishing")
        clear_on(m, vanishing, [plane[1:] for plane in terms])
        clear_on(m, self.wipe, [plane[0] for plane in terms])
        return terms

    def _point(self, m: Module, scanning: Value, step: Value) -> Value:
        """The point of the lane in turn, which in a search is lane 0."""
        constants, lanes = self._constants, self._lanes

        def times(exponent: int, element: Value) -> Value:
            return Cat(gf.scale(constants.field, list(element), [constants.power(exponent)]))

        base = Signal(constants.field.bits, name="base", init=constants.power(lanes.first))
        point = Signal.like(base, name="point")
        m.d.sync += point.eq(times(lanes.ratio, point))
        with m.If(step):
            m.d.sync += [each.eq(times(lanes.stride, base)) for each in (base, point)]
        with m.If(~scanning):
            m.d.sync += [base.eq(base.init), point.eq(base.init)]
        return point
