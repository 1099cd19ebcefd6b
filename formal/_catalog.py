"""The list of proofs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from mc_hw.kem import HQC, HQCConfig, Op
from mc_hw.kem._ports import KEM_OPS
from mc_hw.spec import PARAMETER_SETS, HQCParameters, hqc

from ._proof import Proof
from .claims import cores, hashing, multiplier, reed_muller, reed_solomon, samplers, shell


@dataclass(frozen=True)
class Core:
    """The arguments of a core."""

    params: HQCParameters
    config: HQCConfig = HQCConfig()  # noqa: RUF009 (frozen)
    ops: tuple[Op, ...] = KEM_OPS
    width: int = 64
    export_key: bool = True

    def build(self) -> HQC:
        return HQC(
            self.params,
            profile=self.config,
            ops=self.ops,
            width=self.width,
            export_key=self.export_key,
        )

    def __str__(self) -> str:
        knobs = ",".join(f"{knob}={value}" for knob, value in asdict(self.config).items())
        ops = ",".join(op.name.lower() for op in self.ops)
        return (
            f"{self.params.name} ({self.params.revision}) --profile {knobs} --width {self.width} "
            f"--ops {ops}{'' if self.export_key else ' --no-export-key'}"
        )


DEFAULT_CORES = (Core(hqc.HQC_1), Core(hqc.HQC_5))
ALL_CORES = tuple(map(Core, PARAMETER_SETS.values()))


def catalog(chosen: Sequence[Core] = DEFAULT_CORES, *, generic: bool = True) -> list[Proof]:
    """The proofs about the ``chosen`` cores and their parts, and the ``generic`` ones."""
    proofs = []
    if generic:
        for family in (hashing, multiplier, samplers, reed_solomon, reed_muller, cores):
            proofs += family.proofs()
    for core in chosen:
        for family in (multiplier, samplers, reed_solomon, reed_muller, shell):
            proofs += family.proofs_for(core.params)
        for family in (cores, shell):
            proofs += family.proofs_for_core(core.build, core.params.name, str(core))
    return sorted(proofs, key=lambda proof: (proof.kind, proof.name))
