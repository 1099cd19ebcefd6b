"""Redundant registers, and the masked core's store and generators, which are built on them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates import Shared, doubled, voted
from mc_hw.gates.masked import generators, redundancy
from mc_hw.gates.masked.generators import WARM_UP_CYCLES, WIDTHS, Generators
from mc_hw.gates.masked.store import Store
from mc_hw.gates.prim.wipe import Wipeable
from mc_hw.mutants import Mutant
from mc_hw.tools.programs import KEEP_COPIES

from ..harness import Harness, Scope
from ..masking.checks import check_copies
from ..proof import Induction, Proof
from .methods import directly

_DEPTH = 4
_NOT_INVERTED = Mutant(redundancy._Register.copy, " if role == INVERTED else 0", " & 0")
_ONE_SHORT = Mutant(redundancy._any_in_groups, "start + size]", "start + size - 1]")
_NO_MAJORITY = Mutant(redundancy._triple, "a & b | a & c | b & c", "a & b | a & c")


class Counter(wiring.Component):
    """Registers of each kind: enabled, with an initial value, without a reset, set in part."""

    def __init__(self) -> None:
        super().__init__({"step": In(1), "state": Out(24)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = Signal(18, init=5)
        flags = Signal(5)
        late = Signal(reset_less=True)
        with m.If(self.step):
            m.d.sync += [count.eq(count + 1), flags.bit_select(count[:2], 2).eq(count[2:])]
        m.d.sync += late.eq(self.step)
        m.d.comb += self.state.eq(Cat(count, flags, late))
        return m


class Counters(Wipeable):
    """One that is doubled, and one that is voted."""

    def __init__(self) -> None:
        states = dict.fromkeys(("of_doubled", "of_voted"), Out(24))
        super().__init__({"step": In(1), **states, "alarm": Out(1)})

    def _build(self, m: Module) -> None:
        twice, alarm = doubled(m, "twice", Counter)
        m.submodules.thrice = thrice = voted(Counter())
        for counter, state in ((twice, self.of_doubled), (thrice, self.of_voted)):
            m.d.comb += [counter.step.eq(self.step), state.eq(counter.state)]
        m.d.comb += self.alarm.eq(alarm)


def _added(h: Harness, component: wiring.Component) -> tuple[Any, Scope]:
    """With all inputs free, and copies that can start from different values."""
    dut, s = h.add(component)
    h.script.append(KEEP_COPIES)
    h.free(*(port for _, member, port in dut.signature.flatten(dut) if member.flow == In))
    return dut, s


def _agree(check: Scope) -> Value:
    return check.all_plain == ~check.all_inverted


def _single(h: Harness, dut: Counters) -> Value:
    h.m.submodules.single = single = ResetInserter(dut.wipe)(Counter())
    h.m.d.comb += single.step.eq(dut.step)
    return single.state


def _doubled_quiet(h: Harness) -> None:
    dut, s = _added(h, Counters())
    h.require(dut.of_doubled == _single(h, dut), ~dut.alarm, inductive=True)
    h.invariant(_agree(s.twice_check), s.twice_check.differ == 0)
    h.cover(dut.of_doubled[18:23] != 0)


def _doubled_alarm(h: Harness) -> None:
    dut, s = _added(h, Counters())
    differed = h.past(h.past(~_agree(s.twice_check) & ~dut.wipe) & ~dut.wipe)
    h.require(dut.alarm == differed)
    h.require(_agree(s.twice_check), when=h.past(dut.wipe))
    h.cover(dut.alarm)


def _voted(h: Harness) -> None:
    dut, s = _added(h, Counters())
    hit, copies = h.any(2), [s.thrice[f"all_{role}"] for role in redundancy.VOTERS]
    for number, role in enumerate(redundancy.VOTERS):
        names = [f"{name}_{role}" for name in ("count", "flags", "late")]
        s.thrice.skip(hit == number, **{name: h.any(len(s.thrice[name])) for name in names})
    h.require(dut.of_voted == _single(h, dut), inductive=True)
    agree = (copies[0] == copies[1]) & (copies[1] == copies[2])
    h.require(agree, when=h.past(hit == 3))
    h.cover(~agree & h.past(~agree))


def _store_reads(h: Harness) -> None:
    dut, s = _added(h, Store(Shared(2), _DEPTH, reads=2))
    address, write, model = h.constant(range(_DEPTH)), dut.write, Signal(4)
    h.assume(~dut.wipe)
    is_written = h.past(write.en & (write.addr == address))
    h.m.d.sync += model.eq(Mux(is_written, h.past(write.data), model))
    for index, read in enumerate(dut.reads):
        words = Cat(s[f"share{share}_copy{index}"].word(address) for share in (0, 1))
        h.invariant(words == model)
        h.require(
            Value.cast(read.data) == h.past(model), when=h.past(read.en & (read.addr == address))
        )
        h.require(Value.cast(read.data) == h.past(read.data), when=h.past(~read.en))
    h.require(~dut.alarm)
    h.cover(Value.cast(dut.reads[1].data) == 9)


def _store_wipe(h: Harness) -> None:
    dut, s = _added(h, Store(Shared(2), _DEPTH, reads=2))
    address, held = (
        h.constant(range(_DEPTH)),
        Cat(h.past(dut.wipe, n) for n in range(1, _DEPTH + 3)),
    )
    words = [s[f"share{n // 2}_copy{n % 2}"].word(address) for n in range(4)]
    h.require(
        Cat(*words, *s.series("pending", 2), *(r.data for r in dut.reads)) == 0, when=held.all()
    )
    h.cover(held.all())


def _store_alarm(h: Harness) -> None:
    dut, s = _added(h, Store(Shared(2), _DEPTH))
    h.require(dut.alarm == h.past(~_agree(s.writing_check)), _agree(s.writing_check))
    h.cover(dut.alarm & h.past(dut.wipe))


def _warm_up(h: Harness, dut: Generators, s: Scope) -> None:
    """Every generator takes 1,152 steps at least between its seed and its first masks."""
    left, control = Signal(range(WARM_UP_CYCLES + 1), init=WARM_UP_CYCLES), s.control
    with h.m.If(dut.wipe | dut.load.any()):
        h.m.d.sync += left.eq(WARM_UP_CYCLES - (dut.load[-1] & ~dut.wipe))
    with h.m.Elif((left != 0) & (left != WARM_UP_CYCLES)):
        h.m.d.sync += left.eq(left - 1)
    h.require(dut.running == (left == 0), inductive=True)
    h.require(control.port.warm == Mux(left <= 1, 0xFF, 0), inductive=True)
    h.invariant(left <= WARM_UP_CYCLES, _agree(s.control_check))
    h.invariant(control.port.seeding[-1] == (left == WARM_UP_CYCLES - 1))
    h.invariant(control.warming == (left > 1) & (left < WARM_UP_CYCLES - 1))
    h.invariant(control.turn == Mux(control.warming, WARM_UP_CYCLES - 2 - left, 0))
    h.invariant(control.turn_final == (left == 2))


def _generators(h: Harness) -> None:
    """The ciphers' steps are those of ``Trivium``, which has a proof of its own."""
    dut, s = _added(h, Generators())
    _warm_up(h, dut, s)

    def later(event: Value, cycles: int = 1) -> Value:
        return later(h.past(event & ~dut.wipe), cycles - 1) if cycles else event

    previous = Signal.like(dut.word)
    with h.m.If(dut.wipe | dut.load.any()):
        h.m.d.sync += previous.eq(Mux(dut.wipe, 0, dut.word))
    h.invariant(previous == Mux(s.control.port.taken, s.latest, s.earlier))
    ciphers, repeats = s.series("cipher", len(WIDTHS)), []
    for number, cipher in enumerate(ciphers):
        port, states = cipher.port, cipher.series("state", 3)
        # Any next state, of which the true one is one. That spares the solver the cipher.
        cipher.skip(Const(1), **{state.name: h.any(len(state)) for state in states})
        h.require(port.load == later(dut.load[number % 2 * 2 + 1]))
        h.require(port.seed == h.past(Cat(previous, dut.word)), when=port.load)
        h.require(port.masks == h.past(Mux(port.warm & ~dut.wipe, cipher.upcoming, 0)))
        h.require(port.warm == s.control.port.warm[0])
        repeats.append(dut.running & (port.masks[:64] == cipher.upcoming[:64]))
    h.require(dut.masks == Cat(cipher.port.masks for cipher in ciphers))
    tied = later(dut.load[1:].any() & (dut.word == previous), 4)
    h.require(dut.alarm == tied | later(Cat(repeats).any(), 3))
    h.cover(dut.running & ~h.past(dut.running))


def _redundancy() -> Iterator[Proof]:
    counter = partial(Proof, config="a counter with 24 bits of state", size="reduced")
    yield counter(
        name="masked/doubled/quiet",
        claim="Without a fault it does what the single component does, and raises no alarm",
        build=_doubled_quiet,
        method=Induction(1),
        mutants=(
            Mutant(doubled, "member.flow == wiring.In", "False"),
            Mutant(redundancy._open_registers, "[signal].eq(signal)", "[signal].eq(0)"),
        ),
    )
    yield counter(
        name="masked/doubled/alarm",
        claim="From any state, the alarm is high two cycles after the copies differ, but for a "
        "reset, which makes them agree",
        build=_doubled_alarm,
        method=Induction(2),
        mutants=(_ONE_SHORT, _NOT_INVERTED),
    )
    yield counter(
        name="masked/voted",
        claim="It does what the single component does, even if in each cycle one copy takes any "
        "value, and a cycle without a fault repairs it",
        build=_voted,
        method=Induction(1),
        mutants=(_NO_MAJORITY,),
    )
    unheard = Mutant(Counters._build, "self.alarm.eq(alarm)", "self.alarm.eq(0)")
    merged = Mutant(redundancy._Register.copy, '{"keep": 1, COPY: role}', "{}")
    for name, synthesized in (("source", False), ("synthesized", True)):
        yield counter(
            name=f"masking/copies/{name}",
            kind="masking",
            claim="Doubled and voted registers have their copies, comparisons and votes",
            method=directly(partial(check_copies, synthesized=synthesized), Counters),
            mutants=(_NOT_INVERTED, _ONE_SHORT, _NO_MAJORITY, unheard, *[merged] * synthesized),
        )


def _parts() -> Iterator[Proof]:
    store = partial(Proof, config=f"{_DEPTH} words of two shares", size="reduced")
    yield store(
        name="masked/store/reads",
        claim="A read gives what was last written two cycles or more before it, and no alarm",
        build=_store_reads,
        method=Induction(2),
        assumptions=("no wipe",),
        mutants=(Mutant(Store._build, "read_port.addr.eq(read.addr)", "read_port.addr.eq(0)"),),
    )
    yield store(
        name="masked/store/wipe",
        kind="wipe",
        claim="From any state, a wipe two cycles longer than the memory is deep leaves only zeros",
        build=_store_wipe,
        method=Induction(_DEPTH + 2),
        mutants=(
            Mutant(Store._build, "Mux(self.wipe, 0, written)", "written"),
            Mutant(Store._build, "read.en | self.wipe", "read.en"),
        ),
    )
    yield store(
        name="masked/store/alarm",
        claim="From any state, and in a wipe too, the alarm tells of a flipped address or enable",
        build=_store_alarm,
        method=Induction(1),
        mutants=(Mutant(Store._build, "during_reset=True", "during_reset=False"),),
    )
    yield Proof(
        name="masked/generators",
        claim="Each Trivium gets its two words and its warm-up, and its masks are zero until then. "
        "The alarm says just that neighbouring words are equal, or that an output repeats",
        config="eight Triviums",
        build=_generators,
        method=Induction(4),
        mutants=(
            Mutant(generators._Control.elaborate, "_TURNS, warming", "_TURNS - 1, warming"),
            Mutant(generators._Control.elaborate, "self.load[1], ", "self.load[3], "),
            Mutant(generators._Control.elaborate, "self.load[1:]", "self.load[2:]"),
            Mutant(
                Generators._build, "for cipher in ciphers).any()", "for cipher in ciphers).all()"
            ),
        ),
    )


def proofs() -> Iterator[Proof]:
    yield from (*_redundancy(), *_parts())
