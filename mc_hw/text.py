"""Text as people save and type it."""

from fnmatch import fnmatchcase


def as_text(contents: bytes) -> str:
    """Windows PowerShell and spreadsheets write UTF-16."""
    utf16 = contents.startswith((b"\xff\xfe", b"\xfe\xff"))
    return contents.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")


def matches(name: str, pattern: str) -> bool:
    """Whether a glob matches a name such as ``wipe/reset/hqc``, or its leading parts."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")
