"""The ways between the ALU, the memories, the coprocessors and the ports."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Module, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...gates.masked.gadgets import Shared, conceal, unmask
from ...gates.masked.operation import LANES
from ...gates.masked.redundancy import doubled
from ...gates.prim.declassify import declassify
from ...gates.prim.logic import delay, gate, named, select, xor_all
from ...gates.prim.wipe import Wipeable
from ..shell.ports import SECRET_WIDTH
from .routing import Routing, routes_of
from .sequencer import rom, step_layout

PUBLISHED = "what the program publishes: keys, ciphertexts, their hashes, and the key's check"
AT_THE_PORT = "the exported seed and the shared secret, at their ports"
KEY_CHANGED = "the loaded key no longer has its checksum"

_WORD = Shared(LANES)


def port_members(secret_shares: int) -> dict[str, Any]:
    """Plain words. The shell has to take each that leaves."""
    secret = Shared(SECRET_WIDTH) if secret_shares == 2 else SECRET_WIDTH
    return {
        "public_in": In(stream.Signature(LANES)),
        "secret_in": In(stream.Signature(secret)),
        "public_out": Out(stream.Signature(LANES, always_ready=True)),
        "secret_out": Out(stream.Signature(secret, always_ready=True)),
    }


class Datapath(Wipeable):
    """Brings each ``step`` its ``operands``, and takes its ``result`` on, as ``routing`` says.

    A result is ``held`` a cycle later, if it is for no register. Two cycles after that it is
    ``revealed``, if it is for a public place. Otherwise both are zero.

    Proofs: ``masked/machine/*``.
    """

    def __init__(self, address_bits: int, constants: Sequence[int], secret_shares: int) -> None:
        self._address_bits, self._constants = address_bits, constants
        self._has_shares = secret_shares == 2
        ports = port_members(secret_shares)
        super().__init__(
            {
                "issuing": In(1),
                "step": In(step_layout(address_bits)),
                "routing": Out(routes_of(address_bits)),
                "public_word": In(ports["public_in"].signature.members["payload"].shape),
                "secret_word": In(ports["secret_in"].signature.members["payload"].shape),
                "takes_secret": In(1),
                **{name: ports[name] for name in ("public_out", "secret_out")},
                "register_words": In(_WORD).array(3),
                "stored_word": In(LANES),
                **dict.fromkeys(("digest", "multiplier_word", "result"), In(_WORD)),
                "operands": Out(_WORD).array(3),
                "held": Out(_WORD),
                "revealed": Out(LANES),
                "fresh": In(LANES + 2 * SECRET_WIDTH),
                "alarm": Out(1),
            }
        )

    def _build(self, m: Module) -> None:
        # It rests in reset while the masks are seeded. The parts that it starts and writes do not.
        routing = partial(Routing, self._address_bits)
        control, flipped = doubled(m, "control", routing, during_reset=True)
        m.d.comb += [control.issuing.eq(self.issuing), control.step.eq(self.step)]
        m.d.comb += self.routing.eq(control.routes)
        self._operands(m, control.routes)
        self._results(m, control.routes)
        differs = delay(m, self.revealed.any() & control.routes.writes.alarm, "differs", reset=True)
        m.d.comb += self.alarm.eq(flipped | declassify(m, differs, KEY_CHANGED))

    def _operands(self, m: Module, routes: Any) -> None:
        reads = routes.reads
        constant = rom(m, "constants", LANES, self._constants, routes.plain_address, 1)
        arrived = delay(m, gate(~self.wipe, self.public_word), "arrived", 2)
        words = (
            (reads.public, self.stored_word),
            (reads.constants, constant),
            (reads.public_port, arrived),
        )
        plain = delay(m, xor_all(gate(*each) for each in words), "plain")
        for share, entering in enumerate(self._entering(m)):
            entered = gate(reads.secret_port, delay(m, entering, f"entering{share}"))
            digest = gate(reads.sponge, self.digest[share])
            bus = self.multiplier_word[share] ^ digest ^ delay(m, entered, f"entered{share}")
            buses = [0 if share else plain, named(m, bus, f"bus{share}")]
            for operand, source, register in zip(
                self.operands, routes.sources, self.register_words, strict=True
            ):
                m.d.comb += operand[share].eq(select(source, [0, register[share], *buses]))

    def _entering(self, m: Module) -> Sequence[Value]:
        """The shares of a word from the secret port, a cycle later."""
        if not self._has_shares:
            return list(
                conceal(m, self.secret_word, self.fresh[LANES:][:SECRET_WIDTH], self.takes_secret)
            )
        taken = (gate(self.takes_secret, share) for share in self.secret_word)
        return [delay(m, share, f"taken{n}") for n, share in enumerate(taken)]

    def _results(self, m: Module, routes: Any) -> None:
        held = [delay(m, gate(routes.holding, self.result[n]), f"holding{n}") for n in (0, 1)]
        revealed = delay(
            m, unmask(m, held, self.fresh[:LANES], routes.revealing, PUBLISHED), "unmasked_word"
        )
        low, leaves = [share[:SECRET_WIDTH] for share in held], routes.writes.secret_port
        if self._has_shares:
            secret = Cat(
                delay(m, gate(leaves, share), f"leaving{n}") for n, share in enumerate(low)
            )
        else:
            secret = unmask(m, low, self.fresh[-SECRET_WIDTH:], leaves, AT_THE_PORT)
        m.d.comb += [
            self.held.eq(Cat(held)),
            self.revealed.eq(revealed),
            self.public_out.valid.eq(routes.writes.public_port),
            self.public_out.payload.eq(revealed),
            self.secret_out.valid.eq(routes.secret_leaves),
            self.secret_out.payload.eq(secret),
        ]
