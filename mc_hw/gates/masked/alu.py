"""The masked ALU: a word of lanes in each cycle, through one gadget."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...spec import Field
from ..prim.logic import delay, gate, named, select, xor_all
from ..prim.wipe import Wipeable
from .gadgets import Shared, masked_product
from .operation import LANES, ONES, OPERATION, ROWS, Product, Spread
from .redundancy import doubled

_JOB = data.StructLayout({"operation": OPERATION, "shift": range(LANES)})
_BYTES = LANES // ROWS


def _combination(m: Module, rows: Value, selectors: Value) -> Value:
    """The gadget's function: for each byte, a matrix times a vector."""
    bits = list(named(m, selectors, "selecting"))
    chosen = (Cat(bit.replicate(ROWS) for bit in bits[row::ROWS]) for row in range(ROWS))
    terms = (rows.word_select(row, LANES) & each for row, each in enumerate(chosen))
    return named(m, xor_all(terms), "combined")


def _doubled_bytes(field: Field, word: Value) -> Value:
    """Each byte times the field's X."""
    carries = word >> ROWS - 1 & ONES // 0xFF
    taps = (carries << tap for tap in range(ROWS) if field.modulus >> tap & 1)
    return xor_all([word << 1 & ONES // 0xFF * 0xFE, *taps])[:LANES]


def _shifted(m: Module, word: Value, by: Value, unit: int) -> Value:
    """Drops ``by`` times ``unit`` bits. It keeps what the finer shifts after it may need."""
    options = [word[unit * n :][: LANES + unit - 1] for n in range(1 << len(by))]
    return named(m, select(by, options), f"by{unit}")


class _Control(wiring.Component):
    """A job at each stage that needs some of it."""

    def __init__(self) -> None:
        stages = {name: Out(_JOB) for name in ("coarse", "fine")}
        last = {"spread": Out(Spread), "plus_x": Out(1), "loading": Out(1)}
        super().__init__({"job": In(_JOB), **stages, **last, "field": Out(1), "pushing": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        operation, keeping = self.fine.operation, Signal()  # so a wipe loads zeros
        m.d.comb += [self.fine.shift[4:].eq(0), self.fine.operation.unzip.eq(0)]
        m.d.sync += [self.coarse.eq(self.job), self.fine.shift[:4].eq(self.coarse.shift)]
        for name in ("product", "spread", "p", "q", "plus", "plus_x"):
            m.d.sync += operation[name].eq(self.coarse.operation[name])
        product = operation.product
        m.d.sync += [
            self.spread.eq(operation.spread),
            self.plus_x.eq(operation.plus_x),
            self.field.eq(product == Product.FIELD),
            self.pushing.eq(product == Product.PUSH),
            keeping.eq((product == Product.NONE) | (product == Product.COMBINATION)),
        ]
        m.d.comb += self.loading.eq(~keeping)
        return m


class MaskedALU(Wipeable):
    """Gives the shares of an ``Operation``'s ``result`` five cycles after its operands.

    All but the product is linear, and is built once for each share. Every result is refreshed.
    ``fresh`` must be new in every cycle. ``alarm`` tells of a fault in the control.

    Proofs: ``masked/alu``.
    """

    def __init__(self, field: Field) -> None:
        self._field, word = field, Shared(LANES)
        super().__init__(
            {
                "operation": In(OPERATION),
                "shift": In(range(LANES)),
                **dict.fromkeys("xyz", In(word)),
                "fresh": In(2 * LANES),
                "result": Out(word),
                "alarm": Out(1),
            }
        )

    def _build(self, m: Module) -> None:
        control, alarm = doubled(m, "control", _Control)
        m.d.comb += [control.job.operation.eq(self.operation), control.job.shift.eq(self.shift)]
        m.d.comb += self.alarm.eq(alarm)
        rows, selectors, addends = zip(*(self._linear(m, control, i) for i in (0, 1)), strict=True)
        product = masked_product(m, partial(_combination, m), rows, selectors, self.fresh)
        for share, addend in enumerate(addends):
            waited = delay(m, addend, f"waited{share}")
            m.d.comb += self.result[share].eq(product[share] ^ waited)

    def _linear(self, m: Module, control: _Control, share: int) -> Sequence[Value]:
        """One share of the gadget's two operands, and of what is added to their product."""

        def stage(value: Value, name: str) -> Signal:
            return delay(m, value, f"{name}{share}")

        x, y, z = (stage(getattr(self, name)[share], name) for name in "xyz")

        pair, job = named(m, Cat(x, y), f"pair{share}"), control.coarse
        near = _shifted(m, _shifted(m, pair, job.shift[5:], 32), job.shift[4:5], 16)
        x = stage(Mux(job.operation.unzip, pair[::2], near), "near_x")
        y, z = stage(Mux(job.operation.unzip, pair[1::2], y), "moved_y"), stage(z, "late_z")

        def total(terms: Any, name: str) -> Signal:
            ones = terms.ones.replicate(LANES) if share == 0 else Const(0)
            return stage(gate(terms.y, y) ^ gate(terms.z, z) ^ ones, name)

        job = control.fine
        x = stage(_shifted(m, _shifted(m, x, job.shift[2:4], 4), job.shift[:2], 1), "moved_x")
        p, q, plus = (total(job.operation[name], name) for name in ("p", "q", "plus"))

        # The reset makes the operand that crosses zero in the very cycle in which the masks stop.
        selectors = Signal(LANES, name=f"selectors{share}")
        m.d.sync += selectors.eq(q ^ self._spread(m, control.spread, x, share))
        addend = stage(plus ^ gate(control.plus_x, x), "addend")
        return self._rows(m, control, p, share), selectors, addend

    def _spread(self, m: Module, spread: Any, x: Value, share: int) -> Value:
        byte = gate(spread == Spread.BYTE, x[:ROWS]) | (x[0] & (spread == Spread.BIT)).replicate(
            ROWS
        )
        everywhere = named(m, byte, f"spread{share}").replicate(_BYTES)
        return Mux(spread == Spread.LANES, x, everywhere)

    def _rows(self, m: Module, control: _Control, p: Value, share: int) -> Value:
        """For each byte of ``p``, the matrix that multiplies by it."""
        rows = Signal(ROWS * LANES, name=f"rows{share}", reset_less=True)
        multiples = [p]
        while len(multiples) < ROWS:
            multiples.append(
                named(m, _doubled_bytes(self._field, multiples[-1]), f"multiple{share}")
            )
        diagonal = Cat(p & ONES // 0xFF << row for row in range(ROWS))
        with m.If(control.loading):
            pushed = Cat(rows[LANES:], p)
            m.d.sync += rows.eq(
                Mux(control.pushing, pushed, Mux(control.field, Cat(multiples), diagonal))
            )
        return rows
