"""The wipe of a whole core, simulated from an unknown state with unknown inputs."""

import fnmatch
import time
from collections.abc import Iterable, Mapping

from mc_hw.gates.prim.ram import WipedMemory
from mc_hw.gates.prim.streams import SkidBuffer
from mc_hw.kem import KEM, Op, Status
from mc_hw.kem.shell.ports import INPUTS, OUTPUTS, SLOT_OPS
from mc_hw.mutants import Mutant
from mc_hw.tools.netlist import Bit

from ..logic.gates import FALSE, TRUE, UNKNOWN
from ..logic.ternary import READ_PORT, REGISTER, WRITE_PORT, Simulator
from .core import Core
from .sweeps import CYCLES_TO_STEP, Sweeps
from .verdicts import Refuted

SLOT = "engine.slot"
_IDLE = 1  # the second state of the shell's FSM
_ISSUED = [op.name.lower() for op in Op if op not in (Op.NONE, *SLOT_OPS)]

# All that `after_zeroize` assumes. A core with fewer operations lacks some of these registers.
AT_REST: Mapping[str, int] = {
    "fsm_state": _IDLE,
    "cmd.ready": 1,
    "status.valid": 0,
    "status.payload": Status.OK.value,
    **dict.fromkeys(("wiping", "loading", *_ISSUED, "storing_peer"), 0),
    **{f"{name}.taking": 0 for name in INPUTS},
    **{f"{name}_{flag}": 0 for name in OUTPUTS for flag in ("due", "passing", "dropping")},
    **{f"{name}.o.valid": 0 for name in OUTPUTS},
    **{f"{name}.spare_free": 1 for name in OUTPUTS},
}

SHELL_HANDSHAKES = (
    *(f"{name}.ready" for name in INPUTS),
    *(f"{name}.valid" for name in OUTPUTS),
)
_NAMED_AT_MOST = 8

_SKIPS_WORDS = Mutant(
    WipedMemory._build,
    "Mux(self.wipe, -1, self.write.en)",
    "Mux(self.wipe, -(sweep != 5), self.write.en)",
)
_SKIPS_ADDRESSES = Mutant(WipedMemory._build, "sweep + 1", "sweep + 2")
_TOO_SHORT = Mutant(KEM.elaborate, "== engine.wipe_cycles", "== engine.wipe_cycles - 42")
_NOT_FLUSHED = Mutant(
    SkidBuffer._build,
    "spare.eq(gate(self.i.valid, self.i.payload))",
    "spare.eq(Mux(self.i.valid, self.i.payload, spare))",
)
RESET_MUTANTS = (
    _SKIPS_WORDS,
    _SKIPS_ADDRESSES,
    _TOO_SHORT,
    _NOT_FLUSHED,
    Mutant(KEM.elaborate, "wiping = Signal(init=1)", "wiping = Signal()"),
)
ZEROIZE_MUTANTS = (
    _SKIPS_WORDS,
    _SKIPS_ADDRESSES,
    _TOO_SHORT,
    _NOT_FLUSHED,
    Mutant(KEM.elaborate, "or_, (issued[op] for", "or_, (issued[op] & key_loaded[0] for"),
    Mutant(KEM.elaborate, "m.d.sync += key_loaded.eq(0)", "pass"),
    Mutant(KEM.elaborate, "*self._known_commands", "*self._commands"),
)


def after_reset(core: Core, deadline: float) -> dict[Bit, int]:
    """The registers in the first cycle after the wipe of power-up, or of a reset in any state.

    Every memory is then zero, and the shell is ``AT_REST``.
    """
    run = WipeRun(core, deadline)
    run.drive({"rst": 1})
    run.tick()
    run.admit_power_up()
    run.drive({"rst": 0})
    run.finish_wipe(engine_is_quiet=True)
    run.expect({name: value for name, value in AT_REST.items() if name in core.names})
    run.expect({SLOT: 0} if SLOT in core.names else {})
    return run.known_state()


def after_zeroize(
    core: Core, deadline: float, command: Op = Op.ZEROIZE, slot: int | None = None
) -> dict[Bit, int]:
    """The registers in the first cycle after the wipe of a ``command`` that came ``AT_REST``.

    Every memory is then zero, and the status OK is offered. The engine starts in any state, so
    ``random.ready`` is shown to be low only once the wipe has reset the engine. The key slot is
    then 0, or the ``slot`` that was chosen before if that is given.
    """
    run = WipeRun(core, deadline)
    run.assume({name: value for name, value in AT_REST.items() if name in core.names})
    run.assume({} if slot is None else {SLOT: slot})
    run.drive({"rst": 0, "cmd.valid": 1, "cmd.payload": command.value})
    run.expect(dict.fromkeys(SHELL_HANDSHAKES, 0))
    run.tick()
    run.drive({"cmd.valid": None, "cmd.payload": None})
    run.expect(dict.fromkeys((*SHELL_HANDSHAKES, "cmd.ready", "status.valid"), 0))
    run.tick()
    run.finish_wipe(engine_is_quiet=False)
    run.expect({"cmd.ready": 0, "status.valid": 1, "status.payload": Status.OK.value})
    run.expect({SLOT: slot or 0} if SLOT in core.names else {})
    return run.known_state()


class WipeRun:
    """A simulation that knows a memory to be zero once zeros went to each address in a row."""

    # The shell's registers, and the patterns of the copies of the first.
    wiping, timer = "wiping", "timer"
    copies: tuple[str, ...] = ("engine.*_wipe",)

    def __init__(self, core: Core, deadline: float) -> None:
        self._core, self._deadline, self._cycle = core, deadline, 0
        for cell in core.cells:
            clock = cell.inputs.get("CLK"), cell.number("CLK_POLARITY")
            if cell.type in (REGISTER, WRITE_PORT) and clock != (core.inputs["clk"], 1):
                raise Refuted(f"a register or memory in {cell.scope!r} is not on the core's clock")
        self._simulator = Simulator(core.cells, core.roms, core.trimmed)
        local = (name for pattern in self.copies for name in fnmatch.filter(core.names, pattern))
        self._wipes = [bit for name in (self.wiping, *local) for bit in core.nets(name)]
        self._wiped_cycles = 0

        self._writes = [cell for cell in core.cells if cell.type == WRITE_PORT]
        self._memories = {c.memory for c in core.cells if c.type in (READ_PORT, WRITE_PORT)}
        self._memories -= core.roms.keys()
        if len(self._writes) != len({port.memory for port in self._writes}):
            raise ValueError("a memory must not have two write ports")
        self._sweeping = dict.fromkeys(self._wipes, TRUE) | _spread(core.inputs["rst"], 0)
        sweeps = Sweeps(core.cells, self._sweeping, deadline)
        self._periods = {w.memory: sweeps.period(w.inputs["ADDR"]) or 0 for w in self._writes}
        if stray := [memory for memory, period in self._periods.items() if not period]:
            raise Refuted(f"the wipe does not step through the addresses of {_listed(stray)}")
        self._zeros_in_a_row = dict.fromkeys(self._memories, 0)
        self._writing: dict[str, tuple[bool, bool]] = {}  # all zeros; perhaps a one
        self._blank: set[str] = set()

    def drive(self, inputs: Mapping[str, int | None]) -> None:
        for name, value in inputs.items():
            self._simulator.drive(_spread(self._core.inputs[name.replace(".", "__")], value))

    def assume(self, registers: Mapping[str, int]) -> None:
        state = set(self._simulator.state)
        for name, value in registers.items():
            bits = _spread(self._core.nets(name), value)
            self._simulator.assume({bit: level for bit, level in bits.items() if bit in state})

    def expect(self, signals: Mapping[str, int]) -> None:
        for name, value in signals.items():
            nets = self._core.nets(name)
            if self._simulator.read(nets) != [value >> place & 1 for place in range(len(nets))]:
                raise Refuted(f"{name} is not known to be {value} in cycle {self._cycle}")

    def admit_power_up(self) -> None:
        """Forget what is otherwise at power-up, so that the run stands for that too."""
        bits, high = self._simulator.state, self._core.powered_up
        levels = zip(bits, self._simulator.read(bits), strict=True)
        self._simulator.assume({bit: UNKNOWN for bit, level in levels if level != (bit in high)})

    def tick(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        read = self._simulator.read
        is_sweeping = read(list(self._sweeping)) == list(self._sweeping.values())
        self._wiped_cycles = self._wiped_cycles + 1 if is_sweeping else 0
        while self._simulator.touched:
            port = self._simulator.touched.pop()
            enables, data = read(port.inputs["EN"]), read(port.inputs["DATA"])
            soils = any(enable and bit for enable, bit in zip(enables, data, strict=True))
            self._writing[port.memory] = set(enables) == {TRUE} and not any(data), soils
        before, in_step = set(self._blank), self._wiped_cycles >= CYCLES_TO_STEP
        for memory, (zeroes, soils) in self._writing.items():
            count = self._zeros_in_a_row[memory] * in_step + 1 if zeroes else 0
            self._zeros_in_a_row[memory] = count
            if count >= self._periods[memory]:
                self._blank.add(memory)
            elif soils:
                self._blank.discard(memory)
        self._simulator.tick()
        for memory in before ^ self._blank:
            self._simulator.set_blank(memory, blank=memory in self._blank)
        self._cycle += 1

    def finish_wipe(self, *, engine_is_quiet: bool) -> None:
        """From the wipe's first cycle to the first after it. Nothing may cross a port meanwhile."""
        self.expect({self.wiping: 1})
        for _ in range(2 << len(self._core.nets(self.timer))):
            self.expect(dict.fromkeys(SHELL_HANDSHAKES, 0))
            engine_is_quiet |= self._wiped_cycles > 0
            if engine_is_quiet:
                self.expect({"random.ready": 0})
            if set(self._simulator.read(self._wipes)) == {FALSE}:
                return
            self.expect({"cmd.ready": 0, "status.valid": 0})
            self.tick()
        raise Refuted(f"the wipe is not known to have ended after {self._cycle} cycles")

    def known_state(self, excepted: Iterable[Bit] = ()) -> dict[Bit, int]:
        if left := self._memories - self._blank:
            raise Refuted(f"after the wipe, these are not known to be zero: {_listed(left)}")
        skipped = set(excepted)
        bits = [bit for bit in self._simulator.state if bit not in skipped]
        values = zip(bits, self._simulator.read(bits), strict=True)
        known = {bit: value for bit, value in values if value != UNKNOWN}
        if unknown := set(bits).difference(known):
            registers = (c.outputs["Q"] for c in self._core.cells if c.type == REGISTER)
            samples = [min(found, key=str) for q in registers if (found := unknown.intersection(q))]
            names = map(self._core.name_of, samples[: _NAMED_AT_MOST + 1])
            raise Refuted(f"after the wipe, these are unknown: {_listed(names)}")
        return known


def _spread(bits: Iterable[Bit], value: int | None) -> dict[Bit, int]:
    return {bit: UNKNOWN if value is None else value >> n & 1 for n, bit in enumerate(bits)}


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_NAMED_AT_MOST]) + ", ..." * (len(ordered) > _NAMED_AT_MOST)
