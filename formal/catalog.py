"""The list of proofs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, cast

from mc_hw.kem import HQCConfig, MaskedConfig, McElieceConfig, Op
from mc_hw.kem.choice import CoreChoice, profiles_of
from mc_hw.kem.engine.config import HashConfig
from mc_hw.spec import PARAMETER_SETS, HQCParameters, McElieceParameters
from mc_hw.spec.hqc.parameters import HQC_5, LEVELS, ROUND_4
from mc_hw.spec.schemes import HQC_SCHEME, MCELIECE_SCHEME, Scheme

from .claims import (
    buses,
    cores,
    generator,
    hashing,
    keygen,
    masked,
    masked_whole,
    mceliece,
    multiplier,
    reed_muller,
    reed_solomon,
    remainder,
    samplers,
    serial_keccak,
    serial_sponge,
    shell,
    systemizer,
    verdict,
    whole_hqc,
    whole_mceliece,
)
from .claims.mceliece import syndrome_encoder
from .proof import Proof

_BUILDS = [*((params, ()) for params in PARAMETER_SETS.values()), (HQC_5, tuple(LEVELS))]
ALL_CORES = tuple(
    CoreChoice(params=params, config=config, levels=levels)
    for params, levels in _BUILDS
    for config in profiles_of(params, levels=levels).values()
)
ALL_CORES += tuple(
    replace(core, peer_key=True, batch=True)
    for core in ALL_CORES
    if core.params.name in ("mceliece348864f", "mceliece6960119") and core.profile == "fast"
)
ALL_CORES += tuple(
    replace(core, key_slots=3)
    for core in ALL_CORES
    if (core.params.name, core.profile) in (("hqc-1", "fast"), ("hqc-1", "small"))
)
_MASKED = [CoreChoice(params=params, config=MaskedConfig()) for params in LEVELS.values()]
ALL_CORES += (*_MASKED, replace(_MASKED[0], secret_shares=2))
ALL_CORES += (replace(_MASKED[0], config=MaskedConfig(tile_bits=256)),)
VARIANTS = ("/small", "/tiny", "/levels", "/slots", "/additions", "/masked", "/shares", "/wide")
_SMALLEST = [core for core in ALL_CORES if core.params.name in ("hqc-1", "mceliece348864f")]
_FAST = [core for core in ALL_CORES if core.profile == "fast"]
_LARGEST = [core for core in _FAST if core.params.name in ("hqc-5", "mceliece8192128pcf")]
_ROUND_4 = [core for core in _FAST if core.params.name == "hqc-128"]

# These take long, and share most of what they show with proofs that do run by default.
_LEFT_TO_ALL = (
    "wipe/*/mceliece",
    "protocol/ends/mceliece",
    "wipe/*/hqc",
    "wipe/*/hqc-round-4",
    "protocol/ends/hqc-round-4",
    "wipe/bus/generator/*",
    "generator/drbg",
    "masked/trivium/128",
    "masked/generators",
    "masked/*/hqc-*",
    "masking/copies/synthesized",
    "masking/samples/*",
    "*-folded",
    "*-single-band",
    *(f"*{variant}" for variant in VARIANTS),
)
_KEPT = ("constant-time/*",)

# The parts that only some operations need, by the first word of a proof's name.
_PARTS_OF = {
    (Op.KEYGEN,): "power-sequence pivots table-product transposer joiner matrix columns retries",
    (Op.ENCAP,): "fixed-weight syndrome-encoder",
    (Op.DECAP,): "rs-decoder rm-decoder verdict double-syndrome roots sieve probes "
    "ciphertext-bits complement wide-evaluator",
    (Op.KEYGEN, Op.DECAP): "rejection field powers berlekamp-massey evaluator point-demux",
    (Op.ENCAP, Op.DECAP): "constant-weight rs-encoder rm-encoder",
}
_HQC_FAMILIES = (multiplier, samplers, remainder, reed_solomon, reed_muller)
_MCELIECE_FAMILIES = (
    *mceliece.FAMILIES,
    *mceliece.LENDING_FAMILIES,
    syndrome_encoder,
    *keygen.FAMILIES,
)
_FAMILIES_OF = {HQC_SCHEME: _HQC_FAMILIES, MCELIECE_SCHEME: (multiplier, *_MCELIECE_FAMILIES)}
_FAMILIES = (
    hashing,
    serial_keccak,
    serial_sponge,
    *_HQC_FAMILIES,
    *_MCELIECE_FAMILIES,
    systemizer,
    generator,
    masked,
    masked_whole,
    cores,
    buses,
)


def _hqc_parts(core: CoreChoice, params: HQCParameters, config: HQCConfig) -> Iterator[Proof]:
    yield from multiplier.proofs_for(params)
    if params.revision == ROUND_4:
        yield from remainder.proofs_for(params, core.ops)
    else:
        yield from samplers.proofs_for(params)
    yield from reed_solomon.proofs_for(params, config)
    yield from reed_muller.proofs_for(params, config)
    yield verdict.hqc_proof(params)
    yield from whole_hqc.proofs_for(core)


def _mceliece_parts(
    core: CoreChoice, params: McElieceParameters, config: McElieceConfig
) -> Iterator[Proof]:
    for family in (*mceliece.FAMILIES, *keygen.FAMILIES):
        yield from family.proofs_for(params, config)
    for family in mceliece.LENDING_FAMILIES:
        yield from family.proofs_for(params, config, {Op.KEYGEN, Op.DECAP} <= set(core.ops))
    yield from syndrome_encoder.proofs_for(params, core.width)
    yield verdict.mceliece_proof(params)
    yield from whole_mceliece.proofs_for(core)


_CLAIMS: dict[Scheme, Callable[[CoreChoice, Any, Any], Iterator[Proof]]] = {
    HQC_SCHEME: _hqc_parts,
    MCELIECE_SCHEME: _mceliece_parts,
}


def _has_only_contracts(core: CoreChoice) -> bool:
    """The proofs of single parts are about one level and one key, and about wide words."""
    config: Any = core.config
    return core.scheme == HQC_SCHEME and (
        bool(core.levels or core.key_slots) or config.datapath_bits == 8
    )


def _about(core: CoreChoice) -> Iterator[Proof]:
    yield from cores.proofs_for(core)
    if _has_only_contracts(core):
        yield from whole_hqc.proofs_for(core)
        return
    yield from _CLAIMS[core.scheme](core, core.params, core.config)
    slices = cast(HashConfig, core.config).keccak_slices
    yield from (hashing if slices == 64 else serial_sponge).proofs_for(core)
    yield from shell.proofs_for(core)


def _parts_lacking(core: CoreChoice) -> set[str]:
    ops, standard = set(core.ops), core.key_format == "standard"
    lacking = [parts for needs, parts in _PARTS_OF.items() if ops.isdisjoint(needs)]
    if core.scheme == HQC_SCHEME:
        config = cast(HQCConfig, core.config)
        lacking += ["rejection constant-weight remainder"] * config.serial_sampler
        lacking += ["rs-encoder rs-decoder"] * (config.rs_digit_bits == 0)
        lacking += ["rm-decoder"] * (config.rm_points == 1)
    else:
        knobs = cast(McElieceConfig, core.config)
        is_wide = knobs.wide_search and knobs.folds == 1 and Op.DECAP in ops
        lacking += ["evaluator" if is_wide else "wide-evaluator"]
        lacking += ["stored-key"] * (not core.peer_key)
    # A standard key holds the field ordering as control bits; a compact one must sort it anew.
    if not (Op.DECAP in ops and standard):
        lacking.append("benes")
    if not (Op.KEYGEN in ops and standard and core.export_key):
        lacking.append("control-bits")
    if not (Op.KEYGEN in ops or (Op.DECAP in ops and not standard)):
        lacking.append("sorter exchange")
    return set(" ".join(lacking).split())


def _part_of(proof: Proof) -> str:
    return proof.name.partition("/")[0]


def _named_for(core: CoreChoice) -> Iterator[Proof]:
    """Where a profile or an option builds other hardware than `fast`, the name says so."""
    if core.masked:
        yield from masked_whole.proofs_for(core)
        return
    lacking = _parts_lacking(core)
    proofs = [proof for proof in _about(core) if _part_of(proof) not in lacking]
    traits = (
        f"/{core.profile}",
        "/levels" * bool(core.levels),
        "/slots" * bool(core.key_slots),
        "/additions" * bool(core.additions),
    )
    if not (suffix := "".join(trait for trait in traits if trait in VARIANTS)):
        yield from proofs
        return
    fast = replace(core, config=profiles_of(core.params, core.ops)["fast"], levels=())
    fast = replace(fast, key_slots=0, peer_key=False, batch=False)
    shared = {(proof.name, proof.config) for proof in _about(fast)}
    for proof in proofs:
        same = (proof.name, proof.config) in shared or core.params.name not in proof.name
        yield proof if same else replace(proof, name=proof.name + suffix)


def _generic_for(core: CoreChoice) -> Iterator[Proof]:
    """Those proofs about the core's parts that are the same for every set, most at toy size."""
    if core.masked:
        yield from masked.proofs()
        return
    if _has_only_contracts(core):
        return
    parts = {_part_of(proof) for proof in _named_for(core)}
    if core.scheme == HQC_SCHEME or set(core.ops) != {Op.KEYGEN}:
        parts.add("scatter")
    for family in _FAMILIES_OF[core.scheme]:
        yield from (proof for proof in family.proofs() if _part_of(proof) in parts)
    if "rs-encoder" in parts:
        yield reed_solomon.field_proof(cast(HQCParameters, core.params))


def catalog(chosen: Sequence[CoreChoice], *, generic: bool = True) -> list[Proof]:
    """The proofs about the ``chosen`` cores and their parts, and with ``generic`` of any part."""
    if generic:
        proofs = [proof for family in _FAMILIES for proof in family.proofs()]
    else:
        proofs = [proof for core in chosen for proof in _generic_for(core)]
    proofs += [proof for core in chosen for proof in _named_for(core)]
    named = {proof.name: proof for proof in proofs}
    return sorted(named.values(), key=lambda proof: (proof.kind, proof.name))


def listed_catalog() -> list[Proof]:
    """All about the smallest set of each scheme in each profile, and the largest's constant time.

    That includes the HQC core with levels. Of HQC's round 4, it has the constant time and the
    sampler of the smallest set.
    """
    largest = catalog(_LARGEST, generic=False)
    chosen = catalog(_SMALLEST) + [proof for proof in largest if proof.kind == "constant-time"]
    round_4 = sorted((p for core in _ROUND_4 for p in _named_for(core)), key=lambda p: p.name)
    chosen += [p for p in round_4 if p.name.startswith(("constant-time", "remainder"))]
    return sorted(chosen, key=lambda proof: proof.kind)


def left_to_all(name: str) -> bool:
    slow, kept = (any(fnmatchcase(name, p) for p in patterns) for patterns in (_LEFT_TO_ALL, _KEPT))
    return slow and not kept


def default_catalog() -> list[Proof]:
    return [proof for proof in listed_catalog() if not left_to_all(proof.name)]
