"""A whole Classic McEliece core at real size: its wipe, and its function if that is ENCAP alone."""

from collections.abc import Iterator

from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.kem.mceliece.program import Programs
from mc_hw.mutants import Mutant
from mc_hw.spec.mceliece.kem import ROUND_LIMIT

from ..kem.core import SEQUENCER
from ..kem.mceliece.design import McElieceDesign
from ..kem.mceliece.whole import unit_contracts
from ..proof import Proof
from .whole import PROGRAMS, kem_proof, mutants_of_parts, unelaborated, wipe_proofs

_MUTANTS = {
    Mutant(Programs._encap, "prefix(SHARED_SECRET)", "prefix(REJECTION)"): PROGRAMS,
    Mutant(Programs._encap, "hash(self._text_bytes, ", "hash(self._text_bytes - 1, "): PROGRAMS,
    Mutant(McElieceEngine._add_constant, "eq(job.byte)", "eq(job.byte ^ 4)"): SEQUENCER,
}
_WRONG_CONFIRMATION = Mutant(Programs._confirmation, "prefix(CONFIRMATION)", "prefix(EXPANSION)")


def has_kem_proof(choice: CoreChoice) -> bool:
    return choice.ops == (Op.ENCAP,) and not choice.peer_key


def _mutants(choice: CoreChoice) -> dict[Mutant, str]:
    design = McElieceDesign.of(unelaborated(choice))
    mutants = mutants_of_parts(design, unit_contracts(design)) | _MUTANTS
    return mutants | {_WRONG_CONFIRMATION: PROGRAMS} if design.params.confirmation else mutants


def encap_proof(choice: CoreChoice) -> Proof:
    return kem_proof(
        choice,
        f"kem/{choice.params.name}/encap",
        units=unit_contracts(McElieceDesign.of(unelaborated(choice))),
        exceptions=[f"randomness of which {ROUND_LIMIT} rounds in a row are discarded"],
        mutants=_mutants,
    )


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    if has_kem_proof(choice):
        yield encap_proof(choice)
    yield from wipe_proofs(choice, has_kem_proof=has_kem_proof(choice))
