"""A masked core as its ports show it: constant time, the rules, the frames and the wipe."""

from collections.abc import Callable, Iterator
from functools import partial

from mc_hw.gates.masked.store import Store
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked import shell, shell_inputs, shell_outputs
from mc_hw.kem.masked.shell_commands import ALARM_CYCLES, Commands, Guard
from mc_hw.kem.masked.shell_inputs import Inlet
from mc_hw.kem.masked.shell_outputs import Framer
from mc_hw.mutants import Mutant

from ..kem.core import Core
from ..masked import shell_wipe
from ..masked.direct import on_netlist
from ..proof import Induction, Proof
from .cores import constant_time, registered
from .masked_frames import WORDS_IN_FLIGHT, public_input, public_output
from .masked_open_shell import ENGINE_WIPE_CYCLES
from .masked_ports import INDUCTION_CYCLES, protocol
from .toys import at_toy_size

_ANY_ENGINE = f"the engine is any logic, whose wipe takes {ENGINE_WIPE_CYCLES:,} cycles"
_CONTROL = "what `protocol/shell/SET/masked` proves of the shell's control"
_WAITS = f"only if no alarm came within {ALARM_CYCLES} cycles of it"


def _name(stem: str, core: CoreChoice) -> str:
    return f"{stem}/{core.params.name}/masked" + "/shares" * (core.secret_shares == 2)


def _gives_public(core: CoreChoice) -> bool:
    return core.ops != (Op.DECAP,)


def _gives_secrets(core: CoreChoice) -> bool:
    return core.ops != (Op.KEYGEN,) or core.export_key


def _timing_proofs(core: CoreChoice) -> Iterator[Proof]:
    toy = at_toy_size(core)
    yield Proof(
        name=_name("constant-time", core),
        kind="constant-time",
        claim="No `valid`, `ready`, `keep`, `last` or status depends on any data or mask",
        config=core.options,
        build=partial(constant_time, make=core.build),
        shallow=partial(constant_time, make=toy.build),
        method=Induction(0),
        mutants=(
            Mutant(shell.shell_around, "(core.masks.valid)", "(core.masks.payload.any())"),
            *[Mutant(shell_outputs.send_secrets, "(source.valid)", "(shares.any())")]
            * _gives_secrets(core),
        ),
    )
    yield Proof(
        name=_name("protocol/registered", core),
        kind="protocol",
        claim="No combinational path runs from an input to an output",
        config=core.options,
        build=partial(registered, make=core.build),
        shallow=partial(registered, make=toy.build),
        method=Induction(0),
        mutants=(Mutant(Inlet.elaborate, "i.ready.eq(taking &", "i.ready.eq(i.valid & taking &"),),
    )


def _protocol_proof(core: CoreChoice) -> Proof:
    commands, latch = Commands.elaborate, shell_outputs._Latch.elaborate
    of_secrets = (
        Mutant(latch, "ALARM_CYCLES + 1", "ALARM_CYCLES - 1"),
        Mutant(latch, " & ~self.arrive", ""),
        Mutant(shell_outputs.send_secrets, "clear_on(m, empties, held)", "pass"),
    )
    return Proof(
        name=_name("protocol/shell", core),
        kind="protocol",
        claim=(
            "Each command takes its four masks, its randomness and its frame, and gives the right "
            "status, under rules 2 to 6. An alarm gives a whole wipe, then FAULT, and only cuts a "
            f"frame that has begun. Secret words pass unchanged, and leave {_WAITS}"
        ),
        config=core.options,
        build=partial(protocol, choice=core),
        method=Induction(INDUCTION_CYCLES),
        assumptions=(_ANY_ENGINE,),
        mutants=(
            Mutant(commands, "m.If(turn[-1])", "m.If(turn[-2])"),
            Mutant(commands, "~key_loaded & ~guard.faulted", "~key_loaded"),
            Mutant(commands, "runs = ~no_key & ~guard.faulted", "runs = ~no_key"),
            Mutant(commands, "calm[-1] & ~guard.busy", "calm[-1]"),
            Mutant(commands, "calm[-1] &", "calm[1] &"),
            Mutant(Guard.elaborate, "(wiping & (due | trips))", "(wiping & due)"),
            Mutant(Guard.elaborate, "trips | (self.faulted & ~self.reported)", "trips"),
            Mutant(Inlet.elaborate, "(i.payload != o.payload)", "(i.p.last != final)"),
            *[Mutant(Framer.elaborate, "cuts = begun & ~o.valid", "cuts = 0")]
            * _gives_public(core),
            *of_secrets * _gives_secrets(core),
        ),
    )


def _frame_proofs(core: CoreChoice) -> Iterator[Proof]:
    if core.ops != (Op.KEYGEN,):
        yield Proof(
            name=_name("shell/public-in", core),
            claim="The engine gets the words of a good frame, each byte that came in its place",
            config=core.options,
            build=partial(public_input, choice=core),
            method=Induction(1),
            assumptions=(_CONTROL,),
            mutants=(
                Mutant(shell_inputs.feed_public, " & gears.i.ready", ""),
                Mutant(Inlet.elaborate, "final.eq(remaining == 2)", "final.eq(remaining == 3)"),
            ),
        )
    if _gives_public(core):
        queue = shell_outputs._Queue.elaborate
        yield Proof(
            name=_name("shell/public-out", core),
            claim=f"Each word of the engine leaves unchanged and in its place, and {_WAITS}",
            config=core.options,
            build=partial(public_output, choice=core),
            method=Induction(3),
            assumptions=(
                _CONTROL,
                "the engine gives no word just before its start, and no more than the frame has",
                f"it gives at most {WORDS_IN_FLIGHT} from the latest cycle with `public_room` on",
            ),
            mutants=(
                Mutant(shell_outputs.send_public, "read.en.eq(~counts.staged)", "read.en.eq(1)"),
                Mutant(shell_outputs.send_public, "Cat(leaving, ", "Cat(leaving[::-1], "),
                Mutant(queue, "checked + aged", "checked + self.arrive"),
                Mutant(queue, "QUEUE_WORDS // 4", "QUEUE_WORDS // 2"),
            ),
        )


def _check_wipe(
    after: Callable[..., object], choice: CoreChoice, netlist: Core, deadline: float
) -> None:
    component = choice.build()
    component._MustUse__silence = True
    after(netlist, component, deadline)


def _wipe_proofs(core: CoreChoice) -> Iterator[Proof]:
    fixed = "every register has one fixed value and every memory but the ROMs is zero"
    too_short = Mutant(Guard.elaborate, "self._cycles - 1", "self._cycles - 43")
    skips_word = Mutant(Store._build, "write.en | self.wipe", "write.en | sweep.address.any()")
    keeps_key = Mutant(Commands.elaborate, "[key_loaded.eq(0), self.drawing.eq(0)]", "[]")
    causes = {
        "reset": (
            "power-up, or one cycle of reset in any state",
            shell_wipe.after_reset,
            (),
            (too_short, skips_word),
        ),
        "zeroize": (
            "ZEROIZE",
            shell_wipe.after_zeroize,
            (_CONTROL, "no alarm comes before the wipe begins, which is `wipe/fault`'s case"),
            (too_short, keeps_key),
        ),
        "fault": (
            "an alarm in any state",
            shell_wipe.after_fault,
            (
                _CONTROL,
                "excepted: the shell's control, which holds no data, and the registers at `masks` "
                "and the outputs, which that proof shows to be zero when FAULT is reported",
            ),
            (too_short, Mutant(Guard.elaborate, "wiping.eq(due | trips)", "wiping.eq(due)")),
        ),
    }
    for cause, (words, after, assumptions, mutants) in causes.items():
        yield Proof(
            name=_name(f"wipe/{cause}", core),
            kind="wipe",
            claim=f"After {words}, {fixed}",
            config=core.options,
            method=on_netlist(core.build, partial(_check_wipe, after, core)),
            assumptions=(*assumptions, shell_wipe.SWEEP),
            mutants=mutants,
        )


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    yield from _timing_proofs(core)
    yield _protocol_proof(core)
    yield from _frame_proofs(core)
    yield from _wipe_proofs(core)
