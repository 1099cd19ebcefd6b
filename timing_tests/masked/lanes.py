"""The masked core in the bit-sliced simulator, with a class in each half of the lanes."""

from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

from mc_hw.host.frames import pack_frame, pack_words, unpack_frame
from mc_hw.host.masks import Masks
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import MASK_WORDS, OUTPUTS, SECRET_WIDTH
from mc_hw.sim.bench import SimulationError
from mc_hw.sim.sliced import HALF, LANES, Circuit, SlicedBench
from mc_hw.spec.hqc import v5

from .classes import Case
from .planting import plant, quotients

Secret = TypeVar("Secret")

# After a status, the generators stop and the pipelines empty.
IDLE_CYCLES = 48


class Lanes:
    """A core that has just finished the wipe after its reset, in ``wipe_cycles``."""

    def __init__(self, core: CoreChoice, circuit: Circuit, rng: Random) -> None:
        self._core, self._rng, self.bench = core, rng, SlicedBench(circuit)
        self._masks = Masks(rng.getrandbits(64), core.secret_shares)
        self.bench.send("cmd", [Op.NONE.value])
        self.bench.wait("status")
        self.wipe_cycles = self.bench.cycle

    def _by_class(self, fixed: Secret, draw: Callable[[Random], Secret] | None) -> list[Secret]:
        return [fixed] * HALF + [draw(self._rng) if draw else fixed for _ in range(HALF)]

    def _send_each(self, stream: str, words_by_lane: Sequence[list[int]]) -> None:
        self.bench.send(stream, zip(*words_by_lane, strict=True))

    def _send(self, op: Op, secrets: Sequence[bytes], frame: bytes = b"") -> None:
        self.bench.send("cmd", [op.value])
        self._send_each("masks", [self._masks.draw(MASK_WORDS) for _ in range(LANES)])
        stream, pack = ("secret_in", pack_frame) if op is Op.LOAD_KEY else ("random", pack_words)
        if op is not Op.DECAP:
            self._send_each(stream, [self._masks.split(pack(x, SECRET_WIDTH)) for x in secrets])
        if frame:
            self.bench.send("public_in", pack_frame(frame, self._core.width))

    def start(self, case: Case) -> None:
        """Do what comes before the case's command, and then offer that."""
        params, secrets = self._core.params, self._by_class(case.secret, case.draws)
        if case.op is Op.DECAP:
            self._send(Op.LOAD_KEY, secrets)
            self.finish({})
            self.bench.run(IDLE_CYCLES)
        if case.damage:
            u = int.from_bytes(case.frame[: params.ring_bytes], "little")
            changes = quotients(params.n, self._by_class(0, case.damage), u)
            plant(self.bench, params.n, v5.expand(params, case.secret)[1], changes)
        self._send(case.op, secrets, case.frame)

    def finish(self, outputs: dict[str, bytes]) -> None:
        """Wait for the status. A core that does not work might well not leak, so check it too."""
        (status,) = self.bench.wait("status")
        if statuses := set(status.payloads) - {Status.OK.value}:
            raise SimulationError(f"the core gave {Status(min(statuses)).name}")
        for stream in OUTPUTS:
            words = [each.payload(0) for each in self.bench.collect(stream)]
            words, width = (
                (words, self._core.width)
                if stream == "public_out"
                else (self._masks.join(words), SECRET_WIDTH)
            )
            if stream in outputs and unpack_frame(words, width) != outputs[stream]:
                raise SimulationError(f"{stream} differs from the reference model's")
