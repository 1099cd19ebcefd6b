"""Orders a program's instructions so that few cycles are idle, and gives its arrays addresses."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf

from ...gates.masked.multiplier_plan import MultiplierPlan
from .instructions import PORTS, Array, Instruction, Run, Space
from .pipeline import Access, accesses

_WINDOW = 16  # instructions that the scheduler looks ahead; more would need more registers


def _is_register(cell: Hashable) -> bool:
    return isinstance(cell, tuple) and isinstance(cell[0], Array)


def first_output(program: Sequence[Instruction]) -> int:
    """The number of the first instruction that gives a word to a port, or else of the end."""
    outputs = (n for n, each in enumerate(program) if each.result.space in PORTS)
    return next(outputs, len(program))


def _waits(program: Sequence[Instruction], plan: MultiplierPlan) -> list[dict[int, int]]:
    """For each instruction, the earlier ones that it follows, and by how many cycles at least."""
    since_write = defaultdict[Hashable, dict[tuple[int, bool], Access]](dict)
    waits, latest = list[dict[int, int]](), dict[int, int]()
    for number, instruction in enumerate(program):
        waits.append(ours := defaultdict[int, int](int))
        if not instruction.background:
            latest = {number: 0}
        elif not instruction.urgent:
            ours |= latest
        for access in accesses(instruction, plan):
            earlier = since_write[access.cell]
            if not (earlier or access.writes) and _is_register(access.cell):
                raise ValueError(f"instruction {number} reads a register that was not written")
            for (other, writes), theirs in earlier.items():
                if not (writes or access.writes):
                    break
                if other != number:
                    ours[other] = max(ours[other], theirs.ends - access.begins)
                elif writes and theirs.ends > access.begins:
                    raise ValueError(f"instruction {number} needs a result of its own too soon")
            if access.writes:
                earlier.clear()
            earlier[number, access.writes] = access
    # No output starts before all checks have passed.
    if (output := first_output(program)) < len(program):
        waits[output] = dict.fromkeys(range(output), 0) | waits[output]
    return waits


def _ordered(program: Sequence[Instruction], plan: MultiplierPlan) -> list[Instruction]:
    """Each time the one that can start first, and of those the earliest in the program."""
    waits, starts, now = _waits(program, plan), dict[int, int](), 0
    queues = [[n for n, each in enumerate(program) if each.background == b] for b in (True, False)]
    earliest: dict[int, int] = {}
    ordered = []
    while any(queues):
        ready: dict[int, int] = {}
        for queue in queues:
            for number in queue[:_WINDOW]:
                if number not in earliest and waits[number].keys() <= starts.keys():
                    ends = (starts[other] + gap for other, gap in waits[number].items())
                    earliest[number] = max(ends, default=0)
                if number in earliest:
                    ready[number] = max(now, earliest[number])
        due = min((ready[n] for n in ready if program[n].urgent), default=inf)
        fitting = (n for n in ready if program[n].urgent or ready[n] + program[n].count <= due)
        number = min(fitting, key=ready.__getitem__)
        queues[not program[number].background].remove(number)
        starts[number] = ready[number]
        ordered.append(replace(program[number], pause=starts[number] - now))
        now = starts[number] + program[number].count
    return ordered


def _addresses(program: Sequence[Instruction]) -> dict[Array, int]:
    """The largest array first, each as low as the others that live at its time allow."""
    lives: dict[Array, tuple[int, int]] = {}
    for number, instruction in enumerate(program):
        for run in (*instruction.operands, instruction.result):
            if run.space == Space.REGISTERS:
                lives[run.array] = lives.get(run.array, (number,))[0], number
    taken = [0] * len(program)  # a bit for each register, during each instruction
    addresses = {}
    for array in sorted(lives, key=lambda array: (-array.size, lives[array][0] - lives[array][1])):
        life, used, address = range(lives[array][0], lives[array][1] + 1), 0, 0
        for number in life:
            used |= taken[number]
        while clash := used >> address & (1 << array.size) - 1:
            address += clash.bit_length()
        addresses[array] = address
        for number in life:
            taken[number] |= (1 << array.size) - 1 << address
    return addresses


@dataclass(frozen=True)
class Schedule:
    """``instructions`` in their final order, with pauses, and all registers in one array."""

    instructions: Sequence[Instruction]
    registers: int

    @property
    def ends(self) -> list[int]:
        """The cycles up to the end of each instruction's issue."""
        return list(accumulate(each.pause + each.count for each in self.instructions))

    @property
    def cycles(self) -> int:
        return self.ends[-1]


def schedule(program: Sequence[Instruction], plan: MultiplierPlan) -> Schedule:
    ordered = _ordered(program, plan)
    addresses = _addresses(ordered)
    registers = Array(Space.REGISTERS, max(at + array.size for array, at in addresses.items()))

    def placed(run: Run) -> Run:
        if run.space != Space.REGISTERS:
            return run
        return replace(run, array=registers, start=addresses[run.array] + run.start)

    def allocated(each: Instruction) -> Instruction:
        x, y, z, result = map(placed, (*each.operands, each.result))
        return replace(each, x=x, y=y, z=z, result=result)

    return Schedule([allocated(each) for each in ordered], registers.size)
