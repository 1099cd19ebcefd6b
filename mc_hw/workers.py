"""Work in parallel: by default, in a pool of processes that Ctrl-C ends without a traceback."""

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from threading import RLock, Thread
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# An executor may run tasks as threads, and a planted mutant changes the whole process's hardware.
ELABORATING = RLock()


def _hold_interrupts(held: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):  # not on Windows
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, [signal.SIGINT])


def _end_with_parent() -> None:
    """A worker would outlive a killed parent for ever."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _start_worker() -> None:
    """From here an interrupt ends the worker in silence, even one held back while it started."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=_end_with_parent, daemon=True).start()
    _hold_interrupts(False)


class Workers(ProcessPoolExecutor):
    """One process for each processor, or ``jobs`` of them, but no more than there are ``tasks``."""

    def __init__(self, *, tasks: int, jobs: int | None = None) -> None:
        self.count = min(jobs or os.cpu_count() or 1, tasks)
        super().__init__(self.count, mp_context=get_context("spawn"), initializer=_start_worker)

    def submit(
        self,
        task: Callable[Arguments, Returned],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Returned]:
        _hold_interrupts(True)  # a worker that starts now inherits this
        try:
            return super().submit(task, *args, **kwargs)
        finally:
            _hold_interrupts(False)

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)


def in_order(
    executor: Executor,
    task: Callable[..., Returned],
    arguments: Iterable[tuple[Any, ...]],
    jobs: int | None,
) -> Generator[Returned, None, None]:
    """The results in order, of tasks started only a few ahead, so that results do not pile up."""
    pending = deque[Future[Returned]]()
    try:
        for each in arguments:
            pending.append(executor.submit(task, *each))
            while len(pending) > 2 * (jobs or getattr(executor, "count", os.cpu_count() or 1)):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
