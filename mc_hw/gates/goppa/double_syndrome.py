"""The sum of columns of a Goppa code's parity-check matrix."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_range
from ...spec import Field
from ..gf import arithmetic as gf
from ..gf.folded_vector import FOLDS, FoldedVector
from ..prim.logic import clear_on, count_up, delay, gate
from ..prim.streams import element_stream, transfer
from .columns import Chunks, column_members


class DoubleSyndrome(Chunks):
    """The 2t syndromes of a Goppa code: for each j < 2t, the sum of weight² · point^j.

    With the weights 1 / g(point) that is the syndrome for g².

    Model: ``spec.mceliece.double_syndrome``.
    Proofs: ``double-syndrome/*``, ``columns/*``, ``powers/*``.
    Latency, last input to first output: ``ceil(log2(ceil(t / folds))) + 2 * folds + 3`` cycles.
    Throughput: a point every ``2 * folds`` cycles, and then a sum a cycle.

    Parameters
    ----------
    field : Field
        GF(2^m).
    t : int
        Half the number of sums, at least 2.
    folds : int
        1, 2, 4 or 8. It has t / ``folds`` multipliers.
    lends : bool
        Whether the multipliers also serve others between runs, through ``probe`` and ``column``.

    Attributes
    ----------
    i : In(stream), secret
        ``point`` and ``weight``, of m bits each, with ``last`` on the final word of a run. If that
        word has ``hold`` set, the next run adds to these sums. Not ready between points, nor from
        ``last`` until the sums have left.
    o : Out(stream), secret
        The 2t sums in ``element``, from j = 0 on, with ``last``. May stall.
    probe : In(stream), secret
        Only with ``lends``, and only between runs: a ``point`` and a ``weight``. Ready every
        ``folds`` cycles.
    column : Out(stream), secret
        Only with ``lends``: m · t bits for each probe, in which bit b of weight · point^j is bit
        b·t + j. Cannot stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The phases are ``listening``, in which each point's chunks of powers are added to the sums in
    turn, and ``sending``.
    """

    def __init__(self, field: Field, *, t: int, folds: int = 1, lends: bool = False) -> None:
        check_range("t", t, 2)
        check_choice("folds", folds, FOLDS)
        check_choice("lends", lends, (True, False))
        self._lends = lends
        word = data.StructLayout({"point": field.bits, "weight": field.bits, "last": 1, "hold": 1})
        members = {
            "i": In(stream.Signature(word)),
            "o": Out(element_stream(field.bits)),
            **(column_members(field, t, folds) if lends else {}),
        }
        super().__init__(field, t, folds, members)

    def _build(self, m: Module) -> None:
        field, i, chunks = self._field, self.i, 2 * self._folds
        self._add_powers(m)
        if self._lends:
            self._give_columns(m)
        listening = Signal(init=1)
        resting = Signal()
        _, rested = count_up(m, chunks - 1, resting, "rest")
        m.d.sync += resting.eq(transfer(i) | (resting & ~rested))
        m.d.comb += i.ready.eq(listening & ~resting)
        taken = delay(m, transfer(i), "taken", reset=True)
        point = delay(m, i.p.point, "taken_point")
        weight = delay(m, gf.square(field, i.p.weight), "taken_weight")
        _, adding = self._ask(m, taken, point, weight, chunks, "sum")

        hold = Signal()
        ends = transfer(i) & i.p.last
        with m.If(ends):
            m.d.sync += [listening.eq(0), hold.eq(i.p.hold)]
        summed = delay(m, ends, "summed", self._powers.latency + chunks + 1, reset=True)
        with m.If(self._accumulate(m, adding, hold, summed)):
            m.d.sync += listening.eq(1)

    def _accumulate(self, m: Module, adding: Value, hold: Value, summed: Value) -> Value:
        """The chunks take turns at the front, to be added to or sent. Returns that all are sent."""
        sums = FoldedVector(self._field, 2 * self._t, 2 * self._folds, "sum")
        sending = Signal()
        step = sending & (self.o.ready | ~self.o.valid)
        sent, final = count_up(m, sums.size, step, "sent")
        first = sums.element(0)
        m.d.comb += self.o.payload.eq(Cat(first, sent == 2 * self._t - 1))
        with m.If(summed):
            m.d.sync += [sending.eq(1), self.o.valid.eq(1)]
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += self.o.valid.eq(0)
        with m.If(step & final):
            m.d.sync += sending.eq(0)

        chunk = self._powers.column.payload
        added = [plane ^ chunk.word_select(b, sums.lanes) for b, plane in enumerate(sums.front)]
        rotated = gf.shift_in(sums.front, gate(hold, first))
        with m.If(adding | step):
            m.d.sync += sums.turn(
                [Mux(sending, *pair) for pair in zip(rotated, added, strict=True)]
            )
        clear_on(m, self.wipe, sums.registers)
        return step & final
