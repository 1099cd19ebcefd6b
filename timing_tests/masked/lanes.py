"""The masked core in the bit-sliced simulator, with a class in each half of the lanes."""

from collections.abc import Callable, Sequence
from operator import xor
from random import Random
from typing import TypeVar

from mc_hw.host.frames import pack_frame, pack_words, unpack_frame
from mc_hw.host.masks import Masks
from mc_hw.kem import Op, Status
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.shell.ports import MASK_WORDS, SECRET_WIDTH
from mc_hw.sim.bench import SimulationError
from mc_hw.sim.sliced import HALF, LANES, Circuit, SlicedBench, Transfers
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc import v5

from .classes import Case
from .planting import plant, quotients

Secret = TypeVar("Secret")

# After a status, the generators stop and the pipelines empty.
_IDLE_CYCLES = 48


class Lanes:
    """Runs a ``case`` again and again.

    DECAP refreshes the shares of its key, so its runs are independent though they have one key.
    Not so their wipes, which would meet the same words that LOAD_KEY left behind.
    """

    def __init__(self, core: CoreChoice, circuit: Circuit, case: Case, rng: Random) -> None:
        self._core, self._case, self._rng, self.bench = core, case, rng, SlicedBench(circuit)
        self._masks, self._planted = Masks(rng.getrandbits(64), core.secret_shares), [0] * LANES
        self.wipe_cycles = self.reset()
        self._has_key = False

    def reset(self) -> int:
        """Returns the cycles until the core is idle again."""
        start = self.bench.cycle
        self.bench.reset()
        self.bench.send("cmd", [Op.NONE.value])
        self.bench.wait("status")
        self.bench.run(_IDLE_CYCLES)
        return self.bench.cycle - start

    def _by_class(self, fixed: Secret, draw: Callable[[Random], Secret] | None) -> list[Secret]:
        return [fixed] * HALF + [draw(self._rng) if draw else fixed for _ in range(HALF)]

    def _send_each(self, stream: str, words_by_lane: Sequence[list[int]]) -> None:
        self.bench.send(stream, zip(*words_by_lane, strict=True))

    def _send(self, op: Op) -> None:
        self.bench.send("cmd", [op.value])
        self._send_each("masks", [self._masks.draw(MASK_WORDS) for _ in range(LANES)])
        if op is not Op.DECAP:
            stream, pack = (
                ("secret_in", pack_frame) if op is Op.LOAD_KEY else ("random", pack_words)
            )
            secrets = self._by_class(self._case.secret, self._case.draws)
            self._send_each(stream, [self._masks.split(pack(x, SECRET_WIDTH)) for x in secrets])

    def _wait(self) -> None:
        (status,) = self.bench.wait("status")
        if statuses := set(status.payloads) - {Status.OK.value}:
            raise SimulationError(f"the core gave {Status(min(statuses)).name}")
        self.bench.run(_IDLE_CYCLES)

    def start(self) -> None:
        case, params = self._case, self._core.params
        assert isinstance(params, HQCParameters)
        if case.op is Op.DECAP and (case.resets or not self._has_key):
            self._send(Op.LOAD_KEY)
            self._wait()
            self._has_key = True
        if case.damage:
            u = int.from_bytes(case.frame[: params.ring_bytes], "little")
            old, self._planted = (
                self._planted,
                quotients(params.n, self._by_class(0, case.damage), u),
            )
            y = v5.expand(params, case.secret)[1]
            plant(self.bench, params.n, y, list(map(xor, old, self._planted)))
        self._send(case.op)
        if case.frame:
            self.bench.send("public_in", pack_frame(case.frame, self._core.width))

    def _frame(self, stream: str, words: Sequence[Transfers], lane: int) -> bytes:
        payloads = [word.payload(lane) for word in words]
        if stream == "public_out":
            return unpack_frame(payloads, self._core.width)
        return unpack_frame(self._masks.join(payloads), SECRET_WIDTH)

    def finish(self) -> None:
        """Until the core is idle. One that does not work might well not leak, so check that too."""
        self._wait()
        logs = {stream: self.bench.collect(stream) for stream in self.bench.circuit.streams}
        for stream, expected in self._case.outputs.items():
            if self._frame(stream, logs[stream], 0) != expected:
                raise SimulationError(f"{stream} differs from the reference model's")
