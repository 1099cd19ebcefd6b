"""The contracts of the two samplers that repair duplicate positions."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class ConstantWeightSampler(Contract):
    claim = "The positions are those of `spec.hqc.sample_constant_weight`, last to first"

    def __init__(self, design: Design) -> None:
        self._params = params = design.params
        name = "engine.constant_weight"
        ports = {
            "i": Port(f"{name}.i", unit="weight_draws", words=params.wr),
            "o": Port(f"{name}.o", gives=True, unit="constant_weight", words=params.wr),
        }
        super().__init__("constant_weight", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.sample_constant_weight(frames["i"].words)[::-1]}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError


class RemainderSampler(Contract):
    claim = "The positions are those of `spec.hqc.samplers.sample_remainders`, last to first"

    def __init__(self, design: Design) -> None:
        self._params, longest = design.params, max(design.weights)
        ports = {
            "i": Port("engine.remainder.i", unit="remainder_draws", longest=longest),
            "o": Port("engine.remainder.o", gives=True, unit="remainder", longest=longest),
        }
        super().__init__("remainder", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.sample_remainders(frames["i"].words)[::-1]}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
