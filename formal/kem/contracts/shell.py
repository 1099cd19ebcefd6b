"""The shell's contract: what a user sees of a command, given what the engine does in it."""

from collections.abc import Mapping
from typing import Any

from mc_hw.gates.prim.streams import HalfRateBuffer
from mc_hw.kem import KEM, Op, Status
from mc_hw.kem.shell.framing import FrameCheck
from mc_hw.kem.shell.ports import SLOT_OPS
from mc_hw.mutants import Mutant

from ...logic.machine import Ghost
from ...logic.word import Word, choose, every, select, some
from ..core import SHELL, Core
from ..design import Design
from ..monitor import Monitor
from ..ports import Port
from ..premises import NO_WIPE
from ..verdicts import Refuted
from ..watch import Wires, chosen_slot, run_rules, seed_is_pending
from ..wipe import AT_REST
from .shell_ports import ShellPorts
from .shell_streams import Command, Input, Output

_COMMANDS = "Each command starts its program once if it can run, and ends with the right status"

_CODES: Mapping[Any, Mapping[int, str]] = {
    Op: dict(enumerate(("NONE", "KEYGEN", "ENCAP", "LOAD_KEY", "DECAP", "ZEROIZE")))
    | {6: "LOAD_PEER", 7: "ENCAP_PEER", 8: "KEYGEN_AHEAD"}
    | {17: "LEVEL_1", 19: "LEVEL_3", 21: "LEVEL_5"}
    | {24 + slot: f"SLOT_{slot}" for slot in range(8)},
    Status: dict(enumerate(("OK", "BAD_LENGTH", "BAD_PADDING", "NO_KEY", "UNSUPPORTED"))),
}
_IGNORES_KEEP = Mutant(FrameCheck._build, "| (i.p.keep != keep)", "| (final & (i.p.keep != keep))")
_KEEPS_OLD_KEY = Mutant(KEM.elaborate, "eq(~bad_length)", "eq(~bad_length | key_loaded)")
_SHOWS_MORE = Mutant(KEM._send_outputs, "kept_bytes(source.p.data, source.p.keep)", "source.p.data")
_DECLASSIFIES_MORE = Mutant(
    FrameCheck._build, "declassify(m, found, ", "declassify(m, found | (o.p.data == 0x5EC2E7), "
)
_LOSES_THE_ROW = Mutant(FrameCheck._padding, "gate(ahead < size,", "gate(ahead <= size,")
_OVERRUNS = Mutant(HalfRateBuffer._build, "eq(~self.o.valid)", "eq(1)")


class Shell(ShellPorts):
    claim = (
        "A good frame reaches the engine and the engine's frames reach the user, unchanged; "
        "a bad one gives its status and no frame"
    )

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        ops, padded = design.programs, design.padded.values()
        shows = {
            _IGNORES_KEEP: "public_in" in self.ports,
            _KEEPS_OLD_KEY: Op.DECAP in ops,
            _SHOWS_MORE: Op.KEYGEN in ops,
            _DECLASSIFIES_MORE: bool(padded),
            _LOSES_THE_ROW: any(rows.count > 1 for rows in padded),
            _OVERRUNS: design.has_byte_datapath,
        }
        self.mutants = tuple(mutant for mutant, applies in shows.items() if applies)

    def watch(self, p: Monitor) -> None:
        self._check_interface(p.core)
        hw, programs = p.scope(""), self.design.commands
        cmd, status = Wires(p, Port("cmd")), Wires(p, Port("status", gives=True))
        p.assume(NO_WIPE, ~self._wipes(cmd.data), when=cmd.moves)
        # After a command that wipes, the first cycle already has its status.
        working, op = p.ghost("working", 1, status.valid), p.ghost("op", 8, Op.ZEROIZE.value)
        slot = self._slot(p, cmd)
        keys = [p.ghost("has_key", 1) for _ in self.design.slots]
        has_key = select(slot, keys)
        working.set(0, status.moves)
        working.set(1, cmd.moves)
        op.set(cmd.data, cmd.moves)
        has_program = some(op == each.value for each in programs)
        no_key = (op == Op.DECAP.value) & ~has_key
        if Op.LOAD_PEER in programs:
            has_peer = p.ghost("has_peer", 1)
            no_key |= (op == Op.ENCAP_PEER.value) & ~has_peer
        command = Command(
            op, cmd.moves, p.past(cmd.moves), working, working & has_program & ~no_key
        )

        inputs = [Input(p, self, name, command) for name in self.sizes if name.endswith("_in")]
        bad_length = some(each.bad_length for each in inputs)
        bad_padding = some(each.bad_padding for each in inputs)
        received = every(each.over for each in inputs)
        outputs: list[Output] = []
        for name in (name for name in self.sizes if name.endswith("_out")):
            outputs.append(Output(p, self, name, command, inputs, list(outputs)))
        sent = every(each.over for each in outputs)

        loaders = [Op.KEYGEN, Op.KEYGEN_AHEAD, Op.LOAD_KEY] * (Op.DECAP in programs)
        loads = command.runs & command.is_one_of(loaders)
        if Op.LOAD_PEER in programs:
            self._peer(p, command, status, has_peer, ~bad_length & ~bad_padding)
        for number, key in enumerate(keys):
            key.set(~bad_length, loads & status.moves & (slot == number))
        supported = has_program | self._wipes(op) | self._chooses_slot(op)
        verdict = p.word(Status.OK.value)
        for applies, value in (
            (bad_padding, Status.BAD_PADDING),
            (bad_length, Status.BAD_LENGTH),
            (no_key, Status.NO_KEY),
            (~supported, Status.UNSUPPORTED),
        ):
            verdict = choose(applies, value.value, verdict)

        start, busy = run_rules(p, programs, ours="start")
        settling = p.past(cmd.moves, 2)
        engine_rests = ~p.past(busy) & ~p.past(start != 0)
        status.hold(ours=True)
        p.promise(_COMMANDS, cmd.ready == ~working, status.valid | (status.data == 0))
        draws = self._draws_own_seed(p, command) if Op.KEYGEN_AHEAD in programs else 0
        for bit, each in zip(start, programs, strict=True):
            is_due = (op == each.value) | draws & (each is Op.KEYGEN)
            p.promise(_COMMANDS, bit == command.first & command.runs & is_due)
        p.promise(
            _COMMANDS,
            working & ~command.first & ~settling & engine_rests & received & sent,
            status.data == verdict,
            when=status.valid,
        )
        self._rests(p, cmd.ready)

        state = choose(
            status.valid, 5, choose(command.first, 2, choose(settling, 3, 1 + 3 * working))
        )
        p.invariant(hw.fsm_state == state, ~(command.first & settling))
        p.invariant(working, when=command.first | settling)
        p.invariant(engine_rests, when=~working | command.first)
        p.invariant(hw.supported == supported, when=working & ~status.valid)
        p.invariant(hw.no_key == no_key, when=working & ~status.valid)
        for each in Op:
            if each.name.lower() in hw:
                p.invariant(hw[each.name.lower()] == command.first & (op == each.value))
        p.invariant(~self._wipes(op), when=working & ~status.valid)
        p.invariant(~status.waited | status.valid)
        if Op.DECAP in programs:
            p.invariant(hw.loading == loads & ~command.first & ~status.waited)
            for number, key in enumerate(keys):
                is_new = loads & status.waited & (slot == number)
                p.invariant(hw.key_loaded[number] == choose(is_new, ~bad_length, key))
        else:
            p.invariant(~has_key)
        looked_at = working & ~command.first & ~settling & ~hw.receiving
        p.invariant(every(each.settled for each in inputs), when=looked_at)

        streams = [*inputs, *outputs]
        quiet = ~cmd.moves & ~status.valid & every(each.quiet for each in streams)
        owed = working & ~status.valid & received & every(each.emptied for each in outputs) & ~busy
        owed &= every(~p.past(busy, cycles) for cycles in (1, 2))
        p.settles(quiet=quiet, owed=owed | some(each.owed for each in streams), cycles=10)

    @staticmethod
    def _peer(p: Monitor, command: Command, status: Wires, has_peer: Ghost, is_good: Word) -> None:
        """A peer's key is there if the latest LOAD_PEER ended OK."""
        loads = command.runs & (command.op == Op.LOAD_PEER.value)
        has_peer.set(is_good, loads & status.moves)
        p.invariant(
            p.signal("storing_peer") == loads & ~command.first & ~status.waited,
            p.signal("peer_stored") == choose(loads & status.waited, is_good, has_peer),
        )

    def _draws_own_seed(self, p: Monitor, command: Command) -> Word:
        """KEYGEN_AHEAD does, unless the command before was one too."""
        is_ahead, follows = command.op == Op.KEYGEN_AHEAD.value, p.ghost("follows_ahead", 1)
        follows.set(is_ahead, command.accepted)
        pending = is_ahead & (follows | ~command.first)
        p.invariant(p.signal("seed_pending") == pending)
        p.invariant(seed_is_pending(p, self.design.commands), when=pending)
        return is_ahead & ~follows

    def _chooses_slot(self, code: Word) -> Word:
        return some(code == op.value for op in SLOT_OPS[: self.design.key_slots]) | code[:0]

    def _slot(self, p: Monitor, cmd: Wires) -> Word:
        """The proofs of the wipes show which it is at first."""
        slot = chosen_slot(p, len(self.design.slots), ours=True)
        if len(self.design.slots) > 1:
            named = p.past(cmd.data) - SLOT_OPS[0].value
            latest = choose(p.past(cmd.moves & self._chooses_slot(cmd.data)), named, p.past(slot))
            p.promise("The key slot is the one chosen last", slot == latest, when=p.past(1))
        return slot

    def _wipes(self, code: Word) -> Word:
        return some(code == op.value for op in self.design.wiping_commands) | code[:0]

    def _check_interface(self, core: Core) -> None:
        """What needs no solver."""
        for kind, names in _CODES.items():
            if any(kind[name].value != code for code, name in names.items()):
                raise Refuted(f"the codes of {kind.__name__} are not the documented ones")
        if not self.design.draws_random and core.nets("random.ready") != ["0"]:
            raise Refuted("no command needs `random`, but it may be ready")

    def _rests(self, p: Monitor, ready: Word) -> None:
        """No wipe is under way, and the shell is as the proof of ZEROIZE takes it to be."""
        core = p.core
        wipes = [p.of_nets(core.wipe_nets(part)) for part in core.parts if part != SHELL]
        p.promise("Only a command wipes", ~p.signal("wiping"), *(~wipe for wipe in wipes))
        if len(self.design.levels) > 1:
            copies = (p.of_nets([net]) == value for net, value in core.level_nets.items())
            p.invariant(p.signal("engine.level") == 1 << core.level >> 1)
            p.promise("Every part has the level that the latest wipe chose", *copies)
        p.invariant(p.signal("timer") == 0)
        rest = (p.signal(name) == value for name, value in AT_REST.items() if name in core.names)
        p.promise("It is at rest when it takes a command", *rest, when=ready)
