"""Names for the ports that the engine wires up from single signals.

They only point at nets. The sequencer's proof shows that each is the port that the steps use.
"""

from collections.abc import Iterator

from mc_hw.spec.mceliece.parameters import PIVOT_BYTES
from mc_hw.tools.netlist import Bit

from ..contracts.links import last_at
from ..core import Core
from .design import ELEMENT_BYTES, McElieceDesign

_Names = Iterator[tuple[str, list[Bit]]]
_TASKS = ("all_ones", "exchange", "invert", "multiply", "list_order", "peer_key")


class _Finder:
    def __init__(self, core: Core, design: McElieceDesign) -> None:
        self._core, self._design = core, design
        self._units = sorted({unit.name for step in design.steps for unit in step.units})

    def _nets(self, name: str) -> list[Bit]:
        return self._core.nets(f"engine.{name}")

    def _of_scoreboard(self, signal: str, unit: str) -> list[Bit]:
        return [self._nets(f"schedule.{signal}")[self._units.index(unit)]]

    def _stream(self, unit: str, port: str, joint: str = ".", **fields: list[Bit]) -> _Names:
        yield from ((f"{unit}.{s}", self._nets(f"{port}{joint}{s}")) for s in ("valid", "ready"))
        yield from ((f"{unit}.payload.{field}", nets) for field, nets in fields.items())

    def _task(self, unit: str, **delayed: str) -> _Names:
        """Each field of its job is what a register in the crossbar delays."""
        yield from ((f"{unit}_job.{s}", self._of_scoreboard(s, unit)) for s in ("load", "finished"))
        yield f"{unit}_job.job", []
        for field, register in delayed.items():
            nets = self._nets(f"links.{register}")
            cell = next(cell for cell in self._core.cells if cell.outputs.get("Q") == nets)
            yield f"{unit}_job.job.{field}", cell.inputs["D"]

    def _sinks(self) -> _Names:
        """Those of plain words get the ``last`` of the register before them."""
        for unit, port, word_bytes in (
            ("order", "tables.order", 0),
            ("polynomial", "evaluator.i", ELEMENT_BYTES),
            ("sequence", "berlekamp_massey.i", ELEMENT_BYTES),
            ("exchange", "tables.exchange", PIVOT_BYTES),
            ("peer_key", "stored_key.key", 0),
        ):
            if unit in self._units:
                data = self._nets(f"{port}.payload")
                last = last_at(self._core, unit, word_bytes or -(-len(data) // 8))
                yield from self._stream(unit, port, data=data, last=last)

    def _vectors(self) -> _Names:
        m = self._design.params.m
        sums = "complement.o" if "all_ones" in self._units else "syndrome.o"
        for unit, name, port, bits in (
            ("terms", "terms", "tables.probes", m + 1),
            ("received_terms", "received_terms", "ciphertext_bits.o", m + 1),
            ("root_terms", "root_terms", "roots.terms", m + 1),
            ("roots", "errors", "roots.errors", m),
            ("syndrome", "sums", sums, m),
            ("recurrence", "recurrence", "berlekamp_massey.o", m),
        ):
            if unit in self._units:
                data, last = (
                    self._nets(f"{port}.payload")[:bits],
                    self._nets(f"{port}.payload.last"),
                )
                yield from self._stream(name, port, data=data, last=last)

    def names(self) -> _Names:
        nets, units = self._nets, self._units
        yield from (*self._sinks(), *self._vectors())
        for unit, job in (
            ("polynomial", {"roots": "finding_roots"}),
            ("terms", {"hold": "holding"}),
        ):
            yield from self._task(unit, **job) if unit in units else ()
        for unit in (unit for unit in _TASKS if unit in units):
            yield from self._task(unit)
        for unit in (unit for unit in ("promote", "peer_columns") if unit in units):
            yield f"{unit}.valid", self._of_scoreboard("load", unit)
            yield f"{unit}.ready", ["1"]
            yield f"{unit}.payload", []
        if "sorted" in units:
            yield from self._stream("unsorted", "sorter.i", data=nets("sorter.i.payload.key"))
            data, last = nets("sorter.o.payload.value"), nets("sorter.o.payload.last")
            yield from self._stream("sorted", "sorter.o", data=data, last=last)
        if "mismatch" in units:
            last = last_at(self._core, "claimed", ELEMENT_BYTES)
            for unit in ("computed", "claimed", "mismatch"):
                fields = {"data": nets(f"links.{unit}__payload")}
                fields |= {} if unit == "computed" else {"last": last}
                yield from self._stream(unit, f"links.{unit}", "__", **fields)


def port_names(core: Core, design: McElieceDesign) -> dict[str, list[Bit]]:
    return {f"engine.{name}": nets for name, nets in _Finder(core, design).names()}
