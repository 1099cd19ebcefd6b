"""Classic McEliece's error vector."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.declassify import declassify
from ..prim.lists import ReplayBuffer
from ..prim.logic import count_up, delay
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .duplicate_check import DuplicateCheck
from .scatter import position_stream


class FixedWeight(Wipeable):
    """Classic McEliece's FixedWeight: distinct error positions, in as many rounds as it takes.

    A round keeps the first ``weight`` of its draws that are in range. If they are too few or not
    distinct, the round is discarded and another follows. That it was is declassified, and is all
    that the timing shows.

    Model: ``spec.mceliece.fixed_weight``, for one round.
    Proofs: ``fixed-weight/*``.
    Latency, command to first output: ``draws + 6`` cycles, and ``draws + 4`` more for each round
    that is discarded.
    Throughput: a draw a cycle, and then a position a cycle.

    Parameters
    ----------
    length : int
        All positions are below it: 2 to 2^``bits``.
    weight : int
        Positions in a vector, 2 to ``length``.
    draws : int
        Draws in a round, at least ``weight``.
    bits : int
        Each draw is cut to so many bits, 1 to 16.

    Attributes
    ----------
    cmd : In(stream), public
        Asks for a vector, and has no payload. Not ready again until that has left.
    i : In(stream), secret
        Words of 64 bits, with four 16-bit draws each. A round starts on a fresh word. Ready in
        every fourth cycle of a round.
    o : Out(stream), secret
        Each ``position``, in the order drawn, with ``last``. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The phases are ``idle``, ``drawing``, ``deciding``, and the replay of the positions kept.
    """

    def __init__(self, *, length: int, weight: int, draws: int, bits: int) -> None:
        check_range("bits", bits, 1, 16)
        check_range("length", length, 2, 1 << bits)
        check_range("weight", weight, 2, length)
        check_range("draws", draws, weight)
        self._length, self._weight, self._draws, self._bits = length, weight, draws, bits
        super().__init__(
            {
                "cmd": In(stream.Signature(0)),
                "i": In(stream.Signature(64)),
                "o": Out(position_stream(length)),
            },
            deepest_memory=weight,
        )

    def _build(self, m: Module) -> None:
        width = len(self.o.p.position)
        kept = self._add(m, "kept", ReplayBuffer(width=width, length=self._weight))
        history = self._add(m, "history", DuplicateCheck(width=width, depth=self._weight - 1))
        idle = Signal(init=1)
        drawing = Signal()
        step = Signal()
        drawn, final = count_up(m, self._draws, step, "drawn")
        in_word = drawn[:2].any()
        m.d.comb += [
            self.cmd.ready.eq(idle),
            self.i.ready.eq(drawing & ~in_word),
            step.eq(drawing & (self.i.valid | in_word)),
        ]
        word = Signal(64)
        with m.If(step):
            m.d.sync += word.eq(Mux(in_word, word >> 16, self.i.payload))
        draw = word[: self._bits]
        position = delay(m, draw[:width], "position")
        fresh = delay(m, step, "fresh", reset=True)
        in_range = delay(m, fresh & (draw < self._length), "in_range", reset=True)
        keep = in_range & ~kept.full
        repeated = Signal()
        with m.If(delay(m, keep, "compared", reset=True) & history.seen):
            m.d.sync += repeated.eq(1)

        deciding = delay(m, step & final, "deciding", 4, reset=True)
        failed = declassify(
            m, deciding & (repeated | ~kept.full), "this FixedWeight round failed and is discarded"
        )
        m.d.comb += [
            history.probe.eq(position),
            history.value.eq(position),
            history.push.eq(keep),
            history.live.eq(1),
            history.forget.eq(deciding),
            kept.value.eq(position),
            kept.push.eq(in_range),
            kept.clear.eq(deciding),
            kept.play.eq(deciding & ~failed),
            kept.o.ready.eq(self.o.ready),
            self.o.valid.eq(kept.o.valid),
            self.o.payload.eq(kept.o.payload.as_value()),
        ]
        with m.If(step & final):
            m.d.sync += drawing.eq(0)
        with m.If(transfer(self.cmd) | (deciding & failed)):
            m.d.sync += [idle.eq(0), drawing.eq(1), repeated.eq(0)]
        with m.If(transfer(self.o) & self.o.p.last):
            m.d.sync += idle.eq(1)
