"""The wipe of a whole masked core, simulated from an unknown state with unknown inputs."""

import fnmatch
from collections.abc import Iterable, Mapping

from mc_hw.gates.masked.redundancy import VOTERS
from mc_hw.kem import KEM, Op, Status
from mc_hw.kem.shell.ports import INPUTS, OUTPUTS
from mc_hw.tools.netlist import Bit

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..kem.wipe import SHELL_HANDSHAKES, WipeRun
from ..logic.gates import FALSE, TRUE
from ..logic.ternary import REGISTER

_IDLE = 1  # the second state of the shell's FSM
_GUARD = "commands.guard"
# From the transfer of ZEROIZE to the wipe's first cycle.
_CYCLES_TO_WIPE = 3
# The shell's voted parts. No data reaches them, as the proof of constant time shows.
_CONTROL = ("commands", "gears", "counts", "latch", *INPUTS, *OUTPUTS)
# Keccak is wiped for as long as there are no masks, so its counter of addresses never stops.
_SWEEP = ("engine.keccak.control*.sweep_*", "engine.keccak.control*.address_out_*")
SWEEP = "excepted: the counter that sweeps Keccak's memory, which runs on until there are masks"


def _given(core: KEM) -> list[str]:
    return [name for name in OUTPUTS if any(name in core._outputs(op) for op in core.ops)]


def at_rest(core: KEM) -> dict[str, int]:
    """All that ``after_zeroize`` assumes of the shell."""
    low = [f"commands.{name}" for name in ("status__valid", "status__payload", "masks__ready")]
    low += [f"commands.{name}" for name in ("asked", "start", "feed", "consume", "drawing")]
    low += [f"{_GUARD}.{name}" for name in ("wiping", "due", "faulted")]
    low += [f"{name}.taking" for name in INPUTS]
    low += [f"{name}.{flag}" for name in _given(core) for flag in ("o__valid", "owes", "begun")]
    return {"commands.fsm_state": _IDLE, "commands.cmd__ready": 1, **dict.fromkeys(low, 0)}


def passing_registers(core: KEM) -> list[str]:
    """They hold a word from ``masks`` or for an output, which a wipe lets finish its transfer."""
    given = _given(core)
    held = [f"held{share}" for share in range(core.secret_shares) if set(given) - {"public_out"}]
    return ["seed", *held, *["leaving"] * ("public_out" in given)]


class _Run(WipeRun):
    wiping, timer = f"{_GUARD}.wiping", f"{_GUARD}.timer"
    copies = ("engine.relay.*_wipe", "commands.queue_wipe")

    def known_state(self, excepted: Iterable[Bit] = ()) -> dict[Bit, int]:
        names = self._core.names
        sweep = {
            bit for each in _SWEEP for name in fnmatch.filter(names, each) for bit in names[name]
        }
        return super().known_state({*sweep, *excepted})

    def assume_voted(self, registers: Mapping[str, int]) -> None:
        self.assume({f"{name}_{copy}": n for name, n in registers.items() for copy in VOTERS})

    def finish_wipe_of_fault(self) -> None:
        """The ports are still serving the command meanwhile."""
        nets, read = self._core.nets(self.wiping), self._simulator.read
        for _ in range(2 << len(self._core.nets(self.timer))):
            if read(nets) != [TRUE]:
                break
            self.tick()
        if read(nets) != [FALSE]:
            raise Refuted(f"the wipe is not known to have ended after {self._cycle} cycles")
        self.tick()  # the engine's copies are a cycle late


def after_reset(core: Core, component: KEM, deadline: float) -> dict[Bit, int]:
    """The registers after the wipe of power-up, or of a reset in any state."""
    run = _Run(core, deadline)
    run.drive({"rst": 1})
    run.tick()
    run.admit_power_up()
    run.drive({"rst": 0})
    run.finish_wipe(engine_is_quiet=True)
    run.expect(at_rest(component))
    return run.known_state()


def after_zeroize(core: Core, component: KEM, deadline: float) -> dict[Bit, int]:
    """The same after a ZEROIZE that came ``at_rest``, with the engine in any state.

    An alarm before its wipe begins would start one sooner, which ``after_fault`` is about.
    """
    run = _Run(core, deadline)
    run.assume_voted(at_rest(component))
    run.drive({"rst": 0, "cmd.valid": 1, "cmd.payload": Op.ZEROIZE.value})
    for _ in range(_CYCLES_TO_WIPE):
        run.assume_voted({"engine.relay.alarm": 0})
        run.assume({"queue.alarm": 0} if "queue.alarm" in core.names else {})
        run.expect(dict.fromkeys((*SHELL_HANDSHAKES, "masks.ready", "status.valid"), 0))
        run.tick()
        run.drive({"cmd.valid": None, "cmd.payload": None})
    run.finish_wipe(engine_is_quiet=True)
    run.expect({"cmd.ready": 0, "status.valid": 1, "status.payload": Status.OK.value})
    return run.known_state()


def after_fault(core: Core, component: KEM, deadline: float) -> dict[Bit, int]:
    """The same after an alarm outside a wipe, in any state of all the rest.

    That leaves out the shell's control, which goes on with its command, and ``passing_registers``.
    """
    run = _Run(core, deadline)
    run.assume_voted({run.wiping: 0, "engine.relay.alarm": 1})
    run.drive({"rst": 0})
    run.tick()
    run.assume_voted({f"{_GUARD}.over": 0})  # as the proof of the protocol shows
    run.finish_wipe_of_fault()
    registers = (cell for cell in core.cells if cell.type == REGISTER)
    control = [c.outputs["Q"] for c in registers if c.scope.partition(".")[0] in _CONTROL]
    passing = map(core.nets, passing_registers(component))
    return run.known_state({bit for bits in (*control, *passing) for bit in bits})
