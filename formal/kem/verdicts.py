"""How a proof about a whole core fails."""

from collections.abc import Mapping
from pathlib import Path

from vcd import VCDWriter

from ..logic.induction import Answer


class Refuted(Exception):
    """A claim was not shown. The message names the signals or memories at fault."""


class Counterexample(Refuted):
    """A few cycles, from any state that meets the invariants, in which a claim breaks."""

    def __init__(self, claim: str, answer: Answer, widths: Mapping[str, int]) -> None:
        super().__init__(f"the solver found a counterexample in {claim}")
        self.is_invariant, self._trace = answer.is_invariant, answer.trace or []
        self._widths = {name: bits for name, bits in widths.items() if bits}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Another process gets the message alone."""
        return Refuted, (str(self),)

    def draw(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as file, VCDWriter(file) as writer:
            wires = {}
            for name, bits in self._widths.items():
                scope, _, signal = f"top.{name}".rpartition(".")
                wires[name] = writer.register_var(scope, signal, "wire", bits)
            for cycle, values in enumerate(self._trace):
                for name, wire in wires.items():
                    writer.change(wire, cycle, values[name])
            writer.flush(len(self._trace))
        return path
