"""Text as people save and type it."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

_BLOCK_BYTES = 1 << 20


def as_text(contents: bytes) -> str:
    """Windows PowerShell and spreadsheets write UTF-16."""
    utf16 = contents.startswith((b"\xff\xfe", b"\xfe\xff"))
    return contents.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")


def matches(name: str, pattern: str) -> bool:
    """Whether a glob matches a name such as ``wipe/reset/hqc``, or its leading parts."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def read_at_most(path: Path, limit: int) -> bytes | None:
    """A file's contents, or ``None`` if it is longer. In blocks, as a read reserves its size."""
    contents = bytearray()
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            return None
        while len(contents) <= limit and (block := file.read(_BLOCK_BYTES)):
            contents += block
    return bytes(contents) if len(contents) <= limit else None
