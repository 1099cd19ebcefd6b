"""A polynomial's values on the whole field."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ...spec import Field
from ..gf import arithmetic as gf
from ..gf.folded_vector import FOLDS, FoldedVector
from ..prim.logic import Pipeline, clear_on, count_up, gate
from ..prim.wipe import Wipeable

_GROUP = 36  # two levels of LUTs


def value_layout(bits: int) -> data.StructLayout:
    return data.StructLayout({"point": bits, "value": bits, "last": 1})


class PolynomialEvaluator(Wipeable):
    """Chien's search: a monic polynomial's value at every element of GF(2^m).

    Model: ``spec.mceliece.evaluate``.
    Proofs: ``evaluator/*``.
    Latency, last input to first output: ``-degree % folds + folds + 2`` cycles.
    Throughput: a coefficient a cycle, and then a value every ``folds`` cycles.

    Parameters
    ----------
    field : Field
        GF(2^m).
    degree : int
        Degree of the polynomial, at least 1.
    folds : int
        1, 2, 4 or 8. A cycle handles ``degree / folds`` terms.

    Attributes
    ----------
    i : In(stream), secret
        The ``degree`` low coefficients, of m bits each, the constant one first. Not ready while it
        scans the field.
    o : Out(stream), secret
        Each ``point`` of the field with the ``value`` there, in a fixed order that ends with zero
        and ``last``. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    From one power of a generator to the next, each term is multiplied by a constant, which costs a
    quarter of a general product.
    """

    def __init__(self, field: Field, *, degree: int, folds: int = 1) -> None:
        check_range("degree", degree, 1)
        check_choice("folds", folds, FOLDS)
        self._constants, self._degree, self._folds = gf.primitive(field), degree, folds
        super().__init__(
            {
                "i": In(stream.Signature(field.bits)),
                "o": Out(stream.Signature(value_layout(field.bits))),
            }
        )

    def _build(self, m: Module) -> None:
        constants, folds, pipe = self._constants, self._folds, Pipeline(m, self.o)
        field = constants.field
        terms = FoldedVector(field, self._degree, folds, "term")
        scanning = Signal()
        loads, shifted, loaded = terms.loader(m, self.i, ~scanning)
        step = scanning & pipe.advance
        chunk, final_chunk = count_up(m, folds, step, "chunk")
        _, at_zero = count_up(m, 1 << field.bits, step & final_chunk, "scanned")
        with m.If(loaded):
            m.d.sync += scanning.eq(1)
        with m.If(step & final_chunk & at_zero):
            m.d.sync += scanning.eq(0)

        # All chunks get the powers of the last. Horner's rule in 1 / point corrects the others.
        factors = [constants.power(j) for j in range(folds - 1, terms.size, folds)]
        scaled = gf.scale(field, terms.front, factors)
        with m.If(loads | step):
            m.d.sync += terms.turn(
                [Mux(scanning, *new) for new in zip(scaled, shifted, strict=True)]
            )
        clear_on(m, self.wipe, terms.registers)
        moves = step & final_chunk & ~at_zero
        point = self._power(m, 1, moves, "point")
        leading = self._power(m, self._degree, moves, "leading")

        constant = gate(~at_zero | (chunk == 0), terms.element(0))
        total = pipe.data(gate(~at_zero & final_chunk, leading) ^ constant, "outer")
        zero = pipe.control(at_zero, "zero")
        for start in range(1, terms.lanes, _GROUP):
            group = Cat(term[start : start + _GROUP].xor() for term in terms.front)
            total ^= gate(~zero, pipe.data(group, f"group{start // _GROUP}"))
        value = Signal(field.bits)
        if folds > 1:
            inverse = pipe.data(gate(chunk != 0, self._power(m, -1, moves, "inverse")), "divisor")
            total ^= gf.multiply(m, field, value, inverse)
        with m.If(pipe.advance):
            m.d.sync += value.eq(total)
        points = pipe.data(gate(~at_zero, point), "points", 2)
        m.d.comb += [
            self.o.valid.eq(pipe.control(scanning & final_chunk, "valid", 2)),
            self.o.payload.eq(Cat(points, value, pipe.control(zero, "last"))),
        ]

    def _power(self, m: Module, exponent: int, moves: Value, name: str) -> Signal:
        """The current point to the power ``exponent``."""
        field, factor = self._constants.field, self._constants.power(exponent)
        power = Signal(field.bits, name=name, init=1)
        with m.If(moves):
            m.d.sync += power.eq(Cat(gf.scale(field, list(power), [factor])))
        return power
