"""Changing nextpnr's FASM, with its comments left where they are."""

from collections.abc import Iterable, Mapping


def feature_of(line: str) -> str:
    return line.partition(" ")[0].partition("[")[0]


def rewrite(text: str, replacements: Mapping[str, Iterable[str]], heading: str) -> str:
    """Put lines in place of each named feature. Those of an absent one go under ``heading``."""
    pending = dict(replacements)
    lines: list[str] = []
    for line in text.splitlines():
        feature = feature_of(line)
        lines += pending.pop(feature, ()) if feature in replacements else [line]
    if added := [line for each in pending.values() for line in each]:
        lines += ["", f"# {heading}", *added]
    return "".join(f"{line}\n" for line in lines)
