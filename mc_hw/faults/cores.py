"""A core as a target: its scenarios, and what it promises when it reports FAULT."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from amaranth.lib import wiring

from ..host import pack_frame, pack_words
from ..kem import Op, Status
from ..kem.choice import CoreChoice
from ..kem.shell.ports import INPUT_OF, INPUTS, MASK_WORDS, OUTPUTS, SECRET_WIDTH
from ..tools.netlist import flat_ports
from .exchanges import ACCEPTED, EXCHANGES
from .judge import STRAY_ONES
from .payloads import streams_of
from .scenario import Reply, Scenario, Step, Words
from .target import Alarm, Target

_IDLE_CYCLES = 64


class _Host:
    """Makes the steps of commands."""

    def __init__(self, core: wiring.Component, rng: Random) -> None:
        self._inputs, self._width, self._rng = streams_of(core, wiring.In), core.width, rng

    def command(self, op: Op, *, random: Sequence[bytes] = (), frame: bytes = b"") -> Step:
        inputs = {"random": [word for part in random for word in pack_words(part, SECRET_WIDTH)]}
        if stream := INPUT_OF.get(op):
            inputs[stream] = pack_frame(frame, self._width if "public" in stream else SECRET_WIDTH)
        inputs = {name: self._shared(name, words) for name, words in inputs.items()}
        if "masks" in self._inputs and (random or frame):
            inputs["masks"] = [self._rng.getrandbits(SECRET_WIDTH) for _ in range(MASK_WORDS)]
        return Step({"cmd": [op.value], **inputs}, {"status": 1}, wipes=op is Op.ZEROIZE)

    def _shared(self, stream: str, words: list[int]) -> list[int]:
        """The words as the stream takes them, which may be as two shares."""
        if not self._inputs[stream].is_shared:
            return words
        masks = (self._rng.getrandbits(SECRET_WIDTH) for _ in words)
        pairs = zip((divmod(word, 1 << SECRET_WIDTH) for word in words), masks, strict=True)
        return [
            (framing << SECRET_WIDTH | mask) << SECRET_WIDTH | data ^ mask
            for (framing, data), mask in pairs
        ]


def _scenarios(choice: CoreChoice, core: wiring.Component, seed: int) -> Iterator[Scenario]:
    """Wherever the core can hold a key, one is loaded, and a DECAP follows."""
    rng = Random(seed)
    exchange, command = EXCHANGES[choice.scheme](choice.params, rng), _Host(core, rng).command
    honest = {name: secret for name, secret in exchange.secrets.items() if name != ACCEPTED}
    awake = [command(Op.NONE)]
    loaded, later = awake, None
    if Op.DECAP in choice.ops:
        load = command(Op.LOAD_KEY, frame=exchange.secret_key[: choice.sizes.secret_key])
        loaded, later = [*awake, load], command(Op.DECAP, frame=exchange.later)
    keygen = command(Op.KEYGEN, random=exchange.seed)
    encap = command(Op.ENCAP, random=exchange.coins, frame=exchange.public_key)
    if Op.KEYGEN in choice.ops:
        yield Scenario("keygen", keygen, awake, later, honest)
    if Op.ENCAP in choice.ops:
        yield Scenario("encap", encap, loaded, later, honest)
    if Op.DECAP in choice.ops:
        idle = Step(cycles=_IDLE_CYCLES)
        decap, forged = (
            command(Op.DECAP, frame=c) for c in (exchange.ciphertext, exchange.forgery)
        )
        yield Scenario("load-key", load, awake, later, honest)
        yield Scenario("decap/honest", decap, loaded, later, honest)
        yield Scenario("decap/forged", forged, loaded, later, exchange.secrets)
        yield Scenario("idle/honest", idle, loaded, decap, honest)
        yield Scenario("idle/forged", idle, loaded, forged, exchange.secrets)
        yield Scenario("zeroize", command(Op.ZEROIZE), loaded, later, honest)
    if choice.ops != (Op.DECAP,):
        restart = replace(command(Op.ZEROIZE), cycles=_IDLE_CYCLES, wipes=False)
        yield Scenario(
            "restart", restart, loaded, keygen if Op.KEYGEN in choice.ops else encap, honest
        )


class CoreTarget(Target):
    """The key, the ciphertexts and the masks follow from ``seed``."""

    cycle_limit = 500_000_000  # McEliece's key generation retries
    quiet = True
    tables = ("engine.datapath.constants",)

    def __init__(self, choice: CoreChoice, seed: int) -> None:
        core = choice.build()
        scenarios = list(_scenarios(choice, core, seed))
        alarm = Alarm("status", Status.FAULT.value)
        super().__init__(core, scenarios, alarm=alarm, commands=["cmd"])
        if Op.DECAP in choice.ops:
            zeros = bytes(choice.sizes.ciphertext)
            self.aftermath = _Host(core, Random(seed)).command(Op.DECAP, frame=zeros)
        ports = flat_ports(core)
        self._empty_last = {name: 1 << len(ports[f"{name}.payload"][1]) - 1 for name in OUTPUTS}

    def unit_of(self, name: str) -> str:
        outer, *inner = name.split(".")
        if outer != "engine":
            return "shell"
        return inner[0] if inner[1:] else "engine"

    def breach(self, reply: Reply, expected: Reply, aftermath: Reply | None) -> str | None:
        if reply.words["status"] != (Status.FAULT.value,) or not expected.words["status"]:
            return "FAULT out of turn"
        if any(reply.left[name] for name in INPUTS):
            return "FAULT before the end of the input frame"
        # A DECAP that began without a key takes none, and the alarm may come after that.
        if reply.left.get("masks") not in (0, expected.left.get("masks")):
            return "FAULT without taking the masks"
        for name in OUTPUTS:
            if not self._is_cut(name, reply.words[name], expected.words[name]):
                return f"other words on {name} before FAULT"
        if reply.ones > STRAY_ONES:
            return "data left after FAULT"
        if aftermath is not None and not _has_no_key(aftermath):
            return "no NO_KEY after FAULT"
        return None

    def _is_cut(self, stream: str, words: Words, expected: Words) -> bool:
        """No frame, the whole one, or its beginning and then an empty word that has ``last``."""
        cut = (*expected[: len(words) - 1], self._empty_last[stream])
        return words in ((), expected) or (words == cut and len(words) <= len(expected))


def _has_no_key(reply: Reply) -> bool:
    silent = not any(reply.words[name] for name in OUTPUTS)
    return (
        reply.words["status"] == (Status.NO_KEY.value,) and silent and not reply.left["public_in"]
    )
