"""A campaign's progress on the disk, from which it goes on after a kill."""

import json
import os
import time
import zipfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .moments import Moments
from .tally import Stratum, Tally

_SECONDS_BETWEEN_SAVES = 2
# Saving a large tally takes at most about this share of the time.
_SAVING_SHARE = 0.02
_ARRAYS = ("sums", "origin", "scale")


class State:
    """A file for each test in ``folder``. ``settings`` are all that its tally depends on."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._settings, self._next_save = folder, settings, 0.0

    def _path(self, name: str) -> Path:
        return self._folder / f"{name.replace('/', '-')}.npz"

    def load(self, name: str) -> Tally | None:
        path = self._path(name)
        if not path.exists():
            return None
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                facts = json.loads(arrays["facts"].item())
                changed = [k for k, v in self._settings.items() if facts["settings"].get(k) != v]
                tally = None if changed else _unpack(name, facts, arrays)
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise ValueError(f"{path} is damaged; delete it to start this test again") from None
        if changed:
            raise ValueError(
                f"{path} is of a campaign with another {' and '.join(changed)}; use a new folder"
            )
        return tally

    def save(self, tally: Tally, *, now: bool) -> None:
        """Unless ``now``, only if it is due."""
        if (start := time.monotonic()) < self._next_save and not now:
            return
        facts, arrays = _pack(tally)
        with TemporaryDirectory(prefix=".draft-", dir=self._folder) as scratch:
            with (draft := Path(scratch, "state")).open("wb") as file:
                np.savez(file, facts=json.dumps({**facts, "settings": self._settings}), **arrays)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path(tally.name))
        taken = time.monotonic() - start
        self._next_save = start + max(_SECONDS_BETWEEN_SAVES, taken / _SAVING_SHARE)


def _pack(tally: Tally) -> tuple[dict[str, Any], dict[str, Any]]:
    strata, arrays = {}, dict[str, Any]()
    for attempts, stratum in tally.strata.items():
        sides = list(zip(stratum.moments, stratum.cycles, strict=True))
        strata[attempts] = [(m.count, m.whole, list(cycles.items())) for m, cycles in sides]
        for side, moments in enumerate(stratum.moments):
            arrays |= {f"{attempts} {side} {each}": getattr(moments, each) for each in _ARRAYS}
    facts = {key: getattr(tally, key) for key in ("classes", "parts", "order", "history")}
    return {**facts, "strata": strata}, arrays


def _unpack(name: str, facts: dict[str, Any], arrays: Any) -> Tally:
    tally = Tally(name, facts["classes"], facts["parts"], order=facts["order"])
    tally.history = [(samples, t) for samples, t in facts["history"]]
    for attempts, sides in facts["strata"].items():
        a, b = (
            Moments(count=n, whole=whole, **{k: arrays[f"{attempts} {side} {k}"] for k in _ARRAYS})
            for side, (n, whole, _) in enumerate(sides)
        )
        first, second = (Counter[int](dict(cycles)) for *_, cycles in sides)
        tally.strata[int(attempts)] = Stratum((a, b), (first, second))
    return tally
