"""The multiplier's contract."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join, lookup
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class Multiplier(Contract):
    claim = "The product is `spec.hqc.multiply` of the vectors that its two slots were given last"

    def __init__(self, design: Design) -> None:
        self._design, words = design, design.ring_words
        name, weights = "engine.multiplier", design.weights
        ports = {
            JOB: Port(f"{name}.cmd", unit="multiplier_cmd", jobs=design.jobs("multiplier_cmd")),
            "dense": Port(f"{name}.dense", unit="dense", words=words),
            "sparse": Port(
                f"{name}.sparse", unit="sparse", words=lambda job: lookup(job["slot"], weights)
            ),
            "o": Port(f"{name}.o", gives=True, words=words),
        }
        super().__init__("multiplier", ports)

    def transactions(self) -> Iterator[tuple[list[str], Callable[[Algebra, Frames], Results]]]:
        yield from [(["dense"], self._load), (["sparse"], self._load), ([JOB], self.transact)]

    def _load(self, algebra: Algebra, frames: Frames) -> Results:
        for role, frame in frames.items():
            algebra.write(role, frame.settings["slot"], [frame.words])
        return {}

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        job, n = frames[JOB].settings, self._design.params.n
        [dense], [positions] = (algebra.read(role, job[role], 1) for role in ("dense", "sparse"))
        return {"o": algebra.multiply(join(dense, WORD_BITS)[:n], positions).pieces(WORD_BITS)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role == JOB:
            yield whole("o", turn=-1)
        if role == "o":
            yield Need(JOB, 1, offered=True)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
