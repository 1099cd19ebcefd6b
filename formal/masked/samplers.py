"""Proves a call of a sampler or of the expander from its instructions, for all inputs.

- ``constant_weight``: the positions of ``sample_constant_weight`` on the input's bytes.
- ``first_key_vector``: those of ``sample_rejection``, and a word for the next routine.
- ``second_key_vector``: from the same bytes and that word, those of the next ``sample_rejection``.
- ``expand``: from a sampler's positions, the words of ``_sparse``.

The key's claims are for draws that suffice. Also, a call reads only its inputs and constants, does
not depend on the rows that it finds, and changes nothing that others use but its outputs and rows.
"""

from collections.abc import Hashable
from math import inf

from mc_hw.kem.masked.assembler import Assembler, Call
from mc_hw.mutants import Mutant
from mc_hw.spec import HQCParameters

from ..kem.verdicts import Refuted
from . import expander, samplers_key, samplers_weight
from .calls import check_frame
from .cuts import CutRun, fingerprint

_SAMPLERS = {
    "constant_weight": samplers_weight.prove,
    "first_key_vector": samplers_key.prove_first,
    "second_key_vector": samplers_key.prove_second,
}
ROUTINES = (*_SAMPLERS, "expand")

_proven = set[Hashable]()


def weight_of(m: Assembler, call: Call, params: HQCParameters) -> int:
    """How many positions a sampler gives, or ``expand`` takes from the sampler before it."""
    if call.name in _SAMPLERS:
        return params.wr if call.name == "constant_weight" else params.w
    for each in m.calls:
        if each.name in _SAMPLERS and each.outputs[: len(call.inputs)] == list(call.inputs):
            return weight_of(m, each, params)
    raise Refuted("the positions of expand are not a sampler's")


def check_call(m: Assembler, call: Call, params: HQCParameters, deadline: float = inf) -> None:
    """Raises ``Refuted`` or ``TimeoutError``. A call like one that has passed takes no time."""
    if call.name not in ROUTINES:
        raise ValueError(f"{call.name} is not one of {', '.join(ROUTINES)}")
    check_frame(m, call)
    weight = weight_of(m, call, params)
    if (key := (params, weight, fingerprint(m, call), *Mutant.in_effect)) in _proven:
        return
    if call.name in _SAMPLERS:
        _SAMPLERS[call.name](CutRun(m, call, params, deadline), params)
    else:
        expander.prove(CutRun(m, call, params, deadline, expander.Passes), params, weight)
    _proven.add(key)
