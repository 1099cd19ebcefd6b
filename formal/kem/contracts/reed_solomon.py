"""The contracts of the Reed-Solomon code's encoder and decoder."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class ReedSolomonEncoder(Contract):
    claim = "Each message gives its `spec.hqc.rs_encode`"

    def __init__(self, design: Design) -> None:
        self._code = code = design.params.rs
        ports = {
            "i": Port("engine.rs_encoder.i", unit="encoder", words=code.dimension),
            "o": Port("engine.rs_encoder.o", gives=True, words=code.length),
        }
        super().__init__("rs_encoder", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.rs_encode(frames["i"].words)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError


class ReedSolomonDecoder(Contract):
    claim = "Each word gives the message that Sarwate and Shanbhag's algorithm finds"

    def __init__(self, design: Design) -> None:
        self._code, self._digit_bits = design.params.rs, design.config.rs_digit_bits
        ports = {
            "i": Port("engine.rs_decoder.i", words=self._code.length),
            "o": Port(
                "engine.rs_decoder.o", gives=True, unit="decoded", words=self._code.dimension
            ),
        }
        super().__init__("rs_decoder", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.rs_decode(frames["i"].words)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
