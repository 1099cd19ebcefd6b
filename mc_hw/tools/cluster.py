"""A Dask cluster as an executor."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from ..extras import import_extra
from .errors import ToolError

Returned = TypeVar("Returned")

_PACKAGES = ("mc_hw", "mc_hw.boards", "mc_hw.formal", "mc_hw.timing_tests")
_CONNECT_SECONDS = 10


@cache
def own_digest() -> str:
    """Of this program's source, however it was installed."""
    folders = [Path(str(spec.origin)).parent for spec in map(find_spec, _PACKAGES) if spec]
    files = (file for folder in folders for kind in ("*.py", "*.c") for file in folder.rglob(kind))
    digests = {hashlib.sha256(file.read_bytes()).digest() for file in files}
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _if_same_source(digest: str, task: Callable[[], Returned]) -> Returned:
    if digest != own_digest():
        raise ToolError("a worker has another version of mc-hw, and so would test other hardware")
    return task()


class Cluster(Executor):
    """The workers of the scheduler at ``address``. It hands a lost worker's tasks to the others."""

    def __init__(self, address: str) -> None:
        self._address, self._dask = address, import_extra("distributed", "cluster")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its errors reach us anyway
        try:
            self._client = self._dask.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise ToolError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._executor = self._client.get_executor(pure=False)

    @property
    def count(self) -> int:
        """How many tasks run at once. Workers may come and go."""
        return max(1, sum(self._client.nthreads().values()))

    def submit(
        self, task: Callable[..., Returned], /, *args: Any, **kwargs: Any
    ) -> Future[Returned]:
        return self._executor.submit(_if_same_source, own_digest(), partial(task, *args, **kwargs))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._client.close()
        if isinstance(
            error, CancelledError | self._dask.KilledWorker | self._dask.core.CommClosedError
        ):
            raise ToolError(f"the cluster at {self._address} gave up: {error!r}") from error
