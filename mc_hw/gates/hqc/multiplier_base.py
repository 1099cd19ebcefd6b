"""What the multipliers share: their ports, and how the lanes get their positions."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.levels import PerLevel
from ..prim.logic import ceil_div, count_up, delay, gate, pinned, select, xor_all
from ..prim.ram import WipedMemory
from ..prim.wipe import Wipeable, address_bits

_LUT_INPUTS = 6


class MultiplierBase(Wipeable):
    """Stores sparse vectors, and turns their positions into a job for each lane and pass."""

    def __init__(
        self,
        lengths: PerLevel[int],
        weights: Sequence[int | PerLevel[int]],
        *,
        lanes: int,
        width: int,
        dense_slots: int,
        deepest_memory: int,
    ) -> None:
        self._weights = [PerLevel.of(weight) for weight in weights]
        check_range("the number of weights", len(weights), 1)
        for slot in self._weights:
            for weight in slot:
                check_range("weight", weight, 1, lengths.highest)
        check_range("lanes", lanes, 1)
        check_range("dense_slots", dense_slots, 1)
        self._lanes, self._dense_slots = lanes, dense_slots
        self._heaviest = max(map(max, self._weights))
        self._index_bits = address_bits(self._heaviest)
        self._word = data.StructLayout({"data": width, "last": 1})
        dense_slot, sparse_slot = range(dense_slots), range(len(weights))
        super().__init__(
            {
                "dense": In(_struct_stream(data=width, slot=dense_slot)),
                "sparse": In(_struct_stream(position=range(lengths.highest), slot=sparse_slot)),
                "cmd": In(_struct_stream(dense=dense_slot, sparse=sparse_slot)),
                "o": Out(stream.Signature(self._word)),
            },
            deepest_memory=max(deepest_memory, len(weights) << self._index_bits),
        )

    @abstractmethod
    def _offset(self, position: Value) -> Value:
        """What is stored for a position."""

    def _final_index(self, slot: Value) -> Value:
        return select(slot, [weight.now(lambda each: each - 1) for weight in self._weights])

    def _store_sparse(self, m: Module) -> WipedMemory:
        port = self.sparse
        offset = self._offset(port.p.position)
        depth = len(self._weights) << self._index_bits
        offsets = self._add(m, "offsets", WipedMemory(shape=len(offset), depth=depth))
        index = Signal(self._index_bits)
        final = index == self._final_index(port.p.slot)
        with m.If(port.valid):
            m.d.sync += index.eq(gate(~final, index + 1))
        m.d.comb += [
            port.ready.eq(1),
            offsets.write.addr.eq(Cat(index, port.p.slot)),
            offsets.write.data.eq(offset),
            offsets.write.en.eq(port.valid),
        ]
        return offsets

    def _fetch_jobs(
        self,
        m: Module,
        slot: Value,
        begin: Value,
        taken: Value,
        job_of: Callable[[Value, Value], Value],
    ) -> tuple[list[Signal], Value, Value]:
        """Shift in the next pass's jobs. Returns them, when they are ready, and if it is last.

        ``job_of`` takes an offset, and gives its job a cycle later. It is then told if that counts.
        """
        offsets = self._store_sparse(m)
        passes = ceil_div(self._heaviest, self._lanes)
        index = Signal(max(self._index_bits, address_bits(passes * self._lanes)))
        fetching = Signal()
        exhausted = Signal()
        ready = Signal()
        _, group_end = count_up(m, self._lanes, fetching, "fetched")
        m.d.comb += offsets.read.addr.eq(Cat(index[: self._index_bits], slot))
        with m.If(fetching):
            m.d.sync += [index.eq(index + 1), fetching.eq(~group_end)]
            with m.If(index == self._final_index(slot)):
                m.d.sync += exhausted.eq(1)
        with m.If(taken):
            m.d.sync += [ready.eq(0), fetching.eq(~exhausted)]
        with m.If(begin):
            m.d.sync += [index.eq(0), exhausted.eq(0), fetching.eq(1)]

        tags = Cat(fetching, fetching & group_end, ~exhausted)
        shift, complete, live = delay(m, tags, "fetch_tags", 2, reset=True)
        with m.If(complete):
            m.d.sync += ready.eq(1)
        newest = job_of(offsets.read.data, live)
        jobs = [Signal(len(newest), name=f"job{lane}") for lane in range(self._lanes)]
        with m.If(shift):
            m.d.sync += [job.eq(new) for job, new in zip(jobs, [newest, *jobs], strict=False)]
        return jobs, ready, exhausted


def sums_of_pairs(m: Module, terms: Sequence[Value]) -> list[Value]:
    """For terms that come from two-way multiplexers: a LUT has room for two, and for their sum."""
    pairs = enumerate(zip(terms[::2], terms[1::2], strict=False))
    sums = [pinned(m, a ^ b, f"pair{index}") for index, (a, b) in pairs]
    return [*sums, *terms[2 * len(sums) :]]


def sums_of_groups(m: Module, terms: Sequence[Value]) -> list[Value]:
    """Fewer terms with the same sum, a cycle later."""
    return [
        delay(m, xor_all(terms[start : start + _LUT_INPUTS]), f"group{start // _LUT_INPUTS}")
        for start in range(0, len(terms), _LUT_INPUTS)
    ]


def _struct_stream(**fields: object) -> stream.Signature:
    return stream.Signature(data.StructLayout(fields))
