"""The machine's instructions: an operation of the ALU, repeated over runs of words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...gates.masked.operation import Operation
from ...gates.prim.enum import Enum


class Space(Enum, shape=4):
    """Where an operand is, or where a result goes."""

    NOWHERE = 0  # reads as zero
    REGISTERS = 1
    PUBLIC = 2
    CONSTANTS = 3
    PUBLIC_PORT = 4
    SECRET_PORT = 5  # a word's low 64 bits
    SPONGE = 6  # Keccak's digest is read, and its block is written
    KEPT = 7  # the multiplier's secret operands, and the rest of the key
    PRODUCT = 8
    FACTOR = 9  # the multiplier's public operands
    ALARM = 10  # a word that is not zero is a fault
    PERMUTE = 11  # starts Keccak; the address is of CLEAR and ABSORB
    MULTIPLY = 12  # starts the multiplier; the address is 2 * public slot + secret slot


CLEAR, ABSORB = 1, 2

# Beside the registers, an instruction reads at most one word of each of these two groups.
PLAIN_BUS = (Space.PUBLIC, Space.CONSTANTS, Space.PUBLIC_PORT)
SHARED_BUS = (Space.SPONGE, Space.KEPT, Space.PRODUCT, Space.SECRET_PORT)
PORTS = (Space.PUBLIC_PORT, Space.SECRET_PORT)
# What goes to these is unmasked.
REVEALED = (Space.PUBLIC, Space.FACTOR, Space.PUBLIC_PORT, Space.ALARM)


@dataclass(frozen=True, eq=False)
class Array:
    """``size`` words from ``address`` on. In the registers, that is chosen last."""

    space: Space
    size: int
    address: int = 0


@dataclass(frozen=True)
class Run:
    """``count`` words of an array, ``stride`` apart. A single word serves for any count."""

    array: Array
    start: int
    stride: int
    count: int

    @property
    def space(self) -> Space:
        return self.array.space

    def index(self, step: int) -> int:
        return self.start + step * self.stride

    def address(self, step: int = 0) -> int:
        return self.array.address + self.index(step)

    def part(self, first: int, count: int) -> "Run":
        return replace(self, start=self.index(first), count=count if self.stride else 1)


NOTHING = Run(Array(Space.NOWHERE, 1), 0, 0, 1)


@dataclass(frozen=True, kw_only=True)
class Instruction:
    """``count`` steps, one a cycle, after ``pause`` idle cycles.

    ``why_public`` is the reason that its result may be unmasked. The steps of one that runs in the
    ``background`` may come much later than its place in the program. Only one that is ``urgent``
    may come earlier too, and nothing may hold it up.
    """

    operation: Operation = Operation()  # noqa: RUF009 (immutable)
    x: Run = NOTHING
    y: Run = NOTHING
    z: Run = NOTHING
    result: Run = NOTHING
    shift: int = 0
    shift_stride: int = 0
    count: int = 1
    pause: int = 0
    why_public: str = ""
    background: bool = False
    urgent: bool = False

    @property
    def operands(self) -> tuple[Run, Run, Run]:
        return self.x, self.y, self.z

    def shift_at(self, step: int) -> int:
        return self.shift + step * self.shift_stride

    def pieces(self, most: int) -> Iterator["Instruction"]:
        """The same steps, in instructions of at most so many."""
        for first in range(0, self.count, most):
            count = min(most, self.count - first)
            x, y, z, result = (run.part(first, count) for run in (*self.operands, self.result))
            timing: dict[str, Any] = {"count": count, "pause": 0 if first else self.pause}
            yield replace(self, x=x, y=y, z=z, result=result, shift=self.shift_at(first), **timing)
