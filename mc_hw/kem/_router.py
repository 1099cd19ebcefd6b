"""The links between units that a schedule's steps need, and no others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import Layout, View

from ..gates._logic import gate, or_all
from ..gates._resize import resizer
from ..gates._streams import drive, frame_stream, transfer
from ._schedule import Schedule, Step


@dataclass(frozen=True, kw_only=True)
class Unit:
    """A source or a sink, as the router sees it.

    ``data``, ``keep`` and ``last`` are the parts of ``port``'s payload; a sink may do without the
    last two. ``job`` shows the active step's settings and ``load`` marks its first cycle. A sink
    that needs time after its last word says when it is ``finished``. One without a ``port`` starts
    on ``load``. ``data`` fills the low bits of a word of ``word_bits``, or else of whole bytes.
    """

    port: Any = None
    data: Value | None = None
    keep: Value | None = None
    last: Value | None = None
    job: View | None = None
    load: Value | None = None
    finished: Value | None = None
    word_bits: int | None = None

    @classmethod
    def of_frames(cls, port: Any, **others: Any) -> "Unit":
        return cls(port=port, data=port.p.data, keep=port.p.keep, last=port.p.last, **others)

    @classmethod
    def of_words(cls, port: Any, **others: Any) -> "Unit":
        """A sink that takes plain words."""
        return cls(port=port, data=port.payload, **others)

    @classmethod
    def of_vectors(cls, port: Any, **others: Any) -> "Unit":
        """A stream of numbers, each in the payload's first field, with ``last``."""
        first = next(iter(port.payload.shape().members))
        return cls(port=port, data=port.p[first], last=port.p.last, **others)

    @classmethod
    def of_commands(cls, port: Any) -> "Unit":
        return cls(port=port, job=port.payload if isinstance(port.payload, View) else None)

    @property
    def width(self) -> int:
        """Bits in a word of its frames."""
        assert self.data is not None
        return self.word_bits or len(self.data) + -len(self.data) % 8


class Router:
    """Adds to ``m`` the logic that connects ``units`` while ``schedule``'s steps are active."""

    def __init__(self, m: Module, schedule: Schedule, units: Mapping[str, Unit]) -> None:
        self._m, self._schedule, self._units = m, schedule, units
        self._takers: dict[str, list[Value]] = {}

    def build(self) -> None:
        m, schedule = self._m, self._schedule
        for name, load, finished in zip(
            schedule.units, schedule.load, schedule.finished, strict=True
        ):
            unit = self._units[name]
            if unit.job is not None:
                m.d.comb += unit.job.eq(self._job(name, unit.job.shape()))
            if unit.load is not None:
                m.d.comb += unit.load.eq(load)
            steps = [step for step in schedule.steps if step.sink.unit == name]
            if steps:
                done = self._command(name) if unit.data is None else self._feed(name, steps)
                m.d.comb += finished.eq(done if unit.finished is None else unit.finished)
        for name, takers in self._takers.items():
            m.d.comb += self._units[name].port.ready.eq(or_all(takers))

    def _job(self, name: str, layout: Layout) -> Value:
        def setting(step: Step) -> int:
            return sum(layout.const(end.job).as_bits() for end in step.ends if end.unit == name)

        settings = {id(step): setting(step) for step in self._schedule.steps}
        return Cat(
            self._schedule.during(lambda step, b=bit: settings[id(step)] >> b & 1)  # type: ignore[misc]
            for bit in range(layout.size)
        )

    def _command(self, name: str) -> Value:
        port = self._units[name].port
        if port is None:
            return self._schedule.load[self._schedule.units.index(name)]
        self._m.d.comb += port.valid.eq(self._schedule.during(lambda step: step.sink.unit == name))
        return transfer(port)

    def _feed(self, name: str, steps: list[Step]) -> Value:
        """Connect a sink to its sources, through a register. Returns that a frame has ended."""
        m, sink = self._m, self._units[name]
        sources = sorted({step.source.unit for step in steps if step.source is not None})
        links = [self._link(source, name) for source in sources]
        frames = frame_stream(sink.width).create(path=(name,))
        advance = drive(
            m,
            frames,
            or_all(link.valid for link in links),
            or_all(gate(link.valid, link.payload) for link in links),
        )
        m.d.comb += [link.ready.eq(advance) for link in links]
        m.d.comb += [sink.port.valid.eq(frames.valid), frames.ready.eq(sink.port.ready)]
        for part in ("data", "keep", "last"):
            if getattr(sink, part) is not None:
                m.d.comb += getattr(sink, part).eq(frames.p[part])
        return transfer(frames) & frames.p.last

    def _link(self, source_name: str, sink_name: str) -> stream.Interface:
        """One frame from a source, in the sink's width, for each step between the two."""
        m, source, sink = self._m, self._units[source_name], self._units[sink_name]
        name = f"{source_name}_to_{sink_name}"
        link = frame_stream(source.width).create(path=(name,))

        def connects(step: Step) -> bool:
            return [end.unit for end in step.ends] == [source_name, sink_name]

        # The link closes behind `last`: the source may have the next step's frame ready.
        is_open = Signal(name=f"{name}_open")
        load = self._schedule.load[self._schedule.units.index(sink_name)]
        with m.If(load):
            m.d.sync += is_open.eq(self._schedule.during(connects))
        with m.Elif(transfer(link) & link.p.last):
            m.d.sync += is_open.eq(0)
        m.d.comb += [
            link.valid.eq(is_open & source.port.valid),
            link.p.data.eq(source.data),
            link.p.keep.eq(Const(-1) if source.keep is None else source.keep),
            link.p.last.eq(source.last),
        ]
        self._takers.setdefault(source_name, []).append(is_open & link.ready)
        if source.width == sink.width:
            return link
        m.submodules[name] = resize = resizer(source.width, sink.width)
        m.d.comb += resize.wipe.eq(self._schedule.wipe)
        wiring.connect(m, link, resize.i)
        return resize.o
