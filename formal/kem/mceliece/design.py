"""What a Classic McEliece core is meant to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mc_hw.kem import McEliece, McElieceConfig, Op
from mc_hw.kem.engine.microcode import Step
from mc_hw.kem.mceliece import units
from mc_hw.kem.mceliece.program import FINISH, FINISH_AHEAD
from mc_hw.spec import FrameSizes, McElieceParameters

from ..design import Design, Level, Program, Rows, job_of

WORD_BITS = 64
"""In a word of e, of the scratchpad and of `random`."""
ELEMENT_BYTES = 2
"""In the word of a field element, as in a secret key."""
PIVOTS = "engine.matrix.pivots"
"""The signal that has c, and the space that stands for it."""


@dataclass(frozen=True, eq=False)
class McElieceDesign(Design):
    config: McElieceConfig
    key_format: str = field(kw_only=True)

    @classmethod
    def of(cls, core: McEliece) -> "McElieceDesign":
        return cls(
            core.config,
            core.width,
            core.export_key,
            {Op.ZEROIZE: 0},
            core.key_slots,
            [Level(core.params, [core._programs])],
            key_format=core.key_format,
        )

    @property
    def params(self) -> McElieceParameters:
        return self._levels[self.level].params

    @property
    def sizes(self) -> FrameSizes:
        return self.params.sizes_for(self.key_format)

    @property
    def _rows(self) -> Mapping[Op, Rows]:
        params = self.params
        return {Op.ENCAP: Rows(params.columns, params.rows), Op.DECAP: Rows(params.rows)}

    def literal(self, step: Step) -> int | None:
        return job_of(step.ends[0])["byte"] if step.ends[0].unit == units.CONSTANT else None

    def gauge(self, step: Step) -> str | None:
        return PIVOTS if step.ends[0].unit == units.PIVOTS else None

    def frames_of(self, program: Program) -> Op | None:
        """A key leaves in the last of its command's programs."""
        if program in (Op.KEYGEN, Op.KEYGEN_AHEAD):
            return None
        last: dict[Program, Op] = {FINISH: Op.KEYGEN, FINISH_AHEAD: Op.KEYGEN_AHEAD}
        return last.get(program, super().frames_of(program))

    @property
    def has_two_banks(self) -> bool:
        return self.config.look_ahead and Op.KEYGEN in self.programs

    @property
    def has_wide_search(self) -> bool:
        return self.config.wide_search and self.config.folds == 1 and Op.DECAP in self.programs
