"""Which of a core's streams stay ports of a front end, and which get windows."""

from dataclasses import dataclass

from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...checks import check_choice
from ...kem import KEM
from ...kem.shell.ports import INPUTS, OUTPUTS, data_members, mask_members
from ...spec.randomness import DEFAULT_MIN_ENTROPY, NoiseSource

WRITTEN_STREAMS = ("random", *INPUTS)
STREAMS = (*WRITTEN_STREAMS, *OUTPUTS)
FLAGS = ("dma", "secret_ports", "random_port", "entropy_port")


@dataclass(frozen=True, kw_only=True)
class SidePorts:
    """The arguments of a front end."""

    dma: bool = False
    secret_ports: bool = False
    random_port: bool = False
    entropy_port: bool = False
    min_entropy: float = DEFAULT_MIN_ENTROPY

    def __post_init__(self) -> None:
        for flag in FLAGS:
            check_choice(flag, getattr(self, flag), (True, False))
        if self.random_port and self.entropy_port:
            raise ValueError("random_port and entropy_port exclude each other")
        if self.source != NoiseSource() and not self.entropy_port:
            raise ValueError("min_entropy needs entropy_port")

    @property
    def source(self) -> NoiseSource:
        return NoiseSource(min_entropy=self.min_entropy)

    def streams(self, core: KEM) -> tuple[str, ...]:
        """Those that stay ports. Whoever supplies KEYGEN's randomness knows the key."""
        has_random = (self.random_port or not core.export_key) and not self.entropy_port
        public = ("public_in", "public_out") * self.dma
        secret = ("secret_in", "secret_out", "shared_out") * self.secret_ports
        return ("random",) * has_random + public + secret

    def windows(self, core: KEM) -> tuple[str, ...]:
        absent = [*self.streams(core), *["random"] * self.entropy_port]
        absent += ["secret_out"] * (not core.export_key)
        return tuple(name for name in STREAMS if name not in absent)

    def members(self, core: KEM) -> dict[str, wiring.Member]:
        members = {name: data_members(core.width)[name] for name in self.streams(core)}
        members |= mask_members(core.masked)  # never a window: the processor must not know them
        if self.secret_ports:
            members["flush"] = Out(1)
        if self.entropy_port:
            members |= {"entropy": In(stream.Signature(self.source.bits)), "alarm": Out(1)}
        return members
