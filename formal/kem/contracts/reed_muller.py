"""The contracts of the Reed-Muller code's encoder and decoder."""

from collections.abc import Callable, Iterator

from mc_hw.spec.hqc import rm_encode

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class ReedMullerEncoder(Contract):
    claim = "Each symbol gives the copies of its `spec.hqc.rm_encode`"

    def __init__(self, design: Design) -> None:
        self._code = code = design.params.rm
        ports = {
            "i": Port("engine.rm_encoder.i", words=1),
            "o": Port("engine.rm_encoder.o", gives=True, words=code.copies),
        }
        super().__init__("rm_encoder", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": [rm_encode(self._code, frames["i"].words[0])] * self._code.copies}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError


class ReedMullerDecoder(Contract):
    claim = "Each block gives its `spec.hqc.rm_decode`"

    def __init__(self, design: Design) -> None:
        self._code, self._points = design.params.rm, design.config.rm_points
        ports = {
            "i": Port("engine.rm_decoder.i", unit="decoder", words=self._code.copies),
            "o": Port("engine.rm_decoder.o", gives=True, words=1),
        }
        super().__init__("rm_decoder", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": [algebra.rm_decode(join(frames["i"].words, self._code.length))]}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
