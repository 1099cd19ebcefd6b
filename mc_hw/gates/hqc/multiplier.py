"""Sparse times dense, in GF(2)[X]/(X^n - 1)."""

from collections.abc import Sequence
from functools import partial

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ...checks import check_choice, check_range
from ..prim.fifo import Fifo
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate, select, xor_all
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from .lane import Lane, RingLayout
from .multiplier_base import MultiplierBase, sums_of_groups, sums_of_pairs


class SparseMultiplier(MultiplierBase):
    """A stored dense vector times a stored sparse one, in GF(2)[X]/(X^n - 1).

    The time depends on neither. Vectors stay until replaced, and a slot may be loaded while others
    are in use.

    Model: ``spec.hqc.multiply``.
    Proofs: ``multiplier/*``.
    Latency, ``cmd.valid`` to first output: ``(passes - 1) * pass_cycles + lanes + 13`` cycles.
    Throughput: a product takes ``passes = ceil(weight / lanes)``, each of
    ``pass_cycles = max(ceil(length / width) + 1, lanes + 4)``, and leaves during the last.

    Parameters
    ----------
    length : int
        n, more than two words.
    weights : Sequence[int]
        The weight of the sparse vector in each slot, 1 to ``length``.
    lanes : int
        Positions handled in one pass. Each lane has its own copy of the dense vectors.
    width : int
        Bits in a word of a dense vector: a power of two from 2 to 1024.
    dense_slots : int
        The number of dense vectors.

    Attributes
    ----------
    dense : In(stream), secret
        All words of a vector in ``data``, low bits first, each with the public ``slot``. Bits
        beyond ``length`` are ignored. Always ready.
    sparse : In(stream), secret
        Each ``position`` of a vector, with the public ``slot``. Always ready.
    cmd : In(stream), public
        The slots ``dense`` and ``sparse`` to multiply. Work starts when it is valid; its transfer
        comes when both have been read and may be replaced.
    o : Out(stream), secret
        The product in ``data``, a word a cycle, with ``last``. May stall: a whole product is
        buffered.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    In a pass, each lane reads the dense vector rotated by one position of the sparse one, and the
    lanes are added to a running sum. The next pass's positions are fetched meanwhile.
    """

    def __init__(
        self,
        *,
        length: int | PerLevel[int],
        weights: Sequence[int | PerLevel[int]],
        lanes: int = 8,
        width: int = 128,
        dense_slots: int = 1,
    ) -> None:
        lengths = PerLevel.of(length)
        check_choice("width", width, [1 << bits for bits in range(1, 11)])
        check_range("length", min(lengths), 2 * width + 1)
        self._ring = ring = RingLayout(lengths, width)
        self._words = ring.levels.map(lambda level: level.words)
        super().__init__(
            lengths,
            weights,
            lanes=lanes,
            width=width,
            dense_slots=dense_slots,
            deepest_memory=max(dense_slots << ring.address_bits, ring.words + 1),
        )

    def _build(self, m: Module) -> None:
        ring = self._ring
        busy = Signal()
        load = Signal()
        reading = Signal()
        first_pass = Signal()
        last_pass = Signal()
        delivering = Signal()  # the output queue holds part of a product
        cmd = Signal.like(self.cmd.p, name="slots")
        begin = self.cmd.valid & ~busy
        with m.If(begin):
            m.d.sync += [busy.eq(1), cmd.eq(self.cmd.p)]
        job_of = partial(self._job, m)
        jobs, jobs_ready, jobs_final = self._fetch_jobs(m, cmd.sparse, begin, load, job_of)

        # A pass is the cycle of `load`, which overlaps the pass before, and then words + 1 reads.
        row, row_final = count_up(m, self._words.map(lambda words: words + 1), reading, "row")
        lanes_free = ~reading | row_final | (row == self._words.now(lambda words: words - 1))
        fresh = Signal()
        m.d.sync += load.eq(jobs_ready & ~load & lanes_free & ~(jobs_final & delivering))
        with m.If(load):
            m.d.sync += [reading.eq(1), first_pass.eq(fresh), last_pass.eq(jobs_final), fresh.eq(0)]
        with m.Elif(row_final):
            m.d.sync += reading.eq(0)
        with m.If(begin):
            m.d.sync += fresh.eq(1)
        m.d.sync += self.cmd.ready.eq(row_final & last_pass)
        with m.If(self.cmd.ready):
            m.d.sync += busy.eq(0)
        with m.If(load & jobs_final):
            m.d.sync += delivering.eq(1)
        with m.Elif(transfer(self.o) & self.o.p.last):
            m.d.sync += delivering.eq(0)

        operands, tail = self._store_dense(m, cmd.dense)
        terms = []
        for index, (job, read) in enumerate(zip(jobs, operands.reads, strict=True)):
            lane = self._add(m, f"lane{index}", Lane(ring))
            m.d.comb += [lane.load.eq(load), lane.job.eq(job), lane.tail.eq(tail)]
            m.d.comb += [read.addr.eq(Cat(lane.address, cmd.dense)), lane.word.eq(read.data)]
            terms.append(lane.o)
        tags = Cat(reading & (row != 0), first_pass, last_pass, row_final)
        self._accumulate(m, terms, delay(m, tags, "tags", lane.latency - 2, reset=True))

    def _store_dense(self, m: Module, slot: Value) -> tuple[WipedMemory, Value]:
        """The dense vectors with a read port for each lane, and the tail of the one in ``slot``."""
        ring, port = self._ring, self.dense
        depth = self._dense_slots << ring.address_bits
        operands = self._add(
            m, "operands", WipedMemory(shape=ring.width, depth=depth, reads=self._lanes)
        )
        word, final = count_up(m, self._words, port.valid, "dense_word")
        m.d.comb += [
            port.ready.eq(1),
            operands.write.addr.eq(Cat(word, port.p.slot)),
            operands.write.data.eq(port.p.data),
            operands.write.en.eq(port.valid),
        ]
        tails = [Signal(ring.tail, name=f"tail{index}") for index in range(self._dense_slots)]
        for index, tail in enumerate(tails):
            with m.If(port.valid & final & (port.p.slot == index)):
                m.d.sync += tail.eq(ring.tail_of(port.p.data))
        return operands, delay(m, select(slot, tails), "tail")

    def _offset(self, position: Value) -> Value:
        return self._ring.offset(position)

    def _job(self, m: Module, offset: Value, live: Value) -> Value:
        return self._ring.start(delay(m, offset, "offset"), live)

    def _accumulate(self, m: Module, terms: Sequence[Value], tags: Value) -> None:
        """Add the lanes to the running sum. ``tags`` describe ``terms`` in the same cycle."""
        ring = self._ring
        sums = self._add(m, "sums", WipedMemory(shape=ring.width, depth=ring.words))
        product = self._add(m, "product", Fifo(self._word, ring.words))
        wiring.connect(m, product.o, wiring.flipped(self.o))

        row = Signal(ring.address_bits, name="sum_row")
        m.d.sync += row.eq(gate(tags[0], row + 1))
        groups = sums_of_groups(m, sums_of_pairs(m, terms) if ring.has_levels else terms)
        valid, first_pass, last_pass, last = delay(m, tags, "sum_tags", reset=True)
        total = xor_all([*groups, gate(~first_pass, sums.read.data)])
        m.d.comb += [
            sums.read.addr.eq(row),
            sums.write.addr.eq(delay(m, row, "written_row")),
            sums.write.data.eq(total),
            sums.write.en.eq(valid),
            product.i.valid.eq(valid & last_pass),
            product.i.p.data.eq(Mux(last, ring.now(lambda level: total[: level.tail]), total)),
            product.i.p.last.eq(last),
        ]
