"""Keccak and the sponge."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from amaranth import Cat, Const, Fragment, Mux, Signal, Value

from mc_hw.gates import HashFunction, Keccak, Sponge
from mc_hw.gates.keccak.permutation import keccak_round
from mc_hw.gates.keccak.sponge import AppendByte, SpongePorts
from mc_hw.gates.prim.logic import select
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.engine.config import HashConfig
from mc_hw.mutants import Mutant
from mc_hw.spec import keccak

from ..harness import Harness, Scope
from ..proof import Induction, Proof, Reachability

# Lanes in a block, by the standard library's account.
RATES = {
    function: hashlib.new(function.name.lower().replace("shake", "shake_")).block_size // 8
    for function in HashFunction
}
# Every core has SHAKE256, and no function with a wider rate.
CORE_LANES = RATES[HashFunction.SHAKE256]

MakeSponge = Callable[[], Any]


def sponge_of(core: CoreChoice) -> SpongePorts:
    """The very sponge that the core's engine builds."""
    whole = core.build()
    whole._MustUse__silence = True
    engine = whole._engine()
    Fragment.get(engine, None)  # or Amaranth warns that its parts were never used
    sponge = engine.parts["sponge"]
    if sponge._lanes != CORE_LANES:
        raise LookupError(f"the proofs expect blocks of {CORE_LANES} lanes, not {sponge._lanes}")
    return sponge


def rates_of(sponge: SpongePorts) -> dict[HashFunction, int]:
    return {function: RATES[function] for function in sponge._rates}


def padding_of(function: HashFunction) -> int:
    """The suffix of FIPS 202 and the first bit of its padding."""
    return 0b1_1111 if function.name.startswith("SHAKE") else 0b1_10


def _round(h: Harness) -> None:
    lanes, constant = [h.any(64) for _ in range(25)], h.any(64)
    ours, theirs = keccak_round(h.m, lanes, constant), keccak.keccak_round(lanes, constant)
    h.require(*(a == b for a, b in zip(ours, theirs, strict=True)))
    h.cover(ours[24] == 1)


def _permutation(h: Harness, rounds: int) -> None:
    dut, s = h.add(Keccak(rate=CORE_LANES, rounds_per_cycle=rounds))
    h.free(dut.i.valid, dut.i.payload, dut.clear)
    lanes = s.series("lane", 25)
    constants = [Const(constant, 64) for constant in keccak.ROUND_CONSTANTS]
    last = len(constants) // rounds - 1
    h.invariant(s.step <= last, dut.finishing == (s.step == last))
    h.invariant(s.enable == s.running | dut.i.ready)
    h.invariant(s.step == 0, when=~s.running)
    h.invariant(~dut.i.ready, when=s.running)

    # A block starts rounds 0 to 23, and nothing else does.
    h.require(s.running == h.past(dut.i.ready | (s.running & (s.step != last))))
    h.require(s.step == h.past(s.step) + 1, when=h.past(s.running) & s.running)
    permuted = lanes
    for offset, constant in enumerate(s.series("constant", rounds)):
        h.invariant(constant == select(s.step, constants[offset::rounds]), when=s.running)
        permuted = [h.let(lane, 64) for lane in keccak.keccak_round(permuted, constant)]
    for index, lane in enumerate(lanes):
        block = Mux(dut.i.ready, dut.i.p[index], 0) if index < CORE_LANES else 0
        expected = h.let(Mux(s.clear, 0, Mux(s.running, permuted[index], lane ^ block)), 64)
        h.require(dut.state[index] == h.past(expected))
    h.cover(h.past(dut.finishing) & dut.i.ready)


def _pad(h: Harness) -> None:
    dut, _ = h.add(AppendByte())
    i, o = dut.i, dut.o
    h.free(i.valid, i.payload, o.ready, dut.byte, dut.enable)
    kept = h.let(sum(i.p.keep), 4)
    h.assume(i.p.keep == Mux(i.p.last, (1 << kept) - 1, 0xFF))

    # The model: what is owed to `o`, as at most two words.
    owed, words = Signal(2), [Signal.like(o.payload.as_value()) for _ in range(2)]
    byte = Mux(dut.enable & i.p.last, dut.byte, 0)
    text = h.let((i.p.data & (1 << Cat(0, 0, 0, kept)) - 1) | byte << Cat(0, 0, 0, kept), 72)
    keep = h.let((1 << kept + (dut.enable & i.p.last)) - 1, 9)
    with h.m.If(transfer(o)):
        h.m.d.sync += [owed.eq(owed - 1), words[0].eq(words[1])]
    with h.m.If(transfer(i)):
        h.m.d.sync += [
            owed.eq(1 + keep[8]),
            words[0].eq(Cat(text[:64], keep[:8], i.p.last & ~keep[8])),
            words[1].eq(Cat(text[64:], Const(0, 56), Const(1, 8), 1)),
        ]
    h.assume((dut.byte == h.past(dut.byte)) & dut.enable, when=owed == 2)
    h.require(o.valid == (owed != 0))
    h.require(owed == transfer(o), when=transfer(i))
    h.require(o.payload.as_value() == words[0], when=o.valid)
    h.cover(transfer(o) & (h.past(owed) == 2) & (owed == 1))


def _command(h: Harness, make: MakeSponge) -> None:
    dut, s = h.add(make())
    rates = rates_of(dut)
    h.free(dut.cmd.valid, dut.cmd.payload, dut.i.valid, dut.i.payload, dut.o.ready)
    cmd, taken = dut.cmd.p, h.past(transfer(dut.cmd))
    settings = Cat(s.rate, s.domain.port.enable, s.domain.port.byte, s.padding.port.byte)
    for function, lanes in rates.items():
        padding = Const(padding_of(function), 8)
        rate = Const(1 << lanes - 1, max(rates.values()))
        expected = Cat(rate, cmd.has_domain, cmd.domain, padding)
        h.require(settings == h.past(expected), when=taken & h.past(cmd.function == function))
    h.require(s.remaining == h.past(cmd.words), when=taken)
    h.require(settings == h.past(settings), when=~taken)
    h.cover(taken)


def _at_work(s: Scope) -> Value:
    return s.padding.port.o.valid | s.full | s.sending


def _running_sponge(h: Harness, make: MakeSponge) -> tuple[Sponge, Scope, Signal]:
    """A sponge at work on a command for any function, and that function's lanes in a block."""
    dut, s = h.add(make())
    h.free(dut.cmd.valid, dut.cmd.payload, dut.i.valid, dut.i.payload, dut.o.ready)
    lanes = h.constant(5)
    h.assume(lanes.matches(*rates_of(dut).values()))
    h.assume(s.rate << 1 == 1 << lanes, when=_at_work(s))
    return dut, s, lanes


def _absorb(h: Harness, make: MakeSponge) -> None:
    dut, s, lanes = _running_sponge(h, make)
    padded, blocks = s.padding.port.o, s.keccak.port.i
    word, last, arrives, leaves = padded.p.data, padded.p.last, transfer(padded), blocks.ready
    h.assume(s.full | ~arrives, when=leaves)
    h.assume(~arrives & (s.cursor == 1), when=s.idle)

    filled, ended = Signal(5), Signal()
    block = [Signal(64) for _ in range(max(rates_of(dut).values()))]
    with h.m.If(leaves):
        h.m.d.sync += [filled.eq(0), ended.eq(0), *(lane.eq(0) for lane in block)]
    with h.m.Elif(arrives):
        h.m.d.sync += [filled.eq(filled + 1), ended.eq(last)]
        h.m.d.sync += [lane.eq(Mux(filled == n, word, lane)) for n, lane in enumerate(block)]
    h.invariant(filled <= lanes, s.final == ended, s.full == ended | (filled == lanes))
    h.invariant(s.cursor == Mux(s.full, 0, 1 << filled))
    for index, lane in enumerate(block):
        h.invariant(s[f"block{index}"] == lane, (lane == 0) | (filled > index))
        closing_bit = (ended & (lanes == index + 1)) << 63
        h.require(blocks.p[index] == lane ^ closing_bit)
    h.cover(leaves & ended)


def _squeeze(h: Harness, make: MakeSponge) -> None:
    dut, s, lanes = _running_sponge(h, make)
    widest = max(rates_of(dut).values())
    state, copy = s.keccak.series("lane", widest), s.series("copy", widest)
    h.invariant(s.index < lanes, when=s.sending)
    h.assume(~s.sending, when=s.copying)
    sent = h.let(s.sending & (~dut.o.valid | dut.o.ready))
    for held, lane in zip(copy, state, strict=True):
        h.require(held == h.past(Mux(s.copying, lane, held)))
    h.require(dut.o.valid, dut.o.payload == h.past(select(s.index, copy)), when=h.past(sent))
    counting = h.past(~transfer(dut.cmd) & (s.remaining != 0))
    h.require(s.remaining == h.past(s.remaining - sent), when=counting)
    h.require(s.index == h.past(Mux(s.copying, 0, s.index + sent)), when=s.sending)
    block_end = (s.index + 1 == lanes) | (s.remaining == 1)
    h.require(s.sending == h.past(~(sent & block_end)), when=h.past(s.sending))
    h.cover(h.past(sent & block_end))


def _sequence(h: Harness, make: MakeSponge) -> None:
    dut, s = h.add(make())
    h.free(dut.cmd.valid, dut.cmd.payload, dut.i.valid, dut.i.payload, dut.o.ready)
    h.assume(dut.cmd.p.function.as_value().matches(*rates_of(dut)) & (dut.cmd.p.words != 0))
    permutation, padded = s.keccak.port, s.padding.port.o
    starts, copies = permutation.i.ready, s.copying & s.busy

    def flag(*, on: Value, off: Value) -> Signal:
        state = Signal()
        h.m.d.sync += state.eq(on | (state & ~off))
        return state

    used = flag(on=starts, off=s.keccak.clear)
    unstarted = flag(on=transfer(dut.cmd), off=starts)
    squeezing = flag(on=starts & s.final, off=~s.busy)
    permuted = flag(on=permutation.finishing, off=starts | copies | ~s.busy)
    h.require(~used, when=starts & unstarted)
    h.require(unstarted | ~s.busy, ~starts, when=s.keccak.clear)
    h.require(Mux(squeezing, copies & ~s.full & ~padded.valid, s.full), when=starts)
    h.require(squeezing, permuted, when=copies)
    # What the proofs of the steps assume.
    h.require(~s.sending, when=s.copying)
    h.require(~padded.valid, s.cursor == 1, when=s.idle)
    h.require(s.busy, when=_at_work(s))
    h.cover(starts & squeezing)


def _round_proof() -> Proof:
    return Proof(
        name="keccak/round",
        claim="One round equals `spec.keccak.keccak_round`",
        config="1600 bits",
        build=_round,
        method=Induction(0),
        sweep=True,
        mutants=(Mutant(keccak_round, "rotate_left(1)", "rotate_right(1)"),),
    )


def _permutation_proof(rounds: int) -> Proof:
    return Proof(
        name="keccak/permutation" + f"/{rounds}-rounds" * (rounds > 1),
        claim="Each block is added to the state and followed by rounds 0 to 23",
        config="one round a cycle" if rounds == 1 else f"{rounds} rounds a cycle",
        build=partial(_permutation, rounds=rounds),
        method=Induction(1),
        sweep=True,
        mutants=(
            Mutant(Keccak._build, "constants[1:], constants[0]", "constants[1:-1], 0, 0"),
            Mutant(Keccak._build, "lane ^ self.i", "lane | self.i"),
        ),
    )


def _pad_proof() -> Proof:
    return Proof(
        name="sponge/pad",
        claim="A padding stage gives each frame with its byte appended, under any stalls",
        config="64-bit words",
        build=_pad,
        method=Reachability(),
        witness_cycles=8,
        assumptions=(
            "`keep` follows the rule of frames",
            "the byte stays the same while it waits for a word of its own",
        ),
        mutants=(Mutant(AppendByte._build, "i.valid & spills", "0"),),
    )


def _sponge_proofs(make: MakeSponge, suffix: str, config: str) -> Iterator[Proof]:
    earlier = ("what `sponge/command` and `sponge/sequence` prove", "the rate stays the same")
    yield Proof(
        name=f"sponge/command{suffix}",
        claim="A command sets its function's rate and padding, which then hold",
        config=config,
        build=partial(_command, make=make),
        method=Induction(1),
        mutants=(Mutant(vars(SpongePorts)["_padding"].fget, "_SHAKE_PADDING,", "_SHA3_PADDING,"),),
    )
    yield Proof(
        name=f"sponge/sequence{suffix}",
        claim="A hash starts from zeros, and permutes once for each block in or out",
        config=config,
        build=partial(_sequence, make=make),
        method=Reachability(),
        witness_cycles=64,
        assumptions=("commands are valid",),
        mutants=(Mutant(Sponge._build, "keccak.clear.eq(~busy)", "keccak.clear.eq(0)"),),
    )
    yield Proof(
        name=f"sponge/absorb{suffix}",
        claim="A block is the next words, then zeros; the final one has the closing bit",
        config=config,
        build=partial(_absorb, make=make),
        method=Induction(1),
        assumptions=earlier,
        mutants=(Mutant(Sponge._absorb, "final & rate[index]", "full & rate[index]"),),
    )
    yield Proof(
        name=f"sponge/squeeze{suffix}",
        claim="The output is the first lanes of a copy of the state, in order, up to the rate",
        config=config,
        build=partial(_squeeze, make=make),
        method=Induction(1),
        assumptions=earlier,
        mutants=(Mutant(Sponge._squeeze, "index == lanes - 1", "index == lanes"),),
    )


def proofs() -> Iterator[Proof]:
    yield from (_round_proof(), _permutation_proof(1), _pad_proof())
    yield from _sponge_proofs(Sponge, "", "all six functions")


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    yield from (
        _round_proof(),
        _permutation_proof(cast(HashConfig, core.config).keccak_rounds_per_cycle),
        _pad_proof(),
    )
    make = partial(sponge_of, core)
    yield from _sponge_proofs(make, f"/{core.params.name}", f"the sponge of {core.options}")
