"""Writes the generated parts of the manual: ``make docs``.

A module here may have ``pages()``, whole files by their path from the repository's root, and
``blocks()``, text by name. A block goes between ``<!-- generated: name -->`` and ``<!-- end -->``
in a page that is otherwise written by hand.
"""

import importlib
import pkgutil
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.S)


def generate() -> dict[Path, str]:
    """What each file with generated text should hold."""
    pages: dict[Path, str] = {}
    blocks: dict[str, str] = {}
    for found in pkgutil.iter_modules(__path__, f"{__name__}."):
        module = importlib.import_module(found.name)
        pages |= {ROOT / path: text for path, text in getattr(module, "pages", dict)().items()}
        blocks |= getattr(module, "blocks", dict)()

    unused = set(blocks)

    def fill(match: re.Match[str]) -> str:
        opening, name, closing = match.groups()
        unused.discard(name)
        return f"{opening}\n{blocks[name].strip()}\n\n{closing}"

    for path in {ROOT / "README.md", *ROOT.glob("docs/*.md")} - pages.keys():
        text, filled = _BLOCK.subn(fill, path.read_text(encoding="utf-8"))
        if filled:
            pages[path] = text
    if unused:
        raise LookupError(f"no page has a place for {', '.join(sorted(unused))}")
    return pages
