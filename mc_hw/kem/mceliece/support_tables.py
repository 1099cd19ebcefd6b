"""The Goppa code of the loaded key, as tables."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...gates import FieldInverter
from ...gates.goppa.evaluator import value_layout
from ...gates.prim.logic import Pipeline, count_up, delay, gate, or_all
from ...gates.prim.ram import WipedMemory
from ...gates.prim.streams import SkidBuffer, transfer
from ...gates.prim.wipe import Wipeable
from ...spec import McElieceParameters

_EXCHANGE_CYCLES = 8


def probe_stream(bits: int) -> stream.Signature:
    """Positions in the support. One that is not ``real`` only fills a cycle."""
    return stream.Signature(data.StructLayout({"position": bits, "real": 1, "last": 1}))


class SupportTables(Wipeable):
    """Holds the support by position, and for each field element its position and 1 / g there.

    ``order`` takes π, and ``values`` takes g's value at each element. With ``ahead`` they fill a
    second set of tables, which ``promote`` makes the current one. ``exchange`` takes c and moves
    the pivot columns' elements. ``ordered``, ``weighed`` and ``exchanged`` pulse at their ends.

    A pulse on a bit of ``walk`` gives the points of one of ``spans`` on ``points``. Between walks,
    so does each word of ``probes``, with the weight 0 unless it is ``real``. ``position`` answers
    ``lookup`` in the next cycle.

    Proofs: ``exchange/*``, ``probes/*``.
    """

    def __init__(self, params: McElieceParameters, spans: list[range], *, ahead: bool) -> None:
        self._params, self._spans, self._ahead = params, spans, ahead
        bits = params.m
        point = data.StructLayout({"point": bits, "weight": bits, "last": 1})
        super().__init__(
            {
                "order": In(stream.Signature(bits)),
                "values": In(stream.Signature(value_layout(bits))),
                "exchange": In(stream.Signature(64)),
                "promote": In(1),
                **dict.fromkeys(("ordered", "weighed", "exchanged"), Out(1)),
                "walk": In(len(spans)),
                "probes": In(probe_stream(bits)),
                "points": Out(stream.Signature(point)),
                "lookup": In(bits),
                "position": Out(bits),
            },
            deepest_memory=params.q << ahead,
        )

    def _build(self, m: Module) -> None:
        params = self._params
        support, positions, weights = (
            self._add(m, name, WipedMemory(shape=params.m, depth=params.q << self._ahead))
            for name in ("support", "positions", "weights")
        )
        bank = Signal(int(self._ahead))
        with m.If(self.promote):
            m.d.sync += bank.eq(~bank)

        index, final = count_up(m, params.q, self.order.valid, "index")
        placing = Signal()
        place = Signal(params.m + len(bank))
        element = Signal(params.m)
        m.d.sync += [placing.eq(self.order.valid), place.eq(Cat(index, ~bank))]
        m.d.sync += element.eq(self.order.payload[::-1])
        m.d.comb += [
            self.order.ready.eq(1),
            self.ordered.eq(self.order.valid & final),
            support.write.addr.eq(place),
            support.write.data.eq(element),
            support.write.en.eq(placing),
            positions.write.addr.eq(Cat(element, place[params.m :])),
            positions.write.data.eq(place),
            positions.write.en.eq(placing),
            positions.read.addr.eq(Cat(self.lookup, bank)),
            self.position.eq(positions.read.data),
        ]
        self._weigh(m, weights, ~bank)
        self._walk(m, support, weights, bank)
        if params.semi_systematic:
            self._exchange(m, support, bank, Cat(placing, element, place))

    def _weigh(self, m: Module, weights: WipedMemory, bank: Value) -> None:
        values, bits = self.values, self._params.m
        inverter = self._add(m, "inverter", FieldInverter(self._params.field, tag_bits=bits))
        m.d.comb += [
            values.ready.eq(1),
            inverter.i.valid.eq(values.valid),
            inverter.i.payload.eq(Cat(values.p.value, values.p.point)),
            inverter.o.ready.eq(1),
            weights.write.addr.eq(Cat(inverter.o.p.tag, bank)),
            weights.write.data.eq(inverter.o.p.value),
            weights.write.en.eq(inverter.o.valid),
        ]
        ends = values.valid & values.p.last
        m.d.comb += self.weighed.eq(delay(m, ends, "written", inverter.latency, reset=True))

    def _walk(self, m: Module, support: WipedMemory, weights: WipedMemory, bank: Value) -> None:
        def of_span(values: list[int]) -> Value:
            return or_all(map(gate, self.walk, values))

        pipe = Pipeline(m, self.points)
        # It keeps the consumer's `ready` from reaching all the way back to the probes' source.
        skid = self._add(m, "skid", SkidBuffer(self.probes.payload.shape()))
        wiring.connect(m, wiring.flipped(self.probes), skid.i)
        probed, real, final = pipe.control(Cat(skid.o.valid, skid.o.p.real, skid.o.p.last), "probe")
        walking = Signal()
        cursor = Signal(self._params.m)
        end = Signal.like(cursor)
        with m.If(self.walk.any()):
            m.d.sync += [walking.eq(1), cursor.eq(of_span([span[0] for span in self._spans]))]
            m.d.sync += end.eq(of_span([span[-1] for span in self._spans]))
        with m.Elif(walking & pipe.advance):
            m.d.sync += [walking.eq(cursor != end), cursor.eq(cursor + 1)]
        # A probe is secret, so it stays out of the cursor, which tells when a walk ends.
        position = Mux(walking, cursor, pipe.data(skid.o.p.position, "probed_position"))
        point = pipe.data(support.read.data, "point")
        weight = gate(pipe.control(walking | real, "weighty", 3), weights.read.data)
        m.d.comb += [
            skid.o.ready.eq(pipe.advance),
            support.read.addr.eq(Cat(position, bank)),
            support.read.en.eq(pipe.advance),
            weights.read.addr.eq(Cat(point, bank)),
            weights.read.en.eq(pipe.advance),
            self.points.valid.eq(pipe.control(walking | probed, "valid", 4)),
            self.points.p.point.eq(pipe.data(point, "points", 2)),
            self.points.p.weight.eq(pipe.data(weight, "weights_read")),
            self.points.p.last.eq(pipe.control(Mux(walking, cursor == end, final), "last", 4)),
        ]

    def _exchange(self, m: Module, support: WipedMemory, bank: Value, write: Value) -> None:
        """For each column of the window: if it has a pivot, exchange it with the next to fill."""
        params = self._params
        busy = Signal()
        pivots = Signal(params.nu)
        filled = Signal(range(params.nu + 1))
        phase, final_phase = count_up(m, _EXCHANGE_CYCLES, busy, "phase")
        column, final_column = count_up(m, params.nu, final_phase, "column")
        m.d.comb += [self.exchange.ready.eq(~busy), self.exchanged.eq(final_phase & final_column)]
        with m.If(transfer(self.exchange)):
            m.d.sync += [busy.eq(1), pivots.eq(self.exchange.payload), filled.eq(0)]
        with m.If(final_phase):
            m.d.sync += [
                busy.eq(~final_column),
                pivots.eq(pivots >> 1),
                filled.eq(filled + pivots[0]),
            ]

        # Both are read in phases 1 and 2, and written back crosswise in the two that follow.
        first = Const(params.rows - params.mu, params.m)
        place = delay(m, (first + Mux(phase[0], column, filled))[: params.m], "exchange_place")
        other = delay(m, (first + Mux(phase[0], filled, column))[: params.m], "other_place", 2)
        with m.If(busy):
            m.d.comb += support.read.addr.eq(Cat(place, bank))
            m.d.sync += write.eq(
                Cat(pivots[0] & phase.matches(2, 3), support.read.data, other, bank)
            )
