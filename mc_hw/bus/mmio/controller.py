"""A core with its windows, and the life of a command: start, end, abort and wipe."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, TypeVar

from amaranth import Const, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...gates import RandomGenerator
from ...gates.prim.levels import PerLevel, one_hot
from ...gates.prim.logic import delay, gate, or_all
from ...gates.prim.streams import transfer
from ...gates.prim.wipe import Wipeable
from ...kem import KEM, Op, Status, frame_sizes
from ...kem.shell.ports import INPUTS, OUTPUTS, inputs_of
from ..cycles import CYCLE_BITS, count_cycles
from ..levels import follow_level, sets_of
from .ports import SidePorts
from .register_map import RESULTS, WORD_BITS
from .windows import COUNT_BITS, InputWindow, OutputWindow, RandomWindow, improvised

_T = TypeVar("_T")
_Buffer = TypeVar("_Buffer", bound=Wipeable)

# `move` writes or reads a word, and is for a window that is `open`.
_WINDOW = wiring.Signature({"move": In(1), "open": Out(1), "count": Out(COUNT_BITS)})
_FRAME_OF = {
    Op.ENCAP: "public_key",
    Op.LOAD_KEY: "secret_key",
    Op.DECAP: "ciphertext",
    Op.LOAD_PEER: "public_key",
}


class _Phase(IntEnum):
    SWEEP = 0  # the buffers are being wiped
    WAKE = 1  # the core may still be
    IDLE = 2
    RUN = 3
    HAND_OVER = 4  # the core has finished, and its output waits to be read
    DRAIN = 5  # an aborted command runs to its end unseen


class CommandController(wiring.Component):
    """``start``, ``abort`` and ``wipe`` are pulses, and ``start`` is for when it is not ``busy``.

    ``ends`` is high in the final cycle of ``busy``, except after reset. A core with levels brings
    ``level``, with a bit for each lower one.
    """

    def __init__(self, core: KEM, ports: SidePorts) -> None:
        self._core, self._ports = core, ports
        self._windows, self._streams = ports.windows(core), ports.streams(core)
        super().__init__(
            {
                **{name: In(1) for name in ("start", "abort", "wipe")},
                "op": In(8),
                "busy": Out(1, init=1),
                "ends": Out(1),
                "result": Out(8, init=RESULTS["WIPED"]),
                "cycles": Out(CYCLE_BITS),
                "total_cycles": Out(CYCLE_BITS),
                "written": In(WORD_BITS),
                "readable": Out(WORD_BITS),
                "windows": Out(wiring.Signature({name: Out(_WINDOW) for name in self._windows})),
                **({"level": Out(len(core.levels) - 1)} if core.levels else {}),
                **ports.members(core),
            }
        )

    def per_level(self, values: Iterable[_T]) -> PerLevel[_T]:
        """A value for each level, the highest first."""
        return PerLevel(tuple(values), self.level if self._core.levels else None)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core = self._core
        # The core's reset is its wipe. It comes from one register, as it has far to go.
        restart = Signal(init=1)
        inner = Module()
        inner.submodules.core = core
        inner.d.comb += self.cycles.eq(count_cycles(inner, core))
        chosen = follow_level(inner, core, self.level) if core.levels else None
        m.submodules.kem = ResetInserter(restart)(inner)

        # The frames' buffers are held in their wipe. The cycle after reset starts their sweeps.
        discarding = Signal()
        draining = Signal()
        self._buffers: list[Wipeable] = []
        fault = None
        if core.masked:
            wiring.connect(m, wiring.flipped(self.masks), core.masks)
            fault = core.status.valid & (core.status.payload == Status.FAULT)
        if self._ports.entropy_port:
            wipes = restart if chosen is None else restart | chosen
            wipes = wipes if fault is None else wipes | fault
            self._connect_generator(m, wipes, discarding, draining)
        else:
            self._connect_random(m, discarding, draining)
        if self._ports.secret_ports:
            m.d.comb += self.flush.eq(discarding)
        self._connect_inputs(m, discarding, draining)
        unread = self._connect_outputs(m, discarding)
        self._sequence(m, unread, restart, discarding, draining, level_chosen=chosen, fault=fault)
        m.d.sync += self.total_cycles.eq(self.total_cycles + self.busy)
        with m.If(delay(m, self.start | self.wipe, "began", reset=True)):
            m.d.sync += self.total_cycles.eq(1)
        return m

    def _add(self, m: Module, name: str, buffer: _Buffer) -> _Buffer:
        m.submodules[name] = buffer
        self._buffers.append(buffer)
        return buffer

    def _sequence(
        self,
        m: Module,
        unread: Value,
        restart: Signal,
        discarding: Signal,
        draining: Signal,
        *,
        level_chosen: Signal | None,
        fault: Value | None,
    ) -> None:
        cmd, status = self._core.cmd, self._core.status
        phase = Signal(_Phase)
        asked = Signal()  # by software, unlike the wipe after reset
        wipe_cycles = max((buffer.wipe_cycles for buffer in self._buffers), default=1)
        swept = Signal(range(wipe_cycles + 1))
        m.d.sync += swept.eq(gate(phase == _Phase.SWEEP, swept + 1))
        m.d.sync += cmd.valid.eq(0)
        m.d.comb += status.ready.eq(1)
        settled = delay(m, cmd.ready & ~unread, "settled", reset=True)

        with m.Switch(phase):
            with m.Case(_Phase.SWEEP):
                with m.If(swept == wipe_cycles):
                    m.d.sync += [discarding.eq(0), phase.eq(_Phase.WAKE)]
            with m.Case(_Phase.WAKE, _Phase.HAND_OVER):
                with m.If(settled):
                    m.d.sync += [self.busy.eq(0), phase.eq(_Phase.IDLE)]
                    m.d.comb += self.ends.eq(asked)
            with m.Case(_Phase.RUN):
                with m.If(status.valid):
                    m.d.sync += [self.result.eq(status.payload), phase.eq(_Phase.HAND_OVER)]
            with m.Case(_Phase.DRAIN):
                with m.If(cmd.ready):
                    m.d.sync += [draining.eq(0), phase.eq(_Phase.SWEEP)]
        with m.If(self.start):
            m.d.sync += [cmd.valid.eq(1), cmd.payload.eq(self.op)]
            m.d.sync += [self.busy.eq(1), asked.eq(1), phase.eq(_Phase.RUN)]

        # Half a key, or one made of improvised randomness, must not stay loaded.
        aborts = self.abort & phase.matches(_Phase.RUN, _Phase.HAND_OVER)
        setters = [Op.KEYGEN, Op.LOAD_KEY, *[Op.KEYGEN_AHEAD] * self._core.batch]
        setters += [Op.LOAD_PEER] * self._core.peer_key
        sets_key = delay(m, cmd.p.as_value().matches(*setters), "sets_key")
        zeroizes = cmd.valid & (cmd.payload == Op.ZEROIZE)
        by_command = delay(m, zeroizes, "zeroizing", reset=True)
        m.d.sync += restart.eq(self.wipe | (aborts & sets_key) | zeroizes)
        with m.If(aborts):
            m.d.sync += [discarding.eq(1), draining.eq(1), phase.eq(_Phase.DRAIN)]
            m.d.sync += [self.result.eq(RESULTS["ABORTED"]), self.busy.eq(1)]
            m.d.comb += self.ends.eq(0)
        if level_chosen is not None:
            # The core wipes itself, since a reset would undo the choice. The buffers do as it does.
            with m.If(level_chosen):
                m.d.sync += [discarding.eq(1), draining.eq(0), phase.eq(_Phase.SWEEP)]
                m.d.sync += self.result.eq(RESULTS["OK"])
        if fault is not None:
            # The core has wiped itself, and the buffers follow. Not even an abort hides that.
            with m.If(self.start):
                m.d.sync += self.result.eq(RESULTS["OK"])
            with m.If(fault):
                m.d.sync += [discarding.eq(1), draining.eq(0), phase.eq(_Phase.SWEEP)]
                m.d.sync += self.result.eq(RESULTS["FAULT"])
        with m.If(self.wipe):
            m.d.sync += [discarding.eq(1), asked.eq(1), self.busy.eq(1)]
            m.d.comb += self.ends.eq(0)
        with m.If(restart):
            m.d.sync += [discarding.eq(1), draining.eq(0), swept.eq(0), phase.eq(_Phase.SWEEP)]
            m.d.sync += [self.busy.eq(1), cmd.payload.eq(Op.NONE)]
            m.d.sync += self.result.eq(gate(~by_command, RESULTS["WIPED"]))
            m.d.comb += self.ends.eq(0)

    def _show(self, m: Module, buffer: Any, names: list[str]) -> Value:
        """Let these windows share a buffer. Returns that one of them moves a word."""
        windows = [getattr(self.windows, name) for name in names]
        for window, is_open in zip(windows, buffer.open, strict=True):
            m.d.comb += [window.open.eq(is_open), window.count.eq(gate(is_open, buffer.count))]
        return or_all(window.move for window in windows)

    def _connect_random(self, m: Module, discarding: Signal, draining: Signal) -> None:
        if "random" not in self._windows:
            wiring.connect(m, wiring.flipped(self.random), self._core.random)
            return
        buffer = self._add(m, "random", RandomWindow())
        wiring.connect(m, buffer.o, self._core.random)
        m.d.comb += [
            buffer.wipe.eq(discarding & ~draining),
            buffer.improvise.eq(draining),
            buffer.word.eq(self.written),
            buffer.write.eq(self._show(m, buffer, ["random"])),
        ]

    def _connect_generator(
        self, m: Module, wipes: Value, discarding: Signal, draining: Signal
    ) -> None:
        """An abort that keeps the key neither waits for it nor wipes it."""
        generator = self._add(m, "generator", RandomGenerator(min_entropy=self._ports.min_entropy))
        wiring.connect(m, wiring.flipped(self.entropy), generator.entropy)
        wiring.connect(m, generator.random, random := self._core.random)
        turn, filler = improvised(len(random.payload))
        m.d.sync += turn.eq(gate(draining, turn + random.ready))
        with m.If(draining):
            m.d.comb += [random.valid.eq(1), random.payload.eq(filler)]
        forgetting = Signal()
        m.d.sync += forgetting.eq(wipes | generator.wipe)
        m.d.comb += [generator.wipe.eq(forgetting & discarding), self.alarm.eq(generator.alarm)]

    def _frame_sizes(self, op: Op) -> list[int]:
        """The bytes that a command takes at each level, or just once if that is always the same."""
        core, kind = self._core, _FRAME_OF[op]
        sizes = [getattr(frame_sizes(p, core.key_format), kind) for p in sets_of(core).values()]
        return sizes if len(set(sizes)) > 1 else sizes[:1]

    def _starts(self, op: Op, sizes: int) -> Iterable[Value]:
        """That the core takes this command, for each size of its frame."""
        cmd = self._core.cmd
        start = transfer(cmd) & (cmd.payload == op)
        return [start] if sizes == 1 else [start & bit for bit in one_hot(self.level)]

    def _connect_inputs(self, m: Module, discarding: Signal, draining: Signal) -> None:
        core = self._core
        input_of = inputs_of(core._commands)
        takers = [op for op, name in input_of.items() if name in self._windows]
        sizes = {op: self._frame_sizes(op) for op in takers if op in core._commands}
        frames = [(input_of[op], size) for op in sizes for size in sizes[op]]
        widths = {name: len(getattr(core, name).p.data) for name, _ in frames}
        sources = {name: getattr(self, name) for name in INPUTS if name in self._streams}
        if frames:
            buffer = self._add(m, "inputs", InputWindow(widths, frames))
            sources |= {name: getattr(buffer, name) for name in widths}
            starts = (start for op in sizes for start in self._starts(op, len(sizes[op])))
            for bit, start in zip(buffer.start, starts, strict=True):
                m.d.sync += bit.eq(start)
            m.d.comb += [
                buffer.wipe.eq(discarding),
                buffer.word.eq(self.written),
                buffer.write.eq(self._show(m, buffer, list(widths))),
            ]

        for name in INPUTS:
            port, source = getattr(core, name), sources.get(name)
            if source is not None:
                m.d.comb += [port.valid.eq(source.valid), port.payload.eq(source.payload)]
                m.d.comb += source.ready.eq(port.ready & ~discarding)
            # The core wants a frame even for a command that it lacks; software need not send one.
            lacked = [op for op in takers if input_of[op] == name and op not in sizes]
            skips = delay(m, or_all(core.cmd.payload == op for op in lacked), f"skips_{name}")
            with m.If(draining | skips):
                m.d.comb += [port.valid.eq(1), port.p.last.eq(1)]

    def _connect_outputs(self, m: Module, discarding: Signal) -> Value:
        """Returns that words are still to be read."""
        core, unread, paths = self._core, Const(0), []
        if widths := {n: len(getattr(core, n).p.data) for n in OUTPUTS if n in self._windows}:
            buffer = self._add(m, "outputs", OutputWindow(widths))
            paths += [(getattr(core, n), getattr(core, n).p, getattr(buffer, n)) for n in widths]
            unread = buffer.count != 0
            m.d.comb += [
                buffer.wipe.eq(discarding),
                buffer.read.eq(self._show(m, buffer, list(widths))),
                self.readable.eq(buffer.word),
            ]
        # Unlike a window, a port must show no data while it is not valid.
        for name in (name for name in OUTPUTS if name in self._streams):
            source = getattr(core, name)
            paths.append((source, gate(~discarding, source.p.as_value()), getattr(self, name)))
        for source, payload, sink in paths:
            m.d.comb += [sink.valid.eq(source.valid & ~discarding), sink.payload.eq(payload)]
            m.d.comb += source.ready.eq(sink.ready | discarding)
        return unread
