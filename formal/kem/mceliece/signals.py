"""Names for the ports that the engine wires up from single signals.

They only point at nets. The sequencer's proof shows that each is the port that the steps use.
"""

from collections.abc import Iterator
from dataclasses import replace

from mc_hw.spec.mceliece.parameters import PIVOT_BYTES
from mc_hw.tools.netlist import Bit

from ..core import Core
from .design import ELEMENT_BYTES, McElieceDesign

DECODER = "decoder"
_MODULES = ("tables", "evaluator", "roots", "syndrome", "complement", "ciphertext_bits")
_Names = Iterator[tuple[str, list[Bit]]]


class _Finder:
    def __init__(self, core: Core, design: McElieceDesign) -> None:
        self._core, self._design = core, design
        self._units = sorted({unit.name for step in design.steps for unit in step.units})

    def _nets(self, name: str) -> list[Bit]:
        return self._core.nets(f"engine.{name}")

    def _of_scoreboard(self, signal: str, unit: str) -> list[Bit]:
        return [self._nets(f"schedule.{signal}")[self._units.index(unit)]]

    def _last(self, unit: str, word_bytes: int) -> list[Bit]:
        """The crossbar's register has one, even if the sink has none."""
        names = (f"engine.links.{unit}__payload{copy}" for copy in ("", "#2"))
        copies = (self._core.names.get(name, []) for name in names)
        return next(nets for nets in copies if len(nets) == 9 * word_bytes + 1)[-1:]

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

    def names(self) -> _Names:
        nets, m = self._nets, self._design.params.m
        for unit, port, word_bytes in (
            ("order", "tables.order", -(-m // 8)),
            ("polynomial", "evaluator.i", ELEMENT_BYTES),
        ):
            last = self._last(unit, word_bytes)
            yield from self._stream(unit, port, data=nets(f"{port}.payload"), last=last)
        sums = "complement.o" if "all_ones" in self._units else "syndrome.o"
        for unit, port, bits in (
            ("terms", "tables.probes", m + 1),
            ("received_terms", "ciphertext_bits.o", m + 1),
            ("root_terms", "roots.terms", m + 1),
            ("errors", "roots.errors", m),
            ("sums", sums, m),
            ("recurrence", "berlekamp_massey.o", m),
        ):
            data, last = nets(f"{port}.payload")[:bits], nets(f"{port}.payload.last")
            yield from self._stream(unit, port, data=data, last=last)
        yield from self._task("polynomial", roots="finding_roots")
        yield from self._task("terms", hold="holding")
        if "all_ones" in self._units:
            yield from self._task("all_ones")
        if "exchange" in self._units:
            data, last = nets("tables.exchange.payload"), self._last("exchange", PIVOT_BYTES)
            yield from self._stream("exchange", "tables.exchange", data=data, last=last)
            yield from self._task("exchange")
        if "sorted" in self._units:
            yield from self._stream("unsorted", "sorter.i", data=nets("sorter.i.payload.key"))
            data, last = nets("sorter.o.payload.value"), nets("sorter.o.payload.last")
            yield from self._stream("sorted", "sorter.o", data=data, last=last)
        yield "promote.valid", self._of_scoreboard("load", "promote")
        yield "promote.ready", ["1"]
        yield "promote.payload", []
        if "mismatch" in self._units:
            last = self._last("claimed", ELEMENT_BYTES)
            for unit in ("computed", "claimed", "mismatch"):
                fields = {"data": nets(f"links.{unit}__payload")}
                fields |= {} if unit == "computed" else {"last": last}
                yield from self._stream(unit, f"links.{unit}", "__", **fields)


def with_decoder(core: Core, design: McElieceDesign) -> Core:
    """The submodules that share the tables or a sum become one part, and the ports get names."""
    names = {f"engine.{name}": nets for name, nets in _Finder(core, design).names()}
    modules = (name for name in _MODULES if name in core.parts)
    return replace(core, names=core.names | names, joined=dict.fromkeys(modules, DECODER))
