"""The contract of the unit that turns positions into words."""

from collections.abc import Callable, Iterator

from ...logic.word import Word, join
from ..algebra import Algebra
from ..contract import Contract, Frames, Patience, Results, Watches
from ..design import WORD_BITS, Design
from ..monitor import Monitor, Scope
from ..ports import JOB, Need, Place, Port, whole


class Scatter(Contract):
    claim = "A bit of the words is set if and only if it is one of the frame's positions"

    def __init__(self, design: Design) -> None:
        ports = {
            "i": Port("engine.scatter.i", unit="scatter"),
            "o": Port("engine.scatter.o", gives=True, words=design.ring_words),
        }
        super().__init__("scatter", ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        return {"o": algebra.sparse(frames["i"].words).pieces(WORD_BITS)}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        yield whole("o", turn=-1) if role == "i" else whole("i")

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        raise NotImplementedError
