"""The random generator: its health tests, its Hash_DRBG, and that an alarm stops it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from mc_hw.gates import HashFunction, RandomGenerator
from mc_hw.gates.keccak.sponge import SpongePorts
from mc_hw.gates.prim.logic import select
from mc_hw.gates.prim.streams import transfer
from mc_hw.gates.random import drbg
from mc_hw.gates.random.drbg import HashDRBG
from mc_hw.gates.random.health import HealthTests
from mc_hw.mutants import Mutant
from mc_hw.spec.randomness import (
    DERIVATION_HEADERS,
    DIGEST_BYTES,
    SEED_BYTES,
    STARTUP_SAMPLES,
    NoiseSource,
)

from ..constant_time import timing_ports
from ..harness import Harness
from ..independence import require_independence
from ..proof import Bounded, Induction, Proof

_Bytes = Sequence[Value | int]
_POOL_BYTES, _REQUESTS, _STALL_PERIOD, _DRBG_CYCLES = 2, 2, 7, 1860


def _health(h: Harness, source: NoiseSource) -> None:
    """The two loops of section 4.4, with counters that stop at their cutoffs."""
    dut, s = h.add(HealthTests(source))
    h.free(dut.valid, dut.sample)
    place = h.count(dut.valid, source.window, wrap=True)
    latest, first = Signal(source.bits), Signal(source.bits)
    run, count = Signal(16), Signal(16)
    fails = (run >= source.repetition_cutoff) | (count >= source.proportion_cutoff)
    failed = Signal()
    h.m.d.sync += failed.eq(failed | fails)
    with h.m.If(dut.valid):
        h.m.d.sync += [latest.eq(dut.sample), run.eq(Mux(dut.sample == latest, run + 1, 1))]
        h.m.d.sync += count.eq(count + (dut.sample == first))
        with h.m.If(place == 0):
            h.m.d.sync += [first.eq(dut.sample), count.eq(1)]
    h.require(dut.failed == h.past(failed), inductive=True)
    h.invariant(s.place == place, s.opening == (place == 0), s.latest == latest, s.first == first)
    h.require(failed == (dut.failed | s.fails), inductive=True)
    h.invariant(s.place_final == (place == source.window - 1))
    h.invariant(s.repeats == run, s.matches == count, when=~failed)
    h.invariant(run <= source.repetition_cutoff, count <= source.proportion_cutoff, when=~failed)
    h.cover(s.repeats == 2)


class _AnyHash(SpongePorts):
    """Stands for the sponge: the proof drives its outputs."""

    def _build(self, m: Module) -> None:
        pass


class _Algorithm:
    """Section 10.1.1 on bytes that the solver picks. It lists the hashes, each with any digest."""

    def __init__(self, h: Harness) -> None:
        self._h = h
        self.messages: list[_Bytes] = []
        self.digests: list[Value] = []

    def any_bytes(self, count: int) -> list[Value]:
        return [self._h.constant(8) for _ in range(count)]

    def _hash(self, message: _Bytes) -> list[Value]:
        self.messages.append(message)
        self.digests += self.any_bytes(DIGEST_BYTES)
        return self.digests[-DIGEST_BYTES:]

    def _hash_df(self, text: _Bytes) -> list[Value]:
        blocks = [self._hash([*header, *text]) for header in DERIVATION_HEADERS]
        return [*blocks[0], *blocks[1]][:SEED_BYTES]

    def seed(self, material: _Bytes) -> None:
        self.v = self._hash_df(material)
        self._c, self._counter = self._hash_df([0, *self.v]), 1

    def generate(self) -> list[Value]:
        h, output = self._hash([3, *self.v]), self._hash(self.v)
        carry, digits = Const(self._counter), list[Value]()
        padded = [*[0] * (SEED_BYTES - DIGEST_BYTES), *h]
        for v, c, addend in reversed(list(zip(self.v, self._c, padded, strict=True))):
            total = self._h.let(v + c + addend + carry)
            carry, digits = total[8:10], [total[:8], *digits]
        self.v, self._counter = digits, self._counter + 1
        return output


def _drbg(h: Harness) -> None:
    model, outputs = _Algorithm(h), list[Value]()
    seeds = [model.any_bytes(_POOL_BYTES) for _ in range(2)]
    model.seed(seeds[0])
    for _ in range(_REQUESTS):
        outputs += model.generate()
    model.seed([1, *model.v, *seeds[1]])
    outputs += model.generate()

    dut: Any = HashDRBG(seed_bytes=_POOL_BYTES, requests=_REQUESTS)
    sponge = _AnyHash(functions=[HashFunction.SHA3_256], max_words=DIGEST_BYTES, width=8)
    dut._hash = lambda: sponge
    h.add(dut)
    h.send(dut.entropy, [*seeds[0], *seeds[1]], stalls=False)
    h.send(sponge.o, model.digests, stalls=False)
    ends = [place == len(m) for m in model.messages for place in range(1, len(m) + 1)]
    text = [Const(b, 8) if isinstance(b, int) else b for m in model.messages for b in m]
    words = [Cat(byte, 1, end) for byte, end in zip(text, ends, strict=True)]
    absorbed = h.count(transfer(sponge.i), len(words))  # and then it prepares the next request
    h.m.d.comb += sponge.i.ready.eq(h.count(1, _STALL_PERIOD, wrap=True) != 0)
    due = sponge.i.valid & (absorbed != len(words))
    h.require(sponge.i.payload.as_value() == select(absorbed, words), when=due)
    h.expect(dut.random, [Cat(outputs[n : n + 8]) for n in range(0, len(outputs), 8)], stalls=False)
    wanted = {"function": HashFunction.SHA3_256, "words": DIGEST_BYTES}
    h.require(sponge.cmd.valid, sponge.cmd.p == sponge.cmd.p.shape().const(wanted))


def _stops(h: Harness) -> None:
    dut, s = h.add(RandomGenerator())
    h.free(dut.entropy.valid, dut.entropy.payload, dut.random.ready)
    samples, seeding = h.count(s.taken, STARTUP_SAMPLES), s.drbg.port.entropy
    h.require(s.tests.port.valid == h.past(transfer(dut.entropy)))
    h.require(s.tests.port.sample == h.past(dut.entropy.payload), when=s.tests.port.valid)
    h.require(samples == STARTUP_SAMPLES, s.tests.port.valid, when=seeding.valid)
    h.require(dut.alarm == h.past(s.tests.port.failed))
    h.require(~dut.random.valid, dut.random.payload == 0, when=dut.alarm)
    h.require(dut.alarm, when=h.past(dut.alarm))
    h.invariant(s.tests.port.failed, when=dut.alarm)
    h.invariant(s.tested == samples, samples <= STARTUP_SAMPLES)
    h.cover(s.taken)


def _constant_time(h: Harness) -> None:
    dut = RandomGenerator()
    require_independence(h, dut, timing_ports(dut, ["entropy.payload"], ["alarm"]))


def proofs() -> Iterator[Proof]:
    yield Proof(
        name="generator/health",
        claim="It fails just when the repetition count test or the adaptive proportion test does",
        config="samples of 8 bits, with 0.5 of min-entropy",
        build=partial(_health, source=NoiseSource()),
        method=Induction(1),
        mutants=(
            Mutant(HealthTests._build, "repeats == repetitions", "repeats == repetitions + 1"),
            Mutant(HealthTests._build, "matches.eq(1)", "matches.eq(0)"),
            Mutant(HealthTests._build, " | (matches == proportion)", ""),
        ),
    )
    yield Proof(
        name="generator/drbg",
        claim="Whatever the hash gives, it hashes the messages and gives the bytes of Hash_DRBG",
        config=f"seeds of {_POOL_BYTES} bytes, {_REQUESTS} requests, a reseed and one more",
        size="reduced",
        build=_drbg,
        method=Bounded(_DRBG_CYCLES),
        assumptions=(
            f"the sponge refuses its input in every {_STALL_PERIOD}th cycle; nothing else stalls",
            "the sponge is SHA3-256, which `kem/SET` proves only of one with more functions",
        ),
        mutants=(
            Mutant(drbg._program, '_text(b"\\x00"), v]', '_text(b"\\x02"), v]'),
            Mutant(HashDRBG._build, "total >> 8", "total[8]"),
        ),
    )
    yield Proof(
        name="generator/samples",
        claim="Every sample is tested, the first 1,024 seed nothing, and an alarm stops all output",
        config="the defaults",
        build=_stops,
        method=Induction(1),
        mutants=(
            Mutant(RandomGenerator._build, "self.wipe | tests.failed", "self.wipe"),
            Mutant(RandomGenerator._build, "taken & tested[-1]", "taken"),
        ),
    )
    yield Proof(
        name="constant-time/generator",
        kind="constant-time",
        claim="No `valid` or `ready` depends on a sample, other than by the alarm",
        config="the defaults",
        build=_constant_time,
        method=Induction(0),
        mutants=(
            Mutant(HashDRBG._give, "valid.eq(completes)", "valid.eq(completes & byte.any())"),
        ),
    )
