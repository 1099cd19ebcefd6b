"""A whole Classic McEliece core at real size: its function and its wipe."""

from collections.abc import Iterator

from mc_hw.gates.prim.resize import Splitter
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

_WRONG_PREFIX = Mutant(McElieceEngine._add_constant, "eq(job.byte)", "eq(job.byte ^ 4)")
_WRONG_CONFIRMATION = Mutant(Programs._confirmation, "prefix(CONFIRMATION)", "prefix(EXPANSION)")
_DROPS_A_PIECE = Mutant(Splitter._build, "end + narrow > wide", "end + narrow >= wide")
_MUTANTS_OF = {
    # The first shows only after an attempt has failed.
    Op.KEYGEN: {
        Mutant(Programs._attempt, "move(self.seed_after,", "move(self.seed,"): PROGRAMS,
        Mutant(Programs._prepare, "self._weigh(self.next_g)", "self._weigh(self.g)"): PROGRAMS,
        _DROPS_A_PIECE: SEQUENCER,
    },
    Op.KEYGEN_AHEAD: {
        Mutant(Programs._finish, "move(self.newer_seed,", "move(self.seed,"): PROGRAMS,
    },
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
    },
}


def _mutants(choice: CoreChoice) -> dict[Mutant, str]:
    design = McElieceDesign.of(unelaborated(choice))
    mutants = mutants_of_parts(design, unit_contracts(design)) | {_WRONG_PREFIX: SEQUENCER}
    for op in design.commands:
        mutants |= _MUTANTS_OF.get(op, {})
    confirms = design.params.confirmation and choice.ops != (Op.KEYGEN,)
    return mutants | {_WRONG_CONFIRMATION: PROGRAMS} if confirms else mutants


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    exceptions = {
        Op.KEYGEN: "a seed none of whose attempts succeeds",
        Op.ENCAP: f"randomness of which {ROUND_LIMIT} rounds in a row are discarded",
    }
    yield kem_proof(
        choice,
        f"kem/{choice.params.name}",
        units=unit_contracts(McElieceDesign.of(unelaborated(choice))),
        exceptions=[case for op, case in exceptions.items() if op in choice.ops],
        mutants=_mutants,
    )
    yield from wipe_proofs(choice)
