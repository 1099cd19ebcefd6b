"""A whole Classic McEliece core at real size: its wipe, and its function if it has no KEYGEN."""

from collections.abc import Iterator

from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.kem.mceliece.point_demux import PointDemux
from mc_hw.kem.mceliece.program import Programs
from mc_hw.mutants import Mutant
from mc_hw.spec.mceliece.kem import ROUND_LIMIT

from ..kem.core import SEQUENCER
from ..kem.mceliece.design import McElieceDesign
from ..kem.mceliece.whole import is_covered, unit_contracts
from ..proof import Proof
from .whole import PROGRAMS, kem_proof, mutants_of_parts, unelaborated, wipe_proofs

_WRONG_PREFIX = Mutant(McElieceEngine._add_constant, "eq(job.byte)", "eq(job.byte ^ 4)")
_WRONG_CONFIRMATION = Mutant(Programs._confirmation, "prefix(CONFIRMATION)", "prefix(EXPANSION)")
_MUTANTS_OF = {
    Op.ENCAP: {
        Mutant(Programs._encap, "prefix(SHARED_SECRET)", "prefix(REJECTION)"): PROGRAMS,
        Mutant(Programs._encap, "hash(self._text_bytes, ", "hash(self._text_bytes - 1, "): PROGRAMS,
    },
    # The first shows only with a forged ciphertext.
    Op.DECAP: {
        Mutant(Programs._decap, "prefix(REJECTION)", "prefix(SHARED_SECRET)"): PROGRAMS,
        Mutant(Programs._decap, '{"hold": 1}', '{"hold": 0}'): PROGRAMS,
        Mutant(
            Programs._load_key, "self._weigh(self.g)", "self._weigh(self.s[: self.g.size])"
        ): PROGRAMS,
        Mutant(
            PointDemux._build, "eq(self.i.payload)", "eq(self.i.payload.as_value() | 1)"
        ): SEQUENCER,
    },
}


def _mutants(choice: CoreChoice) -> dict[Mutant, str]:
    design = McElieceDesign.of(unelaborated(choice))
    mutants = mutants_of_parts(design, unit_contracts(design)) | {_WRONG_PREFIX: SEQUENCER}
    for op in choice.ops:
        mutants |= _MUTANTS_OF[op]
    return mutants | {_WRONG_CONFIRMATION: PROGRAMS} if design.params.confirmation else mutants


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    if is_covered(choice):
        stuck = f"randomness of which {ROUND_LIMIT} rounds in a row are discarded"
        yield kem_proof(
            choice,
            f"kem/{choice.params.name}/no-keygen",
            units=unit_contracts(McElieceDesign.of(unelaborated(choice))),
            exceptions=[stuck] * (Op.ENCAP in choice.ops),
            mutants=_mutants,
        )
    yield from wipe_proofs(choice, has_kem_proof=is_covered(choice))
