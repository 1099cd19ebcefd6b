"""What every core shares: commands, framing, statuses and the wipe."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from typing import Any, TypeVar

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice, check_type
from ...gates.prim.levels import PerLevel, one_hot
from ...gates.prim.logic import delay, gate, or_all, select
from ...gates.prim.streams import HalfRateBuffer, SkidBuffer, kept_bytes, transfer
from ...spec import FrameSizes
from ...spec.catalog import Parameters
from .framing import Frame, FrameCheck
from .ports import (
    INPUT_OF,
    INPUTS,
    KEM_OPS,
    LEVEL_OPS,
    LIKE,
    OUTPUTS,
    SLOT_OPS,
    KEMSignature,
    Op,
    Status,
    commands_of,
    data_members,
    inputs_of,
)

_Config = TypeVar("_Config")


class Engine(wiring.Component):
    """A scheme's datapath, as the shell sees it.

    ``start`` has a bit for each of ``commands``. ``busy`` rises in the next cycle and falls when
    all frames have been taken and given. Input frames always have the right size. ``wipe``, held
    for ``wipe_cycles``, resets the engine and erases all that it holds. An engine with ``lower``
    levels has a ``level`` with a bit for each, which changes only as a wipe begins. One with
    several key ``slots`` has a ``slot``, which changes only while it rests.
    """

    wipe_cycles: int

    def __init__(self, commands: Iterable[Op], width: int, lower: int = 0, slots: int = 1) -> None:
        self.commands = tuple(commands)
        control = {"start": In(len(self.commands)), "busy": Out(1), "wipe": In(1)}
        control |= {"level": In(lower)} if lower else {}
        control |= {"slot": In(range(slots))} if slots > 1 else {}
        super().__init__({**control, **data_members(width)})

    def _local_wipe(self, m: Module, part: str) -> Signal:
        """``wipe`` a cycle later, from a register that the placer can put beside ``part``.

        It is low for a cycle after reset, which starts the counters that sweep the memories.
        """
        copy = Signal(name=f"{part}_wipe", attrs={"keep": 1})
        m.d.sync += copy.eq(self.wipe)
        return copy


def choose_profile(profile: object, profiles: Mapping[str, _Config], *others: str) -> _Config:
    """The config that ``profile`` names, or is. The caller has seen to the ``others``."""
    kind = type(profiles["fast"])
    if isinstance(profile, kind):
        return profile
    if isinstance(profile, str) and profile in profiles:
        return profiles[profile]
    names = ", ".join(map(repr, [*profiles, *others]))
    raise ValueError(f"profile must be {names} or an instance of {kind.__name__}, not {profile!r}")


def _chosen_ops(ops: Iterable[Op]) -> frozenset[Op]:
    if isinstance(ops, str | Op) or not isinstance(ops, Iterable):
        raise TypeError(f"ops must be a set of Op.KEYGEN, Op.ENCAP and Op.DECAP, not {ops!r}")
    chosen = list(ops)
    if not chosen or any(op not in KEM_OPS for op in chosen):
        raise ValueError(
            f"ops must be a non-empty subset of Op.KEYGEN, Op.ENCAP and Op.DECAP, not {ops!r}"
        )
    return frozenset(chosen)


class KEM(wiring.Component, metaclass=ABCMeta):
    """The type of all cores; not for subclassing. Its attributes tell how one was built."""

    def __init__(
        self,
        params: Parameters,
        *,
        ops: Iterable[Op],
        width: int,
        export_key: bool,
        masked: bool = False,
        secret_shares: int = 1,
    ) -> None:
        self._params, self._ops, self._export_key = params, _chosen_ops(ops), export_key
        check_choice("export_key", export_key, (True, False))
        super().__init__(KEMSignature(width, masked=masked, secret_shares=secret_shares))

    @property
    def params(self) -> Parameters:
        return self._params

    @property
    def sizes(self) -> FrameSizes:
        return self._params.sizes

    @property
    def ops(self) -> frozenset[Op]:
        return self._ops

    @property
    def width(self) -> int:
        return self.signature.width

    @property
    def export_key(self) -> bool:
        return self._export_key

    @property
    def masked(self) -> bool:
        return self.signature.masked

    @property
    def secret_shares(self) -> int:
        return self.signature.secret_shares

    @property
    def key_format(self) -> str:
        return "standard"

    @property
    def levels(self) -> tuple[int, ...]:
        """Those that a command may choose, from the lowest up. Most cores have none."""
        return ()

    @property
    def key_slots(self) -> int:
        """Those that a command may choose. Most cores have none, and hold one key."""
        return 0

    @property
    def peer_key(self) -> bool:
        return False

    @property
    def batch(self) -> bool:
        return False

    def _arguments(self) -> str:
        ops = ", ".join(f"Op.{op.name}" for op in KEM_OPS if op in self.ops)
        levels = f", levels={self.levels}" if self.levels else ""
        slots = f", key_slots={self.key_slots}" if self.key_slots else ""
        return f"ops={{{ops}}}, width={self.width}, export_key={self.export_key}{levels}{slots}"

    @property
    def _known_commands(self) -> list[Op]:
        return [*self._commands, *self._wiping_commands, *SLOT_OPS[: self.key_slots]]

    @property
    def _wiping_commands(self) -> list[Op]:
        """ZEROIZE, and those that choose a level, from the highest down."""
        return [Op.ZEROIZE, *(LEVEL_OPS[level] for level in reversed(self.levels))]

    @property
    def _commands(self) -> list[Op]:
        """What the engine runs."""
        return commands_of(self._ops, peer_key=self.peer_key, batch=self.batch)

    @abstractmethod
    def _engine(self) -> Engine: ...

    @abstractmethod
    def _input_frames(self) -> Mapping[Op, Frame | PerLevel[Frame]]: ...

    def _output_buffer(self, shape: ShapeLike) -> SkidBuffer | HalfRateBuffer:
        return SkidBuffer(shape)

    def _outputs(self, op: Op) -> tuple[str, ...]:
        return {
            Op.KEYGEN: ("public_out", "secret_out") if self._export_key else ("public_out",),
            Op.ENCAP: ("public_out", "shared_out"),
            Op.DECAP: ("shared_out",),
        }.get(LIKE.get(op, op), ())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.engine = engine = self._engine()
        wiring.connect(m, wiring.flipped(self.random), engine.random)
        wiping = Signal(init=1)
        m.d.comb += engine.wipe.eq(wiping)

        # One cycle after its transfer, a command is a pulse on `issued`.
        key_loaded = Signal(max(1, self.key_slots))
        supported = Signal()
        no_key = Signal()
        accepted = transfer(self.cmd)
        known = {Op.NONE, *KEM_OPS, *INPUT_OF, *self._wiping_commands, *self._commands}
        issued = {
            op: delay(m, accepted & (self.cmd.p == op), op.name.lower(), reset=True)
            for op in Op
            if op in known
        }
        slot = self._choose_slot(m, engine, issued[Op.ZEROIZE])
        with m.If(accepted):
            m.d.sync += [
                supported.eq(self.cmd.p.as_value().matches(*self._known_commands)),
                no_key.eq((self.cmd.p == Op.DECAP) & ~select(slot, list(key_loaded))),
            ]
        runs = {op: issued[op] & ~no_key for op in engine.commands}
        starts = runs | ({Op.KEYGEN: self._draws_own_seed(m, runs)} if self.batch else {})
        m.d.comb += engine.start.eq(Cat(starts.values()))

        checks = [self._check_input(m, engine, name, issued, runs) for name in INPUTS]
        receiving = delay(m, or_all(check.busy for check in checks), "receiving", reset=True)
        bad_length = or_all(check.bad_length for check in checks)
        bad_padding = or_all(check.bad_padding for check in checks)
        sending = self._send_outputs(
            m, engine, runs, hold=receiving, discard=bad_length | bad_padding
        )

        if Op.DECAP in self._ops:
            loading = Signal()
            loaders = (Op.KEYGEN, Op.LOAD_KEY, Op.KEYGEN_AHEAD)
            with m.If(or_all(runs[op] for op in loaders if op in runs)):
                m.d.sync += loading.eq(1)
            with m.If(loading & self.status.valid):
                m.d.sync += loading.eq(0)
                loaded = key_loaded.bit_select(slot, 1) if len(slot) else key_loaded
                m.d.sync += loaded.eq(~bad_length)
            with m.If(wiping):
                m.d.sync += key_loaded.eq(0)

        if self.peer_key:
            stored = self._peer_stored(m, runs[Op.LOAD_PEER], bad_length | bad_padding, wiping)
            with m.If(accepted & (self.cmd.p == Op.ENCAP_PEER)):
                m.d.sync += no_key.eq(~stored)

        timer = Signal(range(engine.wipe_cycles + 1))
        m.d.sync += timer.eq(gate(wiping, timer + 1))
        with m.If(timer == engine.wipe_cycles):
            m.d.sync += wiping.eq(0)
        with m.If(reduce(or_, (issued[op] for op in self._wiping_commands))):
            m.d.sync += wiping.eq(1)
            if lower := self._wiping_commands[2:]:
                m.d.sync += engine.level.eq(Cat(issued[op] for op in lower))

        with m.FSM():
            with m.State("reset"):
                with m.If(~wiping):
                    m.d.sync += self.cmd.ready.eq(1)
                    m.next = "idle"
            with m.State("idle"):
                with m.If(self.cmd.valid):
                    m.d.sync += self.cmd.ready.eq(0)
                    m.next = "issue"
            with m.State("issue"):
                m.next = "settle"
            with m.State("settle"):
                m.next = "work"
            with m.State("work"):
                with m.If(~(engine.busy | receiving | sending | wiping)):
                    m.d.sync += self.status.valid.eq(1)
                    with m.If(~supported):
                        m.d.sync += self.status.p.eq(Status.UNSUPPORTED)
                    with m.Elif(no_key):
                        m.d.sync += self.status.p.eq(Status.NO_KEY)
                    with m.Elif(bad_length):
                        m.d.sync += self.status.p.eq(Status.BAD_LENGTH)
                    with m.Elif(bad_padding):
                        m.d.sync += self.status.p.eq(Status.BAD_PADDING)
                    m.next = "report"
            with m.State("report"):
                with m.If(self.status.ready):
                    m.d.sync += [self.status.valid.eq(0), self.status.p.eq(Status.OK)]
                    m.d.sync += self.cmd.ready.eq(1)
                    m.next = "idle"
        return m

    def _choose_slot(self, m: Module, engine: Engine, zeroizes: Value) -> Value:
        if self.key_slots < 2:
            return Const(0, 0)
        code = self.cmd.p.as_value()
        with m.If(transfer(self.cmd) & code.matches(*SLOT_OPS[: self.key_slots])):
            m.d.sync += engine.slot.eq(code)  # its low bits
        with m.If(zeroizes):
            m.d.sync += engine.slot.eq(0)
        return engine.slot

    def _draws_own_seed(self, m: Module, runs: Mapping[Op, Value]) -> Value:
        """KEYGEN's program runs for that command, and for KEYGEN_AHEAD if no seed is pending."""
        pending = Signal(name="seed_pending")
        with m.If(runs[Op.KEYGEN_AHEAD]):
            m.d.sync += pending.eq(1)
        with m.If(transfer(self.cmd) & (self.cmd.p != Op.KEYGEN_AHEAD)):
            m.d.sync += pending.eq(0)
        return runs[Op.KEYGEN] | (runs[Op.KEYGEN_AHEAD] & ~pending)

    def _peer_stored(self, m: Module, begins: Value, flawed: Value, wiping: Value) -> Value:
        storing, stored = Signal(name="storing_peer"), Signal(name="peer_stored")
        with m.If(begins):
            m.d.sync += storing.eq(1)
        with m.If(storing & self.status.valid):
            m.d.sync += [storing.eq(0), stored.eq(~flawed)]
        with m.If(wiping):
            m.d.sync += stored.eq(0)
        return stored

    def _check_input(
        self,
        m: Module,
        engine: Engine,
        name: str,
        issued: Mapping[Op, Value],
        runs: Mapping[Op, Value],
    ) -> FrameCheck:
        port = getattr(self, name)
        consumers = [op for op, stream in inputs_of(runs).items() if stream == name]
        frames, starts = list[Frame](), []
        if Op.LOAD_PEER in runs:  # the same frame, so one check serves both
            runs = {**runs, Op.ENCAP: runs[Op.ENCAP] | runs[Op.LOAD_PEER]}
        for op in (op for op in consumers if op in runs and op in INPUT_OF):
            sizes = PerLevel.of(self._input_frames()[op]).values
            frames += sizes
            starts.append(runs[op] if len(sizes) == 1 else gate(runs[op], one_hot(engine.level)))
        m.submodules[name] = check = FrameCheck(len(port.p.data), frames)
        wiring.connect(m, wiring.flipped(port), check.i)
        wiring.connect(m, check.o, getattr(engine, name))
        m.d.comb += [
            check.wipe.eq(engine.wipe),
            check.start.eq(Cat(starts)),
            check.skip.eq(or_all(issued[op] for op in consumers)),
            check.clear.eq(self.cmd.ready),
        ]
        return check

    def _send_outputs(
        self, m: Module, engine: Engine, runs: Mapping[Op, Value], *, hold: Value, discard: Value
    ) -> Value:
        """Let the engine's frames out, one after the other. Returns that one is still owed."""
        owed: list[Value] = []
        for name in OUTPUTS:
            givers = [runs[op] for op in runs if name in self._outputs(op)]
            if not givers:
                continue
            port: Any = getattr(self, name)
            source: Any = getattr(engine, name)
            m.submodules[name] = buffer = self._output_buffer(port.payload.shape())
            wiring.connect(m, buffer.o, wiring.flipped(port))

            due = Signal(name=f"{name}_due")
            passing, dropping = Signal(name=f"{name}_passing"), Signal(name=f"{name}_dropping")
            m.d.comb += [
                buffer.wipe.eq(engine.wipe),
                buffer.i.valid.eq(source.valid & passing),
                buffer.i.p.data.eq(kept_bytes(source.p.data, source.p.keep)),
                buffer.i.p.keep.eq(source.p.keep),
                buffer.i.p.last.eq(source.p.last),
                source.ready.eq((passing & buffer.i.ready) | dropping),
            ]
            with m.If(or_all(givers)):
                m.d.sync += due.eq(1)
            with m.If(delay(m, due, f"{name}_checked", reset=True) & due & ~hold & ~or_all(owed)):
                m.d.sync += [due.eq(0), passing.eq(~discard), dropping.eq(discard)]
            with m.If(transfer(source) & source.p.last):
                m.d.sync += [passing.eq(0), dropping.eq(0)]
            owed.append(due | passing | dropping | port.valid)
        return or_all(owed)


def check_core(core: object) -> None:
    check_type("core", core, KEM, "an HQC or a McEliece")


def check_plain_ports(core: KEM, carrier: str) -> None:
    """Shares that took turns on one wire would show the secret in its toggles."""
    if core.secret_shares != 1:
        raise ValueError(
            "secret_shares=2 needs the core's own streams: "
            f"{carrier} would carry both shares on the same wires"
        )
