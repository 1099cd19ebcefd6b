"""What to do about a design that does not fit its board."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..flow._parts import DEVICES, DoesNotFit, Part
from ..kem import Op
from ..kem._choice import CoreChoice, profiles_of
from ..kem._ports import WIDTHS
from ..spec import McElieceParameters


def larger_boards(error: DoesNotFit, boards: Mapping[str, Part]) -> str:
    if larger := [name for name, part in boards.items() if not part.shortages(error.netlist)]:
        return f"It would fit {' or '.join(larger)}."
    devices = [name for name in DEVICES if not Part(name, "", "").shortages(error.netlist)]
    return f"It fits none of the boards{f', but an {devices[0]}' if devices else ''}."


def _smaller(choice: CoreChoice) -> Iterator[tuple[str, CoreChoice]]:
    """Ever smaller cores, each with the options that turn ``choice`` into it."""
    compact = isinstance(choice.params, McElieceParameters)
    steps: list[dict[str, dict[str, object]]] = [
        {"--profile small": {"config": profiles_of(choice.params)["small"]}},
        {f"--width {WIDTHS[0]}": {"width": WIDTHS[0]}}
        | ({"--key-format compact": {"key_format": "compact"}} if compact else {}),
    ]
    options: list[str] = []
    for step in steps:
        before = choice
        for option, change in step.items():
            if (changed := replace(choice, **change)) != choice:  # type: ignore[arg-type]
                choice = changed
                options.append(option)
        if choice != before:
            yield " ".join(options), choice
    for wanted in ({Op.ENCAP, Op.DECAP}, {Op.ENCAP}):
        if (ops := tuple(op for op in choice.ops if op in wanted)) and ops != choice.ops:
            choice = replace(choice, ops=ops)
            yield " ".join([*options, f"--ops {','.join(choice.facts['ops'])}"]), choice


def smaller_core(choice: CoreChoice, synthesize: Callable[[str, CoreChoice], object]) -> str:
    """``synthesize`` gets options and their core, and raises unless that fits the board."""
    for options, smaller in _smaller(choice):
        try:
            synthesize(options, smaller)
        except DoesNotFit:
            continue
        return f"With {options} it fits this board."
    return "No smaller core that was tried fits this board."
