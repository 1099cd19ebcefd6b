"""Checks that the parts' proofs add up: no cell is left out, and nothing is assumed in vain."""

from collections.abc import Iterable, Mapping, Sequence

from ..logic.machine import Machine
from .contract import Helper, Part
from .core import SEQUENCER, Core
from .monitor import Monitor
from .premises import (
    FORM,
    G_FIRST,
    NO_WIPE,
    ONE_DECODING,
    ONE_KEY,
    ONE_SUM,
    OPERANDS_STAY,
    READS_STAY,
)
from .verdicts import Refuted

USERS_RULE = "random holds a word until it is taken"

# What other checks of the whole core conclude, and the parts that may assume it.
_CONCLUDED: Mapping[str, tuple[str, ...] | None] = {
    FORM: None,
    OPERANDS_STAY: ("multiplier",),
    READS_STAY: ("public", "secret", "keys", "text"),
    ONE_DECODING: ("decoder",),
    ONE_KEY: ("matrix",),
    G_FIRST: (SEQUENCER,),
    ONE_SUM: ("stored_key",),
    NO_WIPE: ("shell",),
    USERS_RULE: ("random", "fixed_weight"),
}


def check_parts(core: Core, parts: Sequence[Part]) -> None:
    """Every cell lies in just one part that has a contract."""
    contracted = [part.part for part in parts]
    for name in sorted({*core.parts, *contracted}):
        if contracted.count(name) != 1 or name not in core.parts:
            cells = len(core.parts.get(name, ()))
            raise Refuted(f"{name} has {cells} cells and {contracted.count(name)} contracts")


def check_premises(machines: Mapping[Part, Machine]) -> None:
    """Each assumption is another part's claim, or another check's conclusion.

    A promise holds whatever the inputs of its own cycle are, so no argument goes in a circle. A
    requirement may rest on those, so only the sequencer may assume one, and none of its own counts.
    """
    for part, machine in machines.items():
        kinds = ("promise", "requirement") if part.part == SEQUENCER else ("promise",)
        others = [each for other, each in machines.items() if other is not part]
        shown = {claim.label for each in others for claim in each.claims if claim.kind in kinds}
        shown |= {progress.label for each in others for progress in each.progress}
        for premise in dict.fromkeys(premise for premise, _ in machine.assumptions):
            concluded = premise in _CONCLUDED and part.part in (_CONCLUDED[premise] or [part.part])
            if not (premise in shown or concluded):
                raise Refuted(f"{part.part} assumes what nothing shows: {premise}")
        if not (machine.progress or isinstance(part, Helper)):
            raise Refuted(f"nothing shows that {part.part} makes progress")


def check_markers(core: Core, monitors: Iterable[Monitor]) -> None:
    """Some part's proof says what each declassified bit is."""
    explained = {label for monitor in monitors for label in monitor.explained}
    if others := sorted({label for _, label in core.markers} - explained):
        raise Refuted(f"the meaning of these declassified bits is not proven: {others}")
