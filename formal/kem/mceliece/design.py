"""What a Classic McEliece core is meant to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mc_hw.kem import McEliece, McElieceConfig, Op
from mc_hw.kem.engine.microcode import Step
from mc_hw.kem.mceliece.units import CONSTANT
from mc_hw.spec import FrameSizes, McElieceParameters

from ..design import Design, Level, Rows, job_of

WORD_BITS = 64
"""In a word of e, of the scratchpad and of `random`."""
ELEMENT_BYTES = 2
"""In the word of a field element, as in a secret key."""


@dataclass(frozen=True, eq=False)
class McElieceDesign(Design):
    config: McElieceConfig
    key_format: str = field(kw_only=True)

    @classmethod
    def of(cls, core: McEliece) -> "McElieceDesign":
        programs = {op: steps for op, steps in core._programs.items() if isinstance(op, Op)}
        return cls(
            core.config,
            core.width,
            core.export_key,
            {Op.ZEROIZE: 0},
            core.key_slots,
            [Level(core.params, [programs])],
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
        return job_of(step.ends[0])["byte"] if step.ends[0].unit == CONSTANT else None
