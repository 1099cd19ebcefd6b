"""All between the masked engine and the ports.

Every register of control is ``voted``, so a flip in the shell is harmless, and the recovery from a
fault never rests on a flipped bit. Data lies outside of the votes, each share in its own register.
"""

from typing import Any

from amaranth import Cat, Const, Module
from amaranth.lib import wiring

from ...gates.masked.redundancy import voted
from ...gates.masked.store import Store
from ...gates.prim.levels import PerLevel
from ...gates.prim.logic import ceil_div, delay, gate, or_all
from ...gates.prim.streams import transfer
from ..shell.commands import KEM
from ..shell.ports import INPUT_OF, INPUTS, SECRET_WIDTH, Op
from .shell_commands import Commands
from .shell_inputs import ENGINE_WIDTH, Inlet, check_frames, feed_public, feed_secret
from .shell_outputs import QUEUE_WORDS, Framer, send_public, send_secrets


def shell_around(core: KEM, engine: Any) -> Module:
    """The masked ``core``, made of its ``engine``."""
    m = Module()
    m.submodules.engine = engine
    wipe_cycles, alarm, queue = engine.wipe_cycles, engine.alarm, None
    if core.ops & {Op.KEYGEN, Op.ENCAP}:
        m.submodules.queue = queue = Store(ENGINE_WIDTH, QUEUE_WORDS)
        wipe_cycles, alarm = max(wipe_cycles, queue.wipe_cycles), alarm | queue.alarm

    draws = {op: _random_words(core, op) for op in core._commands}
    m.submodules.commands = voted(commands := Commands(draws, wipe_cycles))
    wiring.connect(m, wiring.flipped(core.cmd), commands.cmd)
    wiring.connect(m, commands.status, wiring.flipped(core.status))
    m.d.comb += [
        commands.masks.valid.eq(core.masks.valid),
        core.masks.ready.eq(commands.masks.ready),
        engine.seed.eq(delay(m, gate(core.masks.ready, core.masks.payload), "seed")),
        engine.seeding.eq(commands.seeding),
        engine.start.eq(commands.start),
        engine.wipe.eq(commands.wipe),
        commands.drawn.eq(transfer(core.random)),
        commands.running.eq(engine.busy),
        commands.alarm.eq(alarm),
    ]
    inlets = _take_inputs(m, core, engine, commands)
    framers = _give_outputs(m, core, engine, commands, queue)
    m.d.comb += [
        commands.receiving.eq(or_all(inlet.taking for inlet in inlets)),
        commands.bad_length.eq(or_all(inlet.bad_length for inlet in inlets)),
        commands.bad_padding.eq(or_all(inlet.bad_padding for inlet in inlets)),
        commands.sending.eq(or_all(framer.busy for framer in framers)),
    ]
    return m


def _random_words(core: KEM, op: Op) -> int:
    requests = {Op.KEYGEN: core.params.keygen_requests, Op.ENCAP: core.params.encap_requests}
    return sum(ceil_div(8 * size, SECRET_WIDTH) for size in requests.get(op, ()))


def _take_inputs(m: Module, core: KEM, engine: Any, commands: Commands) -> list[Inlet]:
    starts = dict(zip(core._commands, commands.feed, strict=True))
    inlets, frames = [], core._input_frames()
    for name, consume in zip(INPUTS, commands.consume, strict=True):
        takers = [op for op in starts if INPUT_OF.get(op) == name]
        expected = [PerLevel.of(frames[op]).values[0] for op in takers]
        inlets.append(inlet := check_frames(m, name, getattr(core, name), expected))
        m.d.comb += [
            inlet.start.eq(Cat(starts[op] for op in takers)),
            inlet.consume.eq(consume),
            inlet.clear.eq(core.cmd.ready),
            inlet.wipe.eq(commands.wipe),
        ]
    public, secret = inlets
    if len(public.start):
        feed_public(m, core.public_in, public, engine.public_in)
    feed_secret(m, core, commands.drawing, secret, engine.secret_in)
    return inlets


def _give_outputs(
    m: Module, core: KEM, engine: Any, commands: Commands, queue: Store | None
) -> list[Framer]:
    starts = dict(zip(core._commands, commands.start, strict=True))

    def givers(name: str) -> list[Op]:
        return [op for op in starts if name in core._outputs(op)]

    sizes, framers, public_is_owed = core.sizes, [], Const(0)
    if queue is not None:
        m.d.comb += queue.wipe.eq(commands.queue_wipe)
        public = {Op.KEYGEN: sizes.public_key, Op.ENCAP: sizes.ciphertext}
        frames = [public[op] for op in givers("public_out")]
        framer = send_public(m, engine, core.public_out, frames, queue, commands.cleared)
        m.d.comb += framer.start.eq(Cat(starts[op] for op in givers("public_out")))
        framers, public_is_owed = [framer], framer.busy

    secrets = {"secret_out": sizes.secret_key, "shared_out": sizes.shared_secret}
    if ports := {name: (getattr(core, name), secrets[name]) for name in secrets if givers(name)}:
        cleared = commands.cleared & ~public_is_owed
        for name, framer in send_secrets(m, engine, ports, cleared, commands.drop).items():
            m.d.comb += framer.start.eq(or_all(starts[op] for op in givers(name)))
            framers.append(framer)
    m.d.comb += [framer.drop.eq(commands.drop) for framer in framers]
    return framers
