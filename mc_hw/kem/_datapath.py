"""An engine that runs programs, and the units that both schemes have."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data

from .. import gates
from ..gates._serial_sponge import SerialSponge
from ..gates._wipe import Wipeable
from ._buffer import Buffer, Framer
from ._config import HashConfig
from ._ports import INPUTS, OUTPUTS, Op
from ._router import Router, Unit
from ._schedule import End, Region, Schedule, Step, Store
from ._shell import Engine

_Part = TypeVar("_Part", bound=Wipeable)


class Datapath(Engine):
    """Runs ``programs`` on the units that a subclass adds. Those ``in_turn`` read its inputs.

    A program under a name, not an ``Op``, is one that the subclass starts.
    """

    def __init__(
        self, programs: Mapping[Op | str, Sequence[Step]], width: int, in_turn: Sequence[str] = ()
    ) -> None:
        super().__init__([op for op in programs if isinstance(op, Op)], width)
        self._wires = Module()
        self._parts: dict[str, Wipeable] = {}
        self._schedule = self._part(
            "schedule", Schedule(list(programs.values()), in_turn=("random", *INPUTS, *in_turn))
        )
        self._starts = dict(zip(programs, self._schedule.start, strict=True))
        self._units = {name: Unit.of_frames(getattr(self, name)) for name in (*INPUTS, *OUTPUTS)}
        self._wires.d.comb += [
            self._starts[op].eq(bit) for op, bit in zip(self.commands, self.start, strict=True)
        ]
        self._wires.d.comb += self.busy.eq(self._schedule.busy)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, part in self._parts.items():
            m.submodules[name] = part
            m.d.comb += part.wipe.eq(self._local_wipe(m, name))
        Router(self._wires, self._schedule, self._units).build()
        m.submodules.links = ResetInserter(self._schedule.wipe)(self._wires)
        return m

    def _part(self, name: str, part: _Part) -> _Part:
        self._parts[name] = part
        self.wipe_cycles = max(part.wipe_cycles for part in self._parts.values()) + 1
        return part

    def _uses(self, unit: str) -> bool:
        return unit in self._schedule.units

    def _settings(self, unit: str, name: str) -> list[Any]:
        return [end.job[name] for end in self._schedule.ends(unit)]

    def _add_buffer(self, store: Store) -> None:
        def region(end: End | None) -> list[Region]:
            return [end.region] if end and end.region and end.region.store == store else []

        writes = [r for step in self._schedule.steps for r in region(step.sink)]
        reads: dict[str, list[Region]] = {}
        for step in self._schedule.steps:
            if step.source and region(step.source):
                reads.setdefault(step.source.unit, []).extend(region(step.source))
        buffer = self._part(store.name, Buffer(store, writes, reads))
        self._units[f"{store.name}_writer"] = Unit.of_frames(
            buffer.i, job=buffer.job, load=buffer.load, finished=buffer.finished
        )
        for name, reader in buffer.readers.items():
            self._units[name] = Unit.of_frames(reader.o, job=reader.job, load=reader.load)

    def _tap(self, words: Any, taker: Any) -> None:
        """Connect one of the units that take 64-bit words from a stream, each in its turn."""
        m = self._wires
        m.d.comb += [taker.valid.eq(words.valid), taker.payload.eq(Value.cast(words.payload)[:64])]
        with m.If(taker.ready):
            m.d.comb += words.ready.eq(1)

    def _add_framer(self, name: str, words: Any) -> None:
        framer = self._part(name, Framer([end.job for end in self._schedule.ends(name)]))
        self._tap(words, framer.i)
        self._units[name] = Unit.of_frames(framer.o, job=framer.job, load=framer.load)

    def _add_sponge(self, config: HashConfig) -> None:
        functions = dict.fromkeys(self._settings("sponge_cmd", "function"))
        words, rounds = max(self._settings("sponge_cmd", "words")), config.keccak_rounds_per_cycle
        sponge = (
            gates.Sponge(functions=functions, max_words=words, rounds_per_cycle=rounds)
            if config.keccak_slices == 64
            else SerialSponge(functions=functions, max_words=words)
        )
        self._part("sponge", sponge)
        self._add_framer("sponge_out", sponge.o)
        self._add_sink_in_parts("sponge_in", sponge.i)
        self._units["sponge_cmd"] = Unit.of_commands(sponge.cmd)

    def _add_sink_in_parts(self, name: str, port: Any) -> None:
        """A sink whose frame may come in several steps. Only the ``final`` one's `last` ends it."""
        job = Signal(data.StructLayout({"final": 1}))
        part_ends = Signal()
        self._wires.d.comb += port.p.last.eq(part_ends & job.final)
        self._units[name] = Unit(
            port=port, data=port.p.data, keep=port.p.keep, last=part_ends, job=job
        )
