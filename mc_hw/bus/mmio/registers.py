"""The register map in hardware, which every bus shares."""

from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ...gates.prim.declassify import declassify
from ...gates.prim.logic import delay, gate, or_all, select
from ...kem import KEM
from ...kem.shell.commands import check_core, check_plain_ports
from ...spec.randomness import DEFAULT_MIN_ENTROPY
from ..levels import sets_of
from .controller import CommandController
from .ports import SidePorts
from .register_map import (
    ADDRESS_BITS,
    COMMAND,
    CONTROL,
    COUNTS,
    CYCLES,
    EVENTS,
    IDENTITY,
    IRQ_ENABLE,
    STATUS,
    TOTAL_CYCLES,
    WINDOWS,
    WORD_BITS,
    WORD_BYTES,
    Field,
    Register,
    identity_words,
)

WORD_ADDRESS_BITS = ADDRESS_BITS - exact_log2(WORD_BYTES)


def _bits(word: Value, field: Field) -> Value:
    return word[field.low : field.low + field.bits]


class RegisterFile(wiring.Component):
    """One access at a time: a pulse on ``request``, and two cycles later ``answered`` rises.

    ``address`` counts words, and ``whole`` says that the access is to a whole one. The answer
    stays until ``release``, and is zero otherwise. ``plain`` is its part that is not from a window.
    """

    def __init__(self, core: KEM, ports: SidePorts) -> None:
        self._identities = [list(identity_words(core, ports, level)) for level in sets_of(core)]
        self._windows = ports.windows(core)
        self.station = CommandController(core, ports)
        super().__init__(
            {
                **{name: In(1) for name in ("request", "write", "whole", "release")},
                "address": In(WORD_ADDRESS_BITS),
                "data": In(WORD_BITS),
                **{name: Out(1) for name in ("acting", "answered", "refused", "irq")},
                "answer": Out(WORD_BITS),
                "plain": Out(WORD_BITS),
            }
        )

    def _selects(self, m: Module, access: str, registers: Sequence[Register]) -> Signal:
        """That the access which is acting is of this kind, and to one of ``registers``."""
        hits = or_all(
            self.address[exact_log2(r.words) :] == r.offset // (WORD_BYTES * r.words)
            for r in registers
        )
        wanted = self.request & self.whole & (self.write == (access == "w")) & hits
        name = f"{'writes' if access == 'w' else 'reads'}_{registers[0].name.lower()}"
        self._selectors.append(delay(m, wanted, name, reset=True))
        return self._selectors[-1]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.station = station = self.station
        self._selectors: list[Signal] = []
        m.d.sync += self.acting.eq(self.request)
        m.d.sync += station.written.eq(gate(self.request & self.write, self.data))

        missed, taken = [], []
        for name in self._windows:
            register, window = WINDOWS[name], getattr(station.windows, name)
            selected = self._selects(m, register.access, [register])
            m.d.comb += window.move.eq(selected & window.open)
            missed.append(selected & ~window.open)
            taken += [window.move] * (register.access == "r")

        error = Signal()
        status, enabled, too_early = self._control(m, error)
        plain = self._read(m, status, enabled)
        refused = self.acting & ~or_all(self._selectors)
        with m.If(delay(m, refused | too_early | or_all(missed), "failed", reset=True)):
            m.d.sync += error.eq(1)

        m.d.comb += self.plain.eq(plain)
        with m.If(self.acting):
            m.d.sync += [self.answered.eq(1), self.refused.eq(refused)]
            m.d.sync += self.answer.eq(plain | gate(or_all(taken), station.readable))
        with m.If(self.release):
            m.d.sync += [self.answered.eq(0), self.refused.eq(0), self.answer.eq(0)]
        return m

    def _control(self, m: Module, error: Signal) -> tuple[Value, Value, Value]:
        """Act on writes. Returns STATUS, IRQ_ENABLE, and that a command came too early."""
        station = self.station
        command, control, clear, enable = (
            self._selects(m, "w", [register]) for register in (COMMAND, CONTROL, STATUS, IRQ_ENABLE)
        )
        used = max(field.mask for field in EVENTS).bit_length()
        written = gate(command | control | clear | enable, station.written[:used])
        reason = "what software writes to COMMAND, CONTROL, STATUS and IRQ_ENABLE"
        setting = Cat(declassify(m, bit, reason) for bit in written)
        m.d.comb += [
            station.op.eq(_bits(setting, COMMAND["OP"])),
            station.start.eq(command & ~station.busy),
            station.abort.eq(control & _bits(setting, CONTROL["ABORT"])),
            station.wipe.eq(control & _bits(setting, CONTROL["WIPE"])),
        ]

        done = Signal()
        with m.If(station.start | station.wipe | (clear & _bits(setting, STATUS["DONE"]))):
            m.d.sync += done.eq(0)
        with m.If(station.ends):
            m.d.sync += done.eq(1)
        with m.If(clear & _bits(setting, STATUS["ERROR"])):
            m.d.sync += error.eq(0)
        fields = {"BUSY": station.busy, "DONE": done, "ERROR": error, "RESULT": station.result}
        fields["ALARM"] = getattr(station, "alarm", Const(0))
        fields |= {name.upper(): getattr(station.windows, name).open for name in self._windows}
        status = or_all(value << STATUS[name].low for name, value in fields.items())

        enabled = Signal(used)
        with m.If(enable):
            m.d.sync += enabled.eq(setting & sum(field.mask for field in EVENTS))
        m.d.sync += self.irq.eq((status & enabled).any())
        return status, enabled, command & station.busy

    def _read(self, m: Module, status: Value, enabled: Value) -> Value:
        station = self.station
        identities = station.per_level(self._identities)
        index = delay(m, self.address[: ceil_log2(len(identities.highest))], "index", reset=True)
        identity = identities.now(lambda words: select(index, [Const(n, WORD_BITS) for n in words]))
        # The counts take a cycle of their own, in which they cannot fall.
        counts = [
            getattr(station.windows, name).count if name in self._windows else 0 for name in COUNTS
        ]
        count = select(self.address[: ceil_log2(len(counts))], counts)
        sources = [
            (IDENTITY, identity),
            ([STATUS], status),
            ([IRQ_ENABLE], enabled),
            ([CYCLES], station.cycles),
            ([TOTAL_CYCLES], station.total_cycles),
            (list(COUNTS.values()), delay(m, Cat(count), "count", reset=True)),
        ]
        return or_all(gate(self._selects(m, "r", registers), word) for registers, word in sources)


class FrontEnd(wiring.Component, metaclass=ABCMeta):
    """``core`` behind the register map: ``bus``, ``irq``, and the streams that stay ports."""

    _bus: ClassVar[wiring.Signature]

    def __init__(
        self,
        core: KEM,
        *,
        dma: bool = False,
        secret_ports: bool = False,
        random_port: bool = False,
        entropy_port: bool = False,
        min_entropy: float = DEFAULT_MIN_ENTROPY,
    ) -> None:
        try:
            check_core(core)
            check_plain_ports(core, "a bus")
            ports = SidePorts(
                dma=dma,
                secret_ports=secret_ports,
                random_port=random_port,
                entropy_port=entropy_port,
                min_entropy=min_entropy,
            )
        except (TypeError, ValueError):
            self._MustUse__silence = True  # one error is enough
            raise
        self._core, self._ports = core, ports
        self._registers = RegisterFile(core, ports)
        super().__init__({"bus": In(self._bus), "irq": Out(1), **ports.members(core)})

    @abstractmethod
    def _serve(self, m: Module, registers: RegisterFile) -> None:
        """Turn the bus's transfers into accesses."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = self._registers
        for name, member in self._ports.members(self._core).items():
            ours, inner = getattr(self, name), getattr(registers.station, name)
            if member.is_port:
                m.d.comb += ours.eq(inner)
            else:
                wiring.connect(m, wiring.flipped(ours), inner)
        m.d.comb += self.irq.eq(registers.irq)
        self._serve(m, registers)
        return m
