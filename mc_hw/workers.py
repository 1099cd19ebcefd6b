"""A pool of processes that Ctrl-C ends without a traceback."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def _hold_interrupts(held: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):  # not on Windows
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, [signal.SIGINT])


def _start_worker() -> None:
    """From here an interrupt ends the worker in silence, even one held back while it started."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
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
