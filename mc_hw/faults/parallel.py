"""A core's campaign, in processes of its own or on any executor."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from threading import get_ident

from ..checks import check_range
from ..kem import HQC, McEliece
from ..kem.choice import CoreChoice
from ..tools.cluster import own_digest
from ..workers import ELABORATING, Workers, in_order
from .campaign import Campaign, Chunk, Selection, Verdicts
from .cores import CoreTarget
from .journal import Journal
from .result import FaultResult
from .scenario import Flip
from .sites import KINDS


@lru_cache(maxsize=os.cpu_count())
def _campaign_of(choice: CoreChoice, seed: int, thread: int) -> Campaign:
    with ELABORATING:
        return Campaign(CoreTarget(choice, seed))


def _run_chunk(choice: CoreChoice, seed: int, chunk: Chunk) -> Verdicts:
    return _campaign_of(choice, seed, get_ident()).run_chunk(chunk)


def run_on_core(
    choice: CoreChoice,
    selection: Selection,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    state: Path | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> FaultResult:
    if jobs is not None:
        check_range("jobs", jobs, 1)
    settings = {"core": choice.options, "seed": selection.seed, "version of mc-hw": own_digest()}
    journal = None if state is None else Journal(state, settings)
    with ExitStack() as stack:

        def elsewhere(chunks: Sequence[Chunk]) -> Iterator[Verdicts]:
            pool = executor or stack.enter_context(Workers(tasks=len(chunks), jobs=jobs))
            tasks = [(choice, selection.seed, chunk) for chunk in chunks]
            return stack.enter_context(closing(in_order(pool, _run_chunk, tasks, jobs)))

        return Campaign(CoreTarget(choice, selection.seed)).run(
            selection,
            run_chunks=None if jobs == 1 and executor is None else elsewhere,
            journal=journal,
            progress=progress,
        )


def inject_core_faults(
    core: HQC | McEliece,
    scenarios: str = "*",
    *,
    count: int = 1000,
    seed: int = 0,
    bits: str = "*",
    kinds: Collection[str] = KINDS,
    flips: Sequence[Flip] | None = None,
    executor: Executor | None = None,
    jobs: int | None = None,
    state: str | os.PathLike[str] | None = None,
) -> FaultResult:
    """The campaign of ``mc-hw faults``, whose options these are, on a core like ``core``.

    If ``flips`` are given, just those are run, on the key and the ciphertexts of ``seed``. It runs
    on ``executor``, any of ``concurrent.futures``, or else in ``jobs`` processes: by default one
    for each processor, and for 1 the caller's own.
    """
    selection = Selection(
        count=count, seed=seed, scenarios=scenarios, bits=bits, kinds=kinds, flips=flips
    )
    folder = None if state is None else Path(state)
    return run_on_core(CoreChoice.of(core), selection, jobs=jobs, executor=executor, state=folder)
