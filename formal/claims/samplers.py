"""HQC v5.1's samplers. Solvers stall on whole products, so the arithmetic goes a step at a time."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from amaranth import Cat, Mux, Value

from mc_hw.gates import ConstantWeightSampler, RejectionSampler
from mc_hw.gates.prim.streams import transfer
from mc_hw.gates.sampling import constant_weight, rejection
from mc_hw.gates.sampling.distinct import DistinctSampler
from mc_hw.gates.sampling.duplicate_check import DuplicateCheck
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, hqc

from ..harness import Harness, Scope
from ..proof import Bounded, Induction, Proof
from .assumptions import FIRST_USE, NO_STALLS
from .mceliece.shared import stages

REPAIRING = "the history is empty when a vector begins, and the vector is no longer than its weight"


def _reader(draws: Sequence[int], size: int) -> io.BytesIO:
    return io.BytesIO(b"".join(draw.to_bytes(size, "little") for draw in draws))


def open_sampler(h: Harness, sampler: DistinctSampler | RejectionSampler) -> Scope:
    dut, s = h.add(sampler)
    h.free(dut.i.valid, dut.i.payload, dut.o.ready)
    return s


def _constant_weight_of(h: Harness, params: HQCParameters) -> Scope:
    return open_sampler(h, ConstantWeightSampler(length=params.n, weight=params.wr))


def _rejection_of(h: Harness, params: HQCParameters) -> Scope:
    sampler = RejectionSampler(length=params.n, weight=params.w, draws=params.draws, vectors=2)
    return open_sampler(h, sampler)


def _remembered(h: Harness, history: Scope, value: Value) -> Value:
    """Whether ``value`` is live in the history, which must shift in what is pushed."""
    port, planes = history.port, history.series("plane", len(value))
    entries = [h.let(Cat(plane[age] for plane in planes)) for age in range(len(history.alive))]
    shifted = Cat(port.value, *entries[:-1])
    h.require(Cat(entries) == h.past(Mux(port.push, shifted, Cat(entries))))
    kept = Mux(port.forget, 0, history.alive)
    h.require(history.alive == h.past(Mux(port.push, Cat(port.live, kept[:-1]), kept)))
    # Entry by entry, the hits are those of the cycle before, moved along. Their sum is then easy.
    hits = h.let(Cat(entry == value for entry in entries) & history.alive)
    before = Mux(port.forget, 0, history.equal)
    newest = port.live & (port.value == port.probe)
    moved = h.past(Mux(port.push, Cat(newest, before[:-1]), before))
    h.require(*(hit == earlier for hit, earlier in zip(hits, moved, strict=True)))
    return h.let(moved.any())


def _scale(h: Harness, params: HQCParameters) -> None:
    """The invariant: row r holds draw · (factor mod 2^(r+1)), less its r + 1 low bits."""
    s, rows = _constant_weight_of(h, params), params.n.bit_length()
    draws, factors = ([s[stem], *s.series(stem, rows - 1)] for stem in ("draw", "factor"))
    partials = s.series("partial", rows)
    h.invariant(s.drawn < params.wr, s.drawn_final == (s.drawn == params.wr - 1))
    h.require(s.draw == h.past(s.port.i.payload), s.factor == params.n - h.past(s.drawn))
    for row, (before, after) in enumerate(zip([0, *partials], partials, strict=False)):
        h.require(after == h.past(before + draws[row] * factors[row][0] >> 1))
        if row:
            h.require(draws[row] == h.past(draws[row - 1]))
            h.require(factors[row] == h.past(factors[row - 1] >> 1))
    write = s.stack.port.write
    position = s.pushed + (partials[-1] >> 32 - rows)
    h.require(write.addr == s.pushed, write.data == position, when=position < params.n)
    h.cover(h.past(transfer(s.port.i)) & write.en)


def _repair(h: Harness, params: HQCParameters) -> None:
    require_repair(h, _constant_weight_of(h, params), params.wr)


def require_repair(h: Harness, s: Scope, weight: int) -> None:
    history, result = s.history.port, s.queue.port.i
    duplicate = _remembered(h, s.history, s.unrepaired)
    # The history is empty when a vector begins, and not yet full while one is repaired.
    steady = h.past((s.repairing | (s.history.alive == 0)) & (s.history.alive[weight - 2 :] == 0))
    h.require(result.p.position == Mux(duplicate, s.repair_index, s.unrepaired), when=steady)
    h.require(history.push == result.valid, history.value == result.p.position, history.live)
    h.require(history.forget == ~result.valid)
    h.cover(steady & result.valid & duplicate)


def _reduce(h: Harness, params: HQCParameters) -> None:
    s, n = _rejection_of(h, params), params.n
    steps = (2**24 // n).bit_length()
    before = s.draw
    h.require(s.draw == h.past(s.port.i.payload))
    h.require(s[f"unbiased_in{steps}"] == h.past(s.draw < n * (2**24 // n)))
    for shift in reversed(range(steps)):
        after = s[f"reduced{shift}"]
        h.invariant(after < n << shift)
        h.require((h.past(before) == after) | (h.past(before) == after + (n << shift)))
        before = after
    h.cover(before == n - 1)


def _history_depth(params: HQCParameters) -> int:
    """The most draws that can come before the last one of a vector."""
    return params.draws - params.w - 1


def _require_one_phase(h: Harness, s: Scope, params: HQCParameters) -> None:
    """The sampler sends only once its last draw has been decided, and takes none meanwhile."""
    steps = (2**24 // params.n).bit_length()
    deciding, settling = stages(s, "deciding", steps + 2), stages(s, "settled", steps + 3)
    h.invariant(sum([s.drawing, *settling, s.sending]) == 1)
    for age, stage in enumerate(deciding):
        h.invariant(~stage, when=Cat(*settling[age + 1 :], s.sending).any())
    h.require(~s.deciding, when=s.sending)


def _filter(h: Harness, params: HQCParameters) -> None:
    s = _rejection_of(h, params)
    history, write = s.history.port, s.accepted.port.write
    h.assume(s.history.alive[_history_depth(params) - 1 :] == 0)
    h.invariant(s.held < params.w, s.one_missing == (s.held == params.w - 1))
    h.invariant(s.held == 0, when=s.finished)
    # When a vector is finished, nothing in the history belongs to the next.
    duplicate = _remembered(h, s.history, s.position) & ~s.finished
    _require_one_phase(h, s, params)
    accept = h.let(s.deciding & s.unbiased & ~duplicate)
    h.require(write.en == accept, write.data == s.position, write.addr == s.total)
    h.require(history.push == s.deciding, history.value == s.position, history.live == accept)
    total = h.let(Mux(s.sending, 0, s.total + write.en), range(params.draws))
    h.require(s.total == h.past(total), history.forget == s.finished)
    h.require(s.finished == h.past(s.sending | (write.en & (s.held == params.w - 1))))
    h.require(s.held == Mux(s.finished, 0, h.past(s.held + write.en)))
    h.cover(s.deciding & duplicate)


def _whole_constant_weight(h: Harness) -> None:
    n, weight = 6, 4

    def sample(packed: int) -> int:
        offsets = [packed >> 3 * i & 7 for i in range(weight)]
        draws = [min((offset << 32) // (n - i) + 1, 2**32 - 1) for i, offset in enumerate(offsets)]
        positions = hqc.sample_constant_weight(_reader(draws, 4).read, n, weight)
        return sum(position << 3 * i for i, position in enumerate(positions))

    dut, _ = h.add(ConstantWeightSampler(length=n, weight=weight))
    draws = [h.constant(32) for _ in range(weight)]
    offsets = h.let(Cat(h.let(draw * (n - i) >> 32, 3) for i, draw in enumerate(draws)))
    positions = h.table(sample, offsets, 3 * weight)
    h.send(dut.i, draws, stalls=False)
    h.expect(dut.o, [Cat(positions.word_select(i, 3), i == 0) for i in reversed(range(weight))])


def _whole_rejection(h: Harness) -> None:
    n, weight, count = 3, 2, 6
    biased = 2**24 - 1

    def sample(packed: int) -> int:
        """The four positions, and above them that the draws sufficed."""
        read = _reader([(0, 1, 2, biased)[packed >> 2 * i & 3] for i in range(count)], 3).read
        try:
            positions = [p for _ in "yx" for p in hqc.sample_rejection(read, n, weight)]
        except ValueError:
            return 0
        return sum(position << 2 * i for i, position in enumerate([*positions, 1]))

    dut, _ = h.add(RejectionSampler(length=n, weight=weight, draws=count, vectors=2))
    draws = [h.constant(24) for _ in range(count)]
    classes = h.let(Cat(h.let(Mux(draw == biased, 3, draw % n), 2) for draw in draws))
    positions = h.table(sample, classes, 9)
    h.assume(positions[8])
    h.send(dut.i, draws, stalls=False)
    h.expect(dut.o, [Cat(positions.word_select(i, 2), i % 2) for i in range(4)], stalls=False)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="constant-weight/whole",
        claim="Any draws give the positions of `spec.hqc.sample_constant_weight`",
        config="n = 6, weight 4",
        size="reduced",
        build=_whole_constant_weight,
        method=Bounded(22),
        assumptions=(FIRST_USE, "the draws do not stall"),
        mutants=(Mutant(ConstantWeightSampler._repair, "candidate == index", "0"),),
    )
    yield Proof(
        name="rejection/whole",
        claim="Any draws give the two vectors of `spec.hqc.sample_rejection`",
        config="n = 3, weight 2, 6 draws",
        size="reduced",
        build=_whole_rejection,
        method=Bounded(39),
        assumptions=("the draws suffice", FIRST_USE, NO_STALLS),
        mutants=(Mutant(RejectionSampler._filter, " & ~finished_before", ""),),
    )


def proofs_for(params: HQCParameters) -> Iterator[Proof]:

    def proof(
        name: str,
        claim: str,
        build: Callable[..., None],
        cycles: int,
        mutant: Mutant,
        *assumed: str,
    ) -> Proof:
        weight = params.w if name.startswith("rejection") else params.wr
        return Proof(
            name=f"{name}/{params.name}",
            claim=claim,
            config=f"n = {params.n}, weight {weight}",
            build=partial(build, params=params),
            method=Induction(cycles),
            assumptions=assumed,
            mutants=(mutant,),
        )

    yield proof(
        "constant-weight/scale",
        "Each stage adds one row of draw · (n - i) exactly; the last gives i plus the high part",
        _scale,
        1,
        Mutant(constant_weight.scale_step, "[1 : len(draw) + 1]", "[1 : len(draw)]"),
        "the position is below n",
    )
    yield proof(
        "constant-weight/repair",
        "A position becomes its index exactly if it is among the repaired ones before it",
        _repair,
        1,
        Mutant(DuplicateCheck._build, "_depth, _GROUP)", "_depth, _GROUP + 1)"),
        REPAIRING,
    )
    yield proof(
        "rejection/reduce",
        "The stages take multiples of n from a draw until it is below n; the threshold is exact",
        _reduce,
        1,
        Mutant(rejection.reduce_step, "high - modulus", "high - modulus - 1"),
    )
    yield proof(
        "rejection/filter",
        "A draw is stored exactly if it is unbiased and new to its vector, which ends at w",
        _filter,
        2,
        Mutant(RejectionSampler._filter, "accept & ~one_missing &", "accept &"),
        f"each vector takes fewer than {_history_depth(params)} draws",
    )
