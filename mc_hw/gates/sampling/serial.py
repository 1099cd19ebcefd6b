"""One small sampler for all of HQC's sparse vectors."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...spec import HQCParameters
from ...spec.hqc.parameters import ROUND_4
from ..prim.levels import PerLevel
from ..prim.logic import delay, gate, named
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .position_list import PositionList
from .scatter import position_stream
from .serial_arithmetic import Divider, Scaler

_Constant = Callable[[HQCParameters], int]


class SerialSampler(Wipeable):
    """Takes a frame of draws as bytes, and gives the positions that the wide samplers would.

    In v5.1, a frame with ``key`` has ``draws`` draws of three bytes, and gives y and then x as
    ``RejectionSampler`` does. If the draws run out, the missing positions are any below n. Another
    frame has ``wr`` draws of four bytes, for what ``ConstantWeightSampler`` gives. In round 4 a
    frame has ``w`` draws with ``key`` and else ``wr``, for what ``RemainderSampler`` gives.
    ``keys`` and ``noise`` say which of the two kinds of frame may come. ``key`` is public.

    Each position is fetched, from the arithmetic or from the list, searched for in the list, and
    decided on. Rejection searches while the draws come, and the repair while the positions leave.
    The next frame waits until the last has left.

    Latency, first byte to last position: for hqc-1, 3,176 cycles with ``key`` and 1,826 without.
    Proofs: ``kem/*``.
    """

    def __init__(
        self, sets: PerLevel[HQCParameters] | HQCParameters, *, keys: bool, noise: bool
    ) -> None:
        if not keys and not noise:
            raise ValueError("a sampler must be for keys, for noise or for both")
        self._sets, self._keys, self._noise = PerLevel.of(sets), keys, noise
        params = self._sets.highest
        self._is_round_4 = params.revision == ROUND_4
        self._may_reject = keys and not self._is_round_4
        self._weight = max(params.w * keys, params.wr * noise)
        self._list = PositionList(
            width=(params.n - 1).bit_length(), weight=self._weight, vectors=1 + self._may_reject
        )
        draws = stream.Signature(data.StructLayout({"data": 8, "key": 1}))
        super().__init__({"i": In(draws), "o": Out(position_stream(params.n))})
        self.wipe_cycles = self._list.wipe_cycles

    def _build(self, m: Module) -> None:
        positions = self._add(m, "list", self._list)
        self._key = self._kind(self.i.p.key)
        if self._keys and self._noise:
            with m.If(transfer(self.i)):
                self._key = delay(m, self.i.p.key, "key", reset=True)
        self._rejects = self._key & self._may_reject
        self._taking = Signal(name="taking", init=1)
        self._sending = Signal(name="sending")
        self._waiting = Signal(name="waiting", init=1)
        self._fetching = Signal(name="fetching")
        self._deciding = Signal(name="deciding")
        self._count_positions(m)
        arrives, drawn, biased = self._draw(m)
        self._schedule(m, arrives)

        position = Signal.like(positions.position, name="position")
        spoiled = Signal()
        is_spoiled = named(m, spoiled | positions.found, "is_spoiled")
        m.d.comb += [positions.position.eq(position), self.o.p.position.eq(position)]
        m.d.sync += spoiled.eq(Mux(self._waiting, biased, is_spoiled))
        # The repair goes from the final draw to the first, so that is their order in the list.
        top = self._by_kind(lambda params: params.w - 1, lambda params: params.wr - 1)
        mirrored = (top - self._count)[: len(positions.slot)]
        with m.If(arrives | self._fetching | self._deciding & self._sending & is_spoiled):
            repaired = Mux(self._deciding & self._may_repair, mirrored, positions.entry)
            m.d.sync += position.eq(Mux(self._waiting, drawn, repaired))
        with m.If(arrives & ~self._rejects):
            m.d.sync += positions.slot.eq(mirrored)
        self._move_on(m, keeps=self._sending | ~is_spoiled)

    @property
    def _may_repair(self) -> bool:
        return self._noise or self._is_round_4

    def _kind(self, key: Value) -> Value:
        return key if self._keys and self._noise else Const(self._keys, 1)

    def _by_kind(self, for_key: _Constant, for_noise: _Constant) -> Any:
        return Mux(self._key, self._sets.now(for_key), self._sets.now(for_noise))

    def _count_positions(self, m: Module) -> None:
        """Count those decided on, first of the draws and then of the output. This is public."""
        most = self._sets.highest.draws * self._may_reject
        self._count = count = Signal(range(max(most, self._weight)), name="count")
        self._final = final = Signal(name="final")
        next_to_final = self._by_kind(lambda params: params.w - 2, lambda params: params.wr - 2)
        if self._may_reject:
            of_output = self._sets.now(lambda params: 2 * params.w - 2)
            of_draws = self._sets.now(lambda params: params.draws - 2)
            next_to_final = Mux(self._key, Mux(self._sending, of_output, of_draws), next_to_final)
        with m.If(self._deciding):
            m.d.sync += [count.eq(gate(~final, count + 1)), final.eq(count == next_to_final)]

    def _draw(self, m: Module) -> tuple[Value, Value, Value]:
        """That a draw's position arrives, that position, and that it is offered and biased."""
        lengths, index = self._sets.map(attrgetter("n")), self._count
        units: list[tuple[Any, Value]] = []
        drawn: Value = Const(0)
        biased: Value = Const(0)
        if self._is_round_4:
            divider = self._add_divider(m, 4, min(lengths) - self._weight + 1)
            m.d.sync += divider.modulus.eq(lengths.now() - index)
            units.append((divider, Const(1)))
            drawn = index + divider.o.p.remainder
        if self._may_reject:
            divider = self._add_divider(m, 3, min(lengths))
            m.d.comb += divider.modulus.eq(lengths.now())
            units.append((divider, self._kind(self.i.p.key)))
            drawn = divider.o.p.remainder
            too_high = lengths.now(lambda n: (1 << 24) // n)
            biased = divider.o.valid & (divider.o.p.quotient == too_high)
        if self._noise and not self._is_round_4:
            scaler = self._add(m, "scaler", Scaler(length=lengths, weight=self._sets.highest.wr))
            m.d.comb += scaler.index.eq(index)
            units.append((scaler, ~self._kind(self.i.p.key)))
            drawn = Mux(self._key, drawn, scaler.o.payload)

        m.d.comb += self.i.ready.eq(self._taking & Cat(unit.i.ready for unit, _ in units).all())
        for unit, is_its_draw in units:
            m.d.comb += [
                unit.i.valid.eq(transfer(self.i) & is_its_draw),
                unit.i.payload.eq(self.i.p.data),
                unit.o.ready.eq(self._waiting),
            ]
        arrives = Cat(transfer(unit.o) for unit, _ in units).any()
        return named(m, arrives, "arrives"), drawn, biased

    def _add_divider(self, m: Module, draw_bytes: int, smallest: int) -> Divider:
        largest = self._sets.highest.n
        divider = Divider(draw_bytes=draw_bytes, smallest_modulus=smallest, largest_modulus=largest)
        return self._add(m, "divider", divider)

    def _schedule(self, m: Module, arrives: Value) -> None:
        """Wait, fetch if the position is from the list, search if it is time to, and decide."""
        searching, bank_bits = self._list.search, self._list.bank_bits
        # No more slots are in use than positions have been decided on, nor than a vector has.
        rows = Signal(len(self._list.slot) - bank_bits)
        m.d.sync += rows.eq(gate(searching, rows + 1))
        final_row = self._sets.now(lambda params: params.w - 1 >> bank_bits)
        searched = (rows == self._count[bank_bits:]) | self._rejects & (rows == final_row)

        fetches = self._waiting & self._sending & (~self.o.valid | self.o.ready)
        searches = Mux(self._rejects, arrives, self._fetching)
        skips = Mux(self._rejects, self._fetching, arrives)
        m.d.sync += [
            self._waiting.eq(self._deciding | self._waiting & ~arrives & ~fetches),
            self._fetching.eq(fetches),
            searching.eq(searches | searching & ~searched),
            self._deciding.eq(skips | searching & searched),
        ]
        with m.If(arrives & self._final):
            m.d.sync += self._taking.eq(0)
        with m.If(transfer(self.o)):
            m.d.sync += [self.o.valid.eq(0), self._taking.eq(~self._sending)]
        with m.If(self._deciding):
            ends_y = self._rejects & (self._count == self._sets.now(lambda params: params.w - 1))
            m.d.sync += [
                self._sending.eq(self._sending ^ self._final),
                self.o.valid.eq(self._sending),
                self.o.p.last.eq(self._final | ends_y),
            ]

    def _move_on(self, m: Module, *, keeps: Value) -> None:
        """Store the position, and point at the next slot if it is kept. All this is secret."""
        positions = self._list
        full = Signal()
        m.d.comb += positions.store.eq(self._deciding & ~full)
        with m.If(positions.store & keeps):
            m.d.sync += positions.slot.eq(positions.slot + 1)
            with m.If(self._rejects & (positions.slot == self._sets.now(lambda each: each.w - 1))):
                m.d.sync += [
                    positions.slot.eq(0),
                    positions.vector.eq(1),
                    full.eq(positions.vector),
                ]
        with m.If(self._deciding & self._final):
            m.d.sync += [positions.slot.eq(0), positions.vector.eq(0), full.eq(0)]
