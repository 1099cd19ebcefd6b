"""The control bits that make a Beneš network route a permutation."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.logic import Pipeline, count_up, delay, gate, named
from ..prim.ram import WipedMemory
from ..prim.streams import frame_stream, transfer
from ..prim.wipe import Wipeable
from .benes import next_without

_DRAIN = 5


class BenesControlBits(Wipeable):
    """The canonical control bits that make a Beneš network route a permutation π.

    Model: ``spec.mceliece.control_bits``.
    Proofs: ``control-bits/*``.
    Latency, last input to first output: ``bits * (4 * 2**bits + 15) + 7`` cycles.
    Throughput: an entry a cycle in and a byte a cycle out, one permutation at a time.

    Parameters
    ----------
    bits : int
        The network has 2^``bits`` points: 4 to 16.

    Attributes
    ----------
    i : In(stream), secret
        π(0), π(1), ..., of ``bits`` bits each. Not ready again until the control bits have left.
    o : Out(stream), secret
        The ``2 * bits - 1`` layers as a frame of bytes. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Between ``loading`` and ``sending``, it peels the outer two layers off the network ``bits``
    times, in three passes over all points: ``linking`` each point to the next on its cycle,
    ``walking`` the cycles to set the first layer, and ``setting`` the last layer. That is
    4 · ``bits`` cycles a point. Where a walk is and when a cycle closes are secret addresses; the
    number of steps is always the same.
    """

    def __init__(self, *, bits: int) -> None:
        check_range("bits", bits, 4, 16)
        self._bits, self._bytes = bits, (2 * bits - 1) << bits - 4
        super().__init__(
            {"i": In(stream.Signature(bits)), "o": Out(frame_stream(8))},
            deepest_memory=max(1 << bits, self._bytes),
        )

    def _build(self, m: Module) -> None:
        bits = self._bits
        self._pi, self._links, self._visited, self._heads = (
            self._add(m, name, WipedMemory(shape=width, depth=1 << bits))
            for name, width in (("pi", bits), ("links", bits), ("visited", 1), ("heads", 1))
        )
        layers = self._add(m, "layers", WipedMemory(shape=8, depth=self._bytes))
        loading = Signal(init=1)
        linking, walking, setting, sending = (
            Signal(name=name) for name in ("linking", "walking", "setting", "sending")
        )
        looking = Signal()  # a step of the walk is a read, and then a look at its answer
        m.d.sync += looking.eq(walking & ~looking)
        step = transfer(self.i) | linking | looking | setting
        count, final = count_up(m, 1 << bits, step, "count")
        phases = Cat(loading, linking, walking, setting)
        with m.If(step & final):
            m.d.sync += phases.eq(0)
        loaded, linked, walked, set_ = delay(
            m, gate(step & final, phases), "ended", _DRAIN, reset=True
        )
        level, final_level = count_up(m, bits, set_, "level")
        gap = Signal(bits, init=1)
        with m.If(set_):
            m.d.sync += [gap.eq(gap.rotate_left(1)), sending.eq(final_level)]
        with m.If(loaded | linked | walked | set_):
            m.d.sync += Cat(linking, walking, setting).eq(
                Cat(loaded | (set_ & ~final_level), linked, walked)
            )

        pair = self._pairs(m, gap, count[0], linking, setting)
        self._walk(m, gap, walking, looking)
        self._record(m, layers, level, count, pair)
        m.d.comb += self.i.ready.eq(loading)
        with m.If(loading):
            write = self._pi.write
            m.d.comb += [
                write.addr.eq(count),
                write.data.eq(self.i.payload),
                write.en.eq(self.i.valid),
            ]

        pipe = Pipeline(m, self.o)
        address, final_byte = count_up(m, self._bytes, sending & pipe.advance, "sent")
        with m.If(final_byte & pipe.advance):
            m.d.sync += sending.eq(0)
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += loading.eq(1)
        m.d.comb += [
            layers.read.addr.eq(address),
            layers.read.en.eq(pipe.advance),
            self.o.valid.eq(pipe.control(sending, "valid")),
            self.o.payload.eq(Cat(layers.read.data, 1, pipe.control(final_byte, "last"))),
        ]

    def _pairs(self, m: Module, gap: Value, second: Value, linking: Value, setting: Value) -> Value:
        """Read π at the two inputs of each switch, to link their images or to set the switch.

        Returns that a pair of switches is set, and the settings of the first and the last layer.
        """
        pi, links, heads = self._pi, self._links, self._heads
        low = Signal(len(gap), name="low")
        with m.If((linking | setting) & second):
            m.d.sync += low.eq(next_without(low, gap))
        address = named(m, low | gate(second, gap), "address")
        fetched_second = delay(m, second, "fetched_second")
        m.d.comb += [
            pi.read.addr.eq(address),
            heads.read.addr.eq(
                Mux(fetched_second, delay(m, low, "fetched_low"), pi.read.data & ~gap)
            ),
        ]
        after = delay(m, pi.read.data, "after")
        own = delay(m, after, "own")
        is_second = delay(m, fetched_second, "is_second", 2)
        partner = Mux(is_second, delay(m, own, "before"), after)
        tail = Signal()
        with m.If(is_second | ~delay(m, setting, "pairing", 3, reset=True)):
            m.d.sync += tail.eq((after & gap).any() ^ heads.read.data)

        place = delay(m, address, "place", 3)
        writing = delay(m, setting, "writing", 3, reset=True)
        m.d.comb += [
            links.write.addr.eq(own ^ gap),
            links.write.data.eq(partner),
            links.write.en.eq(delay(m, linking, "writing_link", 3, reset=True)),
            self._visited.write.addr.eq(low),
            self._visited.write.en.eq(linking),
            pi.write.addr.eq(place),
            pi.write.data.eq((Mux(tail, partner, own) & ~gap) | (place & gap)),
            pi.write.en.eq(writing),
        ]
        return Cat(writing & ~is_second, heads.read.data, tail)

    def _walk(self, m: Module, gap: Value, walking: Value, looking: Value) -> None:
        """Each step sets a switch or finds one set, and there are as many of the one as the other.

        A walk begins at the lowest switch not yet set, which makes the result the canonical one.
        """
        links, visited, heads = self._links, self._visited, self._heads
        x, start = Signal(len(gap), name="x"), Signal(len(gap), name="start")
        following = delay(m, next_without(start, gap)[: len(gap)], "following")
        with m.If(looking):
            m.d.sync += x.eq(Mux(visited.read.data, following, links.read.data))
            with m.If(visited.read.data):
                m.d.sync += start.eq(following)
        with m.If(~walking):
            m.d.sync += [x.eq(0), start.eq(0)]
        m.d.comb += [
            links.read.addr.eq(x),
            visited.read.addr.eq(x & ~gap),
            heads.write.addr.eq(x & ~gap),
            heads.write.data.eq((x & gap).any()),
            heads.write.en.eq(looking & ~visited.read.data),
        ]
        with m.If(walking):
            m.d.comb += [
                visited.write.addr.eq(x & ~gap),
                visited.write.data.eq(1),
                visited.write.en.eq(1),
            ]

    def _record(
        self, m: Module, layers: WipedMemory, level: Value, count: Value, pair: Value
    ) -> None:
        """In the innermost level the two layers are one, and the later write is the right one."""
        is_set, head, tail = pair
        first, last = Signal(8), Signal(8)
        with m.If(is_set):
            m.d.sync += [first.eq(Cat(first[1:], head)), last.eq(Cat(last[1:], tail))]
        switch = delay(m, count[1:], "switch", 3)
        first_due = delay(m, is_set & switch[:3].all(), "first_due", reset=True)
        last_due = delay(m, first_due, "last_due", reset=True)
        byte = Signal(len(switch) - 3)
        with m.If(is_set):
            m.d.sync += byte.eq(switch[3:])
        m.d.comb += [
            layers.write.addr.eq(Cat(byte, Mux(last_due, 2 * self._bits - 2 - level, level))),
            layers.write.data.eq(Mux(last_due, last, first)),
            layers.write.en.eq(first_due | last_due),
        ]
