"""The contract of the XOR of two confirmations, which is logic in the crossbar."""

from collections.abc import Iterator

from mc_hw.kem.mceliece.engine import McElieceEngine
from mc_hw.mutants import Mutant
from mc_hw.spec.mceliece.parameters import HASH_BYTES

from ..algebra import Algebra
from ..board import Board
from ..contract import Behaviour, Frames, Results
from ..core import SEQUENCER
from ..monitor import Monitor
from ..ports import Need, Place, Port
from ..watch import Wires
from .design import ELEMENT_BYTES

_INPUTS = ("computed", "claimed")


class Comparison(Behaviour):
    claim = "Each word is the XOR of two, which move when it does"
    glue_mutants = (
        Mutant(McElieceEngine._add_comparison, "^ claimed.payload", "& ~claimed.payload"),
    )

    def __init__(self) -> None:
        words = HASH_BYTES // ELEMENT_BYTES
        ports = {
            unit: Port(f"engine.{unit}", gives=unit not in _INPUTS, unit=unit, words=words)
            for unit in (*_INPUTS, "mismatch")
        }
        super().__init__(SEQUENCER, ports)

    def transact(self, algebra: Algebra, frames: Frames) -> Results:
        pairs = zip(*(frames[role].words for role in _INPUTS), strict=True)
        return {"mismatch": [a ^ b for a, b in pairs]}

    def needs(self, role: str, at: Place) -> Iterator[Need]:
        if role in _INPUTS:
            yield Need("mismatch", at.word + 1)
        else:
            yield from (Need(each, at.word + 1, offered=True) for each in _INPUTS)

    def glue(self, p: Monitor, board: Board) -> None:
        computed, claimed, mismatch = (Wires(p, port) for port in self.ports.values())
        p.promise(
            self.claim,
            mismatch.valid == computed.valid & claimed.valid,
            mismatch.data == computed.data ^ claimed.data,
            computed.moves == mismatch.moves,
            claimed.moves == mismatch.moves,
        )
