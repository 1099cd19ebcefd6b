"""The masked machine's routines for the Reed-Muller and Reed-Solomon codes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from mc_hw.gates.masked.operation import LANES
from mc_hw.kem.masked import reed_muller, reed_solomon
from mc_hw.kem.masked.assembler import Assembler, Call, place
from mc_hw.kem.masked.instructions import Space
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters

from ..kem.whole import Stage
from ..masked import reed_muller as rm_proofs
from ..masked import reed_solomon as rs_proofs
from ..proof import Direct, Proof

CHECKS: dict[str, Callable[[Assembler, Call, HQCParameters, float], None]] = {
    "rm_decode": rm_proofs.check_decode,
    "rs_decode": rs_proofs.check_decode,
    "rs_encode": rs_proofs.check_encode,
    "add_codeword": rm_proofs.check_add_codeword,
}
"""By the name of the call."""

_CLAIMS = {
    "rm_decode": "Every block decodes as in `spec.hqc.rm_decode`, ties included",
    "rs_decode": "Every word decodes as in `spec.hqc.inversionless.decode`",
    "rs_encode": "Every message encodes as in `spec.hqc.rs_encode`",
    "add_codeword": "Each symbol's `spec.hqc.rm_block` is added to its words",
}
_MUTANTS = {
    "rm_decode": (
        # Ties: between neighbours, and between the two symbols of the last stage.
        Mutant(reed_muller._round, "higher_wins, pairs = ZERO", "higher_wins, pairs = ~ZERO"),
        Mutant(reed_muller._candidates, "~(opposed & b_nonzero)", "~opposed"),
        Mutant(reed_muller._first_carries, "a & b if stage else a | b", "a & b"),
        # A block meets its neighbour's candidates.
        Mutant(reed_muller.decode, "2 * GROUP,", "2 * GROUP + 1,"),
    ),
    "rs_decode": (
        Mutant(reed_solomon._first_cells, "place - code.parity", "place"),
        Mutant(reed_solomon._nonzero, "(1, 2, 4)", "(1, 2, 3)"),
        Mutant(reed_solomon._solved, "slack[::-1], slack", "slack, slack[::-1]"),
        Mutant(reed_solomon._inverse, "ROWS - 2", "ROWS - 3"),
        Mutant(reed_solomon._errors, "3 * code.errors + 1", "3 * code.errors"),
    ),
    "rs_encode": (Mutant(reed_solomon._weighted_sum, "sums[:half] ^ sums[-half:]", "sums[:half]"),),
    "add_codeword": (
        Mutant(reed_muller.add_codeword, "combination(selectors) ^ part", "combination(selectors)"),
        # It takes the rows as it finds them.
        Mutant(reed_muller.add_codeword, "m.set_rows(", "("),
    ),
}


def _recoding(params: HQCParameters) -> Assembler:
    """A program that calls each routine as DECAP does."""
    m, count = Assembler(), 8 * params.code_bytes // LANES
    received = place(Space.PRODUCT, 0, count) ^ place(Space.PUBLIC, 0, count)
    message = reed_solomon.decode(m, params, reed_muller.decode(m, params, received))
    reed_muller.add_codeword(m, params, reed_solomon.encode(m, params, message), m.let(received))
    return m


def _check(
    params: HQCParameters, name: str, seconds: float, mutant: Mutant | None
) -> Sequence[Stage]:
    with mutant.planted() if mutant else nullcontext():
        m = _recoding(params)
    (call,) = (call for call in m.calls if call.name == name)
    CHECKS[name](m, call, params, time.monotonic() + seconds)
    return ()


def proofs_for(params: HQCParameters) -> Iterator[Proof]:
    rs, rm = f"RS({params.rs.length}, {params.k})", f"RM(1, 7) × {params.rm.copies}"
    for name, claim in _CLAIMS.items():
        yield Proof(
            name=f"masked/{name.replace('_', '-')}/{params.name}",
            claim=f"{claim}, and the routine's instructions touch nothing else",
            config=rs if name.startswith("rs") else f"{params.rs.length} blocks of {rm}",
            method=Direct(partial(_check, params, name)),
            mutants=_MUTANTS[name],
        )
