"""The cache of what outside programs make."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import filelock
import platformdirs

from .errors import ToolError


def cache_folder() -> Path:
    return Path(os.environ.get("MC_HW_CACHE") or platformdirs.user_cache_dir("mc-hw")).absolute()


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


def cache_path(name: str, inputs: Sequence[object]) -> Path:
    digest = hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:32]
    return cache_folder() / f"{digest}-{name}"


def cached(name: str, inputs: Sequence[object], make: Callable[[Path], object]) -> Path:
    """The file or folder ``name`` that ``make`` leaves in its scratch, made once per ``inputs``."""
    target = cache_path(name, inputs)
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{target}.lock"):
            if not target.exists():
                with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                    make(Path(scratch))
                    Path(scratch, name).replace(target)
    except OSError as error:
        raise ToolError(
            f"cannot build in {target.parent}: {error.strerror}; set MC_HW_CACHE to another folder"
        ) from error
    return target
