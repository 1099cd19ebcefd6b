"""Runs proofs, their covers and their mutants."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from mc_hw.garbage import uncollected
from mc_hw.mutants import Mutant
from mc_hw.workers import ELABORATING, Workers

from .harness import Goal, Harness
from .kem.verdicts import Counterexample, Refuted
from .kem.whole import Stage
from .proof import Bounded, Build, Direct, Induction, Proof
from .sby import TIMED_OUT, Answer, Result, require_tools, solve

_ONLY_INVARIANTS = "no mutant breaks the claim; each breaks only an invariant"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """``detail`` says why a result is not ``"pass"``. ``notes`` are further assumptions.

    ``caught_by_invariant`` are the mutants that broke an invariant, but not the claim.
    """

    result: Result
    detail: str = ""
    waveform: Path | None = None
    notes: tuple[str, ...] = ()
    caught_by_invariant: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    seconds: float = 0.0


class _Attempt:
    """One proof's runs of the solver, which share a folder and a deadline."""

    def __init__(self, proof: Proof, folder: Path, seconds: float) -> None:
        self._proof, self._folder = proof, folder
        self._deadline = time.monotonic() + seconds
        self._diagnosis, self._has_invariants = "", False
        self.notes: list[str] = []
        self.caught_by_invariant: list[str] = []

    def _solve(
        self,
        label: str,
        build: Build,
        goal: Goal,
        *,
        hunt: bool = False,
        mutant: Mutant | None = None,
    ) -> Answer:
        """With ``hunt``, a counterexample is expected, and only its existence matters."""
        proof, method = self._proof, self._proof.method
        base = goal == "invariants"
        step = method.cycles if isinstance(method, Induction) and not base else None
        if isinstance(method, Induction):
            cycles: int | None = max(1, method.cycles + (not base))
        elif isinstance(method, Bounded):
            cycles = method.cycles
        else:
            cycles = proof.witness_cycles if hunt else None
        asked = time.monotonic()
        with ELABORATING, uncollected(), mutant.planted() if mutant else nullcontext():
            self._deadline += time.monotonic() - asked  # the wait for other threads
            harness = Harness()
            build(harness)
            model = harness.model(goal, step=step)
        self._has_invariants = harness.has_invariants
        if not hunt:
            self.notes, self._diagnosis = harness.notes, harness.diagnosis

        def run(*, sweep: bool = False, waveform: bool = False) -> Answer:
            return solve(
                model,
                self._folder / label,
                cycles=cycles,
                sweep=sweep,
                waveform=waveform,
                seconds=self._deadline - time.monotonic(),
            )

        answer = run(sweep=proof.sweep and not hunt)
        if hunt or answer.result == "pass" or answer.detail == TIMED_OUT:
            return answer
        # A waveform needs a slower model, so a failure is found a second time.
        drawn = run(waveform=True)
        return answer if drawn.result == "unknown" else drawn

    def prove(self) -> Answer:
        proof = self._proof
        answer = self._solve("claim", proof.build, "all")
        if answer.result == "pass" and self._has_invariants and isinstance(proof.method, Induction):
            answer = self._solve("base", proof.build, "invariants")
        if answer.result == "fail":
            return replace(answer, detail=self._diagnosis or "the solver found a counterexample")
        if answer.result == "unknown":
            return answer
        cover = self._solve("cover", proof.shallow or proof.build, "cover", hunt=True)
        return _expect_failure(cover, "the cover cannot be reached")

    def catch_mutants(self) -> Answer:
        """Each mutant must make the proof fail, and one at least must break the claim itself."""
        proof, build = self._proof, self._proof.shallow or self._proof.build
        if not proof.mutants:
            return Answer("fail", "there is no mutant")
        if proof.shallow:
            # A design that fails anyway would catch anything.
            control = self._solve("control", build, "all")
            if control.result == "fail":
                return replace(control, detail="the toy size fails even without a mutant")
            if control.result == "unknown":
                return control
        for index, mutant in enumerate(proof.mutants):
            answer = self._solve(f"mutant{index}", build, "claims", hunt=True, mutant=mutant)
            if answer.result == "pass" and self._has_invariants:
                answer = self._solve(f"mutant{index}", build, "all", hunt=True, mutant=mutant)
                self.caught_by_invariant += [str(mutant)] * (answer.result == "fail")
            if answer.result != "fail":
                return _expect_failure(answer, f"a mutant survived: {mutant}")
        if len(self.caught_by_invariant) == len(proof.mutants):
            return Answer("fail", _ONLY_INVARIANTS)
        return Answer("pass")


def _expect_failure(answer: Answer, otherwise: str) -> Answer:
    return {"fail": Answer("pass"), "pass": Answer("fail", otherwise)}.get(answer.result, answer)


def _check_directly(method: Direct, folder: Path, seconds: float, mutant: Mutant | None) -> Outcome:
    try:
        return Outcome(result="pass", stages=tuple(method.check(seconds, mutant)))
    except TimeoutError:
        return Outcome(result="unknown", detail=TIMED_OUT)
    except LookupError as error:
        return Outcome(result="unknown", detail=str(error))
    except Counterexample as error:
        if mutant is not None:
            return Outcome(result="fail", caught_by_invariant=(str(mutant),) * error.is_invariant)
        return Outcome(result="fail", detail=str(error), waveform=error.draw(folder / "trace.vcd"))
    except Refuted as error:
        return Outcome(result="fail", detail=str(error))


def _catch_directly(proof: Proof, method: Direct, folder: Path, seconds: float) -> Outcome:
    control = _check_directly(method, folder, seconds, None)
    if control.result != "pass":
        return replace(control, detail=f"even without a mutant: {control.detail}")
    by_invariant: tuple[str, ...] = ()
    for mutant in proof.mutants:
        outcome = _check_directly(method, folder, seconds, mutant)
        if outcome.result == "pass":
            return Outcome(result="fail", detail=f"a mutant survived: {mutant}")
        if outcome.result == "unknown":
            return outcome
        by_invariant += outcome.caught_by_invariant
    if len(by_invariant) == len(proof.mutants):
        return Outcome(result="fail", detail=_ONLY_INVARIANTS)
    return Outcome(result="pass", caught_by_invariant=by_invariant)


def run_proof(proof: Proof, folder: Path, *, seconds: float, mutants: bool = False) -> Outcome:
    """Prove a claim and reach its cover, or with ``mutants`` catch each of those instead.

    Only a run that does not pass leaves its files, in ``folder``.
    """
    start, method = time.monotonic(), proof.method
    if isinstance(method, Direct):
        if mutants:
            outcome = _catch_directly(proof, method, folder.absolute(), seconds)
        else:
            outcome = _check_directly(method, folder.absolute(), seconds, None)
        return replace(outcome, seconds=round(time.monotonic() - start, 1))
    require_tools()
    attempt = _Attempt(proof, folder.absolute(), seconds)
    answer = attempt.catch_mutants() if mutants else attempt.prove()
    if answer.result == "pass":
        shutil.rmtree(folder, ignore_errors=True)
    return Outcome(
        result=answer.result,
        detail=answer.detail,
        waveform=answer.waveform,
        notes=tuple(attempt.notes),
        caught_by_invariant=tuple(attempt.caught_by_invariant),
        seconds=round(time.monotonic() - start, 1),
    )


def _run_by_name(
    catalog: Callable[[], Sequence[Proof]], name: str, folder: Path, seconds: float, mutants: bool
) -> Outcome:
    with ELABORATING:
        proof = next(proof for proof in catalog() if proof.name == name)
    return run_proof(proof, folder / name.replace("/", "-"), seconds=seconds, mutants=mutants)


def run_proofs(
    catalog: Callable[[], Sequence[Proof]],
    names: Sequence[str],
    folder: Path,
    *,
    seconds: float,
    mutants: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Iterator[tuple[str, Outcome]]:
    """Run proofs on ``executor`` or else on all cores, and yield each as it ends.

    ``catalog`` must be picklable.
    """
    if executor is None:
        require_tools()
    with nullcontext(executor) if executor else Workers(tasks=len(names), jobs=jobs) as pool:
        futures = {
            pool.submit(_run_by_name, catalog, name, folder.absolute(), seconds, mutants): name
            for name in names
        }
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()
