"""The proofs that a command line asks for, and their results."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from mc_hw.kem.choice import CoreChoice
from mc_hw.text import matches

from .catalog import ALL_CORES, catalog, default_catalog
from .proof import Proof
from .runner import Outcome, run_proofs


def _matching(proofs: list[Proof], pattern: str) -> list[Proof]:
    return [proof for proof in proofs if matches(proof.name, pattern)]


class Selection:
    """The proofs whose names, or leading parts of them, match ``pattern``.

    If none of the default run does, those of every set are tried.
    """

    def __init__(
        self, pattern: str, *, core: CoreChoice | None = None, every_set: bool = False
    ) -> None:
        self._catalog: Callable[[], list[Proof]] = default_catalog
        if core is not None:
            self._catalog = partial(catalog, [core], generic=False)
        elif every_set:
            self._catalog = partial(catalog, ALL_CORES)
        self.proofs = _matching(self._catalog(), pattern)
        if not self.proofs and self._catalog is default_catalog:
            self._catalog = partial(catalog, ALL_CORES)
            self.proofs = _matching(self._catalog(), pattern)
        if not self.proofs:
            raise LookupError(f"no proof matches {pattern!r}")
        self._outcomes: dict[str, Outcome] = {}

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(proof) for proof in self.proofs]

    def run(
        self,
        folder: Path | None,
        *,
        seconds: float,
        mutants: bool,
        executor: Executor | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Run them all, and yield each one's row as it ends."""
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="mc-hw-prove-", dir=folder))
        # Whole cores take longest, so they go first.
        ranked = sorted(
            self.proofs, key=lambda p: (not p.name.startswith("kem/"), p.kind == "equivalence")
        )
        ordered = {proof.name: proof for proof in ranked}
        outcomes = run_proofs(
            self._catalog,
            list(ordered),
            scratch,
            seconds=seconds,
            mutants=mutants,
            executor=executor,
        )
        try:
            for name, outcome in outcomes:
                self._outcomes[name] = outcome
                yield self._row(ordered[name])
        finally:
            with suppress(OSError):
                scratch.rmdir()

    def _row(self, proof: Proof) -> dict[str, Any]:
        outcome = self._outcomes.get(proof.name)
        return {
            "name": proof.name,
            "kind": proof.kind,
            "claim": proof.claim,
            "config": proof.config,
            "size": proof.size,
            "depth": proof.depth,
            "assumptions": list(
                dict.fromkeys([*proof.assumptions, *(outcome.notes if outcome else ())])
            ),
            "mutants": list(map(str, proof.mutants)),
            "caught_by_invariant": list(outcome.caught_by_invariant) if outcome else [],
            "result": outcome and outcome.result,
            "detail": outcome and outcome.detail,
            "waveform": str(outcome.waveform) if outcome and outcome.waveform else None,
            "stages": [asdict(stage) for stage in outcome.stages] if outcome else [],
            "seconds": outcome and outcome.seconds,
        }
