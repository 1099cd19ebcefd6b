"""The page of the programs and their units, and the diagrams of the crossbars."""

import inspect
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from mc_hw import gates
from mc_hw.kem.engine.hazards import find_hazards
from mc_hw.kem.engine.microcode import Endpoint, Step
from mc_hw.kem.engine.units import Command, Unit

from . import ROOT
from .engines import SHELL, WIRES, Survey, surveys
from .markdown import anchor, fenced, table

_HEADING = """\
<!-- Written by `make docs`. -->

# Microcode

The programs of three cores, with all operations and the profile `fast`, and the parts that run
them. McEliece's has `peer_key` and `batch`. [Design](design.md#the-engine) explains the words.
Other sets differ in their sizes; McEliece's `pc` sets, the compact key and the profile `small`
also in a few steps.

A step starts when those in the column "after" have ended, or with a star when they have begun. Each
unit links to its part, and each part to its proofs. A secret unit may carry public data too; a step
from a secret unit to a public one says why it may."""
_NOT_PARTS = {
    SHELL: "The core's [ports](core.md#ports), behind the shell. Proofs: "
    "[`protocol/shell/*`](proof-table.md#protocol).",
    WIRES: "Units that are only a few wires of the engine.",
}


def _source(thing: Any) -> str:
    return f"../{Path(inspect.getfile(thing)).relative_to(ROOT).as_posix()}"


def _summary(thing: Any) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split()).replace("``", "`")


def _title(scheme: str, part: str) -> str:
    return f"{scheme}: {part}"


def _program(scheme: str, survey: Survey, steps: Sequence[Step]) -> Iterator[str]:
    def link(end: Endpoint | None) -> str:
        if end is None:
            return ""
        return f"[{end.unit.name}](#{anchor(_title(scheme, survey.part_of(end.unit)))})"

    origins = [survey.origins[id(step)] for step in steps]
    methods = dict.fromkeys(method for origin in origins for method in origin.methods)
    yield "\n".join(
        f"- [`{method.__name__}`]({_source(method)}): {_summary(method)}"
        for method in methods
        if method.__doc__
    )
    rows = []
    for index, (step, hazards) in enumerate(zip(steps, find_hazards(steps), strict=True)):
        origin = origins[index]
        is_new = index == 0 or origin != origins[index - 1]
        line = f"`{origin.methods[-1].__name__}`: `{origin.statement}`" * is_new
        why = f" Public, since {step.sink.why_public}." * step.publishes
        waits = sorted(hazards.ended | hazards.begun)
        after = ", ".join(f"{other}{'*' * (other in hazards.begun)}" for other in waits)
        rows.append(
            [index, link(step.source), link(step.sink), after.replace("*", "\\*"), line + why]
        )
    yield table(["step", "from", "to", "after", "written as"], rows)


def _description(part: object) -> str:
    kind = type(part)
    is_public = kind.__name__ in gates.__all__
    target = f"api.md#{anchor(kind.__name__)}" if is_public else _source(kind)
    line = re.search(r"Proofs: (.*?)\.$", kind.__doc__ or "", re.M | re.S)
    patterns = re.findall("``(.*?)``", line[1]) if line else []
    links = (
        f"[`{each}`](proof-table.md#{each.partition('/')[0]})" for each in ["kem/*", *patterns]
    )
    return f"[`{kind.__name__}`]({target}). {_summary(kind)} Proofs: {', '.join(links)}."


def _parts(scheme: str, cores: Sequence[Survey]) -> Iterator[str]:
    units: dict[str, set[Unit]] = {}
    for survey in cores:
        for name in (name for wire in survey.wires for name in wire):
            units.setdefault(name, set())
        for unit in (unit for step in survey.steps for unit in step.units):
            units.setdefault(survey.part_of(unit), set()).add(unit)
    parts = {name: part for survey in cores for name, part in survey.parts.items()}
    for name in sorted(units):
        yield f"### {_title(scheme, name)}"
        yield _NOT_PARTS.get(name) or _description(parts[name])
        rows = [
            [f"`{unit.name}`", type(unit).__name__.lower(), unit.carries, _label(unit)]
            for unit in sorted(units[name], key=attrgetter("name"))
        ]
        if rows:
            yield table(["unit", "kind", "carries", "data"], rows)


def _label(unit: Unit) -> str:
    return "" if isinstance(unit, Command) else "public" if unit.public else "secret"


def _page() -> Iterator[str]:
    yield _HEADING
    for scheme, cores in surveys().items():
        for survey in cores:
            yield f"## {survey.name}"
            for op, steps in survey.engine.programs.items():
                yield f"### {survey.name}: {getattr(op, 'name', op).upper()}"
                yield from filter(None, _program(scheme, survey, steps))
        yield f"## {scheme}'s parts"
        yield from _parts(scheme, cores)


def _diagram(survey: Survey) -> str:
    def edges(pairs: Sequence[tuple[str, str]], arrow: str) -> Iterator[str]:
        for giver, taker in pairs:
            yield f"  {giver.replace(SHELL, 'inputs')} {arrow} {taker.replace(SHELL, 'outputs')}"

    nodes = [f"  {name}([{name}])" for name in ("inputs", "outputs")]
    lines = [*nodes, *edges(survey.crossbar, "-->"), *edges(survey.wires, "-.->")]
    return fenced("mermaid", ["flowchart TB", *lines])


def pages() -> dict[str, str]:
    return {"docs/microcode.md": "\n\n".join(_page()) + "\n"}


def blocks() -> dict[str, str]:
    return {f"{scheme.lower()}-parts": _diagram(cores[0]) for scheme, cores in surveys().items()}
