"""A whole core of either scheme at real size: how its function and its wipe become proofs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from mc_hw.garbage import uncollected
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import LIKE
from mc_hw.mutants import Mutant
from mc_hw.spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme
from mc_hw.workers import ELABORATING

from ..kem.contract import Behaviour, parts_of
from ..kem.contracts.sequencer import Sequencer
from ..kem.contracts.shell import Shell
from ..kem.core import SEQUENCER
from ..kem.design import Design
from ..kem.hqc.whole import WholeHQC
from ..kem.mceliece.whole import WholeMcEliece
from ..kem.premises import KAHN
from ..kem.verdicts import Refuted
from ..kem.whole import Stage, WholeCore
from ..kem.wipe import RESET_MUTANTS, ZEROIZE_MUTANTS
from ..proof import Direct, Proof

PROGRAMS, WHOLE = "programs", "whole"
"""Where a mutant is caught, if not in the proof of one part."""

Mutants = Mapping[Mutant, str]
_PROOF_OF: Mapping[Scheme, Callable[[Any, float], WholeCore[Any]]] = {
    HQC_SCHEME: WholeHQC,
    MCELIECE_SCHEME: WholeMcEliece,
}


def unelaborated(choice: CoreChoice) -> Any:
    core = choice.build()
    core._MustUse__used = True  # or Amaranth warns that it was never elaborated
    return core


def whole_core(choice: CoreChoice, seconds: float, mutant: Mutant | None = None) -> WholeCore[Any]:
    with ELABORATING, uncollected(), mutant.planted() if mutant else nullcontext():
        whole = _PROOF_OF[choice.scheme](choice.build(), seconds)
    # The contracts follow the design, so the hardware must have no say in that.
    design, commands = whole.design, {*choice.ops, *[Op.LOAD_KEY] * (Op.DECAP in choice.ops)}
    built = (
        [level.params for level in design.levels],
        design.width,
        design.export_key,
        set(design.commands) - ({Op.LOAD_PEER, *LIKE} if choice.additions else set()),
        design.key_slots,
    )
    sets = [choice.at(level).params for level in reversed(choice.each_level)]
    if built != (sets, choice.width, choice.export_key, commands, choice.key_slots):
        raise Refuted("the core has other parameters or commands than were asked for")
    return whole


def _check_kem(
    choice: CoreChoice,
    mutants: Callable[[CoreChoice], Mutants],
    seconds: float,
    mutant: Mutant | None,
) -> Sequence[Stage]:
    whole = whole_core(choice, seconds, mutant)
    if mutant is None:
        whole.prove()
        return whole.stages
    stage = mutants(choice)[mutant]
    for level in reversed(whole.levels):
        if stage == WHOLE:
            level.prove()
        elif stage == PROGRAMS:
            level.part(SEQUENCER)
        else:
            level.hunt(level.part(stage))
    return whole.stages


def _check_wipe(
    choice: CoreChoice, cause: str, seconds: float, mutant: Mutant | None
) -> Sequence[Stage]:
    whole = whole_core(choice, seconds, mutant)
    for level in whole.levels:
        for each in level.wipes:
            if (each == "reset") == (cause == "reset"):
                level.wiped(each)
    return whole.stages


def mutants_of_parts(design: Design, units: Iterable[Behaviour]) -> dict[Mutant, str]:
    """Each with the part whose proof must catch it."""
    units = list(units)
    parts = (Shell(design), *parts_of(units))
    mutants = {mutant: part.part for part in parts for mutant in part.mutants}
    of_glue = (mutant for unit in units for mutant in unit.glue_mutants)
    return mutants | dict.fromkeys((*of_glue, *Sequencer.mutants), SEQUENCER)


def kem_proof(
    choice: CoreChoice,
    name: str,
    *,
    units: Iterable[Behaviour],
    exceptions: Iterable[str],
    mutants: Callable[[CoreChoice], Mutants],
) -> Proof:
    """``mutants`` gives each with the stage that must catch it."""
    axioms = [KAHN, *(axiom for unit in units for axiom in unit.axioms)]
    return Proof(
        name=name,
        claim=(
            "After any commands and under any stalls, each command gives the bytes and the status "
            "of `mc_hw.spec`, takes only the `random` words that it needs, and ends if the ports "
            "keep moving"
        ),
        config=choice.options,
        method=Direct(partial(_check_kem, choice, mutants)),
        assumptions=(
            *(f"excepted: {case}" for case in exceptions),
            *["a word on `random` stays until it is taken"] * (choice.ops != (Op.DECAP,)),
            *(f"axiom: {axiom}" for axiom in dict.fromkeys(axioms)),
        ),
        mutants=tuple(mutants(choice)),
    )


def wipe_proofs(choice: CoreChoice) -> Iterator[Proof]:
    has_key = Op.DECAP in choice.ops
    causes = {
        "reset": ("power-up, or one cycle of reset in any state", RESET_MUTANTS),
        "zeroize": ("ZEROIZE" + " or a choice of level" * bool(choice.levels), ZEROIZE_MUTANTS),
    }
    for cause, (words, mutants) in causes.items():
        yield Proof(
            name=f"wipe/{cause}/{choice.params.name}",
            kind="wipe",
            claim=f"After {words}, every register has one fixed value and every memory is zero",
            config=choice.options,
            method=Direct(partial(_check_wipe, choice, cause)),
            assumptions=("the shell is at rest when it takes a command, as `kem/SET` shows",)
            * (cause == "zeroize"),
            mutants=tuple(m for m in mutants if has_key or "key_loaded" not in m.old),
        )
