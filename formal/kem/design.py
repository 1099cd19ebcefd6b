"""What a core is meant to be: its parameters, its knobs and its programs.

The proofs take no fact from here on trust. They show that the netlist runs these programs, and
that these programs compute the specification.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from mc_hw.kem import HQC, HQCConfig, Op
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.spec import HQCParameters

from .ports import Job

WORD_BITS = 128


def job_of(end: Endpoint) -> dict[str, int]:
    """Every field of the job, as a number."""
    values = {field: end.job.get(field, 0) for field in end.unit.job}
    return {f: v.value if isinstance(v, Enum) else int(v) for f, v in values.items()}  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Design:
    """``weights`` are those of the multiplier's sparse slots."""

    params: HQCParameters
    config: HQCConfig
    width: int
    export_key: bool
    programs: Mapping[Op, Sequence[Step]]
    weights: Sequence[int]

    @classmethod
    def of(cls, core: HQC) -> "Design":
        programs = {op: core._programs.of(op) for op in core._commands}
        weights = core._programs.weights
        return cls(core.params, core.config, core.width, core.export_key, programs, weights)

    @cached_property
    def steps(self) -> list[Step]:
        return [step for program in self.programs.values() for step in program]

    def jobs(self, unit: str) -> list[Job]:
        """All that the programs give a unit. There are none if it is not built."""
        jobs = (job_of(end) for step in self.steps for end in step.ends if end.unit.name == unit)
        return list({tuple(job.items()): job for job in jobs}.values())

    @property
    def ring_words(self) -> int:
        return -(-self.params.n // WORD_BITS)
