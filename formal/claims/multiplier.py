"""The sparse multiplier, and the sums that follow it."""

from collections.abc import Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal

from mc_hw.gates import SparseMultiplier
from mc_hw.gates.hqc.lane import Lane, RingLayout
from mc_hw.gates.prim.logic import ceil_div, gate, xor_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.gates.sampling.scatter import Scatter
from mc_hw.kem.hqc.adder import TERMS, Adder
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, hqc

from ..harness import Harness
from ..proof import Bounded, Induction, Proof

_WIDTH = 128


def _lane(h: Harness, n: int) -> None:
    """Follows one bit of the vector, which the solver picks, as it does the position."""
    ring = RingLayout(n, _WIDTH)
    dut, s = h.add(Lane(ring))
    h.free(dut.load, dut.job, dut.tail, dut.word)
    position, source, value = h.constant(range(n)), h.constant(range(n)), h.constant()
    h.assume((position < n) & (source < n))
    word, bit = source[7:], source[:7]
    h.assume(dut.word.bit_select(bit, 1) == value, when=h.past(dut.address) == word)
    h.assume(dut.tail.bit_select(bit, 1) == value, when=word == ring.words - 1)

    # The cycles since the pass was loaded. The passes before and after it are any.
    job = h.let(ring.start(ring.offset(position), 1), ring.job)
    age = Signal(range(ring.words + dut.latency + 1))
    with h.m.If(Mux(age == 0, dut.load & (dut.job == job), age < ring.words + dut.latency)):
        h.m.d.sync += age.eq(age + 1)
    h.assume(~dut.load, when=(age > 0) & (age <= ring.words))
    reading = (age > 0) & (age <= ring.words + 1)
    walked = h.let((n - 1 - position)[7:] + age - 1)
    wrapped = walked >= ring.words - 1
    address = (walked - gate(wrapped, ring.words - 1))[: ring.address_bits]
    h.invariant(dut.address == address, s.wrapped == wrapped, when=reading)
    h.invariant(s.at_seam == (walked == ring.words - 1), s.lag == job.lag, s.live, when=reading)

    target = h.let(Mux(source + position >= n, source + position - n, source + position), range(n))
    due = age == dut.latency + target[7:]
    h.require(dut.o.bit_select(target[:7], 1) == value, when=due)
    h.cover(due & (target < position))


def _products(h: Harness) -> None:
    """The second product's operands replace the first's, and its sums meet the first's."""
    n, width, words, weight = 11, 4, 3, 3
    dut, _ = h.add(SparseMultiplier(length=n, weights=[weight], lanes=2, width=width))
    operands = [(h.constant(12), [h.constant(4) for _ in range(weight)]) for _ in range(2)]
    done = h.count(transfer(dut.cmd), len(operands))
    loaded = Signal(range(words + 1))
    loading = h.let((done < len(operands)) & (loaded < words))
    h.m.d.sync += loaded.eq(gate(~transfer(dut.cmd), loaded + loading))
    h.m.d.comb += [dut.dense.valid.eq(loading), dut.sparse.valid.eq(loading)]
    h.m.d.comb += dut.cmd.valid.eq(loaded == words)
    h.require(dut.dense.ready, dut.sparse.ready)
    expected = []
    for index, (dense, positions) in enumerate(operands):
        h.assume(Cat(position < n for position in positions).all())
        with h.m.If(done == index):
            h.m.d.comb += dut.dense.p.data.eq(dense.word_select(loaded, width))
            h.m.d.comb += dut.sparse.p.position.eq(Cat(positions).word_select(loaded, 4))
        product = h.let(hqc.multiply(n, dense[:n], positions), 12)
        expected += [Cat(product.word_select(i, width), i == words - 1) for i in range(words)]
    h.expect(dut.o, expected)


def _scatter(h: Harness) -> None:
    dut, _ = h.add(Scatter(length=8, width=4))
    vectors = [[h.constant(3) for _ in range(weight)] for weight in (4, 1)]
    h.send(dut.i, [Cat(p, p is vector[-1]) for vector in vectors for p in vector])
    bits = [h.let(Cat(Cat(p == i for p in vector).any() for i in range(8))) for vector in vectors]
    h.expect(dut.o, [vector.word_select(i, 4) for vector in bits for i in range(2)])


def _sum(h: Harness, params: HQCParameters) -> None:
    dut, s = h.add(Adder(params))
    inputs = {name: getattr(dut, name) for name in ("product", *TERMS)}
    h.free(dut.cmd.valid, dut.cmd.payload, dut.o.ready)
    h.free(*(part for port in inputs.values() for part in (port.valid, port.payload)))
    words, cmd = ceil_div(params.n, _WIDTH), Signal.like(dut.cmd.p)
    with h.m.If(transfer(dut.cmd)):
        h.m.d.sync += cmd.eq(dut.cmd.p)
    step = transfer(dut.product)
    index = h.count(step, words, wrap=True)
    length = Mux(cmd.low, params.code_bytes // 16, words)
    in_frame = h.let(s.busy & (index < length))
    used = {name: cmd[name] & (s.busy if name == "scattered" else in_frame) for name in TERMS}

    h.invariant(index < words, s.in_frame == in_frame, s.terms[3] == cmd.low)
    h.invariant(*(s.terms[bit] == used[name] for bit, name in enumerate(TERMS)))
    h.invariant(Mux(s.busy, s.index == index, index == 0))
    h.invariant(s.frame_end == s.busy & (index == length - 1))
    h.invariant(s.ring_end == s.busy & (index == words - 1))

    out = s.buffer.port.i
    h.require(*(transfer(inputs[name]) == step & used[name] for name in TERMS))
    h.require(transfer(out) == step & in_frame)
    total = xor_all([dut.product.payload, *(gate(cmd[n], inputs[n].payload) for n in TERMS)])
    size = Mux(cmd.low, params.code_bytes, params.ring_bytes)
    keep = Cat(16 * index + Const(byte) < size for byte in range(16))
    h.require(out.p.as_value() == Cat(total, keep, index == length - 1), when=in_frame)
    h.cover(transfer(out) & out.p.last & cmd.stored)


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="multiplier/whole",
        claim="Two products in a row, of any operands loaded into the same slots, equal "
        "`spec.hqc.multiply`, with idle lanes and any stalls of the output",
        config="n = 11, weight 3, 2 lanes of 4 bits",
        size="reduced",
        build=_products,
        method=Bounded(60),
        assumptions=("the loads do not stall",),
        mutants=(
            Mutant(SparseMultiplier._accumulate, "total[: level.tail]", "total"),
            Mutant(SparseMultiplier._accumulate, "gate(~first_pass, sums", "gate(1, sums"),
        ),
    )
    yield Proof(
        name="scatter/whole",
        claim="Two vectors in a row come out as the words of their positions, under any stalls",
        config="8 bits in 2 words",
        size="reduced",
        build=_scatter,
        method=Bounded(24),
        mutants=(Mutant(Scatter._build, "gate(near, bitmap.pending)", "gate(0, bitmap.pending)"),),
    )


def proofs_for(params: HQCParameters) -> Iterator[Proof]:
    yield Proof(
        name=f"multiplier/lane/{params.name}",
        claim="A lane moves every bit i of the vector to bit (i + p) mod n, for every position p",
        config=f"n = {params.n}, 128 bits",
        build=partial(_lane, n=params.n),
        method=Induction(7),
        assumptions=(
            "the memory and `tail` give the vector's words",
            "no other job is loaded during the pass",
        ),
        mutants=(
            Mutant(Lane._build, "at_seam.eq(job.wrapped)", "at_seam.eq(0)"),
            Mutant(Lane._build, "Mux(at_seam,", "Mux(0,"),
        ),
    )
    yield Proof(
        name=f"adder/sum/{params.name}",
        claim="Every word that enters the output buffer is the XOR of the terms asked for",
        config=f"n = {params.n}",
        build=partial(_sum, params=params),
        method=Induction(1),
        mutants=(Mutant(Adder._build, "// width - 2", "// width - 3"),),
    )
