"""The rules of the ports."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from amaranth import Cat, Fragment, Module, Mux, Signal, Value

from mc_hw.gates.prim.levels import PerLevel
from mc_hw.gates.prim.logic import ceil_div, gate, or_all
from mc_hw.gates.prim.streams import SkidBuffer, transfer
from mc_hw.kem import KEM, Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.commands import Engine
from mc_hw.kem.shell.framing import FrameCheck
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters, McElieceParameters
from mc_hw.spec.catalog import Parameters
from mc_hw.spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme, scheme_of

from ..harness import Harness, Scope
from ..proof import Induction, Proof, Reachability
from .cores import MakeCore
from .toys import toy_of

_INPUTS = ("public_in", "secret_in")
_OUTPUTS = ("public_out", "secret_out", "shared_out")


class _AnyEngine(Engine):
    """Stands for every engine: the solver drives its outputs."""

    def elaborate(self, platform: object) -> Module:
        return Module()


def _open_shell(h: Harness, core: KEM, wipe_cycles: int | None) -> tuple[Engine, Scope]:
    real = core._engine()
    Fragment.get(real, None)  # or Amaranth warns that it was never used
    engine = _AnyEngine(real.commands, core.width)
    engine.wipe_cycles = wipe_cycles or real.wipe_cycles
    core._engine = lambda: engine  # type: ignore[method-assign]
    _, scope = h.add(core)
    h.free(h.reset, engine.busy, core.cmd.valid, core.cmd.payload, core.status.ready)
    for name in ("random", *_INPUTS):
        h.free(getattr(core, name).valid, getattr(core, name).payload, getattr(engine, name).ready)
    for name in _OUTPUTS:
        h.free(
            getattr(engine, name).valid, getattr(engine, name).payload, getattr(core, name).ready
        )
    return engine, scope


def until_next_command(h: Harness, core: KEM, event: Value) -> Signal:
    flag = Signal()
    h.m.d.sync += flag.eq(~transfer(core.cmd) & (flag | event))
    return flag


# For each frame that has padding: its bits, the first byte with them, and the period.
_Padding = dict[Op, tuple[int, int, int]]


def _hqc_padding(params: HQCParameters) -> _Padding:
    size = params.sizes.public_key
    return {Op.ENCAP: (-params.n % 8, size - 1, size)}


def _mceliece_padding(params: McElieceParameters) -> _Padding:
    row, rows = ceil_div(params.n - params.m * params.t, 8), params.m * params.t
    return {
        Op.ENCAP: (-(params.n - rows) % 8, row - 1, row),
        Op.DECAP: (-rows % 8, ceil_div(rows, 8) - 1, params.sizes.ciphertext),
    }


_PADDING: dict[Scheme, Callable[[Any], _Padding]] = {
    HQC_SCHEME: _hqc_padding,
    MCELIECE_SCHEME: _mceliece_padding,
}


def _padded_bytes(params: Parameters) -> _Padding:
    return {op: place for op, place in _PADDING[scheme_of(params)](params).items() if place[0]}


def _has_padded_rows(params: Parameters, ops: Collection[Op]) -> bool:
    place = _padded_bytes(params).get(Op.ENCAP)
    return Op.ENCAP in ops and place is not None and place[2] < params.sizes.public_key


def watch_frame(
    h: Harness, s: Scope, op: Signal, name: str, *, skipping: bool = True
) -> tuple[Signal, tuple[Value, Value, Value]]:
    """An input frame's words to come, and whether it has ended, had a wrong length, or padding."""
    core = s.port
    port, sizes = getattr(core, name), core.sizes
    size = len(port.p.keep)
    frames = {Op.ENCAP: sizes.public_key, Op.DECAP: sizes.ciphertext}
    frames |= {Op.LOAD_PEER: sizes.public_key} if core.peer_key else {}
    frames = frames if name == "public_in" else {Op.LOAD_KEY: sizes.secret_key}
    left = Signal(range(ceil_div(max(frames.values()), size) + 1))
    with h.m.If(transfer(core.cmd)):
        words = [gate(core.cmd.p == code, ceil_div(total, size)) for code, total in frames.items()]
        h.m.d.sync += left.eq(or_all(words))
    with h.m.Elif(transfer(port) & (left != 0)):
        h.m.d.sync += left.eq(left - 1)
    tails = [gate(op == code, 2 ** (total % size or size) - 1) for code, total in frames.items()]
    keep = Mux(left == 1, or_all(tails), 2**size - 1)
    wrong = (left == 0) | (port.p.last != (left == 1)) | (port.p.keep != keep)

    padding, landmarks = [], [1]
    for code, (bits, first, period) in _padded_bytes(core.params).items():
        if code not in frames or code not in core.ops:
            continue
        runs = (op == code) | ((op == Op.LOAD_PEER) & (code is Op.ENCAP and core.peer_key))
        tops = Cat(port.p.data.word_select(lane, 8)[-bits:].any() for lane in range(size))
        if period == frames[code]:
            landmarks.append(ceil_div(period, size) - first // size)
            padding.append(runs & (left == landmarks[-1]) & tops[first % size])
        else:
            ends = Cat(s[name].ahead == lane for lane in range(size))  # see `_row_ends`
            padding.append(runs & (tops & ends).any() & (left != 0))
    events = (port.p.last, wrong, or_all(padding))
    ended, bad_length, bad_padding = (
        until_next_command(h, core, transfer(port) & e) for e in events
    )
    if any(code in core._commands for code in frames):
        check = s[name]
        if skipping:
            target = Mux(h.any(), 2, max(2, *landmarks))
            skips = h.let(h.any() & check.feeding & ~check.final & ~transfer(port) & ~h.reset)
            with h.m.If(skips):
                h.m.d.sync += left.eq(target)
            check.skip(skips, remaining=target, final=0)
        if _has_padded_rows(core.params, core.ops) and name == "public_in":
            check.skip(h.let(h.any() & ~h.reset), ahead=h.any(len(check.ahead)))
        h.invariant(check.remaining != 0, check.final == (check.remaining == 1), when=check.feeding)
        h.invariant(check.remaining == left, when=check.feeding & check.taking)
    return left, (ended, bad_length, bad_padding)


def _row_ends(h: Harness, core: CoreChoice, period: int) -> None:
    """The frame check knows, for each word of a public key, how far off the end of its row is."""
    whole = core.build()
    whole._MustUse__silence = True
    dut, s = h.add(FrameCheck(core.width, PerLevel.of(whole._input_frames()[Op.ENCAP]).values))
    h.free(dut.start, dut.i.valid, dut.i.payload, dut.o.ready)
    h.assume(~dut.start, when=dut.busy)
    size = core.width // 8
    column = Signal(range(period))  # of the next word's first byte
    with h.m.If(dut.start):
        h.m.d.sync += column.eq(0)
    with h.m.Elif(transfer(dut.i)):
        h.m.d.sync += column.eq(Mux(column + size >= period, column + size - period, column + size))
    h.require(s.ahead + column == period - 1, when=s.feeding & s.taking, inductive=True)
    h.cover(s.feeding & s.taking & (h.past(s.ahead) < size) & h.past(transfer(dut.i)))


def require_stream_rules(h: Harness, port: Any) -> None:
    payload = Value.cast(port.payload)
    waiting = h.past(port.valid & ~port.ready & ~h.reset)
    h.require(port.valid, payload == h.past(payload), when=waiting)
    h.require(payload == 0, when=~port.valid)


def _require_own_seed(h: Harness, engine: Engine, op: Signal, accepted: Value) -> None:
    """KEYGEN_AHEAD starts KEYGEN's program too, unless it follows a KEYGEN_AHEAD."""
    before, issued = Signal(Op), Signal()
    h.m.d.sync += issued.eq(accepted)
    with h.m.If(accepted):
        h.m.d.sync += before.eq(op)
    starts = dict(zip(engine.commands, engine.start, strict=True))
    ahead = issued & (op == Op.KEYGEN_AHEAD)
    own_seed = (issued & (op == Op.KEYGEN)) | (ahead & (before != Op.KEYGEN_AHEAD))
    h.require(starts[Op.KEYGEN_AHEAD] == ahead, starts[Op.KEYGEN] == own_seed)


def _protocol(h: Harness, make: MakeCore, wipe_cycles: int | None = None) -> None:
    core = make()
    engine, s = _open_shell(h, core, wipe_cycles)
    m, cmd, status = h.m, core.cmd, core.status
    active, op, key = Signal(), Signal(Op), Signal()
    with m.If(transfer(cmd)):
        m.d.sync += [active.eq(1), op.eq(cmd.payload)]

    def is_any(*ops: Op) -> Value:
        return op.as_value().matches(*ops)

    # Rule 4: one frame is consumed, whatever the status.
    loads_peer = is_any(Op.LOAD_PEER) & core.peer_key
    takes = {"public_in": is_any(Op.ENCAP, Op.DECAP) | loads_peer, "secret_in": is_any(Op.LOAD_KEY)}
    watched = (watch_frame(h, s, op, name)[1] for name in _INPUTS)
    ended, bad_length, bad_padding = zip(*watched, strict=True)
    owed = [active & takes[name] & ~done for name, done in zip(_INPUTS, ended, strict=True)]
    for name, due in zip(_INPUTS, owed, strict=True):
        h.require(due, when=getattr(core, name).ready)

    built = [*core.ops, Op.ZEROIZE, *[Op.LOAD_KEY] * (Op.DECAP in core.ops)]
    built += [Op.LOAD_PEER, Op.ENCAP_PEER] * core.peer_key + [Op.KEYGEN_AHEAD] * core.batch
    generates, encapsulates = is_any(Op.KEYGEN, Op.KEYGEN_AHEAD), is_any(Op.ENCAP, Op.ENCAP_PEER)
    expected, peer = Signal(Status), Signal()
    with m.If(~is_any(*built)):
        m.d.comb += expected.eq(Status.UNSUPPORTED)
    with m.Elif((is_any(Op.DECAP) & ~key) | (is_any(Op.ENCAP_PEER) & ~peer)):
        m.d.comb += expected.eq(Status.NO_KEY)
    with m.Elif(or_all(bad_length)):
        m.d.comb += expected.eq(Status.BAD_LENGTH)
    with m.Elif(or_all(bad_padding)):
        m.d.comb += expected.eq(Status.BAD_PADDING)
    succeeds = expected == Status.OK
    with m.If(transfer(status)):
        m.d.sync += active.eq(0)
        with m.If(is_any(Op.LOAD_KEY, Op.ZEROIZE) | (generates & succeeds)):
            m.d.sync += key.eq(succeeds & ~is_any(Op.ZEROIZE))
        with m.If(loads_peer | is_any(Op.ZEROIZE)):
            m.d.sync += peer.eq(succeeds & loads_peer)
    if core.batch:
        _require_own_seed(h, engine, op, transfer(cmd))

    # Rules 3 to 5: only a good command gives frames, one of each kind, in order.
    gives = {
        "public_out": generates | encapsulates,
        "secret_out": generates & core.export_key,
        "shared_out": encapsulates | is_any(Op.DECAP),
    }
    for name in _OUTPUTS:
        port = getattr(core, name)
        require_stream_rules(h, port)
        spare = [gate(~kept, port.p.data.word_select(i, 8)) for i, kept in enumerate(port.p.keep)]
        h.require(Cat(spare) == 0)
        sent = until_next_command(h, core, transfer(port) & port.p.last)
        due = active & succeeds & gives[name] & ~sent
        h.require(due & ~or_all(owed), when=port.valid)
        owed.append(due)
    require_stream_rules(h, status)
    h.require(active, ~or_all(owed), status.payload == expected, when=status.valid)
    h.require(~active, when=cmd.ready)
    h.require(cmd.ready, when=h.past(transfer(status) & ~h.reset))

    # Rule 6: after a reset or ZEROIZE, the engine is wiped in full before anything else.
    wiped, dirty = Signal(range(engine.wipe_cycles + 1)), Signal(init=1)
    m.d.sync += wiped.eq(gate(engine.wipe, wiped + 1))
    with m.If(transfer(cmd) & (cmd.payload == Op.ZEROIZE)):
        m.d.sync += dirty.eq(1)
    with m.Elif(wiped == engine.wipe_cycles):
        m.d.sync += dirty.eq(0)
    skips = h.let(h.any() & engine.wipe & (wiped < engine.wipe_cycles) & ~h.reset)
    with m.If(skips):
        m.d.sync += wiped.eq(engine.wipe_cycles)
    s.skip(skips, timer=engine.wipe_cycles)
    h.invariant(s.timer == wiped)
    h.require(~cmd.ready, ~status.valid, when=dirty)
    h.cover(transfer(status) & succeeds & is_any(Op.ENCAP))


def proofs_for(core: CoreChoice) -> Iterator[Proof]:
    yield Proof(
        name=f"protocol/shell/{core.params.name}",
        kind="protocol",
        claim="Statuses, framing, order, stable and silent outputs and the wipe obey rules 3 to 6",
        config=core.options,
        build=partial(_protocol, make=core.build),
        shallow=partial(_protocol, make=toy_of(core).build, wipe_cycles=2),
        method=Reachability(),
        witness_cycles=50,
        assumptions=("what `protocol/row-ends` proves",) * _has_padded_rows(core.params, core.ops),
        mutants=(
            Mutant(KEM._send_outputs, "passing.eq(~discard)", "passing.eq(1)"),
            Mutant(KEM.elaborate, "loaded.eq(~bad_length)", "loaded.eq(1)"),
            Mutant(FrameCheck._build, " | (i.p.keep != keep)", ""),
            Mutant(SkidBuffer._build, "with m.If(spare_free):", "with m.If(1):"),
            *[Mutant(KEM._peer_stored, "eq(~flawed)", "eq(1)")] * core.peer_key,
            *[Mutant(KEM._draws_own_seed, "pending.eq(0)", "pending.eq(pending)")] * core.batch,
        ),
    )
    if _has_padded_rows(core.params, core.ops):
        _, _, period = _padded_bytes(core.params)[Op.ENCAP]
        yield Proof(
            name=f"protocol/row-ends/{core.params.name}",
            kind="protocol",
            claim="The padding check finds the last byte of each row of a public key",
            config=f"rows of {period} bytes, width {core.width}",
            build=partial(_row_ends, core=core, period=period),
            method=Induction(1),
            assumptions=("a frame starts only when the check is idle",),
            mutants=(Mutant(FrameCheck._padding, "ahead < size,", "ahead <= size,"),),
        )
