"""A campaign's progress on the disk, from which it goes on after a kill."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from .judge import Verdict
from .scenario import Flip


class Journal:
    """A line with the ``settings`` that verdicts depend on, and then one for each chunk of runs."""

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._settings = folder / "faults.jsonl", settings

    def resume(self) -> dict[Flip, Verdict]:
        """The runs so far. A line that a kill has cut short is dropped."""
        self._path.touch()
        whole, newline, _ = self._path.read_bytes().rpartition(b"\n")
        if not newline:
            os.truncate(self._path, 0)
            self._append(self._settings)
            return {}
        try:
            settings, *chunks = map(json.loads, whole.splitlines())
            changed = [name for name, value in self._settings.items() if settings[name] != value]
            known = {Flip(*flip): Verdict(*verdict) for chunk in chunks for flip, verdict in chunk}
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self._path} is damaged; delete it to start again") from None
        if changed:
            other = " and ".join(changed)
            raise ValueError(
                f"{self._path} is of a campaign with another {other}; use a new folder"
            )
        os.truncate(self._path, len(whole) + 1)
        return known

    def add(self, verdicts: Mapping[Flip, Verdict]) -> None:
        self._append(list(verdicts.items()))

    def _append(self, entry: object) -> None:
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(entry) + "\n")
            file.flush()
            os.fsync(file.fileno())
