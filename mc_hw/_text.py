"""Text files as people save them."""


def as_text(contents: bytes) -> str:
    """Windows PowerShell and spreadsheets write UTF-16."""
    utf16 = contents.startswith((b"\xff\xfe", b"\xfe\xff"))
    return contents.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
