"""How a proof about a whole core fails."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vcd import VCDWriter


class Refuted(Exception):
    """A claim was not shown. The message names the signals or memories at fault."""


class Counterexample(Refuted):
    """``trace`` has the values in each cycle, from any state that meets the invariants."""

    def __init__(
        self, claim: str, trace: Sequence[Mapping[str, int]], widths: Mapping[str, int]
    ) -> None:
        super().__init__(f"the solver found a counterexample to {claim}")
        self._trace, self._widths = trace, {name: bits for name, bits in widths.items() if bits}

    def draw(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as file, VCDWriter(file) as writer:
            wires = {
                name: writer.register_var(*f"top.{name}".rsplit(".", 1), "wire", bits)
                for name, bits in self._widths.items()
            }
            for cycle, values in enumerate(self._trace):
                for name, wire in wires.items():
                    writer.change(wire, cycle, values[name])
            writer.flush(len(self._trace))
        return path
