"""The rules of masking, and the redundant control, in a whole masked core."""

from collections.abc import Iterator, Sequence
from functools import partial

from mc_hw.gates.masked import redundancy
from mc_hw.gates.masked.alu import MaskedALU
from mc_hw.gates.masked.gadgets import masked_product
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked.datapath import AT_THE_PORT, PUBLISHED, Datapath
from mc_hw.kem.masked.engine import MaskedEngine
from mc_hw.mutants import Mutant
from mc_hw.spec import hqc

from ..kem.verdicts import Refuted
from ..kem.whole import Stage
from ..masking.checks import SEEDED, check_shares, unprotected
from ..proof import Direct, Proof
from .methods import directly

_PLAIN_PORTS = ("random.payload", "secret_in.payload.data")
_CLAIM = (
    "The shares keep the rules under which gadgets compose, no gadget takes a secret without "
    "masks, and the redundant registers have their copies, comparisons and votes"
)
# These are in the ALU alone, too.
_ALU_MUTANTS = (
    Mutant(masked_product, "register(CROSSING, i, b[1 - i] ^ r)", "b[1 - i] ^ r"),
    Mutant(redundancy._any_in_groups, "start + size]", "start + size - 1]"),
)
_CORE_MUTANTS = (
    Mutant(Datapath._results, "self.fresh[:LANES]", "self.fresh[1 : LANES + 1]"),
    Mutant(MaskedEngine.elaborate, "wipe | ~generators.running", "wipe"),
)


def _with_mutants_in_the_alu(whole: Direct) -> Direct:
    """A core takes many minutes to synthesize, and would for each mutant again."""
    check = partial(check_shares, random=["fresh"], synthesized=True)
    alu = directly(check, partial(MaskedALU, hqc.HQC_1.rs.field))

    def run(seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
        if mutant is None:
            return whole.check(seconds, None)
        try:
            alu.check(seconds, None)
        except Refuted as error:
            raise LookupError(f"the ALU fails even without a mutant: {error}") from None
        return alu.check(seconds, mutant)

    return Direct(run)


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    plain = _PLAIN_PORTS if core.secret_shares == 1 else ()
    reasons = [PUBLISHED, *[AT_THE_PORT] * bool(plain)]
    assumptions = (*(f"unmasked: {each}" for each in reasons), *map(unprotected, plain), SEEDED)
    check = partial(check_shares, plain=plain, gated=True)
    proof = partial(
        Proof, kind="masking", claim=_CLAIM, config=core.options, assumptions=assumptions
    )
    yield proof(
        name=f"masking/source/{core.params.name}",
        method=directly(check, core.build, assumptions),
        mutants=(*_ALU_MUTANTS, *_CORE_MUTANTS),
    )
    synthesized = directly(partial(check, synthesized=True), core.build, assumptions)
    yield proof(
        name=f"masking/synthesized/{core.params.name}",
        method=_with_mutants_in_the_alu(synthesized),
        mutants=_ALU_MUTANTS,
    )
