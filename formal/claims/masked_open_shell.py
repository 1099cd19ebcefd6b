"""The masked core's shell round an engine whose outputs the solver drives."""

from collections.abc import Callable, Mapping
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from mc_hw.gates.prim.logic import gate, or_all
from mc_hw.gates.prim.streams import transfer
from mc_hw.kem import Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.masked.datapath import port_members
from mc_hw.kem.shell.ports import MASK_WORDS, SECRET_WIDTH

from ..harness import Harness

# The proofs of the wipe have the real engine, with its own figure.
ENGINE_WIPE_CYCLES = 1000
# The states of the shell's FSM, in the order of their codes.
STATES = ("reset", "idle", "issue", "launch", "seed", "draw", "settle", "work", "report")


class _AnyEngine(wiring.Component):
    wipe_cycles = ENGINE_WIPE_CYCLES

    def __init__(self, commands: int, secret_shares: int) -> None:
        super().__init__(
            {
                **{"start": In(commands), "seed": In(SECRET_WIDTH), "seeding": In(MASK_WORDS)},
                **dict.fromkeys(("wipe", "public_room", "secret_room"), In(1)),
                **dict.fromkeys(("busy", "alarm"), Out(1)),
                **port_members(secret_shares),
            }
        )

    def elaborate(self, platform: object) -> Module:
        return Module()


def _is_one_hot(bits: Value) -> Value:
    return bits.matches(*(1 << n for n in range(len(bits))))


class OpenShell:
    """All its inputs are free, the reset among them. ``op`` is the latest command."""

    def __init__(self, h: Harness, choice: CoreChoice) -> None:
        core: Any = choice.build()
        engine: Any = _AnyEngine(len(core._commands), core.secret_shares)
        core._masked_engine = lambda: engine
        self.h, self.core, self.engine, self.scope = h, core, engine, h.add(core)[1]
        for component, flow in ((core, In), (engine, Out)):
            ports = component.signature.flatten(component)
            h.free(*(port for _, member, port in ports if member.flow == flow))
        h.free(h.reset)
        self.op, self.has_consumed = Signal(Op), Signal()
        with h.m.If(transfer(core.cmd)):
            h.m.d.sync += self.op.eq(core.cmd.payload)
        inlet = self.scope.public_in.port
        h.m.d.sync += self.has_consumed.eq((self.has_consumed | inlet.consume) & ~inlet.clear)
        self.has_queue = bool(self.frames("public_out"))

    def state_control(self, state: Callable[..., None]) -> None:
        """What the proofs about public frames assume, and that of the protocol requires."""
        h, scope = self.h, self.scope
        drop, inlet = scope.commands.port.drop, scope.public_in.port
        state(drop, when=h.past(self.engine.alarm & ~h.reset))
        state(inlet.consume & _is_one_hot(inlet.start), when=inlet.start.any())
        state(~inlet.taking & ~self.has_consumed & ~inlet.clear, when=inlet.consume)
        if self.has_queue:
            framer = scope.public_out.port
            is_at_rest = ~framer.busy & ~h.past(framer.owes)
            state(is_at_rest & _is_one_hot(framer.start), when=framer.start.any())
            state(drop, when=framer.owes & scope.queue.port.wipe)

    def is_any(self, *ops: Op) -> Value:
        return self.op.as_value().matches(*ops)

    def is_in(self, states: str) -> Value:
        return self.scope.commands.fsm_state.matches(*map(STATES.index, states.split()))

    def of_op(self, values: Mapping[Op, int], op: Any = None) -> Value:
        op = self.op if op is None else op
        return self.h.let(or_all(gate(op == each, value) for each, value in values.items()))

    def count(self, event: Value, most: int) -> Signal:
        """The events since the command came."""
        count = Signal(range(most + 2))
        self.h.m.d.sync += count.eq(gate(~transfer(self.core.cmd), count + event))
        return count

    def frames(self, name: str) -> dict[Op, int]:
        """The bytes that each command of this core takes from a port, or gives to it."""
        sizes, core = self.core.sizes, self.core
        moved = {
            "public_in": {Op.ENCAP: sizes.public_key, Op.DECAP: sizes.ciphertext},
            "secret_in": {Op.LOAD_KEY: sizes.secret_key},
            "public_out": {Op.KEYGEN: sizes.public_key, Op.ENCAP: sizes.ciphertext},
            "secret_out": {Op.KEYGEN: sizes.secret_key} if core.export_key else {},
            "shared_out": dict.fromkeys((Op.ENCAP, Op.DECAP), sizes.shared_secret),
        }
        return {op: size for op, size in moved[name].items() if op in self.built}

    @property
    def built(self) -> list[Op]:
        return [*self.core.ops, *[Op.LOAD_KEY] * (Op.DECAP in self.core.ops)]
