"""An engine that runs microcode, and the units that both schemes have."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data, stream

from ... import gates
from ...gates.keccak.serial_sponge import SerialSponge
from ...gates.prim.logic import delay
from ...gates.prim.wipe import Wipeable
from ..shell.commands import Engine
from ..shell.ports import Op
from . import units
from .config import HashConfig
from .crossbar import Crossbar, UnitPort
from .framer import Framer
from .microcode import Step
from .rejection import ImplicitRejection
from .scoreboard import Scoreboard
from .scratchpad import Scratchpad
from .stores import Region, Store
from .units import Sink, Source, Unit

Programs = Mapping[Op | str, Sequence[Step]]
_Part = TypeVar("_Part", bound=Wipeable)
_STREAMS = (units.PUBLIC_IN, units.SECRET_IN, units.PUBLIC_OUT, units.SECRET_OUT, units.SHARED_OUT)


class MicrocodedEngine(Engine):
    """Runs ``programs`` on the units that a subclass adds.

    A program under a name, not an ``Op``, is one that the subclass starts. ``parts`` are the
    components by instance name, ``links`` the small ones that join parts directly, and ``ports``
    says where each unit is on them. ``variants`` are the programs at a core's other key slots and
    levels: with ``programs`` first, there are ``slots`` for each level in turn.
    """

    def __init__(
        self, programs: Programs, width: int, variants: Sequence[Programs] = (), slots: int = 1
    ) -> None:
        self._lower, self._slots = len(variants) // slots, slots
        super().__init__([op for op in programs if isinstance(op, Op)], width, self._lower, slots)
        self._level_copies = list[Signal]()
        self.programs = programs
        self.parts: dict[str, Wipeable] = {}
        self.links: dict[str, Wipeable] = {}
        self.ports: dict[Unit, UnitPort] = {
            unit: UnitPort.of_frames(getattr(self, unit.name)) for unit in _STREAMS
        }
        self._wires = Module()
        self._scoreboard = self._part(
            "schedule", Scoreboard(*(list(each.values()) for each in (programs, *variants)))
        )
        self._starts = dict(zip(programs, self._scoreboard.start, strict=True))
        self._wires.d.comb += [
            self._starts[op].eq(bit) for op, bit in zip(self.commands, self.start, strict=True)
        ]
        self._between_programs: Value | None = None

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, part in self.parts.items():
            m.submodules[name] = part
            m.d.comb += part.wipe.eq(self._local_wipe(m, name))
        running, pending = self._scoreboard.busy, self._between_programs
        self._wires.d.comb += self.busy.eq(running if pending is None else running | pending)
        level = self._local_level("schedule")
        slot = delay(self._wires, self.slot, "slot", reset=True) if self._slots > 1 else None
        Crossbar(self._wires, self._scoreboard, self.ports, level, slot, self._slots).build()
        m.d.sync += [copy.eq(self.level) for copy in self._level_copies]
        m.submodules.links = ResetInserter(self._scoreboard.wipe)(self._wires)
        return m

    def _local_level(self, part: str) -> Signal | None:
        """``level`` a cycle later, from a register that the placer can put beside ``part``."""
        if not self._lower:
            return None
        self._level_copies.append(Signal(self._lower, name=f"{part}_level", attrs={"keep": 1}))
        return self._level_copies[-1]

    def _part(self, name: str, part: _Part) -> _Part:
        self.parts[name] = part
        self.wipe_cycles = max(part.wipe_cycles for part in self.parts.values()) + 1
        return part

    def _link(self, name: str, link: _Part) -> _Part:
        self.links[name] = self._wires.submodules[name] = link
        self._wires.d.comb += link.wipe.eq(self._scoreboard.wipe)
        return link

    def _uses(self, unit: Unit) -> bool:
        return unit in self._scoreboard.units

    def _settings(self, unit: Unit, name: str) -> list[Any]:
        return [end.job[name] for end in self._scoreboard.ends(unit)]

    def _add_scratchpad(self, store: Store) -> None:
        def regions(unit: Unit) -> list[Region]:
            return [end.region for end in self._scoreboard.ends(unit) if end.region]

        sources = (step.source for step in self._scoreboard.steps if step.source)
        readers = {s.unit.name: s.unit for s in sources if s.region and s.region.store == store}
        reads = {name: regions(unit) for name, unit in readers.items()}
        memory = self._part(store.name, Scratchpad(store, regions(store.writer), reads))
        self.ports[store.writer] = UnitPort.of_frames(
            memory.i, job=memory.job, load=memory.load, finished=memory.finished
        )
        for name, reader in memory.readers.items():
            self.ports[readers[name]] = UnitPort.of_frames(
                reader.o, job=reader.job, load=reader.load
            )

    def _tap(self, words: stream.Interface, taker: stream.Interface) -> None:
        """Connect one of the units that take plain words from a stream, each in its turn."""
        m, width = self._wires, len(taker.payload)
        m.d.comb += [
            taker.valid.eq(words.valid),
            taker.payload.eq(Value.cast(words.payload)[:width]),
        ]
        with m.If(taker.ready):
            m.d.comb += words.ready.eq(1)

    def _add_framer(self, unit: Source, words: stream.Interface, width: int = 64) -> None:
        jobs = [end.job for end in self._scoreboard.ends(unit)]
        framer = self._part(unit.name, Framer(jobs, width))
        self._tap(words, framer.i)
        self.ports[unit] = UnitPort.of_frames(framer.o, job=framer.job, load=framer.load)

    def _add_sponge(self, config: HashConfig, width: int = 64) -> None:
        """Only the serial sponge may have another ``width``."""
        functions = dict.fromkeys(self._settings(units.SPONGE_CMD, "function"))
        words = max(self._settings(units.SPONGE_CMD, "words"))
        rounds = config.keccak_rounds_per_cycle
        sponge = (
            gates.Sponge(functions=functions, max_words=words, rounds_per_cycle=rounds)
            if config.keccak_slices == 64
            else SerialSponge(functions=functions, max_words=words, width=width)
        )
        self._part("sponge", sponge)
        self._add_framer(units.SPONGE_OUT, sponge.o, width)
        self._add_sink_in_parts(units.SPONGE_IN, sponge.i)
        self.ports[units.SPONGE_CMD] = UnitPort.of_commands(sponge.cmd)

    def _add_sink_in_parts(self, unit: Sink, port: stream.Interface) -> None:
        """A sink whose frame may come in several steps. Only the ``final`` one's `last` ends it."""
        job = Signal(data.StructLayout({"final": 1}))
        part_ends = Signal()
        self._wires.d.comb += port.p.last.eq(part_ends & job.final)
        self.ports[unit] = UnitPort(
            port=port, data=port.p.data, keep=port.p.keep, last=part_ends, job=job
        )

    def _add_rejection(self, rejection: ImplicitRejection) -> None:
        self._part("verdict", rejection)
        self.ports |= {
            units.CANDIDATES: UnitPort.of_words(rejection.candidates),
            units.DIFFERENCES: UnitPort.of_words(rejection.differences),
            units.CHOSEN: UnitPort.of_frames(rejection.o),
        }
