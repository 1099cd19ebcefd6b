"""Checksums beside a cache entry, which show if it was cut short or changed later."""

import json
import zlib
from functools import cache
from pathlib import Path

_BLOCK_BYTES = 1 << 20


def seal_of(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.seal")


@cache
def _read_checksum(file: Path, *version: int) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _checksum(file: Path) -> list[int]:
    """A process reads each version of a file once."""
    status = file.stat()
    return [status.st_size, _read_checksum(file, status.st_size, status.st_ctime_ns, status.st_ino)]


def seal(draft: Path, entry: Path) -> None:
    """Record the checksums of a file or folder, and then move it to ``entry``."""
    files = [
        path for path in (draft, *draft.rglob("*")) if path.is_file() and not path.is_symlink()
    ]
    checksums = {str(file.relative_to(draft)): _checksum(file) for file in files}
    seal_of(entry).write_text(json.dumps(checksums), encoding="utf-8")
    draft.replace(entry)


def is_intact(entry: Path) -> bool:
    try:
        checksums = json.loads(seal_of(entry).read_bytes())
        return entry.exists() and all(
            _checksum(entry / f) == known for f, known in checksums.items()
        )
    except (OSError, ValueError):
        return False
