"""The sampler of HQC's revision 2023-04-30."""

import io
from collections.abc import Collection, Iterator
from functools import partial

from amaranth import Cat, Mux, Value

from mc_hw.gates.prim.streams import transfer
from mc_hw.gates.sampling.distinct import DistinctSampler
from mc_hw.gates.sampling.remainder import RemainderSampler
from mc_hw.kem import Op
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc.samplers import sample_remainders

from ..harness import Harness, Scope
from ..proof import Bounded, Induction, Proof
from .samplers import REPAIRING, open_sampler, require_repair


def _sampler(h: Harness, n: int, weight: int) -> Scope:
    return open_sampler(h, RemainderSampler(length=n, weight=weight))


def _reduce(h: Harness, n: int, weight: int) -> None:
    """The invariant: stage k has the draw's remainder by (n - i) · 2^k."""
    s = _sampler(h, n, weight)
    draws, write = s.port.i, s.stack.port.write
    steps = ((2**32 - 1) // (n - weight + 1)).bit_length()
    h.assume(draws.p.last, when=s.drawn == weight - 1)
    h.invariant(s.drawn < weight)
    h.require(s.drawn == h.past(Mux(transfer(draws), Mux(draws.p.last, 0, s.drawn + 1), s.drawn)))
    h.require(s.draw == h.past(draws.p.element))

    before, modulus, tags = s.draw, n - s.drawn, Cat(transfer(draws), draws.p.last)
    for shift in reversed(range(steps)):
        h.require(s[f"modulus{shift}"] == h.past(modulus), s[f"tags_in{shift + 1}"] == h.past(tags))
        after, modulus, tags = s[f"reduced{shift}"], s[f"modulus{shift}"], s[f"tags_in{shift + 1}"]
        h.invariant(before < modulus << shift + 1, when=tags[0])
        exact = (h.past(before) == after) | (h.past(before) == after + (h.past(modulus) << shift))
        h.require(exact, when=h.past(tags[0]))
        before = after
    h.require(s.tags == h.past(tags), write.en == s.tags[0], write.addr == s.pushed)
    h.require(before < h.past(modulus), when=write.en)
    h.require(write.data == s.pushed + before, when=s.pushed + before < n)
    pushed = h.let(Mux(write.en, Mux(s.tags[1], 0, s.pushed + 1), s.pushed), range(weight))
    h.require(s.pushed == h.past(pushed))
    h.cover(write.en & (before == n - 1))


def _repair(h: Harness, n: int, weight: int) -> None:
    require_repair(h, _sampler(h, n, weight), weight)


def _whole(h: Harness) -> None:
    n, weights = 6, (2, 4)

    def sample(weight: int, packed: int) -> int:
        draws = b"".join((packed >> 3 * i & 7).to_bytes(4, "little") for i in range(weight))
        positions = sample_remainders(io.BytesIO(draws).read, n, weight)
        return sum(position << 3 * i for i, position in enumerate(positions))

    dut, _ = h.add(RemainderSampler(length=n, weight=max(weights)))
    sent: list[Value] = []
    expected: list[Value] = []
    for weight in weights:
        draws = [h.constant(32) for _ in range(weight)]
        remainders = h.let(Cat(h.let(draw % (n - i), 3) for i, draw in enumerate(draws)))
        positions = h.table(partial(sample, weight), remainders, 3 * weight)
        sent += [Cat(draw, i == weight - 1) for i, draw in enumerate(draws)]
        expected += [Cat(positions.word_select(i, 3), i == 0) for i in reversed(range(weight))]
    h.send(dut.i, sent, stalls=False)
    h.expect(dut.o, expected, stalls=False)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="remainder/whole",
        claim="Two vectors of different weights have the positions of the model's round-4 sampler",
        config="n = 6, weights 2 and 4",
        size="reduced",
        build=_whole,
        method=Bounded(90),
        assumptions=("no stream stalls",),
        mutants=(Mutant(RemainderSampler._push, ", top.eq(pushed)", ""),),
    )


def proofs_for(params: HQCParameters, ops: Collection[Op]) -> Iterator[Proof]:
    weight = params.w if set(ops) == {Op.KEYGEN} else params.wr
    config = f"n = {params.n}, weights up to {weight}"
    yield Proof(
        name=f"remainder/reduce/{params.name}",
        claim="The stages take multiples of n - i from draw i until it is below; then i is added",
        config=config,
        build=partial(_reduce, n=params.n, weight=weight),
        method=Induction(1),
        assumptions=("no vector is longer than the sampler's weight", "the position is below n"),
        mutants=(
            Mutant(RemainderSampler._reduce, "self._length - index", "self._length - index - 1"),
            Mutant(RemainderSampler._push, "pushed + remainder", "pushed | remainder"),
        ),
    )
    yield Proof(
        name=f"remainder/repair/{params.name}",
        claim="A position becomes its index exactly if it is among the repaired ones before it",
        config=config,
        build=partial(_repair, n=params.n, weight=weight),
        method=Induction(1),
        assumptions=(REPAIRING,),
        mutants=(Mutant(DistinctSampler._repair, "candidate == index", "0"),),
    )
