"""The permutation that a Beneš network's control bits stand for."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...checks import check_choice, check_range
from ..prim.logic import Pipeline, count_up, delay, gate, named, or_all
from ..prim.ram import WipedMemory
from ..prim.streams import element_stream
from ..prim.wipe import Wipeable

_DRAIN = 4  # cycles from a layer's last read until all its writes can be read


def next_without(count: Value, gap: Value) -> Value:
    """The next number after ``count`` in which the one bit of ``gap`` is clear."""
    return (count | gap) + 1 & ~gap


class BenesNetwork(Wipeable):
    """The permutation π that the control bits of a Beneš network stand for.

    Model: ``spec.mceliece.permutation``.
    Proofs: ``benes/*``.
    Latency, last input to first output: ``7`` cycles.
    Throughput: ``switches`` switches a cycle, with five cycles from a layer's last to the next
    one's first; then an entry a cycle.

    Parameters
    ----------
    bits : int
        The network has 2^``bits`` points: 4 to 16, and at least 5 with eight ``switches``.
    switches : int
        Switches set in a cycle: 1, 2, 4 or 8.

    Attributes
    ----------
    i : In(stream), secret
        The ``2 * bits - 1`` layers of control bits as bytes, in the order of Classic McEliece's
        secret key. A byte is taken in the last cycle of its use. Not ready again until π has left.
    o : Out(stream), secret
        π(0), π(1), ... in ``element``, of ``bits`` bits, with ``last``. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    A word holds ``switches`` entries. Two words that meet in a layer differ in one bit of their
    address, so the parity of the address puts them in different banks.

    The phases are ``routing``, once for each layer, and ``sending``.
    """

    def __init__(self, *, bits: int, switches: int = 4) -> None:
        check_choice("switches", switches, (1, 2, 4, 8))
        check_range("bits", bits, max(4, exact_log2(switches) + 2), 16)
        self._bits, self._switches = bits, switches
        self._depth = (1 << bits - 1) // switches
        super().__init__(
            {"i": In(stream.Signature(8)), "o": Out(element_stream(bits))},
            deepest_memory=self._depth,
        )

    def _build(self, m: Module) -> None:
        bits, switches = self._bits, self._switches
        lane_bits = exact_log2(switches)
        banks = [
            self._add(m, f"bank{n}", WipedMemory(shape=bits * switches, depth=self._depth))
            for n in range(2)
        ]
        routing = Signal(init=1)
        sending = Signal()
        step = routing & self.i.valid
        group, final_group = count_up(m, self._depth, step, "group")
        part = group[: 3 - lane_bits]
        m.d.comb += self.i.ready.eq(routing & part.all())

        drained = delay(m, step & final_group, "drained", _DRAIN, reset=True)
        layer, final_layer = count_up(m, 2 * bits - 1, drained, "layer")
        distance = Signal(bits, init=1)
        with m.If(step & final_group):
            m.d.sync += routing.eq(0)
        with m.If(drained):
            m.d.sync += [routing.eq(~final_layer), sending.eq(final_layer)]
            with m.If(~final_layer):
                m.d.sync += distance.eq(Mux(layer < bits - 1, distance << 1, distance >> 1))

        # Switches within a word still go two words at a time.
        gap = named(m, distance[lane_bits:] | distance[:lane_bits].any(), "gap")
        low = Signal.like(gap, name="low")
        with m.If(step):
            m.d.sync += low.eq(next_without(low, gap))
        pair, crossed = [low, low | gap], low.xor()
        addresses = [Mux(crossed, pair[1 - n], pair[n])[1:] for n in range(2)]

        words = [bank.read.data for bank in banks]
        fetched_crossed = delay(m, crossed, "fetched_crossed")
        identity = Cat(
            Cat(Const(lane, lane_bits), delay(m, word, "start"))
            for word in pair
            for lane in range(switches)
        )
        stored = Mux(fetched_crossed, Cat(words[::-1]), Cat(words))
        entries = delay(m, Mux(layer == 0, identity, stored), "entries")
        settings = delay(m, self.i.payload.word_select(part, switches), "settings", 2)
        switched = delay(m, self._switch(m, entries, settings, distance), "switched")
        write_crossed = delay(m, fetched_crossed, "write_crossed", 2)
        writing = delay(m, step, "writing", 3, reset=True)
        for n, bank in enumerate(banks):
            m.d.comb += [
                bank.read.addr.eq(addresses[n]),
                bank.write.addr.eq(delay(m, addresses[n], f"address{n}", 3)),
                bank.write.data.eq(switched.word_select(write_crossed ^ n, bits * switches)),
                bank.write.en.eq(writing),
            ]
        with m.If(self._send(m, banks, sending)):
            m.d.sync += sending.eq(0)
        with m.If(self.o.valid & self.o.ready & self.o.p.last):
            m.d.sync += routing.eq(1)

    def _switch(self, m: Module, entries: Value, settings: Value, distance: Value) -> Value:
        """One layer on the entries of two words."""
        lane_bits = exact_log2(self._switches)
        levels = [*distance[:lane_bits], distance[lane_bits:].any()]
        results = []
        for x in range(2 * self._switches):
            result, stays = Const(0), Const(1)
            for level, active in enumerate(levels):
                moves = active & settings[(x >> level + 1 << level) | x % (1 << level)]
                result |= gate(moves, entries.word_select(x ^ 1 << level, self._bits))
                stays &= ~moves
            results.append(or_all([result, gate(stays, entries.word_select(x, self._bits))]))
        return Cat(results)

    def _send(self, m: Module, banks: Sequence[WipedMemory], sending: Value) -> Value:
        """Returns that the last entry is being read."""
        pipe, lane_bits = Pipeline(m, self.o), exact_log2(self._switches)
        x, final = count_up(m, 1 << self._bits, sending & pipe.advance, "sent")
        for bank in banks:
            m.d.comb += bank.read.en.eq(pipe.advance)
            with m.If(sending):
                m.d.comb += bank.read.addr.eq(x[lane_bits + 1 :])
        place = pipe.data(Cat(x[:lane_bits], x[lane_bits:].xor()), "place")
        entry = Cat(bank.read.data for bank in banks).word_select(place, self._bits)
        m.d.comb += [
            self.o.valid.eq(pipe.control(sending, "valid", 2)),
            self.o.payload.eq(Cat(pipe.data(entry, "entry"), pipe.control(final, "last", 2))),
        ]
        return final & pipe.advance
