"""Merge sort in constant time."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...checks import check_choice, check_range
from ..prim.fifo import Fifo
from ..prim.logic import count_up, delay, named
from ..prim.streams import drive, transfer
from ..prim.wipe import Wipeable

_QUEUE_LATENCY = 3  # from a push until the backlog may count it


def _entry(key_bits: int, value_bits: int) -> data.StructLayout:
    return data.StructLayout({"key": key_bits, "value": value_bits})


class Merger(Wipeable):
    """Merges sorted runs of ``run`` entries in pairs, ``passes`` times over ``count`` entries.

    Runs go to two queues in turn. Which queue gives the next entry is secret. That one is given is
    not: it follows from a backlog that covers the worst case.
    """

    def __init__(self, entry: data.StructLayout, *, count: int, run: int, passes: int) -> None:
        self._entry, self._count, self._run, self._passes = entry, count, run, passes
        if passes > 1:
            self._depth = count - 1
        else:
            # Two entries wait in registers. The last merger gets one run a queue, and may stall.
            self._depth = max(1, run - 1) if 2 * run == count else max(2 * run - 1, 15)
        super().__init__(
            {
                "i": In(stream.Signature(entry, always_ready=True)),
                "o": Out(stream.Signature(entry)),
            },
            deepest_memory=self._depth + 1,
        )

    def _build(self, m: Module) -> None:
        merged = stream.Signature(self._entry).create(path=("merged",))
        turning = Signal()  # the merged entry is one for the next pass
        m.d.comb += [
            self.o.valid.eq(merged.valid & ~turning),
            self.o.payload.eq(merged.payload),
            merged.ready.eq(self.o.ready | turning),
        ]
        pushing = self.i.valid | (merged.valid & turning)
        incoming = Mux(turning & merged.valid, merged.payload, self.i.payload)
        pushed, final_push = count_up(m, self._count, pushing, "pushed")
        push_run = self._run_length(m, pushing & final_push, "push_run")
        heads = []
        for side, name in enumerate(("left", "right")):
            queue = self._add(m, name, Fifo(self._entry, self._depth))
            head = stream.Signature(self._entry).create(path=(f"{name}_head",))
            m.d.comb += [
                queue.i.valid.eq(pushing & ((pushed & push_run).any() == side)),
                queue.i.payload.eq(incoming),
                queue.o.ready.eq(drive(m, head, queue.o.valid, queue.o.payload)),
            ]
            heads.append(head)

        step = Signal()
        given, final = count_up(m, self._count, step, "given")
        run = self._run_length(m, step & final, "run")
        final_pass = run[-1]
        backlog = Signal(range(self._count + 1))
        m.d.sync += backlog.eq(
            backlog + delay(m, pushing, "queued", _QUEUE_LATENCY, reset=True) - step
        )
        # All of this pass's input is in. A pass that is fed back must wait for that.
        complete = Signal()
        with m.If(step & final):
            m.d.sync += complete.eq(0)
        with m.If(delay(m, pushing & final_push, "all_queued", _QUEUE_LATENCY, reset=True)):
            m.d.sync += complete.eq(1)
        due = complete | (backlog > self._run) if self._passes == 1 else complete

        left, right = heads
        taken = [Signal.like(run, name=f"{name}_taken") for name in ("left", "right")]
        left_done, right_done = ((count & run).any() for count in taken)
        from_right = named(m, left_done | (~right_done & (right.p.key < left.p.key)), "from_right")
        advance = drive(m, merged, due, Mux(from_right, right.payload, left.payload))
        m.d.comb += [
            step.eq(due & advance),
            left.ready.eq(step & ~from_right),
            right.ready.eq(step & from_right),
        ]
        pair_ends = (given | ~(2 * run - 1))[: len(given)].all()
        with m.If(step):
            m.d.sync += turning.eq(~final_pass)
            for count, head in zip(taken, heads, strict=True):
                m.d.sync += count.eq(Mux(pair_ends, 0, count + head.ready))

    def _run_length(self, m: Module, pass_ends: Signal, name: str) -> Signal:
        """``run``, doubled after each pass."""
        doubling = Signal(self._passes, init=1, name=name)
        with m.If(pass_ends):
            m.d.sync += doubling.eq(doubling.rotate_left(1))
        return Cat([0] * exact_log2(self._run), doubling)


class Sorter(Wipeable):
    """A stable merge sort: entries with equal keys keep their order.

    Model: ``spec.mceliece.field_ordering``, if each value is the entry's index.
    Proofs: ``sorter/*``.
    Latency, first input to last output: ``2 * count + 5 * log2(count) - 2`` cycles with all
    mergers. With fewer, up to ``count`` more for each that is missing, and half that on top.
    Throughput: an entry a cycle on both streams, one set at a time.

    Parameters
    ----------
    count : int
        Entries in a set: a power of two from 4 to 65536.
    key_bits : int
        Bits of the key that they are sorted by, at least 1.
    value_bits : int
        Bits that travel along with each key.
    mergers : int or None
        How many of the log2(count) levels of merging work at once, by default all.

    Attributes
    ----------
    i : In(stream), secret
        ``count`` entries of ``key`` and ``value``. Not ready again until all have left.
    o : Out(stream), secret
        The entries by rising ``key``, with ``last``. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The mergers form a pipeline. The last does the levels that the others leave, a pass at a time.
    """

    def __init__(
        self, *, count: int, key_bits: int, value_bits: int = 0, mergers: int | None = None
    ) -> None:
        check_choice("count", count, [1 << levels for levels in range(2, 17)])
        check_range("key_bits", key_bits, 1)
        check_range("value_bits", value_bits, 0)
        levels = exact_log2(count)
        mergers = levels if mergers is None else mergers
        check_range("mergers", mergers, 1, levels)
        self._count, entry = count, _entry(key_bits, value_bits)
        self._stages = [
            (entry, 1 << level, levels - level if level == mergers - 1 else 1)
            for level in range(mergers)
        ]
        result = data.StructLayout({**entry.members, "last": 1})
        super().__init__(
            {"i": In(stream.Signature(entry)), "o": Out(stream.Signature(result))},
            deepest_memory=max(16, count),
        )
        self.wipe_cycles += 4 * mergers

    def _build(self, m: Module) -> None:
        taking = Signal(init=1)
        _, final_in = count_up(m, self._count, transfer(self.i), "taken")
        _, final_out = count_up(m, self._count, transfer(self.o), "sent")
        with m.If(transfer(self.i) & final_in):
            m.d.sync += taking.eq(0)
        with m.If(transfer(self.o) & final_out):
            m.d.sync += taking.eq(1)

        valid, payload = transfer(self.i), self.i.payload
        for level, (entry, run, passes) in enumerate(self._stages):
            merger = Merger(entry, count=self._count, run=run, passes=passes)
            self._add(m, f"merger{level}", merger)
            m.d.comb += [
                merger.i.valid.eq(valid),
                merger.i.payload.eq(payload),
                merger.o.ready.eq(1),
            ]
            valid, payload = merger.o.valid, merger.o.payload
        m.d.comb += [
            self.i.ready.eq(taking),
            self.o.valid.eq(valid),
            self.o.payload.eq(Cat(payload, final_out)),
            merger.o.ready.eq(self.o.ready),
        ]
