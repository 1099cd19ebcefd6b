"""The contracts of the Reed-Muller code's encoder and decoder."""

from mc_hw.gates.hqc import reed_muller
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc import rm_encode

from ...logic.word import join
from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import counter
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from .algebra import HQCAlgebra
from .design import HQCDesign
from .rm_block import Block
from .rm_pipeline import Pipeline
from .rm_transform import Transform, search


class ReedMullerEncoder(FrameByFrame):
    claim = "Each symbol gives the copies of its `spec.hqc.rm_encode`"
    mutants: tuple[Mutant, ...] = (
        Mutant(reed_muller.ReedMullerEncoder._build, "point ^ flip", "point ^ flip ^ 1"),
        Mutant(reed_muller.ReedMullerEncoder._build, "(self.o.ready & final)", "final"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._code = code = design.params.rm
        if len(design.levels) > 1:
            self.mutants += (
                Mutant(reed_muller.ReedMullerEncoder._build, "_copies", "_code.copies"),
            )
        ports = {
            "i": Port("engine.rm_encoder.i", words=1),
            "o": Port("engine.rm_encoder.o", gives=True, words=code.copies),
        }
        super().__init__("rm_encoder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": [rm_encode(self._code, frames["i"].words[0])] * self._code.copies}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o = ports["i"], ports["o"]
        symbol = i.capture("symbol", 0, i.data)
        p.invariant(i.lead(o) == o.valid, counter(p, hw, "copy", self._code.copies) == o.word)
        p.invariant(o.word == 0, when=~o.valid)
        p.invariant(hw.symbol == symbol, when=o.valid & o.tracked)
        follows(p, o, ports, whole("i"))
        p.promise(self.claim, o.data == rm_encode(self._code, symbol), when=o.valid & o.tracked)
        return Patience(2)


class Decoding(FrameByFrame):
    """For any block and any two symbols: if it gives the one, the other does not rank before it.

    All three are constants, so their distances are the same nodes in every cycle.
    """

    claim = "Each block gives its `spec.hqc.rm_decode`"
    axioms = (
        "With an odd number of copies, no two symbols share a block's least `rm_rank`: they would "
        "be complements at half the block's length, so every correlation would be zero, against "
        "Parseval's identity (F. J. MacWilliams and N. J. A. Sloane, The Theory of "
        "Error-Correcting Codes, chapter 14)",
    )

    def __init__(self, design: HQCDesign, word_bits: int) -> None:
        self._code = code = design.params.rm
        self._word_bits, self._most_copies = word_bits, design.levels[0].params.rm.copies
        words = code.copies * code.length // word_bits
        ports = {
            "i": Port("engine.rm_decoder.i", unit="decoder", words=words),
            "o": Port("engine.rm_decoder.o", gives=True, words=1),
        }
        super().__init__("rm_decoder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": [algebra.rm_decode(join(frames["i"].words, self._word_bits))]}

    def _promise(self, p: Monitor, ports: Watches, block: Block) -> None:
        o = ports["o"]
        follows(p, o, ports, whole("i"))
        p.promise(self.claim, block.may_give(o.data), when=o.valid & o.tracked)


class ReedMullerDecoder(Decoding):
    mutants: tuple[Mutant, ...] = (
        Mutant(reed_muller.ReedMullerDecoder._build, "height > height", "height >= height"),
        Mutant(reed_muller._last_butterfly, "x.any() & y.any() &", "x.any() &"),
        Mutant(reed_muller.ReedMullerDecoder._build, "in_flight < _BLOCKS", "in_flight <= _BLOCKS"),
    )

    def __init__(self, design: HQCDesign) -> None:
        super().__init__(design, design.params.rm.length)
        self._points = design.config.rm_points
        if len(design.levels) > 1:
            self.mutants += (
                Mutant(reed_muller.ReedMullerDecoder._count, "copies) // 2", "copies) // 4"),
            )

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        block = Block(p, ports["i"], self._code, self._points)
        pipeline = Pipeline(p, hw, ports, self._code, self._points, block.is_tracked)
        transform = Transform(p, hw, self._code, self._most_copies, pipeline)
        transform.counts(block.bits)
        transform.measures(block.winner)
        transform.measures(block.rival)
        search(p, hw, pipeline, block.winner, block.rival)
        pipeline.queue.each(
            lambda ahead, symbol: ~pipeline.is_tracked(ahead) | block.may_give(symbol)
        )
        self._promise(p, ports, block)
        return Patience(4, pipeline.work_left)
