"""The sponge's contract."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class Sponge(Contract):
    claim = "The words are those of FIPS 202's function, of the frame and then the domain byte"

    def __init__(self, design: Design) -> None:
        ports = {
            JOB: Port("engine.sponge.cmd", unit="sponge_cmd", jobs=design.jobs("sponge_cmd")),
            "i": Port("engine.sponge.i", unit="sponge_in", job=JOB),
            "o": Port("engine.sponge.o", gives=True, job=JOB, words=lambda job: job["words"]),
        }
        super().__init__("sponge", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        job, frame = frames[JOB].settings, frames["i"]
        message = join(frame.words, 64).pieces(8)[: frame.size]
        message += [job["domain"]] * job["has_domain"]
        return {"o": algebra.sponge(job["function"], message, 8 * job["words"]).pieces(64)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1)
        if role != JOB:
            yield whole(JOB)
        if role == "o":
            yield whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
