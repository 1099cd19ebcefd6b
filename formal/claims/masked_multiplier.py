"""The masked multiplier."""

from collections.abc import Iterator
from functools import partial

from mc_hw.gates.masked import multiplier, multiplier_control, toeplitz
from mc_hw.gates.masked.multiplier import MaskedMultiplier
from mc_hw.gates.masked.multiplier_control import MultiplierControl
from mc_hw.gates.masked.multiplier_plan import TILE_BITS, WORD_BITS, MultiplierPlan
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters

from ..masked.direct import on_netlist
from ..masked.multiplier import check_multiplier
from ..proof import Proof

_TOY_LENGTH = 1619
_ANOTHER_MATRIX = "not the Toeplitz matrix"

# Each with the words of its refutation.
MUTANTS = {
    Mutant(toeplitz._split_matrix, "sums[:-half], sums[half:]", "sums[half:], sums[:-half]"): (
        "the plain product"
    ),
    Mutant(toeplitz.ToeplitzTile._multiply, "[share]", "[1 - share]"): "the plain product",
    Mutant(MaskedMultiplier._diagonals, "low ^ high", "low"): _ANOTHER_MATRIX,
    Mutant(MaskedMultiplier._diagonals, "low ^ high", "low ^ high.rotate_left(1)"): "differently",
    Mutant(MaskedMultiplier._vector, "in range(2)", "in (1, 0)"): "of the other share",
    Mutant(
        MaskedMultiplier._banks, "address, port.data", "address ^ 1, port.data"
    ): "another write",
    Mutant(MaskedMultiplier._build, "read.en & read.product", "read.en"): "a read gives another",
    Mutant(MaskedMultiplier._store, "self._alarms.append(store.alarm)", "pass"): "without an alarm",
    Mutant(multiplier._row, "control.bottom,", "delay(m, control.bottom, 'late'),"): "has no twin",
    Mutant(MultiplierControl._gather, "slot << shift", "slot[0] << shift"): "outside the slots",
    Mutant(MaskedMultiplier._product_words, "control.keep", "1"): "from before its start",
    Mutant(MultiplierControl._gather_both, "self.start | done", "self.start"): "not idle after",
    Mutant(multiplier._gather, "steps.keep,", "steps.keep | ~steps.adds,"): "a wipe leaves data",
    Mutant(multiplier_control._later, "reset=True", "reset=cycles < 7"): "not idle a cycle after",
}


def proof_of(name: str, length: int, tile_bits: int, *, mutants: tuple[Mutant, ...] = ()) -> Proof:
    make = partial(MaskedMultiplier, length=length, tile_bits=tile_bits)
    return Proof(
        name=f"masked/multiplier/{name}" + f"/{tile_bits}" * (tile_bits != WORD_BITS),
        claim="For all operands and shares, the product is the specification's, on time and "
        "without an alarm; a flip in the control raises one; a wipe leaves no trace",
        config=f"n = {length}, a tile of {tile_bits} bits",
        size="reduced" if length == _TOY_LENGTH else "real",
        method=on_netlist(make, partial(check_multiplier, plan=MultiplierPlan(length, tile_bits))),
        assumptions=("starts and reads come while it is idle", "the slots in use are not written"),
        mutants=mutants,
    )


def proofs() -> Iterator[Proof]:
    """The mutants are planted here, where a product is short."""
    yield proof_of("toy", _TOY_LENGTH, WORD_BITS, mutants=tuple(MUTANTS))


def proofs_for(params: HQCParameters) -> Iterator[Proof]:
    for tile_bits in TILE_BITS:
        mutants = (Mutant(MaskedMultiplier._diagonals, "low ^ high", "low"),)
        yield proof_of(params.name, params.n, tile_bits, mutants=mutants)
