"""What an engine is made of, found by looking at one: parts, links, and the source of its steps."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch

from amaranth import Fragment, Value

from mc_hw.kem import HQC, KEM, McEliece
from mc_hw.kem.engine.framer import Framer
from mc_hw.kem.engine.microcode import Step
from mc_hw.kem.engine.units import Unit

SHELL, WIRES = "shell", "wires"


@dataclass(frozen=True)
class Origin:
    """The statement that gave a step, and the methods that led there from the program's own."""

    methods: tuple[Any, ...]
    statement: str


@cache
def _statements(path: str) -> list[ast.stmt]:
    tree = ast.parse(Path(path).read_text(encoding="utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, ast.Expr | ast.Assign)]


def _origin(frame: FrameType | None) -> Origin:
    frames = []
    while frame is not None:
        if frame.f_code.co_flags & inspect.CO_GENERATOR and "Programs." in frame.f_code.co_qualname:
            frames.append(frame)
        frame = frame.f_back
    path, line = frames[0].f_code.co_filename, frames[0].f_lineno
    node = next(n for n in _statements(path) if n.lineno <= line <= (n.end_lineno or 0))
    text = ast.unparse(getattr(node.value, "value", None) or node.value)  # type: ignore[attr-defined]
    methods = (getattr(type(f.f_locals["self"]), f.f_code.co_name) for f in reversed(frames))
    return Origin(tuple(methods), text.replace("self.", "").replace("units.", ""))


class Survey:
    """The engine of a core with all operations, in the profile `fast` at ``width=128``."""

    def __init__(self, scheme: type[HQC | McEliece], name: str, **options: Any) -> None:
        self.name = name
        self.origins: dict[int, Origin] = {}

        def note(step: Step) -> None:
            self.origins[id(step)] = _origin(inspect.currentframe())

        self.core: KEM = scheme(name, width=128, **options)
        with patch.object(Step, "__post_init__", note):
            self.engine: Any = self.core._engine()
        self.parts = {**self.engine.parts, **self.engine.links}
        self._owners = {
            id(Value.cast(signal)): label
            for label, part in {**self.parts, SHELL: self.engine}.items()
            for piece in (part, *getattr(part, "readers", {}).values())
            for _, _, signal in piece.signature.flatten(piece)
        }
        wires = set(self._wires())
        # A framer only cuts what another part gives, so its unit counts as that part's.
        self._feeders = {to: by for by, to in wires if isinstance(self.parts.get(to), Framer)}
        self.wires = sorted(wire for wire in wires if wire[1] not in self._feeders)

    def _wires(self) -> Iterator[tuple[str, str]]:
        """The pairs of parts between which data goes directly."""
        for statement in Fragment.get(self.engine._wires, None).statements["comb"]:
            givers, takers = (
                {self._owners.get(id(s)) for s in signals if s.name.endswith("payload")} - {None}
                for signals in (statement._rhs_signals(), statement._lhs_signals())
            )
            yield from ((a, b) for a in givers for b in takers if a and b and a != b)

    def part_of(self, unit: Unit) -> str:
        port = self.engine.ports[unit]
        signals = (getattr(port.port, "valid", None), port.load)
        owner = next(filter(None, (self._owners.get(id(signal)) for signal in signals)), WIRES)
        return self._feeders.get(owner, owner)

    @property
    def steps(self) -> list[Step]:
        return [step for program in self.engine.programs.values() for step in program]

    @property
    def crossbar(self) -> list[tuple[str, str]]:
        def node(unit: Unit) -> str:
            return unit.name if self.part_of(unit) == WIRES else self.part_of(unit)

        return sorted({(node(s.source.unit), node(s.sink.unit)) for s in self.steps if s.source})


@cache
def surveys() -> dict[str, list[Survey]]:
    """For each scheme, a core of each revision."""
    return {
        "HQC": [Survey(HQC, "hqc-1"), Survey(HQC, "hqc-128")],
        "McEliece": [Survey(McEliece, "mceliece348864f", peer_key=True, batch=True)],
    }
