"""What to do about a design that does not fit its board."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..flow.xc7.parts import DoesNotFit, Part
from ..kem import Op
from ..kem.choice import CoreChoice, flag_of
from ..kem.hqc.config import MASKED, MaskedConfig
from ..kem.shell.ports import ADDITIONS, WIDTHS


def larger_boards(error: DoesNotFit, boards: Mapping[str, Part]) -> str:
    if larger := [name for name, part in boards.items() if not part.shortages(error.netlist)]:
        return f"It would fit {' or '.join(larger)}."
    return "It fits none of the boards."


def _steps(choice: CoreChoice) -> Iterator[dict[str, Any]]:
    """Changes that each make the core smaller than those before, the least painful first.

    A masked core stays masked.
    """
    if choice.profile not in ("small", "tiny", MASKED):
        yield {"profile": "small"}
    if choice.masked and choice.config != MaskedConfig():
        yield {"profile": MASKED}
    narrow: dict[str, Any] = {"width": WIDTHS[0], "key_format": choice.scheme.key_formats[-1]}
    yield {name: value for name, value in narrow.items() if value != getattr(choice, name)}
    if "tiny" in choice.profiles and choice.profile not in ("tiny", MASKED):
        yield {"profile": "tiny"}
    needed = {ADDITIONS[name] for name in choice.additions}
    needed |= {Op.DECAP} if choice.key_slots else set()
    for wanted in ({Op.ENCAP, Op.DECAP}, {Op.ENCAP}):
        ops = tuple(op for op in choice.ops if op in wanted)
        if ops and ops != choice.ops and needed <= wanted:
            yield {"ops": ops}


def _smaller(choice: CoreChoice) -> Iterator[tuple[str, CoreChoice]]:
    """Ever smaller cores, each with the options that turn ``choice`` into it."""
    changes: dict[str, Any] = {}
    for step in _steps(choice):
        if step.items() <= changes.items():
            continue
        changes |= step
        smaller = replace(choice, **{k: v for k, v in changes.items() if k != "profile"})
        profiles = {**smaller.profiles, MASKED: MaskedConfig()}
        smaller = replace(smaller, config=profiles[changes.get("profile", choice.profile)])
        spelled = changes | ({"ops": ",".join(smaller.facts["ops"])} if "ops" in changes else {})
        order = (name for name in ("profile", "width", "key_format", "ops") if name in spelled)
        yield " ".join(f"{flag_of(name)} {spelled[name]}" for name in order), smaller


def smaller_core(choice: CoreChoice, synthesize: Callable[[str, CoreChoice], object]) -> str:
    """``synthesize`` gets options and their core, and raises unless that fits the board."""
    for options, smaller in _smaller(choice):
        try:
            synthesize(options, smaller)
        except DoesNotFit:
            continue
        return f"With {options} it fits this board."
    return "No smaller core that was tried fits this board."
