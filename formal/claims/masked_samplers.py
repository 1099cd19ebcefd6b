"""The masked machine's samplers and its expander."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from mc_hw.gates.masked.operation import LANES
from mc_hw.kem.masked import arithmetic, compaction, duplicates, expander, planes, samplers
from mc_hw.kem.masked.assembler import Assembler, place
from mc_hw.kem.masked.instructions import Space
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters
from mc_hw.spec.hqc import samplers as specification
from mc_hw.workers import ELABORATING

from ..kem.whole import Stage
from ..masked.samplers import check_call
from ..proof import Direct, Proof

# By routine, each with the words of its refutation. Random draws would show few of them.
MUTANTS = {
    "constant_weight": {
        Mutant(arithmetic.scaled, "(2 << width) - 1 <<", "(2 << width) <<"): "do not sum",
        Mutant(arithmetic._ripple, "first + first % 2", "first + first % 2 + 4"): "not the top",
        Mutant(duplicates._matches, "if place else", "if place > 1 else"): "comes again",
        Mutant(duplicates._Pointers.enable, "ROWS - 1", "ROWS - 2"): "do not give way",
        Mutant(specification.repair_position, "i if", "i + 1 if"): "not the specification's",
    },
    "first_key_vector": {
        Mutant(arithmetic._quotient, "len(shifts) <=", "1 <="): "remainder",
        Mutant(samplers._key_vector, "// n * n)", "// n * n + 1)"): "biased",
        Mutant(duplicates.equals_earlier, "first + 1 - count, ", "first + 1 - count, -1 + "): (
            "is accepted"
        ),
        Mutant(compaction.gaps_so_far, "(count - 1)", "(count // 2)"): "count the rejected",
        Mutant(compaction.compacted, "level + 1 <", "level + 2 <"): "not at its place",
        Mutant(samplers.first_key_vector, "params.w - 1", "params.w"): "is unused",
    },
    "second_key_vector": {
        Mutant(samplers._key_vector, "lanes & unused", "lanes"): "is accepted",
        Mutant(
            planes.widened, "(first + 4 * phase)", "(max(first - 1, 0) + 4 * phase)"
        ): "remainder",
    },
    "expand": {
        Mutant(expander._selectors, "(m, count)", "(m, count + 1)"): "not a sum of",
        Mutant(expander._rows, "0xFF << ROWS", "0x7F << ROWS"): "not its position's bit",
        Mutant(planes.one_hot, "[:ones] & planes", "[:ones] & ~planes"): "another word",
    },
}
_SUFFICE = ("the draws suffice",)
_CLAIMS = {
    "constant_weight": ("The positions are those of `spec.hqc.sample_constant_weight`", ()),
    "first_key_vector": ("The positions are those of `spec.hqc.sample_rejection`", _SUFFICE),
    "second_key_vector": ("The positions are those of the next `sample_rejection`", _SUFFICE),
    "expand": ("A bit of the words is set if and only if it is one of a sampler's positions", ()),
}


def sampling_program(params: HQCParameters) -> Assembler:
    """Every routine on unknown draws, and the expander for both weights and both spaces."""
    m, words = Assembler(), -(-params.n // LANES)
    draws = m.array(params.wr + params.draws)
    expander.expand(m, params, samplers.constant_weight(m, params, draws), m.array(words))
    y, unused = samplers.first_key_vector(m, params, draws)
    expander.expand(m, params, y, place(Space.KEPT, 0, words))
    samplers.second_key_vector(m, params, draws, unused)
    return m


def _check(
    params: HQCParameters, name: str, seconds: float, mutant: Mutant | None
) -> Sequence[Stage]:
    with ELABORATING, mutant.planted() if mutant else nullcontext():
        m, deadline = sampling_program(params), time.monotonic() + seconds
        for call in m.calls:
            if call.name == name:
                check_call(m, call, params, deadline)
    return ()


def proofs_for(params: HQCParameters) -> Iterator[Proof]:
    for name, (claim, assumptions) in _CLAIMS.items():
        yield Proof(
            name=f"masked/{name}/{params.name}",
            claim=f"{claim}, for all inputs of the routine's instructions",
            config=params.name,
            method=Direct(partial(_check, params, name)),
            assumptions=assumptions,
            mutants=tuple(MUTANTS[name]),
        )
