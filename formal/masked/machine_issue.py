"""The sequencer's cells and ROMs issue just the steps of the programs, however the ports stall.

Every state that can be reached is visited, with all inputs. There are few, as a stall changes none.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mc_hw.kem import Op
from mc_hw.kem.masked.image import NEEDS, Image
from mc_hw.kem.masked.instructions import PORTS, Instruction
from mc_hw.kem.masked.pipeline import REVEALED

from ..kem.core import Core
from ..kem.verdicts import Refuted
from ..logic.gates import TRUE, Ternary
from .alu import encoded
from .compiled import Compiled, Lanes, in_all_lanes
from .symbolic import Simulation

WIPE_CYCLES = 8
"""After a wipe of so many cycles or more, the sequencer is idle."""

_LONGEST_WAIT = 32  # in which nothing is issued, before a program and after it
_FIELDS = ("operation", "spaces", "shift", "addresses")
_OUTPUTS = ("issuing", "wanted", "busy", "control.flawed", *(f"step.{name}" for name in _FIELDS))
# The lanes have all values of the inputs that are free.
*_PORT_LANES, _ANY = (
    sum(1 << lane for lane in range(2 << len(NEEDS)) if lane >> place & 1)
    for place in range(len(NEEDS) + 1)
)
_AVAILABLE, _ALWAYS = tuple(_PORT_LANES), -1
_NOTHING = in_all_lanes(0, len(NEEDS))


def need_of(instruction: Instruction) -> int:
    """The bit of ``NEEDS`` that its steps wait for, if any."""
    needs = [any(run.space == port for run in instruction.operands) for port in PORTS]
    needs += [instruction.result.space == port for port in PORTS]
    if sum(needs) > 1:
        raise Refuted("an instruction uses two ports")
    return sum(need << place for place, need in enumerate(needs))


class _Cycle(NamedTuple):
    following: Lanes
    issuing: int
    wanted: Lanes
    busy: int
    step: Sequence[Lanes]


class _Explorer:
    def __init__(
        self, core: Core, scope: str, image: Image, commands: Sequence[Op], deadline: float
    ) -> None:
        inputs, running = ("start", "masked", "available"), {"rst": 0, "wipe": 0}
        self._cells = Compiled(core, scope, inputs, _OUTPUTS, running)
        self._widths = [len(self._cells.part.nets(f"step.{name}")) for name in _FIELDS]
        self._image, self._commands, self._deadline = image, commands, deadline

    def _cycle(self, state: Lanes, masked: int, start: int = 0) -> _Cycle:
        starts = in_all_lanes(start, len(self._commands))
        following, [issuing], wanted, [busy], [flawed], *step = self._cells.step(
            state, starts, (masked,), _AVAILABLE
        )
        if flawed:
            raise Refuted("the sequencer's alarm rises without a fault")
        return _Cycle(following, issuing, wanted, busy, step)

    def _rest(self, cycle: _Cycle, where: str, *, busy: bool = True) -> Lanes:
        """The state after a cycle in which nothing may happen, and no input matter."""
        if cycle.issuing or cycle.wanted != _NOTHING or cycle.busy != -busy:
            raise Refuted(f"the sequencer is not at rest {where}")
        if not set(cycle.following) <= {0, _ALWAYS}:
            raise Refuted(f"the sequencer depends on an input {where}")
        return cycle.following

    def _wiped(self) -> set[Lanes]:
        run, states = Simulation(self._cells.part, Ternary()), set[Lanes]()
        run.hold("wipe", 1)
        run.tick(WIPE_CYCLES)
        while (bits := tuple(-bit for bit in run[self._cells.registers].bits)) not in states:
            if min(bits) < -TRUE:
                raise Refuted("a wipe does not reset the sequencer")
            states.add(bits)
            run.tick()
        return states

    def _begin(self, idle: Lanes, number: int) -> Iterator[Lanes]:
        """The states in which a command's first step is due, whenever the masks come."""
        waiting = self._rest(self._cycle(idle, _ANY, 1 << number), "at a start", busy=False)
        seen = set[Lanes]()
        first = self._image.instructions[self._image.ranges[self._commands[number]][0]]
        while waiting not in seen:
            seen.add(state := waiting)
            for _ in range(_LONGEST_WAIT + first.pause):
                if (cycle := self._cycle(state, _ALWAYS)).issuing:
                    break
                state = self._rest(cycle, "before a program")
            yield state
            waiting = self._rest(self._cycle(waiting, 0), "while there are no masks")

    def _steps(self, instruction: Instruction) -> Iterator[list[Lanes]]:
        runs = (*instruction.operands, instruction.result)
        operation, spaces, shift, addresses = self._widths
        space_bits, address_bits = spaces // len(runs), addresses // len(runs)
        form = [
            in_all_lanes(encoded(instruction.operation), operation),
            sum((in_all_lanes(run.space.value, space_bits) for run in runs), ()),
        ]
        for step in range(instruction.count):
            places = (in_all_lanes(run.address(step), address_bits) for run in runs)
            yield [*form, in_all_lanes(instruction.shift_at(step), shift), sum(places, ())]

    def _issue(self, state: Lanes, instruction: Instruction, where: str) -> Lanes:
        need = need_of(instruction)
        goes = _AVAILABLE[need.bit_length() - 1] if need else _ALWAYS
        for step in self._steps(instruction):
            cycle = self._cycle(state, _ALWAYS)
            if cycle[1:] != (goes, in_all_lanes(need, len(NEEDS)), _ALWAYS, step):
                raise Refuted(f"the sequencer issues another step {where}")
            before, state = state, cycle.following
            if need:
                if any((old ^ new) & ~goes for old, new in zip(before, state, strict=True)):
                    raise Refuted(f"a stall changes the sequencer's state {where}")
                state = tuple(_ALWAYS if bit & goes == goes else bit & goes for bit in state)
            if not set(state) <= {0, _ALWAYS}:
                raise Refuted(f"the sequencer depends on another port {where}")
        return state

    def _run(self, state: Lanes, op: Op) -> Lanes:
        """The first idle state after a command."""
        for place, number in enumerate(self._image.ranges[op]):
            if time.monotonic() > self._deadline:
                raise TimeoutError
            instruction, where = self._image.instructions[number], f"at instruction {number}"
            for _ in range(instruction.pause if place else 0):
                state = self._rest(self._cycle(state, _ALWAYS), where)
            state = self._issue(state, instruction, where)
        for stage in range(_LONGEST_WAIT):
            cycle = self._cycle(state, _ALWAYS)
            if stage > REVEALED and not cycle.busy:
                return state
            state = self._rest(cycle, f"while the last step of {op.name} is in the pipeline")
        raise Refuted(f"the sequencer stays busy after {op.name}")

    def check(self) -> None:
        pending, idle, begun = self._wiped(), set[Lanes](), set[tuple[Op, Lanes]]()
        while pending := pending - idle:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            idle.add(state := pending.pop())
            pending.add(self._rest(self._cycle(state, _ANY), "while it is idle", busy=False))
            for number, op in enumerate(self._commands):
                for first in self._begin(state, number):
                    if (op, first) not in begun:
                        begun.add((op, first))
                        pending.add(self._run(first, op))


def check_issue(
    core: Core, scope: str, image: Image, commands: Sequence[Op], deadline: float
) -> None:
    """Of the ``Sequencer`` at ``scope``, from a wipe on, through any series of commands.

    It assumes that one bit of ``start`` comes at a time, only while not ``busy``, and that
    ``masked`` stays high from its first cycle after that until ``busy`` falls. Between two
    instructions there is just the pause of the second, and a step waits only for its own port.
    """
    _Explorer(core, scope, image, commands, deadline).check()
