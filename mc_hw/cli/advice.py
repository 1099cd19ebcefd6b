"""What to do about a design that does not fit its board."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..flow.xc7.parts import DEVICES, DoesNotFit, Part
from ..kem import Op
from ..kem.choice import CoreChoice, profiles_of
from ..kem.shell.ports import WIDTHS


def larger_boards(error: DoesNotFit, boards: Mapping[str, Part]) -> str:
    if larger := [name for name, part in boards.items() if not part.shortages(error.netlist)]:
        return f"It would fit {' or '.join(larger)}."
    devices = [name for name in DEVICES if not Part(name, "", "").shortages(error.netlist)]
    return f"It fits none of the boards{f', but an {devices[0]}' if devices else ''}."


def _smaller(choice: CoreChoice) -> Iterator[tuple[str, CoreChoice]]:
    """Ever smaller cores, each with the options that turn ``choice`` into it."""
    options = []
    if choice.profile != "small":
        choice = replace(choice, config=profiles_of(choice.params)["small"])
        options.append("--profile small")
        yield options[0], choice
    narrow = replace(choice, width=WIDTHS[0])
    options += [f"--width {narrow.width}"] if narrow != choice else []
    if "compact" in choice.scheme.key_formats and choice.key_format != "compact":
        narrow = replace(narrow, key_format="compact")
        options.append("--key-format compact")
    if narrow != choice:
        yield " ".join(options), (choice := narrow)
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
