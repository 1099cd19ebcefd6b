"""The control bits that make a Beneš network route a permutation."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...checks import check_choice, check_range
from ..prim.logic import Pipeline, count_up, delay, gate
from ..prim.ram import WipedMemory
from ..prim.streams import frame_stream, transfer
from ..prim.wipe import Wipeable
from .walks import LAP, WALKS, Walks, mark

_DRAIN = 10  # cycles from the end of the laps until all their writes can be read
_SETTLE = 3  # and from the end of a load or a copy


def quickest_width(bits: int) -> int:
    """Wide words, of which a layer has at most the 64 that one LUT-RAM holds, if it can."""
    return min(1 << bits - 1, 32 if bits <= 12 else 64)


class BenesControlBits(Wipeable):
    """The canonical control bits that make a Beneš network route a permutation π.

    Model: ``spec.mceliece.control_bits``.
    Proofs: ``control-bits/*``.
    Latency, input to output: ``2**bits * (2.5 + bits * (5/8 + 3.5/width)) + 13 * bits + 6``
    cycles, from the last entry to the first word.
    Throughput: an entry a cycle in and a word a cycle out, one permutation at a time.

    Parameters
    ----------
    bits : int
        The network has 2^``bits`` points: 4 to 16.
    width : int
        Bits in a word of ``o``: 8, 16, 32 or 64, and at most those of a layer.

    Attributes
    ----------
    i : In(stream), secret
        π(0), π(1), ..., of ``bits`` bits each. Not ready again until the control bits have left.
    o : Out(stream), secret
        The ``2 * bits - 1`` layers as a frame. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    Between ``loading`` and ``sending``, it peels the outer two layers off the network ``bits``
    times: ``walking`` the permutation's cycles to set them, and ``copying`` them to their places.
    Where a walk is and when a cycle closes are secret addresses; the number of laps is always the
    same.
    """

    def __init__(self, *, bits: int, width: int = 8) -> None:
        check_range("bits", bits, 4, 16)
        check_choice("width", width, [each for each in (8, 16, 32, 64) if each < 1 << bits])
        self._bits, self._width, self._words = bits, width, (1 << bits - 1) // width
        self._depth = (2 * bits - 1) * self._words
        super().__init__(
            {"i": In(stream.Signature(bits)), "o": Out(frame_stream(width))},
            deepest_memory=max(1 << bits - 1, self._depth),
        )

    def _build(self, m: Module) -> None:
        bits, words = self._bits, self._words
        walks = self._add(m, "walks", Walks(bits=bits, width=self._width))
        layers = self._add(m, "layers", WipedMemory(shape=self._width, depth=self._depth))
        loading = Signal(init=1)
        walking, copying, sending = (Signal(name=n) for n in ("walking", "copying", "sending"))
        gap = Signal(bits)
        point, final_point = count_up(m, 1 << bits, transfer(self.i), "point")
        _, final_turn = count_up(m, LAP, walking, "turn")
        copied, final_copy = count_up(m, 2 * words, copying, "copied")
        lap = Signal(range((1 << bits - 1) + words))
        laps = [(1 << bits - 1) // count + words for count in (1, 2, WALKS)]
        final_lap = lap == Mux(gap[0], laps[0] - 1, Mux(gap[1], laps[1] - 1, laps[2] - 1))
        walked = final_turn & delay(m, final_lap, "final_lap", reset=True)
        with m.If(final_turn):
            m.d.sync += lap.eq(gate(~walked, lap + 1))

        loaded = transfer(self.i) & final_point
        with m.If(loaded | walked | final_copy):
            m.d.sync += Cat(loading, walking, copying).eq(0)
        with m.If(delay(m, walked, "drained", _DRAIN, reset=True)):
            m.d.sync += copying.eq(1)
        with m.If(delay(m, loaded | final_copy, "settled", _SETTLE, reset=True)):
            m.d.sync += [gap.eq(Cat(gap == 0, gap)), walking.eq(~gap[-1]), sending.eq(gap[-1])]
        m.d.comb += [
            self.i.ready.eq(loading),
            walks.load.valid.eq(transfer(self.i)),
            walks.load.payload.eq(Cat(point, self.i.payload)),
            walks.gap.eq(gap),
            walks.walking.eq(walking),
            walks.clear.eq(loading | copying),
            walks.cleared.eq(Mux(loading, point, copied)),
        ]
        self._record(m, walks, layers, copying, copied, final_copy)
        with m.If(self._send(m, layers, sending)):
            m.d.sync += sending.eq(0)
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += loading.eq(1)

    def _record(
        self,
        m: Module,
        walks: Walks,
        layers: WipedMemory,
        copying: Value,
        copied: Value,
        final_copy: Value,
    ) -> None:
        """In the innermost level the two layers are one, and the later copy is the right one."""
        word, is_last = copied[: exact_log2(self._words)], copied[-1]
        settings = []
        for name, port in (("heads", walks.head), ("tails", walks.tail)):
            bitmap = WipedMemory(shape=self._width, depth=self._words, granularity=1)
            mark(m, self._add(m, name, bitmap), port.p.switch, port.p.crossed, port.valid)
            m.d.comb += bitmap.read.addr.eq(word)
            settings.append(bitmap.read.data)
        level, _ = count_up(m, self._bits, final_copy, "level")
        place = Cat(word, Mux(is_last, 2 * self._bits - 2 - level, level))
        m.d.comb += [
            layers.write.addr.eq(delay(m, place[: len(layers.write.addr)], "place")),
            layers.write.data.eq(Mux(delay(m, is_last, "is_last"), *settings[::-1])),
            layers.write.en.eq(delay(m, copying, "recording", reset=True)),
        ]

    def _send(self, m: Module, layers: WipedMemory, sending: Value) -> Value:
        """Returns that the last word is being read."""
        pipe, keep = Pipeline(m, self.o), [1] * (self._width // 8)
        address, final = count_up(m, self._depth, sending & pipe.advance, "sent")
        word = pipe.data(layers.read.data, "word")
        m.d.comb += [
            layers.read.addr.eq(address),
            layers.read.en.eq(pipe.advance),
            self.o.valid.eq(pipe.control(sending, "valid", 2)),
            self.o.payload.eq(Cat(word, keep, pipe.control(final, "last", 2))),
        ]
        return final & pipe.advance
