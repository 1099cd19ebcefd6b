"""A masked core's programs, from their source to their ROMs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...gates.masked.multiplier_plan import MultiplierPlan
from ...spec import HQCParameters
from ..shell.ports import Op
from .assembler import Assembler
from .image import Image
from .programs import Program
from .schedule import first_output, schedule


@dataclass(frozen=True)
class Firmware:
    """``sources`` has each program as it was written. LOAD_KEY's is that of KEYGEN.

    ``registers`` and ``public_words`` are the sizes of the two memories that it needs.
    """

    sources: Mapping[Op, Assembler]
    image: Image
    constants: Sequence[int]
    registers: int
    public_words: int


def firmware_for(
    params: HQCParameters, plan: MultiplierPlan, commands: Sequence[Op], *, export_key: bool
) -> Firmware:
    constants, sources = list[int](), dict[Op, Assembler]()
    generates = Op.KEYGEN in commands
    for op in dict.fromkeys(Op.KEYGEN if op == Op.LOAD_KEY else op for op in commands):
        sources[op] = Assembler(constants)
        program = Program(sources[op], params, plan, keeps_key=Op.DECAP in commands)
        if op == Op.KEYGEN:
            program.keygen(gives_public=generates, gives_secret=generates and export_key)
        elif op == Op.ENCAP:
            program.encap()
        else:
            program.decap()
    schedules = {op: schedule(m.instructions, plan) for op, m in sources.items()}
    programs = {op: each.instructions for op, each in schedules.items()}
    if keygen := programs.get(Op.KEYGEN):
        programs[Op.LOAD_KEY] = keygen[: first_output(keygen)]
    image = Image({op: programs[op] for op in commands})
    registers = max(each.registers for each in schedules.values())
    return Firmware(sources, image, constants, registers, program.public_words)
