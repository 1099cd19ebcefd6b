"""The bugs that the decoder's proof must catch."""

from mc_hw.gates.goppa.columns import Chunks, Powers
from mc_hw.gates.goppa.double_syndrome import DoubleSyndrome
from mc_hw.gates.goppa.evaluator import PolynomialEvaluator
from mc_hw.gates.goppa.wide_evaluator import WideEvaluator
from mc_hw.gates.prim.sieve import Sieve
from mc_hw.kem import Op
from mc_hw.kem.mceliece.ciphertext_bits import EveryBit, FewerBits
from mc_hw.kem.mceliece.complement import Complement
from mc_hw.kem.mceliece.point_demux import PointDemux
from mc_hw.kem.mceliece.root_finder import RootFinder
from mc_hw.kem.mceliece.support_tables import SupportTables
from mc_hw.mutants import Mutant

from .design import McElieceDesign

_MUTANTS = (
    Mutant(PointDemux._build, "eq(self.i.payload)", "eq(self.i.payload.as_value() | 1)"),
    Mutant(
        Powers._build,
        "gf.square(field, matrix[0])",
        "gf.square(field, matrix[0] | (matrix[0] == 0))",
    ),
)
_OF_DECAP = (
    Mutant(
        SupportTables._build, "positions.write.data.eq(place)", "positions.write.data.eq(index)"
    ),
    Mutant(SupportTables._walk, "weights.read.en.eq(pipe.advance)", "weights.read.en.eq(1)"),
    Mutant(DoubleSyndrome._accumulate, "gate(hold, first)", "gate(hold | (first == 5), first)"),
    Mutant(Sieve._build, "spent.eq(left == 2)", "spent.eq(left <= 3)"),
    Mutant(RootFinder._build, "position < params.n", "position < params.n - 1"),
)
_OF_HALVES = (
    Mutant(FewerBits._build, "weight > rows // 2", "weight > rows // 2 + 1"),
    Mutant(Complement._build, "ones.read.en.eq(pipe.advance)", "ones.read.en.eq(1)"),
)
_OF_EVERY_BIT = Mutant(
    EveryBit._build, "bit_select(position[:3], 1)", "bit_select(position[:2], 1)"
)
_OF_EXCHANGE = Mutant(SupportTables._exchange, "filled + pivots[0]", "filled + pivots[:2].any()")
_OF_BANKS = Mutant(SupportTables._walk, "Cat(point, bank)", "Cat(point, ~bank)")
_OF_FOLDS = Mutant(Chunks._give_columns, "m.If(coming & final)", "m.If(coming)")
_OF_WIDE_SCAN = Mutant(WideEvaluator._build, "Mux(at_zero, 1,", "Mux(at_zero, 0,")
_OF_SCAN = Mutant(PolynomialEvaluator._build, "gate(~at_zero & final_chunk,", "gate(final_chunk,")


def mutants_of(design: McElieceDesign) -> tuple[Mutant, ...]:
    """Those in what this core builds."""
    decodes, generates = (op in design.programs for op in (Op.DECAP, Op.KEYGEN))
    of_bits = _OF_HALVES if design.config.half_syndrome else (_OF_EVERY_BIT,)
    return (
        *_MUTANTS,
        _OF_WIDE_SCAN if design.has_wide_search else _OF_SCAN,
        *(*_OF_DECAP, *of_bits) * decodes,
        *[_OF_EXCHANGE] * bool(design.jobs("exchange")),
        *[_OF_BANKS] * design.has_two_banks,
        *[_OF_FOLDS] * (generates and design.config.folds > 1),
    )
