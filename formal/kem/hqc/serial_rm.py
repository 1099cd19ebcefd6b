"""The contracts of the Reed-Muller encoder and decoder that work on bytes."""

from mc_hw.gates.hqc import byte_rm_encoder, serial_rm_decoder
from mc_hw.mutants import Mutant
from mc_hw.spec.hqc.codes import rm_block

from ..contract import FrameByFrame, Frames, Patience, Results, Watches, follows
from ..contracts.shapes import counter
from ..monitor import Monitor, Scope
from ..ports import Port, whole
from .algebra import HQCAlgebra
from .design import HQCDesign
from .reed_muller import Decoding, ReedMullerEncoder
from .rm_block import Block
from .rm_laps import Laps
from .rm_stream import StreamingTransform

_Encoder = byte_rm_encoder.ByteReedMullerEncoder
_Decoder = serial_rm_decoder.SerialReedMullerDecoder


class ByteReedMullerEncoder(FrameByFrame):
    claim = ReedMullerEncoder.claim
    mutants: tuple[Mutant, ...] = (
        Mutant(_Encoder._build, "bit ^ code.flip", "bit ^ code.flip ^ 1"),
        Mutant(_Encoder._build, "(advance & final)", "final"),
    )

    def __init__(self, design: HQCDesign) -> None:
        self._code = code = design.params.rm
        self._size = code.copies * code.length // 8
        if len(design.levels) > 1:
            self.mutants += (Mutant(_Encoder._build, "each.copies", "code.copies"),)
        ports = {
            "i": Port("engine.rm_encoder.i", words=1),
            "o": Port("engine.rm_encoder.o", gives=True, words=self._size),
        }
        super().__init__("rm_encoder", ports)

    def transact(self, algebra: HQCAlgebra, frames: Frames) -> Results:
        return {"o": rm_block(self._code, frames["i"].words[0]).to_bytes(self._size, "little")}

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        i, o = ports["i"], ports["o"]
        symbol = i.capture("symbol", 0, i.data)
        is_next, index = o.ahead(o.valid)
        p.invariant(i.lead(o) == hw.busy + is_next, counter(p, hw, "index", self._size) == index)
        p.invariant(index == 0, when=~hw.busy)
        p.invariant(hw.symbol == symbol, when=hw.busy & (i.turns_since_tracked == 1))
        follows(p, o, ports, whole("i"))
        expected = rm_block(self._code, symbol).pick(o.word, 8)
        p.promise(self.claim, o.data == expected, when=o.valid & o.tracked)
        return Patience(3)


class SerialReedMullerDecoder(Decoding):
    mutants: tuple[Mutant, ...] = (
        Mutant(_Decoder._search, "height > best_height", "height >= best_height"),
        Mutant(_Decoder._build, "~self.o.valid & ", ""),
        Mutant(_Decoder._store, "place[-1] ^ n % 2", "place[-1]"),
    )

    def __init__(self, design: HQCDesign) -> None:
        super().__init__(design, 8)
        if self._code.copies == 1:  # there is no odd copy to misplace
            self.mutants = self.mutants[:2]
        if len(design.levels) > 1:
            self.mutants += (Mutant(_Decoder._centred_count, "bit, n % 2)", "bit, 0)"),)

    def prove(self, p: Monitor, hw: Scope, ports: Watches) -> Patience:
        # With two points, distances are added up from the highest bit down, as in this hardware.
        block = Block(p, ports["i"], self._code, points=2)
        laps = Laps(p, hw, ports, self._code, block)
        StreamingTransform(p, hw, self._code, laps).prove(block, self._most_copies)
        self._promise(p, ports, block)
        return Patience(3, laps.work_left)
