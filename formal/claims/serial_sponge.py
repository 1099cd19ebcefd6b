"""The sponge round the serial Keccak, against a model that follows one byte of each block."""

from collections.abc import Callable, Iterator
from functools import partial

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates import HashFunction
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.gates.prim.logic import gate, or_all, select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem.choice import CoreChoice
from mc_hw.mutants import Mutant

from ..harness import Harness
from ..proof import Induction, Proof
from . import serial_keccak
from .hashing import CORE_LANES, MakeSponge, padding_of, rates_of, sponge_of
from .mceliece.shared import cut_memories, split

# Those that the cores use.
_FUNCTIONS = (HashFunction.SHAKE256, HashFunction.SHA3_256, HashFunction.SHA3_512)
_BYTES = 8 * CORE_LANES

# What goes into the block next; then how many permutations have begun since the final block.
_MESSAGE, _DOMAIN, _PADDING, _ZEROS, _CLOSED, _ABSORBED, _SQUEEZING = range(7)


class _Model:
    """FIPS 202's padding a byte at a time, tied to a sponge's registers by invariants.

    ``place`` counts the bytes of a block, and ``byte`` belongs there. ``left`` words are to come.
    """

    def __init__(self, h: Harness, make: MakeSponge) -> None:
        self.dut, self.s = dut, s = h.add(make())
        rates = rates_of(dut)
        self._h, self.keccak = h, s.keccak.port
        h.free(dut.cmd.valid, dut.cmd.payload, dut.i.valid, dut.i.payload, dut.o.ready)
        cut_memories(h)
        self.kept = h.let(sum(dut.i.p.keep), 4)
        h.assume(dut.i.p.keep == Mux(dut.i.p.last, (1 << self.kept) - 1, 0xFF))
        h.assume(dut.cmd.p.function.as_value().matches(*rates) & (dut.cmd.p.words != 0))

        self.phase, self.place = Signal(range(_SQUEEZING + 1)), Signal(range(_BYTES + 1))
        self.left, self._cmd = Signal.like(dut.cmd.p.words), Signal.like(dut.cmd.p)
        self.busy, function = h.let(self.left != 0), self._cmd.function
        self.rate = h.let(or_all(gate(function == f, 8 * rates[f]) for f in rates))
        self._padding = h.let(or_all(gate(function == f, padding_of(f)) for f in rates), 8)
        self.moves = h.let(self.busy & s.step)
        self.takes = h.let(self.moves & (self.place < self.rate))
        self.byte = self._run()
        self._tie()

    def _run(self) -> Signal:
        m, dut, phase, place = self._h.m, self.dut, self.phase, self.place
        closes = (place + 1 == self.rate) & phase.matches(_PADDING, _ZEROS)
        with m.If(transfer(dut.i) & dut.i.p.last):
            m.d.sync += phase.eq(Mux(self._cmd.has_domain, _DOMAIN, _PADDING))
        with m.If(self.takes & phase.matches(_DOMAIN, _PADDING, _ZEROS)):
            m.d.sync += phase.eq(Mux(closes, _CLOSED, Mux(phase == _DOMAIN, _PADDING, _ZEROS)))
        m.d.sync += [place.eq(place + self.moves), self.left.eq(self.left - transfer(dut.o))]
        with m.If(self.keccak.start):
            m.d.sync += [place.eq(0), phase.eq(phase + phase.matches(_CLOSED, _ABSORBED))]
        with m.If(transfer(dut.cmd)):
            m.d.sync += [self._cmd.eq(dut.cmd.p), self.left.eq(dut.cmd.p.words)]
            m.d.sync += [phase.eq(_MESSAGE), place.eq(0)]
        text = dut.i.p.data.word_select(place[:3], 8)
        byte = select(phase, [text, self._cmd.domain, self._padding, *[Const(0, 8)] * 5])
        return self._h.let(gate(place < self.rate, byte | closes << 7), 8)

    def _tie(self) -> None:
        h, s, o, phase, place = self._h, self.s, self.dut.o, self.phase, self.place
        count, busy, rate = s.keccak["count"], self.busy, self.rate
        serial_keccak.control_invariants(h, s.keccak)
        h.invariant(s.busy == busy, s.exchanged == (count >= 2) & (count <= 9))
        h.invariant(s.listening == busy & (phase == _MESSAGE))
        self.trading = h.let(self.keccak.running & (count <= 9))
        h.invariant(~s.waiting, ~self.trading, ~o.valid, when=~busy)
        h.invariant(place == 0, when=self.trading)

        suffix = Cat(self._cmd.domain, self._padding)
        pending = [Mux(self._cmd.has_domain, suffix, self._padding), suffix, self._padding]
        beyond = place >= rate
        h.invariant(
            s.shifting + s.waiting + self.trading == 1,
            (s.remaining == self.left) & (rate != 0) & (s.rate == rate - 2),
            (place <= _BYTES) & (s.waiting == (place == _BYTES)),
            s.position == gate(~s.waiting, place),
            s.position_final == (place == _BYTES - 1),
            s.rate_ends == (place + 1 == rate),
            s.in_rate == ~beyond | s.waiting,
            s.suffix == select(phase, [*pending, *[Const(0, 16)] * 5]),
            (phase <= _SQUEEZING) & (s.closed == (phase >= _CLOSED)),
            s.giving == (phase == _SQUEEZING) | ((phase == _ABSORBED) & beyond),
            (phase != _CLOSED) | beyond,
            (phase != _ZEROS) | ((place > 0) & ~beyond),
            when=busy,
        )
        offering = s.shifting & ~beyond & (phase == _SQUEEZING)
        h.invariant(offering & ~s.sent & (place[:3] == 0), when=o.valid)
        h.invariant(Mux(offering, s.sent | (place[:3] == 0), ~s.sent), when=busy)

    def block_byte(self, index: Value) -> Value:
        block = Cat(self.s.series("block", _BYTES // 8))
        return self._h.let(select(self._h.let(index, 8), split(block, 8)))

    def watch(self) -> tuple[Signal, Value]:
        """Any one place in a block, and how many bytes of each lane have been exchanged."""
        watched, count = self._h.constant(range(_BYTES)), self.s.keccak["count"]
        self._h.assume(watched < _BYTES)
        return watched, self._h.let(gate(count != 0, count - 1), 4)


def _pad(h: Harness, make: MakeSponge) -> None:
    model = _Model(h, make)
    i, used = model.dut.i, model.place[:3]
    message = model.phase == _MESSAGE
    h.require(i.valid, used < model.kept, when=model.takes & message)
    h.require(transfer(i), when=model.takes & message & (used == 7))
    h.require(model.busy, message, used + model.takes >= model.kept, when=transfer(i))
    h.require(model.block_byte(Const(_BYTES - 1)) == h.past(model.byte), when=h.past(model.moves))
    h.cover(h.past(model.takes & (model.phase == _PADDING) & (model.byte == 0x9F)))


def _absorb(h: Harness, make: MakeSponge) -> None:
    model = _Model(h, make)
    (watched, traded), keccak, place = model.watch(), model.keccak, model.place
    fed = Signal(8)
    with h.m.If(model.moves & (place == watched)):
        h.m.d.sync += fed.eq(model.byte)
    entered = model.busy & (place > watched)
    h.invariant(model.block_byte(_BYTES + watched - place) == fed, when=entered)
    waits = model.trading & (traded <= watched[:3])
    h.invariant(model.block_byte(watched - traded) == fed, when=waits)
    due = keccak.exchanging & (traded == watched[:3])
    h.require(keccak.i.as_value().word_select(watched[3:], 8) == fed, when=due)
    h.cover(due & (fed != 0))


def _squeeze(h: Harness, make: MakeSponge) -> None:
    model = _Model(h, make)
    (watched, traded), keccak, place, o = model.watch(), model.keccak, model.place, model.dut.o
    result = Signal(8)
    with h.m.If(keccak.exchanging & (traded == watched[:3])):
        h.m.d.sync += result.eq(keccak.o.as_value().word_select(watched[3:], 8))
    squeezing = model.busy & (model.phase == _SQUEEZING)
    arrived = model.trading & (traded > watched[:3])
    h.invariant(model.block_byte(watched + 8 - traded) == result, when=arrived)
    waits = squeezing & ~model.trading & (place <= watched)
    h.invariant(model.block_byte(watched - place) == result, when=waits)
    due = o.valid & (place[3:] == watched[3:])
    h.require(o.payload.word_select(watched[:3], 8) == result, when=due)
    h.cover(due & (result != 0))


def _sequence(h: Harness, make: MakeSponge) -> None:
    model = _Model(h, make)
    s, dut, keccak, place = model.s, model.dut, model.keccak, model.place
    h.require(dut.cmd.ready == ~model.busy, keccak.clear == ~model.busy)
    h.require(model.busy, place == _BYTES, ~keccak.running, when=keccak.start)
    h.require(~model.moves, when=keccak.start | model.trading)

    given, squeezing = Signal(range(_BYTES // 8 + 1)), model.phase == _SQUEEZING
    h.m.d.sync += given.eq(gate(model.busy & ~keccak.start, given + transfer(dut.o)))
    passed = Mux(place < model.rate, place[3:] + s.sent, model.rate[3:])
    h.invariant(given == gate(squeezing, passed), when=model.busy)
    h.require(model.busy, squeezing, ~model.trading, when=dut.o.valid)
    h.require(8 * given == place, place < model.rate, when=dut.o.valid)
    h.require(8 * given == model.rate, when=keccak.start & squeezing)
    h.require(dut.o.valid, when=h.past(dut.o.valid & ~dut.o.ready))
    h.cover(keccak.start & squeezing)


def _proofs(make: MakeSponge, suffix: str, config: str) -> Iterator[Proof]:
    steps: dict[str, tuple[str, Callable[..., None], *tuple[Mutant, ...]]] = {
        "pad": (
            "The bytes that enter the blocks are the message, the domain byte if any, and the "
            "function's padding, with zeros beyond the rate and while squeezing",
            _pad,
            Mutant(SerialSponge._pad, "~listening & (suffix[8:] == 0)", "~listening"),
        ),
        "absorb": (
            "Each byte of a padded block is added to the same byte of the state",
            _absorb,
            Mutant(SerialSponge._build, "padded & ~closed", "padded"),
            Mutant(SerialSponge._build, "Cat(lane[:8] for", "Cat(lane[8:16] for"),
        ),
        "squeeze": (
            "Each byte of an output word is the same byte of the permutation's result",
            _squeeze,
            Mutant(SerialSponge._build, "keccak.o[n]", "keccak.o[n - 1]"),
            Mutant(SerialSponge._build, "eq(block[0])", "eq(block[1])"),
        ),
        "sequence": (
            "A hash starts from zeros and permutes once for each whole block; from the result of "
            "the final one on, each gives its rate's words in order until `words` have left",
            _sequence,
            Mutant(SerialSponge._build, "giving.eq(closed)", "giving.eq(padded)"),
            Mutant(SerialSponge._build, "keccak.clear.eq(~busy)", "keccak.clear.eq(0)"),
        ),
    }
    for name, (claim, build, *mutants) in steps.items():
        yield Proof(
            name=f"serial-sponge/{name}{suffix}",
            claim=claim,
            config=config,
            build=partial(build, make=make),
            method=Induction(1),
            assumptions=("commands are valid", "`keep` follows the rule of frames"),
            mutants=tuple(mutants),
        )


def proofs() -> Iterator[Proof]:
    make = partial(SerialSponge, functions=_FUNCTIONS, max_words=65535)
    yield from _proofs(make, "", "SHAKE256, SHA3-256 and SHA3-512")


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    yield from serial_keccak.proofs()
    make = partial(sponge_of, core)
    yield from _proofs(make, f"/{core.params.name}", f"the sponge of {core.options}")
