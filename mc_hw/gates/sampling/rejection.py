"""The unbiased sampler, with a fixed number of draws."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...checks import check_range
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, named
from ..prim.ram import WipedMemory
from ..prim.streams import transfer
from ..prim.wipe import Wipeable
from .duplicate_check import DuplicateCheck
from .scatter import position_stream

_DRAW_BITS = 24


def reduce_step(value: Value, modulus: Value | int, shift: int) -> Value:
    """One step of long division: from below ``modulus << shift + 1`` to below half of that."""
    bits = (modulus - 1).bit_length() if isinstance(modulus, int) else len(modulus)
    high = value[shift:]
    difference = high - modulus
    remainder = Mux(difference[-1], high, difference)[:bits]
    return Cat(value[:shift], remainder)


class RejectionSampler(Wipeable):
    """Unbiased distinct positions from a fixed number of draws.

    A draw gives the position ``draw % length``. It is rejected if it would bias the result or
    repeats a position of its vector. Each vector starts at the draw after the one that completed
    the vector before; the draws left over are taken and ignored, so time tells nothing.

    Model: ``spec.hqc.sample_rejection``, once for each vector.
    Proofs: ``rejection/*``.
    Latency, last input to first output: ``30 - length.bit_length()`` cycles.
    Throughput: a draw a cycle, and then a position a cycle.

    Parameters
    ----------
    length : int
        All positions are below it: 2 to 2^23.
    weight : int
        Positions in a vector, 2 to ``length``.
    draws : int
        Draws in a run, at least ``vectors * weight``. Choose it so that they all but never run out.
        If they do, nothing signals it, and the missing positions keep their values from the run
        before.
    vectors : int
        Vectors in a run.

    Attributes
    ----------
    i : In(stream), secret
        ``draws`` draws of 24 bits. Not ready again until the last position is on its way.
    o : Out(stream), secret
        Each ``position``, in the order drawn, with ``last`` ending each vector. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The phases are ``drawing``, in which accepted positions go to a memory at a secret address, and
    ``sending``.
    """

    def __init__(
        self,
        *,
        length: int | PerLevel[int],
        weight: int | PerLevel[int],
        draws: int | PerLevel[int],
        vectors: int = 1,
    ) -> None:
        self._lengths, self._weights, self._all_draws = map(PerLevel.of, (length, weight, draws))
        for n, w, count in zip(self._lengths, self._weights, self._all_draws, strict=True):
            check_range("length", n, 2, 1 << _DRAW_BITS - 1)
            check_range("weight", w, 2, n)
            check_range("vectors", vectors, 1)
            check_range("draws", count, vectors * w)
        self._length, self._weight = self._lengths.highest, self._weights.highest
        self._draws, self._vectors = self._all_draws.highest, vectors
        super().__init__(
            {"i": In(stream.Signature(_DRAW_BITS)), "o": Out(position_stream(self._length))},
            deepest_memory=self._draws,
        )

    def _build(self, m: Module) -> None:
        accepted = self._add(
            m, "accepted", WipedMemory(shape=range(self._length), depth=self._draws)
        )
        drawing = Signal(init=1)
        sending = Signal()
        m.d.comb += self.i.ready.eq(drawing)
        _, final_draw = count_up(m, self._all_draws, transfer(self.i), "drawn")
        ends = transfer(self.i) & final_draw
        with m.If(ends):
            m.d.sync += drawing.eq(0)

        candidate = delay(m, self.i.payload, "draw", reset=True)
        unbiased = candidate < self._lengths.now(lambda n: n * ((1 << _DRAW_BITS) // n))
        steps = (((1 << _DRAW_BITS) - 1) // min(self._lengths)).bit_length()
        for shift in reversed(range(steps)):
            reduced = reduce_step(candidate, self._lengths.now(), shift)
            candidate = delay(m, reduced, f"reduced{shift}")
        self._filter(
            m,
            accepted,
            candidate=candidate,
            unbiased=delay(m, unbiased, "unbiased", steps + 1),
            valid=delay(m, transfer(self.i), "deciding", steps + 2, reset=True),
            restart=sending,
        )
        with m.If(delay(m, ends, "settled", steps + 3, reset=True)):
            m.d.sync += sending.eq(1)

        advance = ~self.o.valid | self.o.ready
        positions = self._weights.map(lambda weight: self._vectors * weight)
        address, final = count_up(m, positions, sending & advance, "sent")
        _, vector_end = count_up(m, self._weights, sending & advance, "sent_of_vector")
        m.d.comb += [
            accepted.read.addr.eq(address),
            accepted.read.en.eq(advance),
            self.o.p.position.eq(accepted.read.data),
        ]
        last = Signal()
        m.d.comb += self.o.p.last.eq(last)
        with m.If(advance):
            m.d.sync += [self.o.valid.eq(sending), last.eq(vector_end)]
            with m.If(sending & final):
                m.d.sync += [sending.eq(0), drawing.eq(1)]

    def _filter(
        self,
        m: Module,
        accepted: WipedMemory,
        *,
        candidate: Value,
        unbiased: Value,
        valid: Value,
        restart: Value,
    ) -> None:
        """Store the good candidates. ``unbiased`` and ``valid`` run one cycle behind them.

        All that is counted here is secret: it steers the memory and nothing else.
        """
        longest_vector = self._draws - (self._vectors - 1) * self._weight
        history = self._add(
            m, "history", DuplicateCheck(width=len(candidate), depth=longest_vector - 1)
        )
        position = delay(m, candidate, "position")
        total = Signal.like(accepted.write.addr, name="total")
        held = Signal(range(self._weight))
        one_missing = Signal()
        repeats_previous = Signal()
        # A finished vector takes two cycles to leave the history.
        finished = Signal()
        finished_before = Signal()
        duplicate = (history.seen & ~finished & ~finished_before) | repeats_previous
        accept = named(m, valid & unbiased & ~duplicate, "accept")
        m.d.sync += [
            finished.eq(accept & one_missing),
            finished_before.eq(finished),
            # The position being decided reaches the history too late for the candidate behind it.
            repeats_previous.eq(accept & ~one_missing & (candidate == position)),
        ]
        with m.If(restart):
            m.d.sync += [total.eq(0), held.eq(0), one_missing.eq(0), finished.eq(1)]
        with m.Elif(accept):
            m.d.sync += [
                total.eq(total + 1),
                held.eq(Mux(one_missing, 0, held + 1)),
                one_missing.eq(held == self._weights.now(lambda weight: weight - 2)),
            ]
        m.d.comb += [
            history.probe.eq(candidate),
            history.push.eq(valid),
            history.value.eq(position),
            history.live.eq(accept),
            history.forget.eq(finished),
            accepted.write.addr.eq(total),
            accepted.write.data.eq(position),
            accepted.write.en.eq(accept),
        ]
