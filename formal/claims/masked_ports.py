"""The rules of the masked core's ports, for any engine and any alarm."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates.masked.redundancy import VOTERS
from mc_hw.gates.prim.logic import ceil_div, gate, or_all
from mc_hw.gates.prim.streams import final_keep, transfer
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked.datapath import port_members
from mc_hw.kem.masked.shell_commands import ALARM_CYCLES
from mc_hw.kem.shell.ports import INPUTS, MASK_WORDS, OUTPUTS, SECRET_WIDTH

from ..harness import Harness, Scope
from ..masked.shell_wipe import at_rest, passing_registers
from .shell import require_stream_rules, until_next_command, watch_frame

DEAF_CYCLES = 17
# The proofs of the wipe have the real engine, with its own figure.
ENGINE_WIPE_CYCLES = 1000


class _AnyEngine(wiring.Component):
    """Stands for every engine: the solver drives its outputs."""

    wipe_cycles = ENGINE_WIPE_CYCLES

    def __init__(self, commands: int, secret_shares: int) -> None:
        super().__init__(
            {
                **{"start": In(commands), "seed": In(SECRET_WIDTH), "seeding": In(MASK_WORDS)},
                **dict.fromkeys(("wipe", "public_room", "secret_room"), In(1)),
                **dict.fromkeys(("busy", "alarm"), Out(1)),
                **port_members(secret_shares),
            }
        )

    def elaborate(self, platform: object) -> Module:
        return Module()


class _Voted(Scope):
    """A register's jump is one of all its copies."""

    def __getitem__(self, path: str) -> Any:
        found = super().__getitem__(path)
        return _Voted(found._fragment) if isinstance(found, Scope) else found

    def skip(self, when: Value, **registers: Value) -> None:
        super().skip(when, **{f"{n}_{v}": value for n, value in registers.items() for v in VOTERS})


def _is_one_hot(bits: Value) -> Value:
    return bits.matches(*(1 << n for n in range(len(bits))))


class OpenShell:
    """The shell of a core, with all its inputs free. ``op`` is the latest command."""

    def __init__(self, h: Harness, choice: CoreChoice) -> None:
        core: Any = choice.build()
        engine: Any = _AnyEngine(len(core._commands), core.secret_shares)
        core._masked_engine = lambda: engine
        self.h, self.core, self.engine = h, core, engine
        self.scope = _Voted(h.add(core)[1]._fragment)
        for component, flow in ((core, In), (engine, Out)):
            ports = (
                port for _, m, port in component.signature.flatten(component) if m.flow == flow
            )
            h.free(*(port for port in ports if isinstance(Value.cast(port), Signal)))
        h.free(h.reset)
        self.op = Signal(Op)
        with h.m.If(transfer(core.cmd)):
            h.m.d.sync += self.op.eq(core.cmd.payload)
        self.has_queue = bool(core.ops & {Op.KEYGEN, Op.ENCAP})

    def forget_queue(self) -> None:
        """Let the queue's memory give any word, which spares the solver its bits."""
        self.h.script += ["cutpoint t:$memrd_v2"] * self.has_queue

    def state_control(self, state: Callable[..., None]) -> None:
        """What the proofs about data assume, and what ``protocol`` therefore requires."""
        h, scope, engine = self.h, self.scope, self.engine
        drop = scope.commands.port.drop
        state(drop, when=h.past(engine.alarm & ~h.reset))
        if self.core.ops != {Op.KEYGEN}:
            inlet, has_consumed = scope.public_in.port, Signal()
            h.m.d.sync += has_consumed.eq((has_consumed | inlet.consume) & ~inlet.clear)
            state(inlet.consume & _is_one_hot(inlet.start), when=inlet.start.any())
            state(~inlet.taking & ~has_consumed & ~inlet.clear, when=inlet.consume)
            self.has_consumed = has_consumed
        if self.has_queue:
            framer = scope.public_out.port
            is_at_rest = ~framer.busy & ~h.past(framer.owes)
            state(is_at_rest & _is_one_hot(framer.start), when=framer.start.any())
            state(drop, when=framer.owes & scope.queue.port.wipe)

    def is_any(self, *ops: Op) -> Value:
        return self.op.as_value().matches(*ops)

    def of_op(self, values: dict[Op, int], op: Any = None) -> Value:
        op = self.op if op is None else op
        return self.h.let(or_all(gate(op == each, value) for each, value in values.items()))

    def count(self, event: Value, most: int) -> Signal:
        """The events since the command came."""
        count = Signal(range(most + 2))
        self.h.m.d.sync += count.eq(gate(~transfer(self.core.cmd), count + event))
        return count

    def frames(self, name: str) -> dict[Op, int]:
        """The bytes that each command of this core gives on an output."""
        sizes, core = self.core.sizes, self.core
        given = {
            "public_out": {Op.KEYGEN: sizes.public_key, Op.ENCAP: sizes.ciphertext},
            "secret_out": {Op.KEYGEN: sizes.secret_key} if core.export_key else {},
            "shared_out": dict.fromkeys((Op.ENCAP, Op.DECAP), sizes.shared_secret),
        }
        return {op: size for op, size in given[name].items() if op in core.ops}


def _require_wipes(shell: OpenShell, reports: Value) -> Value:
    """Rule 6, and the same after a fault. Returns that a fault is yet to be reported."""
    h, m, core, engine = shell.h, shell.h.m, shell.core, shell.engine
    alarm, guard = engine.alarm, shell.scope["commands.guard"]
    cycles = guard.port._cycles
    if shell.has_queue:
        queue = shell.scope["queue"]
        Scope.skip(queue["writing_check"], h.any(), alarm=1)
        alarm |= queue.port.alarm
        h.require(
            cycles >= queue.port.wipe_cycles, queue.port.wipe == h.past(engine.wipe & ~h.reset)
        )
    h.require(cycles >= engine.wipe_cycles)

    wiped, unreported, heard = Signal.like(guard.timer), Signal(), Signal()
    faulted = h.let(Mux(reports, h.past(heard), unreported))
    m.d.comb += heard.eq(alarm & (~engine.wipe | ((wiped >= DEAF_CYCLES) & ~faulted)))
    m.d.sync += [unreported.eq(faulted | heard), wiped.eq(gate(engine.wipe, wiped + 1))]
    target = Mux(wiped < DEAF_CYCLES - 1, DEAF_CYCLES - 1, cycles - 1)
    skips = h.let(h.any() & engine.wipe & (wiped < target) & ~h.reset)
    with m.If(skips):
        m.d.sync += wiped.eq(target)
    guard.skip(skips, timer=target)
    listens, is_over = guard.listening == (wiped >= DEAF_CYCLES), guard.over == (wiped == cycles)
    h.invariant(listens, is_over, wiped <= cycles, when=engine.wipe)
    h.invariant((wiped == 0) | (wiped == cycles + 1), when=~engine.wipe)
    h.invariant(guard.timer == wiped, guard.faulted == faulted)

    # Only a wipe counts that has begun after its cause.
    dirty, is_new, starting = Signal(init=1), Signal(init=1), Signal(init=1)
    with m.If(~engine.wipe):
        m.d.sync += is_new.eq(1)
    with m.If(is_new & engine.wipe & (wiped == cycles)):
        m.d.sync += [dirty.eq(0), starting.eq(0)]
    with m.If(heard | (transfer(core.cmd) & (core.cmd.payload == Op.ZEROIZE))):
        m.d.sync += [dirty.eq(1), is_new.eq(~engine.wipe)]
    h.require(engine.wipe, when=h.past(heard & ~engine.wipe))
    h.require(~h.past(dirty), when=reports)
    h.require(~guard.over, when=engine.wipe & (wiped == 0))
    left = (shell.scope[name] for name in passing_registers(core))
    h.require(Cat(left) == 0, when=reports & (core.status.payload == Status.FAULT))
    h.require(~(starting & h.past(starting) & core.cmd.ready))

    # Nothing enters the engine from a fault's second cycle until its report.
    given = engine.start, engine.seeding, engine.public_in.valid, engine.secret_in.valid
    h.require(Cat(*given, engine.secret_in.payload) == 0, when=faulted & h.past(faulted))
    return faulted


def _require_masks(shell: OpenShell, runs: Value, faulted: Value) -> Value:
    """Four words seed the generators, and then the engine starts. Returns that one is owed."""
    h, core, engine = shell.h, shell.core, shell.engine
    taken = shell.count(transfer(core.masks), MASK_WORDS)
    owed = runs & (taken != MASK_WORDS)
    h.require(owed, when=core.masks.ready)
    seeds = gate(transfer(core.masks) & ~faulted & ~h.reset, 1 << taken)
    h.require(engine.seeding == h.past(seeds))
    h.require(engine.seed == h.past(gate(core.masks.ready, core.masks.payload)))
    starts = h.past(engine.seeding[-1] & ~faulted & ~h.reset)
    h.require(engine.start == gate(starts, Cat(shell.op == op for op in core._commands)))
    return owed


def _require_random(shell: OpenShell, runs: Value, earlier: Value) -> Value:
    """Secret words reach the engine as they come. Returns that a random one is owed."""
    h, core, sink = shell.h, shell.core, shell.engine.secret_in
    words = {Op.KEYGEN: 4, Op.ENCAP: core.params.k // 8 + 2}
    drawn = shell.count(transfer(core.random), max(words.values()))
    owed = runs & (drawn != shell.of_op(words))
    h.require(owed & ~earlier, when=core.random.ready)
    same = Value.cast(sink.payload) == Value.cast(core.random.payload)
    h.require(transfer(sink), same, when=transfer(core.random))
    h.require(transfer(core.random), when=transfer(sink) & ~shell.is_any(Op.LOAD_KEY))
    return owed


def _watch_output(shell: OpenShell, name: str, faulted: Value) -> tuple[Value, Value]:
    """A frame has its size, unless a fault cuts it. Returns that it has begun, and has ended."""
    h, m, core, port = shell.h, shell.h.m, shell.core, getattr(shell.core, name)
    frames, size = shell.frames(name), len(port.p.keep)
    require_stream_rules(h, port)
    begun = until_next_command(h, core, transfer(port))
    ended = until_next_command(h, core, transfer(port) & port.p.last)
    if not frames:
        return begun, ended
    words = {op: ceil_div(total, size) for op, total in frames.items()}
    left = Signal(range(max(words.values()) + 1))
    m.d.sync += left.eq(
        Mux(transfer(core.cmd), shell.of_op(words, core.cmd.p), left - transfer(port))
    )
    tail = shell.of_op({op: final_keep(total, 8 * size) for op, total in frames.items()})
    is_whole = (port.p.last == (left == 1)) & (port.p.keep == Mux(left == 1, tail, 2**size - 1))
    is_cut = faulted & begun & port.p.last & (port.p.keep == 0)
    h.require(is_whole | is_cut, when=port.valid)
    data = Value.cast(port.p.data)
    bytes_ = (data.word_select(n, 8) for n in range(len(data) // 8))
    h.require(Cat(gate(~port.p.keep[n % size], byte) for n, byte in enumerate(bytes_)) == 0)

    if name == "public_out":
        framer = shell.scope[name]
        slots = framer.port.slots
        spare = shell.of_op({op: -ceil_div(n, size // slots) % slots for op, n in frames.items()})
        rests = framer.owes & ~port.valid & ~framer.takes & (framer.slot == 0 if slots > 1 else 1)
        skips = h.let(h.any() & rests & (left > 2) & ~framer.port.drop & ~h.reset)
        with m.If(skips):
            m.d.sync += left.eq(2)
        framer.skip(skips, remaining=2 * slots - spare)
        gathered = Mux(port.valid, slots, framer.port.slot)
        h.invariant(framer.remaining + gathered + spare == left * slots, when=framer.owes)
        h.invariant(framer.final == (framer.remaining == 1), when=framer.owes)
    return begun, ended


def protocol(h: Harness, choice: CoreChoice) -> None:
    shell = OpenShell(h, choice)
    m, core, engine, is_any = h.m, shell.core, shell.engine, shell.is_any
    shell.forget_queue()
    shell.state_control(h.require)
    cmd, status = core.cmd, core.status
    reports = h.let(status.valid & ~h.past(status.valid))
    faulted = _require_wipes(shell, reports)

    active, key, no_key = Signal(), Signal(), Signal()
    with m.If(transfer(cmd)):
        m.d.sync += [active.eq(1), no_key.eq((cmd.payload == Op.DECAP) & ~key)]
    with m.If(transfer(status)):
        m.d.sync += active.eq(0)
    built = [*core.ops, *[Op.LOAD_KEY] * (Op.DECAP in core.ops)]
    with m.If(reports & is_any(*built) & is_any(Op.KEYGEN, Op.LOAD_KEY)):
        m.d.sync += key.eq(status.payload == Status.OK)
    with m.If(engine.wipe):
        m.d.sync += key.eq(0)

    # Rules 2 to 4: the masks, the randomness, and one frame whatever the status.
    runs = h.let(active & is_any(*built) & ~no_key)
    owed = [_require_masks(shell, runs, faulted)]
    owed.append(_require_random(shell, runs, owed[0]) & ~faulted)
    takes = {"public_in": is_any(Op.ENCAP, Op.DECAP), "secret_in": is_any(Op.LOAD_KEY)}
    watched = (watch_frame(h, shell.scope, shell.op, name) for name in INPUTS)
    ended, bad_length, bad_padding = zip(*watched, strict=True)
    for name, done in zip(INPUTS, ended, strict=True):
        due = active & takes[name] & ~done
        h.require(due & ~or_all(owed), when=getattr(core, name).ready)
        owed.append(due)

    expected = Signal(Status)
    with m.If(faulted):
        m.d.comb += expected.eq(Status.FAULT)
    with m.Elif(~is_any(*built, Op.ZEROIZE)):
        m.d.comb += expected.eq(Status.UNSUPPORTED)
    with m.Elif(no_key):
        m.d.comb += expected.eq(Status.NO_KEY)
    with m.Elif(or_all(bad_length)):
        m.d.comb += expected.eq(Status.BAD_LENGTH)
    with m.Elif(or_all(bad_padding)):
        m.d.comb += expected.eq(Status.BAD_PADDING)

    # Rules 3 to 5: only a good command gives frames, in order. A fault lets none begin.
    is_good = runs & ~or_all(bad_length) & ~or_all(bad_padding)
    for name in OUTPUTS:
        port, (begun, sent) = getattr(core, name), _watch_output(shell, name, faulted)
        due = is_good & is_any(*shell.frames(name)) & ~sent
        h.require(due & ~or_all(owed), when=port.valid)
        is_new = port.valid & ~h.past(port.valid) & port.p.keep.any()
        h.require(~h.past(faulted), when=is_new)
        owed.append(due & (~faulted | begun | port.valid))
    require_stream_rules(h, status)
    calm = ~Cat(h.past(engine.busy, 2 + n) for n in range(ALARM_CYCLES)).any()
    h.require(active, when=status.valid)
    h.require(~h.past(or_all(owed)), status.p.as_value() == h.past(expected), calm, when=reports)
    h.require(~active, when=cmd.ready)
    for name, value in at_rest(core).items():
        h.require(Value.cast(shell.scope[name]) == value, when=cmd.ready & ~faulted)
    h.require(cmd.ready, when=h.past(transfer(status) & ~h.reset))
    was_cut = Signal()
    ports = [getattr(core, name) for name in OUTPUTS]
    m.d.sync += was_cut.eq(was_cut | or_all(transfer(p) & (p.p.keep == 0) for p in ports))
    h.cover(transfer(status) & (was_cut | (not any(map(shell.frames, OUTPUTS)))))
