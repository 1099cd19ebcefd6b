"""The crossbar: the links between units that the programs' steps need, and no others."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import Layout, View

from ...gates.prim.levels import PerLevel
from ...gates.prim.logic import gate, or_all, select
from ...gates.prim.resize import resizer
from ...gates.prim.streams import drive, frame_stream, transfer
from .microcode import Step
from .scoreboard import Scoreboard
from .units import Command, Unit


@dataclass(frozen=True, kw_only=True)
class UnitPort:
    """The signals by which the crossbar reaches a unit.

    ``data``, ``keep`` and ``last`` are the parts of ``port``'s payload; a sink may do without the
    last two. ``job`` shows the active step's settings and ``load`` marks its first cycle. A sink
    that needs time after its last word says when it is ``finished``. A command without a ``port``
    starts on ``load``. ``data`` fills the low bits of a word of ``word_bits``, or of whole bytes.
    """

    port: stream.Interface | None = None
    data: Value | None = None
    keep: Value | None = None
    last: Value | None = None
    job: View | None = None
    load: Value | None = None
    finished: Value | None = None
    word_bits: int | None = None

    @classmethod
    def of_frames(cls, port: stream.Interface, **others: Any) -> "UnitPort":
        return cls(port=port, data=port.p.data, keep=port.p.keep, last=port.p.last, **others)

    @classmethod
    def of_words(cls, port: stream.Interface, **others: Any) -> "UnitPort":
        """A sink that takes plain words."""
        return cls(port=port, data=port.payload, **others)

    @classmethod
    def of_vectors(cls, port: stream.Interface, **others: Any) -> "UnitPort":
        """A stream of numbers, each in the payload's first field, with ``last``."""
        first = next(iter(port.payload.shape().members))
        return cls(port=port, data=port.p[first], last=port.p.last, **others)

    @classmethod
    def of_commands(cls, port: stream.Interface) -> "UnitPort":
        return cls(port=port, job=port.payload if isinstance(port.payload, View) else None)

    @property
    def width(self) -> int:
        """Bits in a word of its frames."""
        assert self.data is not None
        return self.word_bits or len(self.data) + -len(self.data) % 8


class Crossbar:
    """Adds to ``m`` the logic that connects ``ports`` while ``scoreboard``'s steps are active.

    ``level`` and ``slot`` choose among the scoreboard's variants: ``slots`` for each level in turn.
    """

    def __init__(
        self,
        m: Module,
        scoreboard: Scoreboard,
        ports: Mapping[Unit, UnitPort],
        level: Value | None = None,
        slot: Value | None = None,
        slots: int = 1,
    ) -> None:
        for unit in scoreboard.units:
            _check_fit(unit, ports[unit])
        self._m, self._scoreboard, self._ports = m, scoreboard, ports
        starts = range(0, len(scoreboard.variants), slots)
        self._steps = PerLevel(tuple(scoreboard.variants[n : n + slots] for n in starts), level)
        self._slot = slot
        self._takers: dict[Unit, list[Value]] = {}

    def build(self) -> None:
        m, scoreboard = self._m, self._scoreboard
        for unit, load, finished in zip(
            scoreboard.units, scoreboard.load, scoreboard.finished, strict=True
        ):
            port = self._ports[unit]
            if port.job is not None:
                m.d.comb += port.job.eq(self._job(unit, port.job.shape()))
            if port.load is not None:
                m.d.comb += port.load.eq(load)
            steps = [step for step in scoreboard.steps if step.sink.unit == unit]
            if steps:
                done = self._command(unit) if port.data is None else self._feed(unit, steps)
                m.d.comb += finished.eq(done if port.finished is None else port.finished)
        for unit, takers in self._takers.items():
            m.d.comb += self._stream(unit).ready.eq(or_all(takers))

    def _stream(self, unit: Unit) -> stream.Interface:
        return self._ports[unit].port

    def _load(self, unit: Unit) -> Value:
        return self._scoreboard.load[self._scoreboard.units.index(unit)]

    def _job(self, unit: Unit, layout: Layout) -> Value:
        def setting(step: Step) -> int:
            return sum(layout.const(end.job).as_bits() for end in step.ends if end.unit == unit)

        def steps_with(bit: int, slots: list[list[int]]) -> int | Value:
            """A mask of the steps whose job has this bit."""
            masks = [sum((job >> bit & 1) << n for n, job in enumerate(jobs)) for jobs in slots]
            return masks[0] if len(set(masks)) == 1 else select(self._slot, masks)

        settings = self._steps.map(lambda slots: [list(map(setting, steps)) for steps in slots])
        return Cat(
            (self._scoreboard.active & settings.now(partial(steps_with, bit))).any()
            for bit in range(layout.size)
        )

    def _command(self, unit: Unit) -> Value:
        port = self._stream(unit)
        if port is None:
            return self._load(unit)
        self._m.d.comb += port.valid.eq(self._scoreboard.during(lambda s: s.sink.unit == unit))
        return transfer(port)

    def _feed(self, unit: Unit, steps: list[Step]) -> Value:
        """Connect a sink to its sources, through a register. Returns that a frame has ended."""
        m, sink, port = self._m, self._ports[unit], self._stream(unit)
        sources = {step.source.unit for step in steps if step.source is not None}
        links = [self._link(source, unit) for source in sorted(sources, key=attrgetter("name"))]
        frames = frame_stream(sink.width).create(path=(unit.name,))
        advance = drive(
            m,
            frames,
            or_all(link.valid for link in links),
            or_all(gate(link.valid, link.payload) for link in links),
        )
        m.d.comb += [link.ready.eq(advance) for link in links]
        m.d.comb += [port.valid.eq(frames.valid), frames.ready.eq(port.ready)]
        for part in ("data", "keep", "last"):
            if getattr(sink, part) is not None:
                m.d.comb += getattr(sink, part).eq(frames.p[part])
        return transfer(frames) & frames.p.last

    def _link(self, giver: Unit, taker: Unit) -> stream.Interface:
        """One frame from a source, in the sink's width, for each step between the two."""
        m, source, sink = self._m, self._ports[giver], self._ports[taker]
        name = f"{giver.name}_to_{taker.name}"
        link = frame_stream(source.width).create(path=(name,))

        def connects(step: Step) -> bool:
            return step.units == {giver, taker}

        # The link closes behind `last`: the source may have the next step's frame ready.
        is_open = Signal(name=f"{name}_open")
        with m.If(self._load(taker)):
            m.d.sync += is_open.eq(self._scoreboard.during(connects))
        with m.Elif(transfer(link) & link.p.last):
            m.d.sync += is_open.eq(0)
        m.d.comb += [
            link.valid.eq(is_open & self._stream(giver).valid),
            link.p.data.eq(source.data),
            link.p.keep.eq(Const(-1) if source.keep is None else source.keep),
            link.p.last.eq(source.last),
        ]
        self._takers.setdefault(giver, []).append(is_open & link.ready)
        if source.width == sink.width:
            return link
        m.submodules[name] = resize = resizer(source.width, sink.width)
        m.d.comb += resize.wipe.eq(self._scoreboard.wipe)
        wiring.connect(m, link, resize.i)
        return resize.o


def _check_fit(unit: Unit, port: UnitPort) -> None:
    fields = () if port.job is None else tuple(port.job.shape().members)
    if fields != unit.job:
        raise TypeError(f"{unit.name} is declared with the job {unit.job}, but built with {fields}")
    if isinstance(unit, Command) != (port.data is None):
        raise TypeError(f"{unit.name} must have data unless it is a command, and then none")
