"""The masked engine's cells are the machine that its programs are scheduled for.

Keccak, the multiplier and the generators have contracts of their own, which end at their ports.
"""

from collections.abc import Sequence
from math import inf

from mc_hw.kem import Op
from mc_hw.kem.masked.firmware import Firmware
from mc_hw.kem.masked.instructions import Instruction, Space

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import Circuit
from .alu import check_operation
from .machine_issue import check_issue, need_of
from .machine_routes import Routes
from .part import Part
from .symbolic import Simulation, require_same

_DOUBLED = {
    **dict.fromkeys(("sequencer", "datapath", "alu"), "control"),
    **dict.fromkeys(("registers", "public"), "writing"),
}
_ALARM_CYCLES, _AGREED_CYCLES = 2, 2


def _check_copies(core: Core, scope: str, name: str) -> None:
    """The two copies of a control agree early in a wipe and ever after, so it raises no alarm."""
    plain, inverted, alarm = (f"{name}_check.{n}" for n in ("all_plain", "all_inverted", "alarm"))
    part, failure = Part(core, scope, watch=[plain, inverted, alarm]), f"{scope} has a false alarm"
    every = (1 << len(part.nets(plain))) - 1
    run = Simulation(part, Circuit(), {"wipe": 1})
    run.tick(_AGREED_CYCLES)
    require_same(run[plain] ^ run[inverted], every, failure)
    run = Simulation(part, Circuit())
    run[inverted] = run[plain] ^ every
    run.tick()
    require_same(run[plain] ^ run[inverted], every, failure)
    run.tick(_ALARM_CYCLES - 1)
    require_same(run[alarm], 0, failure)


def _check_instruction(instruction: Instruction, routes: Routes) -> None:
    """That the checks of the ALU and the routes are about its steps."""
    ends = (0, instruction.count - 1)
    for step in ends:
        check_operation(instruction.operation, instruction.shift_at(step))
    for run in (*instruction.operands, instruction.result):
        size = min(routes.sizes.get(run.space, inf), 1 << routes.address_bits)
        if not all(0 <= run.address(step) < size for step in ends):
            raise Refuted(f"an instruction names a word that {run.space.name} does not have")
    others = [run for run in instruction.operands if run.space != Space.REGISTERS]
    places = {(run.space, *map(run.address, ends)) for run in others}
    if len(places) != len({run.space for run in others}):
        raise Refuted("an instruction reads two words of a memory that has one port")


def check_machine(
    core: Core, firmware: Firmware, commands: Sequence[Op], scope: str = "", deadline: float = inf
) -> None:
    """Raises ``Refuted`` unless the ``MaskedEngine`` at ``scope`` runs ``firmware.image``.

    A command issues the steps of its instructions as ``check_issue`` says. Each step takes its
    operands to the ALU and its result from there, as ``Routes`` says, and has an operation that
    ``check_alu`` is about. There is no alarm but for a result for ``ALARM`` that is not zero.
    """
    prefix, image, routes = f"{scope}." if scope else "", firmware.image, Routes(core, scope)
    if (routes.constants or [])[: len(firmware.constants)] != list(firmware.constants):
        raise Refuted("the ROM of constants has other words than the programs")
    kinds = {}
    for each in image.instructions:
        _check_instruction(each, routes)
        kinds[tuple(run.space for run in (*each.operands, each.result))] = need_of(each)
    routes.check_wires()
    routes.check_rest()
    for spaces, need in kinds.items():
        routes.check_step(spaces, need)
    for part, name in _DOUBLED.items():
        _check_copies(core, prefix + part, name)
    check_issue(core, prefix + "sequencer", image, commands, deadline)
