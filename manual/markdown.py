"""Small pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence


def cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}".removesuffix(".0")
    return str(value or "").replace("|", "\\|")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns with numbers line up on the right."""
    rows = list(rows)
    columns = zip(*rows, strict=True)
    rules = ["--:" if any(isinstance(c, int | float) for c in each) else "---" for each in columns]
    lines = [map(cell, line) for line in (headings, rules, *rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def fenced(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *(line.rstrip() for line in lines), "```"])
