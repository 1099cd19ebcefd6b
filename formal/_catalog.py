"""The list of proofs."""

from collections.abc import Sequence

from mc_hw.kem import HQCConfig, Op
from mc_hw.kem._choice import CoreChoice
from mc_hw.spec import PARAMETER_SETS

from ._proof import Proof
from .claims import cores, hashing, multiplier, reed_muller, reed_solomon, samplers, shell, verdict

ALL_CORES = tuple(CoreChoice(params=p, config=HQCConfig()) for p in PARAMETER_SETS.values())
DEFAULT_CORES = tuple(core for core in ALL_CORES if core.params.name in ("hqc-1", "hqc-5"))

# The parts that only some operations need.
_NEEDED_BY = {
    "rejection": {Op.KEYGEN, Op.DECAP},
    **{part: {Op.ENCAP, Op.DECAP} for part in ("constant-weight", "rs-encoder", "rm-encoder")},
    **{part: {Op.DECAP} for part in ("rs-decoder", "rm-decoder", "verdict")},
}


def catalog(chosen: Sequence[CoreChoice] = DEFAULT_CORES, *, generic: bool = True) -> list[Proof]:
    """The proofs about the ``chosen`` cores and their parts, and the ``generic`` ones."""
    proofs: list[Proof] = []
    if generic:
        for family in (hashing, multiplier, samplers, reed_solomon, reed_muller, cores):
            proofs += family.proofs()
    for core in chosen:
        ops = set(core.ops)
        for family in (multiplier, samplers, reed_solomon, reed_muller, verdict, cores, shell):
            proofs += [
                proof
                for proof in family.proofs_for(core)
                if ops & _NEEDED_BY.get(proof.name.partition("/")[0], ops)
            ]
    return sorted(proofs, key=lambda proof: (proof.kind, proof.name))
