"""A campaign's progress on the disk, from which it goes on after a kill."""

import json
import os
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, Self

import numpy as np

from .result import LeakageResult

_SECONDS_BETWEEN_SAVES = 2
# Saving a large tally takes at most about this share of the time.
_SAVING_SHARE = 0.02


class Totals(Protocol):
    """What a campaign adds its chunks up in. ``pack`` gives facts fit for JSON, and arrays."""

    name: str
    classes: tuple[str, str]

    @property
    def samples(self) -> tuple[int, int]: ...
    def merge(self, other: Self) -> None: ...
    def checkpoint(self) -> None: ...
    def result(self) -> LeakageResult: ...
    def pack(self) -> tuple[dict[str, Any], dict[str, Any]]: ...
    @classmethod
    def unpack(cls, name: str, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self: ...


class State:
    """A file for each test in ``folder``. ``settings`` are all that its tally depends on."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._settings, self._next_save = folder, settings, 0.0

    def _path(self, name: str) -> Path:
        return self._folder / f"{name.replace('/', '-')}.npz"

    def load(self, name: str, kind: type[Totals]) -> Totals | None:
        path = self._path(name)
        if not path.exists():
            return None
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                facts = json.loads(arrays["facts"].item())
                changed = [k for k, v in self._settings.items() if facts["settings"].get(k) != v]
                tally = None if changed else kind.unpack(name, facts, arrays)
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise ValueError(f"{path} is damaged; delete it to start this test again") from None
        if changed:
            raise ValueError(
                f"{path} is of a campaign with another {' and '.join(changed)}; use a new folder"
            )
        return tally

    def save(self, tally: Totals, *, now: bool) -> None:
        """Unless ``now``, only if it is due."""
        if (start := time.monotonic()) < self._next_save and not now:
            return
        facts, arrays = tally.pack()
        with TemporaryDirectory(prefix=".draft-", dir=self._folder) as scratch:
            with (draft := Path(scratch, "state")).open("wb") as file:
                np.savez(file, facts=json.dumps({**facts, "settings": self._settings}), **arrays)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path(tally.name))
        taken = time.monotonic() - start
        self._next_save = start + max(_SECONDS_BETWEEN_SAVES, taken / _SAVING_SHARE)
