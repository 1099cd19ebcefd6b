"""The contract of the sampler of y and x."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class RejectionSampler(Contract):
    claim = "The positions are those of `spec.hqc.sample_rejection`, twice, if the draws suffice"

    def __init__(self, design: Design) -> None:
        self._params = params = design.params
        ports = {
            "i": Port("engine.rejection.i", unit="rejection_draws", words=params.draws),
            "o": Port(
                "engine.rejection.o",
                gives=True,
                unit="rejection",
                words=2 * params.w,
                last_every=params.w,
            ),
        }
        super().__init__("rejection", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        y, x = algebra.sample_rejection(frames["i"].words)
        return {"o": y + x}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
