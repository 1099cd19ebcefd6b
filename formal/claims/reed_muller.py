"""The Reed-Muller code."""

from collections.abc import Callable, Iterator
from functools import partial

from amaranth import Cat, Mux, Signal, Value

from mc_hw.gates import ReedMullerDecoder, ReedMullerEncoder
from mc_hw.gates.hqc import reed_muller
from mc_hw.gates.prim.logic import select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import HQCConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, hqc

from ..harness import Harness, Scope
from ..proof import Bounded, Induction, Method, Proof, Reachability

_TIE_WITHIN_A_PHASE = Mutant(reed_muller._higher, "right.height > left", "right.height >= left")
_TIE_BETWEEN_PHASES = Mutant(ReedMullerDecoder._build, "height > height", "height >= height")


def _levels(points: int) -> int:
    return points.bit_length() - 1


def _folds(points: int) -> int:
    return 7 - _levels(points)


def _encoder(h: Harness, code: hqc.ReedMullerCode) -> None:
    dut, _ = h.add(ReedMullerEncoder(code))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    symbol, owed = Signal(8), Signal(range(code.copies + 1))
    with h.m.If(transfer(dut.i)):
        h.m.d.sync += [symbol.eq(dut.i.payload), owed.eq(code.copies)]
    with h.m.Elif(transfer(dut.o)):
        h.m.d.sync += owed.eq(owed - 1)
    h.require(dut.o.valid == (owed != 0))
    h.require(owed == transfer(dut.o), when=transfer(dut.i))
    h.require(dut.o.payload == hqc.rm_encode(code, symbol), when=dut.o.valid)
    h.cover(transfer(dut.i) & transfer(dut.o))


def _decoder(h: Harness, code: hqc.ReedMullerCode, points: int) -> Scope:
    dut, s = h.add(ReedMullerDecoder(code, points=points))
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    return s


def _counts(s: Scope, stem: str, code: hqc.ReedMullerCode) -> list[Value]:
    planes = s.series(stem, code.copies.bit_length())
    return [Cat(plane[j] for plane in planes) for j in range(code.length)]


def _sums(s: Scope, code: hqc.ReedMullerCode, level: int) -> list[Value]:
    planes = s.series(f"fold{level}_", (code.copies << level + 1).bit_length())
    return [Cat(plane[j] for plane in planes) for j in range(code.length >> level + 1)]


def _folded(s: Scope, code: hqc.ReedMullerCode, points: int) -> list[Value]:
    sums = _sums(s, code, _folds(points) - 1)
    return [sums[(j ^ code.flip) % points] for j in range(points)]


def _count(h: Harness, code: hqc.ReedMullerCode, points: int) -> None:
    s = _decoder(h, code, points)
    i, counts = s.port.i, _counts(s, "count", code)
    h.invariant(s.copy < code.copies, s.copy_final == (s.copy == code.copies - 1))
    h.invariant(s.first == (s.copy == 0))
    h.invariant(s.first, when=s.counted)
    h.invariant(Cat(c <= Mux(s.first, code.copies, s.copy) for c in counts).all())
    sums = [Mux(transfer(i), Mux(s.first, 0, c) + i.payload[j], c) for j, c in enumerate(counts)]
    h.require(Cat(c == h.past(total) for c, total in zip(counts, sums, strict=True)).all())
    held = Cat(_counts(s, "held", code))
    h.require(held == h.past(Mux(s.free, Cat(counts), held)))
    h.cover(counts[5] == code.copies)


def _fold(h: Harness, code: hqc.ReedMullerCode, points: int) -> None:
    """Counts the bits that differ from the codeword of the symbol's high bits."""
    s = _decoder(h, code, points)
    counts = _counts(s, "held", code)
    h.assume(Cat(count <= code.copies for count in counts).all())
    codeword = h.let(hqc.rm_encode(code, s.phase * points), code.length)
    terms = [
        h.let(Mux(bit, code.copies - n, n), 3) for bit, n in zip(codeword, counts, strict=True)
    ]
    # A level at a time: solvers stall on a long sum.
    for level in range(_folds(points)):
        sums = _sums(s, code, level)
        for j, total in enumerate(sums):
            h.invariant(total <= code.copies << level + 1)
            h.require(total == h.past(terms[j] + terms[j + len(sums)]))
        terms = sums
    h.cover(_folded(s, code, points)[0] == code.copies << _folds(points))


def _butterflies(h: Harness, code: hqc.ReedMullerCode, points: int) -> None:
    s = _decoder(h, code, points)
    values = _folded(s, code, points)
    for level in range(1, _levels(points)):
        stride, results = 1 << level, s.series(f"butterfly{level}_", points)
        for j in (j for j in range(points) if not j & stride):
            h.require(results[j] == h.past(values[j] + values[j + stride]))
            h.require(results[j + stride] == h.past(values[j] - values[j + stride]))
        values = results
    # The two halves of F[0] each give up half of the specification's 64·M.
    for j, (value, centred) in enumerate(zip(values, s.series("centred", points), strict=True)):
        expected = h.past(value - (32 * code.copies if j < 2 else 0))
        h.require(centred == expected, when=abs(expected) <= 32 * code.copies)
    h.cover(s.centred1 < 0)


def _peak(h: Harness, code: hqc.ReedMullerCode, points: int) -> None:
    s = _decoder(h, code, points)
    centred = s.series("centred", points)
    h.assume(Cat(abs(value) <= 32 * code.copies for value in centred).all())

    def peak(level: int, j: int) -> list[Value]:
        return [s[f"{part}{level}_{j}"] for part in ("height", "positive", "index")]

    for pair in range(points // 2):
        x, y = (h.past(value, 2) for value in centred[2 * pair : 2 * pair + 2])
        second = h.let(abs(x - y) > abs(x + y))
        value = h.let(select(second, [x + y, x - y]))
        height, positive, index = peak(0, pair)
        h.require(height == abs(value), index == second, (positive == (value > 0)) | (value == 0))
    for level in range(1, _levels(points)):
        for j in range(points >> level + 1):
            left, right = peak(level - 1, 2 * j), peak(level - 1, 2 * j + 1)
            winner = Mux(left[0] >= right[0], Cat(*left, 0), Cat(*right, 1))
            h.require(Cat(peak(level, j)) == h.past(winner))
    height, positive, index = peak(_levels(points) - 1, 0)
    phase, best = s.tags[:-1], Cat(s.best_height, s.best_symbol)
    stays = (phase != 0) & (s.best_height >= height)
    h.require(best == h.past(Mux(stays, best, Cat(height, index, phase, positive))))
    h.cover(h.past(stays))


def _whole_decoder(h: Harness, code: hqc.ReedMullerCode) -> None:
    dut, _ = h.add(ReedMullerDecoder(code))
    blocks = [h.constant(code.length * code.copies) for _ in range(2)]
    h.send(dut.i, [b.word_select(copy, code.length) for b in blocks for copy in range(code.copies)])
    h.expect(dut.o, [h.table(partial(hqc.rm_decode, code), b, code.order + 1) for b in blocks])


def proofs() -> Iterator[Proof]:
    for order, copies in ((2, 3), (3, 1)):
        code = hqc.ReedMullerCode(order=order, copies=copies, flip=order + 1 >> 1)
        yield Proof(
            name=f"rm-decoder/whole-{code.length}x{copies}",
            claim="Any two blocks in a row decode as in `spec.hqc.rm_decode`, under any stalls",
            config=f"RM(1, {order}) × {copies}",
            size="reduced",
            build=partial(_whole_decoder, code=code),
            method=Bounded(22),
            mutants=(_TIE_BETWEEN_PHASES,),
        )


def proofs_for(params: HQCParameters, config: HQCConfig) -> Iterator[Proof]:
    decoder, points = ReedMullerDecoder, config.rm_points
    steps: dict[str, tuple[str, Callable[..., None], Method, Mutant]] = {
        "rm-encoder/whole": (
            "Each symbol gives M copies of `spec.hqc.rm_encode`, under any stalls",
            _encoder,
            Reachability(),
            Mutant(ReedMullerEncoder._build, "point ^ flip", "point ^ flip ^ 1"),
        ),
        "rm-decoder/count": (
            "The counts are the sums of a block's copies",
            partial(_count, points=points),
            Induction(1),
            Mutant(decoder._count, "carry &= Mux(~first, plane, start)", "carry &= plane"),
        ),
        "rm-decoder/fold": (
            "The first levels of the transform add up the differences from the model's codeword",
            partial(_fold, points=points),
            Induction(1),
            Mutant(decoder._fold, "(j ^ code.flip) // points", "j // points // 2"),
        ),
        "rm-decoder/butterflies": (
            "Each further level is a Hadamard butterfly, and centring is exact",
            partial(_butterflies, points=points),
            Induction(1),
            Mutant(decoder._highest_peak, "if j < 2", "if j < 1"),
        ),
        "rm-decoder/peak": (
            "Each level of the search keeps the largest magnitude, and the lower symbol on a tie",
            partial(_peak, points=points),
            Induction(2),
            _TIE_WITHIN_A_PHASE if points > 2 else _TIE_BETWEEN_PHASES,
        ),
    }
    for name, (claim, build, method, mutant) in steps.items():
        yield Proof(
            name=f"{name}/{params.name}",
            claim=claim,
            config=f"RM(1, 7) × {params.rm.copies}" + f", {points} points" * ("decoder" in name),
            build=partial(build, code=params.rm),
            method=method,
            witness_cycles=10,
            assumptions=("values are in range",) * name.endswith(("fold", "butterflies", "peak")),
            mutants=(mutant,),
        )
