"""All the proofs of one masked core, and of its parts. The first is that of its whole function."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from mc_hw.kem import HQC, MaskedConfig, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked import hashing, integrity, pipeline, schedule
from mc_hw.kem.masked.programs import Program
from mc_hw.kem.masked.ring import Ring
from mc_hw.kem.masked.routing import Routing
from mc_hw.mutants import Mutant
from mc_hw.spec import hqc
from mc_hw.workers import ELABORATING

from ..kem.hqc.reed_solomon import ReedSolomonDecoder
from ..kem.verdicts import Refuted
from ..kem.whole import Stage
from ..masked.whole import WholeEngine
from ..proof import Direct, Proof
from ..runner import run_proof
from . import (
    masked_codes,
    masked_control,
    masked_core,
    masked_keccak,
    masked_machine,
    masked_multiplier,
    masked_samplers,
    masked_shell,
)
from .toys import at_toy_size

# Each with the stage that must catch it. The parts' own are planted in the parts' own proofs.
MUTANTS = {
    Mutant(
        pipeline._starts, "start + keccak.DIGEST_READY", "start + keccak.DIGEST_READY - 1"
    ): "schedule",
    Mutant(
        pipeline.accesses, "product in (Product.PUSH, Product.COMBINATION)", "False"
    ): "schedule",
    Mutant(schedule._addresses, "lives[array][1] + 1", "lives[array][1] - 1"): "schedule",
    Mutant(hashing.absorb, "CLEAR * (start == 0)", "CLEAR"): "programs",
    Mutant(Ring.plus_product, "(2 << ", "(4 << "): "programs",
    Mutant(Ring.set_factor, "words[0], skew)", "words[0], skew + 1)"): "programs",
    Mutant(Routing._result, "Space.SPONGE, Space.KEPT, ", "Space.SPONGE, "): "machine",
}
# These show only with a forged ciphertext, after an ENCAP, or in no output at all.
ALL_OPS_MUTANTS = {
    Mutant(Program.decap, "sigma + ciphertext +", "sigma + ciphertext[:-1] +"): "programs",
    Mutant(integrity.Comparison.add, "range(0, ", "range(1, "): "programs",
    Mutant(integrity.Comparison.halve, "bit_length() - 1", "bit_length() - 2"): "programs",
    Mutant(
        Program.encap,
        "self._give_secret(shared)",
        "m.let(salt, self.sigma[0]); self._give_secret(shared)",
    ): "programs",
    Mutant(
        Program.decap,
        "self._start_encryption(draws)",
        "m.let(message[0], frame[-1], why_public=why); self._start_encryption(draws)",
    ): "programs",
}


def whole_engine(choice: CoreChoice, mutant: Mutant | None = None) -> WholeEngine:
    with ELABORATING, mutant.planted() if mutant else nullcontext():
        core = choice.build()
        assert isinstance(core, HQC)
        whole = WholeEngine(core)
    # The stages follow the design, so the hardware must have no say in that.
    if CoreChoice.of(core) != choice or set(core._commands) != {
        *choice.ops,
        *[Op.LOAD_KEY] * (Op.DECAP in choice.ops),
    }:
        raise Refuted("the core has other parameters or commands than were asked for")
    return whole


def _around_the_engine(choice: CoreChoice) -> list[Proof]:
    """The proofs that the stages on the engine rest on."""
    proofs = (*masked_shell.proofs_for(choice), *masked_control.proofs())
    return [
        p for p in proofs if p.name.startswith(("protocol/shell", "shell/", "masked/generators"))
    ]


def _require(proof: Proof, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        outcome = run_proof(proof, Path(folder), seconds=seconds)
    if outcome.result != "pass":
        kind = Refuted if outcome.result == "fail" else LookupError
        raise kind(f"{proof.name}: {outcome.detail}")


def _check(choice: CoreChoice, seconds: float, mutant: Mutant | None) -> Sequence[Stage]:
    if mutant is not None:
        toy, stage = at_toy_size(choice), (MUTANTS | ALL_OPS_MUTANTS)[mutant]
        sound = whole_engine(toy)
        try:
            sound.stage(stage, partial(sound.stages[stage], time.monotonic() + seconds))
        except Refuted as error:
            raise LookupError(f"the toy size fails even without a mutant: {error}") from None
        whole_engine(toy, mutant).stages[stage](time.monotonic() + seconds)
        return ()
    whole = whole_engine(choice)
    stages = list(whole.prove(seconds))
    for proof in _around_the_engine(choice):
        name = proof.name.partition(f"/{choice.params.name}")[0]
        stages.append(whole.stage(name, partial(_require, proof, seconds)))
    return stages


def _exceptions(choice: CoreChoice) -> Iterator[str]:
    if choice.ops != (Op.ENCAP,):
        yield "excepted: a seed whose draws for y and x run out"
    if Op.DECAP in choice.ops:
        yield "excepted: an honest ciphertext with more than δ errors"
    yield "excepted: masks that raise the generators' alarm, which gives FAULT"


def proofs_for(choice: CoreChoice) -> Iterator[Proof]:
    """A name ends in what tells the core from the default one."""
    name = choice.params.name
    mutants = MUTANTS | (ALL_OPS_MUTANTS if len(choice.ops) == 3 else {})
    axioms = ReedSolomonDecoder.axioms * (Op.DECAP in choice.ops)
    whole = Proof(
        name=f"kem/{name}",
        claim=(
            "For all masks, after any commands and under any stalls, each command gives the bytes "
            "and the status of `mc_hw.spec`, and unmasks nothing else but public data"
        ),
        config=choice.options,
        method=Direct(partial(_check, choice)),
        assumptions=(*_exceptions(choice), *(f"axiom: {each}" for each in axioms)),
        mutants=tuple(mutants),
    )
    for proof in (whole, *masked_core.proofs_for(choice), *masked_shell.proofs_for(choice)):
        yield replace(proof, name=f"{proof.name.partition(name)[0]}{name}/masked{_traits(choice)}")


def _traits(choice: CoreChoice) -> str:
    return "/shares" * (choice.secret_shares == 2) + "/wide" * (choice.config != MaskedConfig())


def proofs() -> Iterator[Proof]:
    """The parts by themselves, with the mutants that each must catch."""
    for family in (masked_keccak, masked_machine, masked_multiplier):
        yield from family.proofs()
    for each in (masked_codes, masked_machine, masked_multiplier, masked_samplers):
        yield from each.proofs_for(hqc.HQC_1)
