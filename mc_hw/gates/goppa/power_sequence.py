"""The Goppa polynomial, by way of a linear recurrence."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...spec import Field
from ..gf import arithmetic as gf
from ..gf.folded_vector import FoldedVector
from ..prim.logic import clear_on, count_up, delay, gate, named, xor_all
from ..prim.ram import WipedMemory
from ..prim.streams import element_stream, transfer
from ..prim.wipe import Wipeable

# The round that makes β², and the one that shifts it out to be the factor of all later ones.
_SQUARING, _UNLOADING = 1, 2


class PowerSequence(Wipeable):
    """Takes the t coefficients of β in GF(q)[y] / F(y), and gives the traces of β^j, j < 2t.

    The shortest recurrence of that sequence has length t just if β's minimal polynomial has degree
    t, and then is that polynomial: Berlekamp-Massey finds it without a linear system. ``extension``
    is F without its y^t, as pairs of degree and coefficient.

    The trace of a square is the square of the trace, so only the odd powers are made. That takes
    t + 2 rounds of t · ``folds`` cycles.

    Proofs: ``power-sequence/*``.
    """

    def __init__(
        self, field: Field, *, t: int, extension: Sequence[tuple[int, int]], folds: int = 1
    ) -> None:
        self._field, self._t, self._tail, self._folds = field, t, dict(extension), min(folds, t)
        super().__init__(
            {"i": In(stream.Signature(field.bits)), "o": Out(element_stream(field.bits))},
            deepest_memory=2 * t,
        )

    def _build(self, m: Module) -> None:
        field, t = self._field, self._t
        # Its coefficients from the highest down.
        factor = self._add(m, "factor", WipedMemory(shape=field.bits, depth=t))
        loading = Signal(init=1)
        running = Signal()
        owed = Signal()  # the traces of the round before have not left
        shifting = Signal()
        loaded, final_load = count_up(m, t, transfer(self.i), "loaded")
        chunk, final_chunk = count_up(m, self._folds, shifting, "chunk")
        index, final_shift = count_up(m, t, shifting & final_chunk, "shifted")
        ends = shifting & final_chunk & final_shift
        round_, final_round = count_up(m, t + 2, ends, "round")
        raises = ~round_.matches(_SQUARING, _UNLOADING)
        replaced = (transfer(self.i) & final_load) | (ends & (round_ == _UNLOADING))
        with m.If(replaced | (ends & final_round)):
            m.d.sync += [loading.eq(0), running.eq(0)]
        with m.If(delay(m, replaced, "stored", 3, reset=True)):
            m.d.sync += running.eq(1)
        with m.If(ends & raises):
            m.d.sync += owed.eq(1)

        unloading = delay(m, shifting & (round_ == _UNLOADING), "unloading", reset=True)
        scalar = gate(~unloading, factor.read.data)
        unloading = delay(m, unloading, "leaving", reset=True)
        added_chunk = delay(m, chunk, "added_chunk", 2)
        power, top = self._multiply(
            m,
            scalar,
            added_chunk,
            loading=loading,
            adding=delay(m, shifting, "adding", 2, reset=True),
            copying=delay(m, shifting & final_shift & raises, "copying", 2, reset=True),
            unloading=unloading,
        )
        m.d.comb += [
            self.i.ready.eq(loading),
            shifting.eq(running & ~(final_shift & owed)),
            factor.read.addr.eq(index),
            factor.write.addr.eq(Mux(loading, t - 1 - loaded, delay(m, index, "added_index", 2))),
            factor.write.data.eq(Mux(loading, self.i.payload, top)),
            factor.write.en.eq(transfer(self.i) | (unloading & (added_chunk == 0))),
        ]
        with m.If(self._send(m, power, delay(m, ends & raises, "raised", 3, reset=True))):
            m.d.sync += [owed.eq(0), loading.eq(self.o.p.last)]

    def _multiply(
        self,
        m: Module,
        scalar: Value,
        chunk: Value,
        *,
        loading: Value,
        adding: Value,
        copying: Value,
        unloading: Value,
    ) -> tuple[FoldedVector, Value]:
        """Horner's rule: product ← product · y + scalar · power. ``copying`` moves it to the power.

        Returns the power, and the product's highest coefficient.
        """
        field, t, folds = self._field, self._t, self._folds
        power, product = (FoldedVector(field, t, folds, name) for name in ("power", "product"))
        top = product.element(t - 1)
        scaled = gf.times(m, gf.multiples(m, field, scalar, "scalar"), power.front)
        raised = self._times_y(m, product, gate(~unloading, top), chunk)
        total = [named(m, plane, "total") for plane in gf.add(raised, scaled)]
        with m.If(adding):
            m.d.sync += product.turn(total)
        with m.If(adding if folds > 1 else copying):
            kept = [Mux(copying, *pair) for pair in zip(total, power.front, strict=True)]
            m.d.sync += power.turn(kept if folds > 1 else total)
        clear_on(m, copying, product.back)
        clear_on(m, loading, [*product.registers, *power.registers])
        with m.If(loading):
            m.d.sync += power.front[0].eq(1)
        return power, top

    def _send(self, m: Module, power: FoldedVector, raised: Value) -> Value:
        """The traces of an even power and of the odd one just ``raised``. Returns their end."""
        field, t, o = self._field, self._t, self.o
        traces = self._add(m, "traces", WipedMemory(shape=field.bits, depth=2 * t))
        parts = [
            Cat(gf.scale(field, list(power.element(degree)), [trace]))
            for degree, trace in enumerate(self._traces_of_y())
            if trace
        ]
        odd = Signal(field.bits)
        with m.If(raised):
            m.d.sync += [odd.eq(xor_all(parts)), o.valid.eq(1)]
        sent, final = count_up(m, 2 * t, transfer(o), "sent")
        even = Mux(sent == 0, t % 2, gf.square(field, traces.read.data))
        m.d.comb += [
            o.payload.eq(Cat(Mux(sent[0], odd, even), final)),
            traces.read.addr.eq(sent[1:]),
            traces.write.addr.eq(sent),
            traces.write.data.eq(o.p.element),
            traces.write.en.eq(transfer(o)),
        ]
        with m.If(transfer(o) & sent[0]):
            m.d.sync += o.valid.eq(0)
        return transfer(o) & sent[0]

    def _traces_of_y(self) -> list[int]:
        """Those of 1, y, y², ..., by Newton's identities."""
        t, times, traces = self._t, gf.primitive(self._field).times, [self._t % 2]
        for k in range(1, t):
            known = (times(f, traces[k - t + d]) for d, f in self._tail.items() if k - t + d > 0)
            traces.append(xor_all([k % 2 * self._tail.get(t - k, 0), *known]))
        return traces

    def _times_y(self, m: Module, vector: FoldedVector, top: Value, chunk: Value) -> gf.Planes:
        """A ``chunk`` of the vector times y mod F, as the ring comes round to it."""
        below = [plane << 1 for plane in vector.back]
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
