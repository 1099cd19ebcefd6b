"""The rules of the masked core's ports, for any engine and any alarm.

Each method has a monitor of the ports, its claims, and the invariants that tie the shell to it.
"""

from amaranth import Cat, Const, Mux, Signal, Value

from mc_hw.gates.prim.logic import ceil_div, gate, or_all
from mc_hw.gates.prim.streams import final_keep, kept_bytes, transfer
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked.shell_commands import ALARM_CYCLES
from mc_hw.kem.shell.ports import INPUTS, MASK_WORDS, OUTPUTS

from ..harness import Harness
from ..masked.shell_wipe import at_rest, passing_registers
from .masked_open_shell import STATES, OpenShell
from .shell import require_stream_rules, until_next_command, watch_frame

# Enough for every delay in the shell: from a frame's end, through the latch, to a secret port.
INDUCTION_CYCLES = ALARM_CYCLES + 5
_DEAF_CYCLES = 17
_TAKERS = {"public_in": (Op.ENCAP, Op.DECAP), "secret_in": (Op.LOAD_KEY,)}
_EARLY, _STARTED = "issue seed launch", "draw settle work"


class _Protocol(OpenShell):
    """``owed`` has, in the order of the streams, that each has yet to move."""

    def __init__(self, h: Harness, choice: CoreChoice) -> None:
        super().__init__(h, choice)
        h.script += ["cutpoint t:$memrd_v2"] * self.has_queue  # any word may come from the queue
        status = self.core.status
        self.control, self.owed = self.scope.commands, list[Value]()
        self.reports = h.let(status.valid & ~h.past(status.valid))
        self.faulted, self.runs, self.no_key, self.active = (Signal() for _ in range(4))

    def require_wipes(self) -> None:
        """Rule 6, and the same after an alarm. ``faulted`` is that one is yet to be reported."""
        h, m, core, engine, faulted = self.h, self.h.m, self.core, self.engine, self.faulted
        alarm, guard = engine.alarm, self.control.guard
        cycles = guard.port._cycles
        if self.has_queue:
            queue = self.scope.queue.port
            self.scope["queue.writing_check"].skip(h.any(), alarm=1)
            alarm |= queue.alarm
            h.require(cycles >= queue.wipe_cycles, queue.wipe == h.past(engine.wipe & ~h.reset))
        h.require(cycles >= engine.wipe_cycles)

        wiped, unreported, heard = Signal.like(guard.timer), Signal(), Signal()
        m.d.comb += faulted.eq(Mux(self.reports, h.past(heard), unreported))
        m.d.comb += heard.eq(alarm & (~engine.wipe | ((wiped >= _DEAF_CYCLES) & ~faulted)))
        m.d.sync += [unreported.eq(faulted | heard), wiped.eq(gate(engine.wipe, wiped + 1))]
        listens, is_over = (
            guard.listening == (wiped >= _DEAF_CYCLES),
            guard.over == (wiped == cycles),
        )
        h.invariant(guard.timer == wiped, guard.faulted == faulted)
        h.require(listens, is_over, wiped <= cycles, when=engine.wipe, inductive=True)

        # Only a wipe counts that has begun after its cause.
        dirty, is_new, starting = (Signal(init=1) for _ in range(3))
        with m.If(~engine.wipe):
            m.d.sync += is_new.eq(1)
        with m.If(is_new & engine.wipe & (wiped == cycles)):
            m.d.sync += [dirty.eq(0), starting.eq(0)]
        with m.If(heard | (transfer(core.cmd) & (core.cmd.payload == Op.ZEROIZE))):
            m.d.sync += [dirty.eq(1), is_new.eq(~engine.wipe)]
        h.require(engine.wipe, when=h.past(heard & ~engine.wipe))
        h.require(~h.past(dirty), when=self.reports)
        h.require(~core.cmd.ready, when=starting)
        passing = Cat(self.scope[name] for name in passing_registers(core))
        h.require(passing == 0, when=self.reports & (core.status.payload == Status.FAULT))
        h.invariant(guard.due | self.control.asked, when=dirty & ~(engine.wipe & is_new))
        h.invariant(self.is_in("reset") & dirty, when=starting)
        zeroizes = self.is_any(Op.ZEROIZE) & self.is_in(f"{_EARLY} {_STARTED}")
        h.invariant(self.is_in("reset") | zeroizes, when=guard.port.busy & ~faulted)

        # Nothing enters the engine from a fault's second cycle until its report.
        self.stopped = h.let(faulted & h.past(faulted))
        given = engine.start, engine.seeding, engine.public_in.valid, engine.secret_in.valid
        h.require(Cat(*given, engine.secret_in.payload) == 0, when=self.stopped, inductive=True)

    def follow_commands(self) -> None:
        h, m, core, control, is_any = self.h, self.h.m, self.core, self.control, self.is_any
        key, active, no_key = Signal(), self.active, self.no_key
        with m.If(transfer(core.cmd)):
            lacks_key = (core.cmd.payload == Op.DECAP) & ~key & ~self.faulted
            m.d.sync += [active.eq(1), no_key.eq(lacks_key)]
        with m.If(transfer(core.status)):
            m.d.sync += active.eq(0)
        with m.If(self.reports & is_any(*self.built) & is_any(Op.KEYGEN, Op.LOAD_KEY)):
            m.d.sync += key.eq(core.status.payload == Status.OK)
        with m.If(self.engine.wipe):
            m.d.sync += key.eq(0)
        m.d.comb += self.runs.eq(active & is_any(*self.built) & ~no_key)
        h.invariant(
            self.is_in(" ".join(STATES)),
            active == ~self.is_in("reset idle"),
            core.cmd.ready == self.is_in("idle"),
            core.masks.ready == self.is_in("seed"),
            core.status.valid == self.is_in("report"),
            self.reports | (control.key_loaded == key),
        )
        h.invariant(
            control.chosen == Cat(self.op == op for op in core._commands),
            control.frame == Cat(is_any(*ops) for ops in _TAKERS.values()),
            control.supported == is_any(*self.built, Op.ZEROIZE),
            control.no_key == no_key,
            is_any(Op.DECAP) | ~no_key,
            when=active,
        )

    def require_masks(self) -> None:
        """Four words seed the generators, and then the engine starts."""
        h, core, engine, faulted = self.h, self.core, self.engine, self.faulted
        taken = self.count(transfer(core.masks), MASK_WORDS)
        self.owed.append(owed := self.runs & (taken != MASK_WORDS))
        h.require(owed, when=core.masks.ready)
        seeds = gate(transfer(core.masks) & ~faulted & ~h.reset, 1 << taken)
        h.require(engine.seeding == h.past(seeds))
        h.require(engine.seed == h.past(gate(core.masks.ready, core.masks.payload)))
        starts = h.past(engine.seeding[-1] & ~faulted & ~h.reset)
        h.require(engine.start == gate(starts, Cat(self.op == op for op in core._commands)))
        is_turn = (self.control.turn == 1 << taken) & (taken < MASK_WORDS)
        h.invariant(is_turn, self.runs, when=self.is_in("seed"))
        h.invariant(~owed, when=self.is_in(f"launch {_STARTED}"))

    def require_random(self) -> None:
        """Random words reach the engine as they come."""
        h, core, control, sink = self.h, self.core, self.control, self.engine.secret_in
        counts = {Op.KEYGEN: 4, Op.ENCAP: core.params.k // 8 + 2}
        drawn, words = self.count(transfer(core.random), max(counts.values())), self.of_op(counts)
        owed = self.runs & (drawn != words)
        h.require(owed & ~or_all(self.owed), when=core.random.ready)
        self.owed.append(owed & ~self.faulted)
        is_same = Value.cast(sink.payload) == Value.cast(core.random.payload)
        h.require(transfer(sink), is_same, when=transfer(core.random))
        h.require(transfer(core.random), when=transfer(sink) & ~self.is_any(Op.LOAD_KEY))
        undrawn = control.undrawn if core.ops != {Op.DECAP} else Const(0)
        is_due = (undrawn != 0) & (undrawn + drawn == words)
        h.invariant(self.is_in("draw"), self.runs, is_due, ~self.stopped, when=control.drawing)
        h.invariant(drawn == 0, when=self.is_in(_EARLY))
        h.invariant(~self.owed[-1], when=self.is_in(_STARTED) & ~control.drawing)

    def require_input(self, name: str) -> tuple[Value, Value]:
        """Rule 4: a frame is consumed, whatever the status. Returns its two flaws."""
        h, check, port, frames = (
            self.h,
            self.scope[name],
            getattr(self.core, name),
            self.frames(name),
        )
        left, (ended, *flaws) = watch_frame(h, self.scope, self.op, name, skipping=False)
        takes, inlet = self.is_any(*_TAKERS[name]), check.port
        due = self.active & takes & ~ended
        h.require(due & ~or_all(self.owed), when=port.ready)
        self.owed.append(due)

        waits, works = self.is_in(f"{_EARLY} draw settle"), self.is_in("work")
        found = check.found if Op.ENCAP in frames and self.core.params.n % 8 else 0
        verdicts = Cat(inlet.bad_length, inlet.bad_padding | found)
        h.invariant(inlet.taking == (works & due))
        h.invariant(Cat(ended, *flaws, verdicts) == 0, when=waits | (works & ~takes))
        h.invariant(self.is_any(Op.ENCAP), when=works & flaws[1])
        h.invariant(~self.has_consumed, when=waits)
        if frames:
            words = {op: ceil_div(size, len(port.p.keep)) for op, size in frames.items()}
            chosen = check.chosen == Cat(self.op == op for op in frames)
            is_checked = works & self.runs & ~self.faulted
            h.invariant(left == self.of_op(words), when=waits & self.is_any(*frames))
            h.invariant(self.is_in("work report idle"), chosen, ~self.stopped, when=check.feeding)
            h.invariant(self.is_any(*frames), when=check.feeding)
            h.invariant(verdicts == Cat(flaws), when=is_checked)
            is_too_long = is_checked & inlet.taking & ~check.feeding
            h.invariant(inlet.bad_length, left == 0, when=is_too_long)
        return flaws[0], flaws[1]

    def require_key_words(self) -> None:
        """A key's words go straight through, and a short one is filled up."""
        h, port, sink, check = (
            self.h,
            self.core.secret_in,
            self.engine.secret_in,
            self.scope.secret_in,
        )
        words, loads = self.core.sizes.secret_key // 8, self.is_any(Op.LOAD_KEY)
        given = self.count(transfer(sink) & loads, words)
        is_same = Value.cast(sink.payload) == Value.cast(port.p.data)
        h.require(transfer(sink), is_same, when=transfer(port) & (given < words) & ~self.faulted)
        h.require(given < words, when=sink.valid & loads)
        h.invariant(given == 0, when=self.is_in(f"{_EARLY} draw settle"))
        h.invariant(given + check.remaining == words, when=check.feeding)
        has_ended = self.is_in("work") & loads & ~self.faulted & ~check.feeding
        h.invariant(given == words, when=has_ended)

    def require_output(self, name: str, is_good: Value) -> None:
        """Rules 1, 3 and 5: a good command gives the whole frame, unless a fault cuts it."""
        h, core, faulted = self.h, self.core, self.faulted
        port, frames = getattr(core, name), self.frames(name)
        require_stream_rules(h, port)
        begun = until_next_command(h, core, transfer(port))
        sent = until_next_command(h, core, transfer(port) & port.p.last)
        due = is_good & self.is_any(*frames) & ~sent
        h.require(due & ~or_all(self.owed), when=port.valid, inductive=True)
        is_next = ~or_all(self.owed)
        self.owed.append(due & (~faulted | begun | port.valid))
        if not frames:
            return
        size = len(port.p.keep)
        words = {op: ceil_div(total, size) for op, total in frames.items()}
        left = Signal(range(max(words.values()) + 1))
        first = self.of_op(words, core.cmd.payload)
        h.m.d.sync += left.eq(Mux(transfer(core.cmd), first, left - transfer(port)))
        tail = self.of_op({op: final_keep(total, 8 * size) for op, total in frames.items()})
        keep = Mux(left == 1, tail, 2**size - 1)
        is_whole = (port.p.last == (left == 1)) & (port.p.keep == keep)
        is_cut = faulted & begun & port.p.last & (port.p.keep == 0)
        h.require(is_whole | is_cut, when=port.valid, inductive=True)
        data = Value.cast(port.p.data)
        h.require(data == kept_bytes(data, port.p.keep.replicate(len(data) // 8 // size)))
        h.require(~h.past(faulted), when=port.valid & ~h.past(port.valid) & port.p.keep.any())
        if name == "public_out" or not self.has_queue:
            h.cover(port.valid & is_cut & ~h.past(faulted, 3))

        framer = self.scope[name]
        out, slots, starts = framer.port, framer.port.slots, framer.port.start.any()
        spare = self.of_op({op: -ceil_div(n, size // slots) % slots for op, n in frames.items()})
        gathered = Mux(port.valid, slots, out.slot)
        is_started = self.is_in(_STARTED) & self.runs & self.is_any(*frames)
        h.invariant(is_started, ~sent, ~starts, when=out.busy)
        h.invariant(left == self.of_op(words), ~begun, ~sent, when=self.is_in(_EARLY) | starts)
        h.invariant(out.owes | port.valid | starts, when=is_started & due & ~faulted)
        h.invariant(out.owes | faulted, when=port.valid & ~port.p.last)
        h.invariant(begun, due, is_next, when=framer.begun)
        h.invariant(framer.begun | (port.valid & is_cut), when=self.is_in(_STARTED) & begun & ~sent)
        h.invariant(
            framer.remaining + gathered + spare == left * slots,
            (framer.remaining != 0) & (framer.final == (framer.remaining == 1)),
            ~port.valid | ((out.slot == 0) & ~port.p.last),
            framer.chosen == (Cat(self.op == op for op in frames) if len(framer.chosen) > 1 else 1),
            when=out.owes,
        )
        partial = out.o.payload.as_value() == (1 << out.slot * (size // slots)) - 1
        h.invariant(partial, out.owes | (out.slot == 0), when=~port.valid)
        if name == "public_out":
            h.invariant(self.scope.leaving == kept_bytes(self.scope.leaving, out.o.p.keep))

    def require_secret_words(self) -> None:
        """One that finds room leaves unchanged and at most once, or not at all after an alarm."""
        h, m, engine, latch = self.h, self.h.m, self.engine, self.scope.latch.port
        source, ports = engine.secret_out, [self.core.secret_out, self.core.shared_out]
        arrives = source.valid & engine.secret_room & ~self.control.drop
        word, waits, is_suspect = Signal(len(Value.cast(source.payload))), Signal(), Signal()
        age = Signal(range(ALARM_CYCLES + 2))
        is_young = age <= ALARM_CYCLES
        offers = or_all(port.valid for port in ports)
        leaves = or_all(map(transfer, ports)) | (self.control.drop & ~offers)
        m.d.sync += [age.eq(age + is_young), waits.eq(waits & ~leaves)]
        m.d.sync += is_suspect.eq(is_suspect | (is_young & engine.alarm))
        with m.If(arrives):
            m.d.sync += [
                word.eq(source.payload),
                waits.eq(1),
                age.eq(1),
                is_suspect.eq(engine.alarm),
            ]
        h.require(~waits, when=arrives)
        for port in ports:
            is_same, shows = Value.cast(port.p.data) == word, port.valid & port.p.keep.any()
            h.require(waits, is_same, ~is_young, ~is_suspect, when=shows, inductive=True)
        held = Cat(self.scope.series("held", self.core.secret_shares))
        h.require(held == 0, when=h.past(leaves))
        h.invariant(waits == latch.occupied)
        h.invariant(held == word, ~latch.room, when=waits)

    def require_status(self, bad_length: Value, bad_padding: Value) -> None:
        h, m, core, status = self.h, self.h.m, self.core, self.core.status
        expected = Signal(Status)
        with m.If(self.faulted):
            m.d.comb += expected.eq(Status.FAULT)
        with m.Elif(~self.is_any(*self.built, Op.ZEROIZE)):
            m.d.comb += expected.eq(Status.UNSUPPORTED)
        with m.Elif(self.no_key):
            m.d.comb += expected.eq(Status.NO_KEY)
        with m.Elif(bad_length):
            m.d.comb += expected.eq(Status.BAD_LENGTH)
        with m.Elif(bad_padding):
            m.d.comb += expected.eq(Status.BAD_PADDING)
        require_stream_rules(h, status)
        h.invariant(status.payload == Status.OK, when=~status.valid)
        # The engine has been quiet for as long as its alarm may take.
        is_calm = ~Cat(h.past(self.engine.busy, 2 + n) for n in range(ALARM_CYCLES)).any()
        is_right = status.payload.as_value() == h.past(expected)
        h.require(~h.past(or_all(self.owed)), is_right, is_calm, when=self.reports)
        h.require(self.active, when=status.valid)
        h.require(~self.active, when=core.cmd.ready)
        h.require(core.cmd.ready, when=h.past(transfer(status) & ~h.reset))
        rest = (Value.cast(self.scope[name]) == value for name, value in at_rest(core).items())
        h.require(*rest, when=core.cmd.ready & ~self.faulted)
        h.cover(self.active)


def protocol(h: Harness, choice: CoreChoice) -> None:
    shell = _Protocol(h, choice)
    shell.state_control(h.require)
    shell.require_wipes()
    shell.follow_commands()
    shell.require_masks()
    shell.require_random()
    bad_length, bad_padding = map(or_all, zip(*map(shell.require_input, INPUTS), strict=True))
    if shell.frames("secret_in"):
        shell.require_key_words()
    for name in OUTPUTS:
        shell.require_output(name, h.let(shell.runs & ~bad_length & ~bad_padding))
    if shell.frames("secret_out") or shell.frames("shared_out"):
        shell.require_secret_words()
    shell.require_status(bad_length, bad_padding)
