"""The constant-weight-word sampler."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream

from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate
from ..prim.streams import transfer
from .distinct import DRAW_BITS, DistinctSampler


def scale_step(partial: Value, draw: Value, bit: Value) -> Value:
    """Add one row of a product and drop the low bit, which no later row can change."""
    return (partial + gate(bit, draw))[1 : len(draw) + 1]


class ConstantWeightSampler(DistinctSampler):
    """HQC v5.1's constant-weight-word sampler: distinct positions from exactly as many draws.

    Draw i becomes ``i + (draw * (length - i) >> 32)``, or i if a later position equals that.

    Model: ``spec.hqc.sample_constant_weight``.
    Proofs: ``constant-weight/*``.
    Latency, last input to first output: ``length.bit_length() + 9`` cycles, so about 25 for HQC, if
    the vector before has left.
    Throughput: a draw a cycle, and then a position a cycle.

    Parameters
    ----------
    length : int
        All positions are below it: 2 to 2^24.
    weight : int
        Draws and positions in a vector, 2 to ``length``.

    Attributes
    ----------
    i : In(stream), secret
        ``weight`` draws of 32 bits. The next vector's are taken while this one waits on ``o``.
    o : Out(stream), secret
        Each ``position``, the final draw's first, with ``last``. May stall: a whole vector is
        buffered.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    While ``drawing``, each draw is scaled and pushed on a stack. While ``popping``, each position
    is compared with all those before it at once, and replaced if it is a duplicate.
    """

    def __init__(self, *, length: int | PerLevel[int], weight: int | PerLevel[int]) -> None:
        self._lengths, self._weights = PerLevel.of(length), PerLevel.of(weight)
        super().__init__(
            stream.Signature(DRAW_BITS), length=self._lengths.highest, weight=self._weights.highest
        )

    def _push(self, m: Module, write: Any, top: Signal) -> tuple[Value, Value]:
        drawn, final_draw = count_up(m, self._weights, transfer(self.i), "drawn")
        offset, scaled = self._scale(m, drawn)
        pushed, final_push = count_up(m, self._weights, scaled, "pushed")
        m.d.comb += [write.addr.eq(pushed), write.data.eq(pushed + offset), write.en.eq(scaled)]
        if self._weights.level is not None:  # a reset cannot know the level
            with m.If(scaled):
                m.d.sync += top.eq(pushed)
        return final_draw, final_push

    def _scale(self, m: Module, index: Value) -> tuple[Value, Value]:
        """``draw * (length - index) >> 32``, a row a cycle, and when it is valid."""
        rows = self._length.bit_length()
        draw = delay(m, self.i.payload, "draw", reset=True)
        factor = delay(m, (self._lengths.now() - index)[:rows], "factor")
        partial: Value = Cat()
        for row in range(rows):
            partial = delay(m, scale_step(partial, draw, factor[0]), f"partial{row}")
            if row < rows - 1:
                draw, factor = delay(m, draw, f"draw{row}"), delay(m, factor[1:], f"factor{row}")
        valid = delay(m, transfer(self.i), "scaled", rows + 1, reset=True)
        return partial[DRAW_BITS - rows :], valid
