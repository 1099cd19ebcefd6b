"""What an HQC core is meant to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from mc_hw.kem import HQC, HQCConfig, Op
from mc_hw.kem.hqc.units import Datapath
from mc_hw.spec import HQCParameters

from ..design import Design, Level, Rows

WORD_BITS = 128
"""In the multipliers' memories, and in a copy of a Reed-Muller codeword."""


@dataclass(frozen=True, eq=False)
class HQCDesign(Design):
    config: HQCConfig
    _weights: Sequence[Sequence[int]] = field(kw_only=True)

    @classmethod
    def of(cls, core: HQC) -> "HQCDesign":
        levels = [
            Level(params, [{op: p.of(op) for op in core._commands} for p in slots])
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
            _weights=[slots[0].weights for slots in core._programs],
        )

    @property
    def params(self) -> HQCParameters:
        return self._levels[self.level].params

    @property
    def _rows(self) -> Mapping[Op, Rows]:
        seed_bytes = self.sizes.public_key - self.params.ring_bytes
        return {Op.ENCAP: Rows(self.params.n, start=seed_bytes)}

    @property
    def weights(self) -> Sequence[int]:
        """Those of the multiplier's sparse slots."""
        return self._weights[self.level]

    @cached_property
    def datapath(self) -> Datapath:
        return Datapath.of(self.config)

    @property
    def hash_bits(self) -> int:
        return self.datapath.hash_bits

    @property
    def has_byte_datapath(self) -> bool:
        return self.word_bits == 8

    @property
    def word_bits(self) -> int:
        """In a word of a ring element, between the units."""
        return self.datapath.word_bits

    @property
    def ring_words(self) -> int:
        return -(-self.params.n // self.word_bits)
