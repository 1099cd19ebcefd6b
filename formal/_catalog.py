"""The list of proofs."""

from collections.abc import Iterator, Sequence

from mc_hw.kem import HQCConfig, McElieceConfig, Op
from mc_hw.kem._choice import CoreChoice, profiles_of
from mc_hw.spec import PARAMETER_SETS, HQCParameters
from mc_hw.spec.hqc._parameters import ROUND_4

from ._proof import Proof
from .claims import (
    buses,
    cores,
    hashing,
    keygen,
    mceliece,
    multiplier,
    reed_muller,
    reed_solomon,
    remainder,
    samplers,
    shell,
    systemizer,
    verdict,
)

ALL_CORES = tuple(
    CoreChoice(params=params, config=profiles_of(params)["fast"])
    for params in PARAMETER_SETS.values()
)
_SMALLEST = [core for core in ALL_CORES if core.params.name in ("hqc-1", "mceliece348864f")]
_LARGEST = [core for core in ALL_CORES if core.params.name in ("hqc-5", "mceliece8192128pcf")]
_ROUND_4 = [core for core in ALL_CORES if core.params.name == "hqc-128"]

# These take minutes each, and share most of what they show with proofs that do run by default.
LEFT_TO_ALL = (
    "wipe/reset/mceliece",
    "protocol/ends/mceliece",
    "wipe/reset/hqc-round-4",
    "wipe/zeroize/hqc-round-4",
    "protocol/ends/hqc-round-4",
)

# The parts that only some operations need, by the first word of a proof's name.
_PARTS_OF = {
    (Op.KEYGEN,): "power-sequence pivots table-product transposer joiner control-bits matrix",
    (Op.ENCAP,): "fixed-weight syndrome-encoder",
    (Op.DECAP,): "rs-decoder rm-decoder verdict double-syndrome benes roots",
    (Op.KEYGEN, Op.DECAP): "rejection field powers berlekamp-massey evaluator sorter exchange",
    (Op.ENCAP, Op.DECAP): "constant-weight rs-encoder rm-encoder",
}
_NEEDED_BY = {part: set(ops) for ops, parts in _PARTS_OF.items() for part in parts.split()}
_FAMILIES = (
    hashing,
    multiplier,
    samplers,
    remainder,
    reed_solomon,
    reed_muller,
    mceliece,
    keygen,
    systemizer,
    cores,
    buses,
)


def _about(core: CoreChoice) -> Iterator[Proof]:
    params, config = core.params, core.config
    if isinstance(params, HQCParameters):
        assert isinstance(config, HQCConfig)
        yield from multiplier.proofs_for(params)
        if params.revision == ROUND_4:
            yield from remainder.proofs_for(params, core.ops)
        else:
            yield from samplers.proofs_for(params)
        yield from reed_solomon.proofs_for(params, config)
        yield from reed_muller.proofs_for(params, config)
    else:
        assert isinstance(config, McElieceConfig)
        yield from mceliece.proofs_for(params, config)
        yield from keygen.proofs_for(params, config)
    for family in (verdict, cores, shell):
        yield from family.proofs_for(core)


def catalog(chosen: Sequence[CoreChoice], *, generic: bool = True) -> list[Proof]:
    """The proofs about the ``chosen`` cores and their parts, and the ``generic`` ones."""
    proofs: list[Proof] = []
    if generic:
        for family in _FAMILIES:
            proofs += family.proofs()
    for core in chosen:
        ops = set(core.ops)
        proofs += [p for p in _about(core) if ops & _NEEDED_BY.get(p.name.partition("/")[0], ops)]
    return sorted(proofs, key=lambda proof: (proof.kind, proof.name))


def listed_catalog() -> list[Proof]:
    """All about the smallest set of each scheme, and the constant time of the largest too.

    Of HQC's round 4, it has the constant time and the sampler of the smallest set.
    """
    largest = catalog(_LARGEST, generic=False)
    chosen = catalog(_SMALLEST) + [proof for proof in largest if proof.kind == "constant-time"]
    round_4 = catalog(_ROUND_4, generic=False)
    chosen += [p for p in round_4 if p.name.startswith(("constant-time", "remainder"))]
    return sorted(chosen, key=lambda proof: proof.kind)


def default_catalog() -> list[Proof]:
    return [proof for proof in listed_catalog() if proof.name not in LEFT_TO_ALL]
