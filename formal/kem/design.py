"""What a core is meant to be: its parameters, its knobs and its programs.

The proofs take no fact from here on trust. They show that the netlist runs these programs, and
that these programs compute the specification.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, Self

from mc_hw.kem import Op
from mc_hw.kem.engine.config import HashConfig
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.spec import FrameSizes
from mc_hw.spec.catalog import Parameters

from .ports import Job

LITERAL_BYTES = 8
"""In the word that brings a byte of the program, or a gauge."""

Program = Op | str
"""One under a name is started by the engine itself."""


def name_of(program: Program) -> str:
    return program.name if isinstance(program, Op) else program.upper()


def job_of(end: Endpoint) -> dict[str, int]:
    """Every field of the job, as a number."""
    values = {field: end.job.get(field, 0) for field in end.unit.job}
    return {f: v.value if isinstance(v, Enum) else int(v) for f, v in values.items()}  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Level:
    """A parameter set, and its programs for each key slot."""

    params: Any
    slots: Sequence[Mapping[Program, Sequence[Step]]]


@dataclass(frozen=True)
class Rows:
    """From byte ``start`` of a frame: ``count`` rows of ``bits``, each padded to whole bytes."""

    bits: int
    count: int = 1
    start: int = 0

    @property
    def size(self) -> int:
        return -(-self.bits // 8)


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """A core at its ``level``: 0 for the highest or only one, and 1 and 2 for those below.

    ``wiping_commands`` has, for each command that wipes the core, the level that it leaves. The
    ``programs`` are those for the key in ``slot``.
    """

    config: HashConfig
    width: int
    export_key: bool
    wiping_commands: Mapping[Op, int]
    key_slots: int
    _levels: Sequence[Level]
    level: int = 0
    slot: int = 0

    @property
    @abstractmethod
    def _rows(self) -> Mapping[Op, Rows]:
        """In each frame on ``public_in`` that the specification refuses for its padding."""

    @property
    def hash_bits(self) -> int:
        """In a word of the sponge."""
        return 64

    @property
    def has_byte_datapath(self) -> bool:
        return False

    @property
    def sizes(self) -> FrameSizes:
        return self.params.sizes

    def literal(self, step: Step) -> int | None:
        """The byte that a step moves, if that is in the program and comes from no unit."""
        return None

    def gauge(self, step: Step) -> str | None:
        """The signal that a step copies, if its source is one and no stream."""
        return None

    def is_at_hand(self, step: Step) -> bool:
        """That its one word is there as soon as it begins."""
        return self.literal(step) is not None or self.gauge(step) is not None

    def frames_of(self, program: Program) -> Op | None:
        """The command whose frames a program takes and gives, if it has any."""
        return program if isinstance(program, Op) else None

    @cached_property
    def levels(self) -> list[Self]:
        """The same core at each of its levels. The first sizes the hardware."""
        return [replace(self, level=level) for level in range(len(self._levels))]

    @cached_property
    def slots(self) -> list[Self]:
        """The same core, at this level, with each of its key slots chosen."""
        return [replace(self, slot=slot) for slot in range(len(self._levels[self.level].slots))]

    @property
    def variants(self) -> list[Self]:
        return [slot for level in self.levels for slot in level.slots]

    @property
    def params(self) -> Parameters:
        return self._levels[self.level].params

    @property
    def programs(self) -> Mapping[Program, Sequence[Step]]:
        return self._levels[self.level].slots[self.slot]

    @property
    def commands(self) -> list[Op]:
        return [program for program in self.programs if isinstance(program, Op)]

    @property
    def padded(self) -> dict[Op, Rows]:
        """The commands whose frames have padding bits that must be zero."""
        return {
            op: rows for op, rows in self._rows.items() if op in self.programs and rows.bits % 8
        }

    @property
    def draws_random(self) -> bool:
        return not self.programs.keys().isdisjoint((Op.KEYGEN, Op.ENCAP))

    @cached_property
    def steps(self) -> list[Step]:
        return [step for program in self.programs.values() for step in program]

    def jobs(self, unit: str) -> list[Job]:
        """All that the programs give a unit, in any slot. There are none if it is not built."""
        steps = (step for slot in self.slots for step in slot.steps)
        jobs = (job_of(end) for step in steps for end in step.ends if end.unit.name == unit)
        return list({tuple(job.items()): job for job in jobs}.values())

    def skews(self, unit: str) -> list[int]:
        """Those that a unit is built for, which are those of all levels."""
        return sorted({job["skew"] for level in self.levels for job in level.jobs(unit)})
