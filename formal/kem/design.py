"""What a core is meant to be: its parameters, its knobs and its programs.

The proofs take no fact from here on trust. They show that the netlist runs these programs, and
that these programs compute the specification.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import cast

from mc_hw.kem import HQC, HQCConfig, Op
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.kem.hqc.units import Datapath
from mc_hw.spec import HQCParameters

from .ports import Job

WORD_BITS = 128
"""In the multipliers' memories, and in a copy of a Reed-Muller codeword."""


def job_of(end: Endpoint) -> dict[str, int]:
    """Every field of the job, as a number."""
    values = {field: end.job.get(field, 0) for field in end.unit.job}
    return {f: v.value if isinstance(v, Enum) else int(v) for f, v in values.items()}  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class _Level:
    params: HQCParameters
    slots: Sequence[Mapping[Op, Sequence[Step]]]
    weights: Sequence[int]


@dataclass(frozen=True, eq=False)
class Design:
    """A core at its ``level``: 0 for the highest or only one, and 1 and 2 for those below.

    ``wiping_commands`` has, for each command that wipes the core, the level that it leaves. The
    ``programs`` are those for the key in ``slot``.
    """

    config: HQCConfig
    width: int
    export_key: bool
    wiping_commands: Mapping[Op, int]
    key_slots: int
    _levels: Sequence[_Level]
    level: int = 0
    slot: int = 0

    @classmethod
    def of(cls, core: HQC) -> "Design":
        levels = [
            _Level(
                params, [{op: p.of(op) for op in core._commands} for p in slots], slots[0].weights
            )
            for params, slots in zip(core._sets, core._programs, strict=True)
        ]
        choosers = (Op[f"LEVEL_{level}"] for level in reversed(core.levels))
        wiping = {Op.ZEROIZE: 0} | {op: index for index, op in enumerate(choosers)}
        return cls(
            cast(HQCConfig, core.config),
            core.width,
            core.export_key,
            wiping,
            core.key_slots,
            levels,
        )

    @cached_property
    def levels(self) -> list["Design"]:
        """The same core at each of its levels. The first sizes the hardware."""
        return [replace(self, level=level) for level in range(len(self._levels))]

    @cached_property
    def slots(self) -> list["Design"]:
        """The same core, at this level, with each of its key slots chosen."""
        return [replace(self, slot=slot) for slot in range(len(self._levels[self.level].slots))]

    @property
    def variants(self) -> list["Design"]:
        return [slot for level in self.levels for slot in level.slots]

    @property
    def params(self) -> HQCParameters:
        return self._levels[self.level].params

    @property
    def programs(self) -> Mapping[Op, Sequence[Step]]:
        return self._levels[self.level].slots[self.slot]

    @property
    def weights(self) -> Sequence[int]:
        """Those of the multiplier's sparse slots."""
        return self._levels[self.level].weights

    @cached_property
    def datapath(self) -> Datapath:
        return Datapath.of(self.config)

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

    @property
    def word_bits(self) -> int:
        """In a word of a ring element, between the units."""
        return self.datapath.word_bits

    @property
    def ring_words(self) -> int:
        return -(-self.params.n // self.word_bits)
