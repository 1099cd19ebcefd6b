"""Sparse times dense, in GF(2)[X]/(X^n - 1), between streams of bytes."""

from collections.abc import Sequence
from functools import partial

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from .multiplier_base import MultiplierBase, sums_of_groups, sums_of_pairs
from .segment_lane import LAG_BITS, WIDTH, SegmentLane, SegmentLayout
from .segment_sums import SegmentSums

DIRECT_LANES = 8
"""So many are added to the running sum in two levels of LUTs. More need a register between."""


class SegmentMultiplier(MultiplierBase):
    """As ``SparseMultiplier``, with a byte in a word of ``dense`` and ``o``, and no product stored.

    It makes the product in segments of up to 32 rows of 128 bits. Each has ``ceil(weight / lanes)``
    passes of ``max(rows + 1, lanes + 4)`` cycles, and then leaves a byte a cycle. With one lane the
    next segment waits for that, and with more only its last pass does. So ``cmd`` transfers only
    once ``o`` has taken about all but the final segment.

    ``dense`` takes two cycles for each of a vector's last bytes, as many as a segment has.

    Model: ``spec.hqc.multiply``.
    Proofs: ``kem/*``.
    Latency, ``cmd.valid`` to first output: the passes of a segment and ``lanes + 10`` cycles, or
    one more with over eight lanes.
    """

    def __init__(
        self,
        *,
        length: int | PerLevel[int],
        weights: Sequence[int | PerLevel[int]],
        lanes: int = 1,
        dense_slots: int = 1,
    ) -> None:
        self._layout = layout = SegmentLayout(PerLevel.of(length))
        super().__init__(
            layout.lengths,
            weights,
            lanes=lanes,
            width=8,
            dense_slots=dense_slots,
            deepest_memory=dense_slots << layout.address_bits,
        )

    def _build(self, m: Module) -> None:
        layout, buffered = self._layout, self._lanes > 1
        busy = Signal()
        load = Signal()
        fresh = Signal()  # the next pass is a segment's first
        closes = Signal()  # the next pass is a segment's last
        cmd = Signal.like(self.cmd.p, name="slots")
        with m.If(~busy):
            m.d.sync += [busy.eq(self.cmd.valid), cmd.eq(self.cmd.p)]
        with m.If(self.cmd.ready):
            m.d.sync += busy.eq(0)
        segment, final = count_up(m, layout.segments, load & closes, "segment")
        begin = self.cmd.valid & ~busy | load & closes & ~final
        job_of = partial(self._job, m, segment)
        jobs, jobs_ready, exhausted = self._fetch_jobs(m, cmd.sparse, begin, load, job_of)
        m.d.comb += closes.eq(exhausted)
        with m.If(begin | load):
            m.d.sync += fresh.eq(begin)

        # A pass is the cycle of `load`, which overlaps the pass before, and then rows + 1 reads.
        reading = Signal()
        continues = Signal()
        last_pass = Signal()
        last_segment = Signal()
        row = Signal(layout.row_bits)
        final_row = layout.final_rows.now(lambda rows: rows - 1)
        ending = row == Mux(last_segment, final_row, layout.rows - 1)
        row_final = delay(m, reading & ending, "row_final", reset=True)
        m.d.sync += row.eq(Mux(load, 0, row + 1))
        with m.If(load):
            m.d.sync += [continues.eq(~fresh), last_pass.eq(closes), last_segment.eq(final)]
        m.d.sync += reading.eq(load | reading & ~row_final)
        m.d.sync += self.cmd.ready.eq(row_final & last_pass & last_segment)

        loads = [load]
        for cycle in range(1, 4):
            loads.append(delay(m, loads[-1], f"loaded{cycle}", reset=True))
        adding = reading & ~loads[1]
        terms = self._rotate(m, cmd.dense, jobs, Cat(loads))
        sums = self._accumulate(m, terms, Cat(adding, continues, adding & last_pass), buffered)

        delivering = Signal()  # from the load of a segment's last pass until it has left
        with m.If(sums.drained):
            m.d.sync += delivering.eq(0)
        with m.If(load & closes):
            m.d.sync += [delivering.eq(1), sums.final.eq(final)]
        waits = delivering & closes if buffered else delivering
        m.d.sync += load.eq(jobs_ready & ~load & (~reading | row_final | ending) & ~waits)

    def _offset(self, position: Value) -> Value:
        return position

    def _job(self, m: Module, segment: Value, position: Value, live: Value) -> Value:
        """How far a slot moves up to give ``segment`` of its product with X^position.

        If the position lies in a later segment, all bits come from a turn of the ring further on.
        """
        layout = self._layout
        low, bits = LAG_BITS + layout.row_bits, LAG_BITS + layout.address_bits
        ahead = (position[low:] - segment + (1 << bits))[: bits - low]
        distance = delay(m, Cat(position[:low], ahead), "distance")
        wraps = delay(m, position[low:] > segment, "wraps")
        back = layout.lengths.now(lambda n: (1 << bits) - n)
        return Cat((distance + gate(wraps, back))[:bits], live)

    def _store_dense(self, m: Module) -> WipedMemory:
        """A byte of the last ones is first written below word 0, and only then taken."""
        layout, port = self._layout, self.dense
        depth = self._dense_slots << layout.address_bits
        memory = WipedMemory(shape=WIDTH, depth=depth, reads=self._lanes, granularity=8)
        operands = self._add(m, "operands", memory)
        place = Signal(range(WIDTH // 8 << layout.address_bits))
        echoes = Signal(range(layout.segment_bytes))  # the bytes written below word 0
        echo_due = Signal()
        echoed = Signal()
        previous = Signal(8)
        m.d.comb += port.ready.eq(~echo_due)
        final = echoed & (echoes == 0)
        before_echoes = layout.bytes.now(lambda size: size - layout.segment_bytes - 1)
        with m.If(port.valid & echo_due):
            m.d.sync += [echoes.eq(echoes + 1), echo_due.eq(0), echoed.eq(1)]
        with m.If(transfer(port)):
            m.d.sync += [place.eq(place + 1), previous.eq(port.p.data), echoed.eq(0)]
            m.d.sync += echo_due.eq(Mux(echoed, ~final, place == before_echoes))
        with m.If(transfer(port) & final):
            m.d.sync += place.eq(0)

        echo = layout.tail_bits.now(lambda bits: Cat(previous, port.p.data)[bits:][:8])
        address = Mux(echo_due, echoes | (1 << len(place)) - layout.segment_bytes, place)
        byte, word = address[:4], address[4:]
        m.d.comb += [
            operands.write.addr.eq(Cat(word, port.p.slot)),
            operands.write.data.eq(Mux(echo_due, echo, port.p.data).replicate(WIDTH // 8)),
            operands.write.en.eq(Cat(port.valid & (byte == each) for each in range(WIDTH // 8))),
        ]
        return operands

    def _rotate(self, m: Module, slot: Value, jobs: Sequence[Value], loads: Value) -> list[Value]:
        terms = []
        for index, (job, read) in enumerate(zip(jobs, self._store_dense(m).reads, strict=True)):
            lane = self._add(m, f"lane{index}", SegmentLane(self._layout))
            m.d.comb += [lane.loads.eq(loads), Cat(lane.rotation, lane.live).eq(job)]
            m.d.comb += [read.addr.eq(Cat(lane.address, slot)), lane.word.eq(read.data)]
            terms.append(lane.o)
        return terms

    def _accumulate(
        self, m: Module, terms: Sequence[Value], tags: Value, buffered: bool
    ) -> SegmentSums:
        """``tags`` describe the words that the lanes ask for in the same cycle."""
        terms, cycles = sums_of_pairs(m, terms), SegmentLane.latency - 2
        if self._lanes > DIRECT_LANES:
            terms, cycles = sums_of_groups(m, terms), cycles + 1
        sums = self._add(m, "sums", SegmentSums(self._layout, len(terms), buffered=buffered))
        tags = delay(m, tags, "tags", cycles, reset=True)
        m.d.comb += Cat(sums.adding, sums.continues, sums.closing).eq(tags)
        m.d.comb += [port.eq(term) for port, term in zip(sums.terms, terms, strict=True)]
        wiring.connect(m, sums.o, wiring.flipped(self.o))
        return sums
