"""The duplicated Reed-Muller code: encoder and decoder. A word is one copy of a codeword."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...checks import check_choice
from ...spec.hqc import ReedMullerCode
from ..prim.fifo import Fifo
from ..prim.levels import PerLevel
from ..prim.logic import count_up, delay, gate, named
from ..prim.streams import transfer
from ..prim.wipe import Wipeable

_BLOCKS_IN_FLIGHT = 15


def point_counts(code: ReedMullerCode) -> list[int]:
    return [1 << bits for bits in range(1, code.order)]


class ReedMullerEncoder(Wipeable):
    """A symbol's codeword in the duplicated first-order Reed-Muller code.

    Model: ``spec.hqc.rm_encode``.
    Proofs: ``rm-encoder/*``.
    Latency, input to first output: ``1`` cycle.
    Throughput: a copy a cycle, so a symbol every ``code.copies`` cycles.

    Parameters
    ----------
    code : ReedMullerCode or PerLevel
        The code, such as ``hqc.HQC_1.rm``. Levels differ only in ``copies``.

    Attributes
    ----------
    i : In(stream), secret
        A symbol of ``code.order + 1`` bits. Ready when ``o`` is empty or its final copy leaves.
    o : Out(stream), secret
        The codeword of ``code.length`` bits, ``code.copies`` times. May stall.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.
    """

    def __init__(self, code: ReedMullerCode | PerLevel[ReedMullerCode]) -> None:
        self._copies = PerLevel.of(code).map(lambda each: each.copies)
        self._code = code = PerLevel.of(code).highest
        super().__init__(
            {"i": In(stream.Signature(code.order + 1)), "o": Out(stream.Signature(code.length))}
        )

    def _build(self, m: Module) -> None:
        code = self._code
        symbol = Signal.like(self.i.payload, name="symbol")
        _, final = count_up(m, self._copies, transfer(self.o), "copy")
        m.d.comb += self.i.ready.eq(~self.o.valid | (self.o.ready & final))
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), symbol.eq(self.i.payload)]

        # The codeword is the XOR table of two short ones, so the wide part has two inputs a bit.
        def table(bits: Value, flip: int) -> Value:
            return Cat((bits & (point ^ flip)).xor() for point in range(1 << len(bits)))

        split = code.order // 2
        fine = named(m, table(symbol[:split], code.flip % (1 << split)), "fine")
        coarse = table(symbol[split:-1], code.flip >> split)
        m.d.comb += self.o.payload.eq(Cat(Mux(bit ^ symbol[-1], ~fine, fine) for bit in coarse))


class _Peak(NamedTuple):
    height: Value
    positive: Value
    index: Value


class ReedMullerDecoder(Wipeable):
    """The symbol nearest to a block of the duplicated first-order Reed-Muller code.

    Model: ``spec.hqc.rm_decode``.
    Proofs: ``rm-decoder/*``.
    Latency, last input to output: ``code.length / points + code.order + log2(points) + 6`` cycles.
    Throughput: a block takes ``code.length / points`` cycles, or one for each copy if that is
    longer.

    Parameters
    ----------
    code : ReedMullerCode or PerLevel
        The code, such as ``hqc.HQC_1.rm``. Levels differ only in ``copies``.
    points : int or None
        Values of the transform in a cycle: a power of two from 2 to half of ``code.length``. By
        default 16, or that half if it is less.

    Attributes
    ----------
    i : In(stream), secret
        A block: ``code.copies`` words of ``code.length`` bits. Not ready while a whole block waits
        for the transform.
    o : Out(stream), secret
        The nearest symbol, of ``code.order + 1`` bits; ties go to the smallest low bits. May stall:
        a FIFO holds 15 symbols, and no block starts without a place in it.
    wipe : In(1), public
        Resets it. Held for ``wipe_cycles``, also erases it.

    Notes
    -----
    The Hadamard transform of the summed copies is computed ``points`` values a cycle, and its
    largest magnitude gives the symbol. The next block's copies are summed meanwhile.
    """

    def __init__(
        self, code: ReedMullerCode | PerLevel[ReedMullerCode], *, points: int | None = None
    ) -> None:
        self._copies = PerLevel.of(code).map(lambda each: each.copies)
        self._code = code = PerLevel.of(code).highest
        self._points = min(16, code.length // 2) if points is None else points
        check_choice("points", self._points, point_counts(code))
        self._phases = code.length // self._points
        super().__init__(
            {"i": In(stream.Signature(code.length)), "o": Out(stream.Signature(code.order + 1))},
            deepest_memory=_BLOCKS_IN_FLIGHT + 1,
        )

    def _build(self, m: Module) -> None:
        running = Signal()
        free = Signal(init=1)
        phase, phase_final = count_up(m, self._phases, running, "phase")
        in_flight = Signal(range(_BLOCKS_IN_FLIGHT + 1))
        room = delay(m, in_flight < _BLOCKS_IN_FLIGHT, "room")
        counts, counted = self._count(m, taken=free & room)
        start = counted & free & room
        m.d.sync += [
            running.eq(start | (running & ~phase_final)),
            free.eq(~start & (free | (phase == self._phases - 2))),
            in_flight.eq(in_flight + start - transfer(self.o)),
        ]
        held = [Signal.like(p, name=f"held{b}", reset_less=True) for b, p in enumerate(counts)]
        with m.If(free):
            m.d.sync += [copy.eq(plane) for copy, plane in zip(held, counts, strict=True)]

        values, fold_cycles = self._fold(m, held, phase)
        peak, search_cycles = self._highest_peak(m, values)
        tags = delay(m, Cat(phase, phase_final), "tags", fold_cycles + search_cycles, reset=True)
        phase, phase_final = tags[:-1], tags[-1]

        height = Signal.like(peak.height, name="best_height", reset_less=True)
        symbol = Signal.like(self.o.payload, name="best_symbol", reset_less=True)
        with m.If((phase == 0) | (peak.height > height)):
            m.d.sync += [height.eq(peak.height), symbol.eq(Cat(peak.index, phase, peak.positive))]
        queue = self._add(m, "queue", Fifo(len(symbol), _BLOCKS_IN_FLIGHT))
        m.d.comb += [
            queue.i.valid.eq(delay(m, phase_final, "decided", reset=True)),
            queue.i.payload.eq(symbol),
        ]
        wiring.connect(m, queue.o, wiring.flipped(self.o))

    def _count(self, m: Module, *, taken: Value) -> tuple[Sequence[Signal], Value]:
        """The ones at each bit over the copies, as bit planes, and that the block is complete.

        A level with fewer copies makes them up with as many of zeros as of ones.
        """
        code = self._code
        counts = [Signal(code.length, name=f"count{b}") for b in range(code.copies.bit_length())]
        made_up = self._copies.map(lambda copies: (code.copies - copies) // 2)
        starts = [made_up.now(partial(_plane_of, code.length, b)) for b in range(len(counts))]
        counted = Signal()
        first = Signal(init=1)
        _, final = count_up(m, self._copies, transfer(self.i), "copy")
        m.d.comb += self.i.ready.eq(~counted | taken)
        with m.If(self.i.ready):
            m.d.sync += counted.eq(self.i.valid & final)
        with m.If(transfer(self.i)):
            m.d.sync += first.eq(final)
            carry = self.i.payload
            for plane, start in zip(counts, starts, strict=True):
                m.d.sync += plane.eq(Mux(~first, plane, start) ^ carry)
                carry &= Mux(~first, plane, start)
        return counts, counted

    def _fold(self, m: Module, counts: Sequence[Value], phase: Value) -> tuple[list[Value], int]:
        """The part of the transform for the symbol's high bits, ``phase``, and its latency.

        Counting zeros in place of ones negates a count, up to an offset that is removed later.
        """
        code, points = self._code, self._points
        signs = ((phase & (j ^ code.flip) // points).xor() for j in range(0, code.length, points))
        negate = named(m, Cat(gate(sign, (1 << points) - 1) for sign in signs), "negate")
        zeros = _subtract_planes(code.copies, counts)
        planes = [
            (one & ~negate) | (zero & negate) for one, zero in zip(counts, zeros, strict=True)
        ]
        levels = exact_log2(self._phases)
        for level in range(levels):
            half = len(planes[0]) // 2
            planes = [named(m, plane, f"terms{level}_{b}") for b, plane in enumerate(planes)]
            sums = _add_planes([p[:half] for p in planes], [p[half:] for p in planes])
            bits = (code.copies << level + 1).bit_length()
            planes = [delay(m, plane, f"fold{level}_{b}") for b, plane in enumerate(sums[:bits])]
        return [Cat(p[(j ^ code.flip) % points] for p in planes) for j in range(points)], levels

    def _highest_peak(self, m: Module, values: Sequence[Value]) -> tuple[_Peak, int]:
        """Finish the transform and find its largest magnitude. Returns that and the latency."""
        levels = exact_log2(self._points)
        for level in range(1, levels):
            stride = 1 << level
            butterflies = [
                values[j - stride] - values[j] if j & stride else values[j] + values[j + stride]
                for j in range(self._points)
            ]
            values = [delay(m, v, f"butterfly{level}_{j}") for j, v in enumerate(butterflies)]
        bound = self._code.length * self._code.copies // 4
        shape = Shape.cast(range(-bound, bound + 1))
        centred = [Signal(shape, name=f"centred{j}", reset_less=True) for j in range(self._points)]
        m.d.sync += [centred[j].eq(v - bound if j < 2 else v) for j, v in enumerate(values)]

        peaks = [
            _last_butterfly(m, centred[j], centred[j + 1], j // 2)
            for j in range(0, self._points, 2)
        ]
        for level in range(1, levels):
            pairs = enumerate(zip(peaks[::2], peaks[1::2], strict=True))
            peaks = [_higher(m, left, right, f"{level}_{j}") for j, (left, right) in pairs]
        return peaks[0], 2 * levels + 1


def _plane_of(size: int, bit: int, constant: int) -> int:
    return (constant >> bit & 1) * ((1 << size) - 1)


def _add_planes(a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    carry, sums = Const(0, len(a[0])), []
    for x, y in zip(a, b, strict=True):
        sums.append(x ^ y ^ carry)
        carry = (x & y) | (carry & (x ^ y))
    return [*sums, carry]


def _subtract_planes(constant: int, planes: Sequence[Value]) -> list[Value]:
    """``constant - x`` for each x, which is ``~x + constant + 1``."""
    size = len(planes[0])
    addend = [Const(-((constant + 1) >> b & 1), size) for b in range(len(planes))]
    return _add_planes([~plane for plane in planes], addend)[:-1]


def _last_butterfly(m: Module, x: Value, y: Value, pair: int) -> _Peak:
    """The larger of |x + y| and |x - y| is |x| + |y|, and the signs tell which it is."""
    sizes = [
        delay(m, (Mux(v[-1], ~v, v)[:-1] + v[-1])[:-1], f"size{pair}{name}")
        for v, name in ((x, "x"), (y, "y"))
    ]
    difference = x.any() & y.any() & (x[-1] ^ y[-1])
    positive = ~x[-1] & (x.any() | ~y[-1])
    return _Peak(
        height=delay(m, sizes[0] + sizes[1], f"height0_{pair}"),
        positive=delay(m, positive, f"positive0_{pair}", 2),
        index=delay(m, difference, f"index0_{pair}", 2),
    )


def _higher(m: Module, left: _Peak, right: _Peak, name: str) -> _Peak:
    right_wins = named(m, right.height > left.height, f"right_wins{name}")
    return _Peak(
        height=delay(m, Mux(right_wins, right.height, left.height), f"height{name}"),
        positive=delay(m, Mux(right_wins, right.positive, left.positive), f"positive{name}"),
        index=delay(m, Cat(Mux(right_wins, right.index, left.index), right_wins), f"index{name}"),
    )
