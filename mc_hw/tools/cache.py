"""The cache of what outside programs make."""

import hashlib
import os
import platform
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs

from .errors import ToolError
from .seal import is_intact, seal


class Home(NamedTuple):
    """Where a cache lies: in the folder that ``variable`` names, or else in the user's."""

    variable: str
    default: str

    @property
    def folder(self) -> Path:
        return Path(os.environ.get(self.variable) or self.default).absolute()


OURS = Home("MC_HW_CACHE", platformdirs.user_cache_dir("mc-hw"))
YOWASP = Home("YOWASP_CACHE_DIR", platformdirs.user_cache_dir("YoWASP", appauthor=False))


def cache_folder() -> Path:
    return OURS.folder


def processor() -> list[object]:
    """A key for machine code, which is made for this processor. Machines may share a cache."""
    import numpy as np  # slow to import

    return [platform.machine(), np.show_config(mode="dicts")["SIMD Extensions"].get("found")]


def source_digest(folder: Path, patterns: Iterable[str]) -> str:
    """A key for what some of our files make. A pattern that a move has left behind is an error."""
    digest = hashlib.sha256()
    for pattern in patterns:
        files = sorted(folder.glob(pattern))
        if not files:
            raise FileNotFoundError(f"no file in {folder} matches {pattern}")
        for file in files:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def cache_path(name: str, inputs: Sequence[object], home: Home = OURS) -> Path:
    digest = hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:32]
    return home.folder / f"{digest}-{name}"


def cached(
    name: str,
    inputs: Sequence[object],
    make: Callable[[Path], object],
    *,
    home: Home = OURS,
) -> Path:
    """The file or folder ``name`` that ``make`` leaves in its scratch, made once per ``inputs``.

    An entry that has been damaged since is made again.
    """
    target = cache_path(name, inputs, home)
    if is_intact(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{target}.lock"):
            if not is_intact(target):
                with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                    make(Path(scratch))
                    # Moved aside, never written over: another process may have it mapped.
                    with suppress(FileNotFoundError):
                        target.replace(Path(scratch, f"{name}.damaged"))
                    seal(Path(scratch, name), target)
    except TimeoutError:  # an OSError too, but no fault of the folder
        raise
    except OSError as error:
        raise ToolError(
            f"cannot build in {target.parent}: {error.strerror}; "
            f"set {home.variable} to another folder"
        ) from error
    return target
