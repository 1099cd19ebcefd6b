"""Whole cores at a size that bounded proofs, covers and mutants can reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from mc_hw.gates import BenesControlBits, Sponge
from mc_hw.gates.goppa.stored_key import StoredKey
from mc_hw.gates.keccak.serial_sponge import SerialSponge
from mc_hw.gates.permute.sorter import Merger
from mc_hw.gates.prim.sieve import Sieve
from mc_hw.gates.sampling.distinct import DistinctSampler
from mc_hw.kem import HQC, KEM, HQCConfig, McEliece, McElieceConfig
from mc_hw.kem.choice import CoreChoice
from mc_hw.kem.engine.config import HashConfig
from mc_hw.kem.mceliece.config import PROFILES
from mc_hw.kem.mceliece.pivot_tracker import PivotTracker
from mc_hw.kem.mceliece.retries import RetryController
from mc_hw.mutants import EARLY_EXIT, EARLY_STOP, ONE_CYCLE, SHORT_SEARCH, Mutant
from mc_hw.spec import Field, HQCParameters, McElieceParameters, hqc
from mc_hw.spec.hqc.parameters import ROUND_4, as_round_4
from mc_hw.spec.schemes import HQC_SCHEME, MCELIECE_SCHEME

_KEPT_BLOCK = Mutant(Sponge._absorb, "keccak.i.ready | idle", "keccak.i.ready")


@dataclass(frozen=True, kw_only=True)
class Toy:
    """``work_cycles`` suffice for one of each command, with ``random`` if that must be chosen.

    ``leaks`` break constant time, and ``residue`` breaks the wipe.
    """

    scheme: str
    description: str
    build: Callable[[], KEM]
    wipe_cycles: int
    work_cycles: int
    leaks: tuple[Mutant, ...]
    residue: Mutant = _KEPT_BLOCK
    random: bytes | None = None
    assumptions: tuple[str, ...] = ()


_HQC = HQCParameters(
    name="toy",
    n=1283,
    w=3,
    wr=4,
    draws=8,
    rs=hqc.ReedSolomonCode(length=10, dimension=8),
    rm=hqc.ReedMullerCode(copies=1),
)
_HQC_CONFIG = HQCConfig(lanes=2, rm_points=16, rs_digit_bits=4)
HQC_TOY = Toy(
    scheme="hqc",
    description="n = 1283, 2 lanes",
    build=partial(HQC, _HQC, profile=_HQC_CONFIG),
    wipe_cycles=110,
    work_cycles=2400,
    leaks=(EARLY_EXIT, EARLY_STOP, ONE_CYCLE),
)
ROUND_4_TOY = replace(
    HQC_TOY,
    scheme="hqc-round-4",
    build=partial(HQC, as_round_4(_HQC, name="toy", w=3, wr=5), profile=_HQC_CONFIG),
    leaks=(
        EARLY_EXIT,
        ONE_CYCLE,
        Mutant(DistinctSampler._repair, "i.valid.eq(valid)", "i.valid.eq(valid & ~duplicate)"),
    ),
)

_MCELIECE = McElieceParameters(
    name="toy",
    field=Field(0x43),
    n=64,
    t=2,
    extension=((1, 1), (0, 32)),
    semi_systematic=True,
    confirmation=True,
    mu=4,
    nu=8,
)
_BUILD_MCELIECE = partial(McEliece, _MCELIECE, profile=McElieceConfig(block=8, mergers=1), width=32)
MCELIECE_TOY = Toy(
    scheme="mceliece",
    description="m = 6, n = 64, t = 2, with `f` and `pc`",
    build=_BUILD_MCELIECE,
    wipe_cycles=180,
    work_cycles=4000,
    leaks=(
        EARLY_EXIT,
        ONE_CYCLE,
        # The sort, the pivots, the permutation, and the attempt after the good one.
        Mutant(Merger._build, "step.eq(due & advance)", "step.eq(due & advance & left.valid)"),
        Mutant(
            PivotTracker._build, 'm, ends, "settled"', 'm, ends | finder.filled.all(), "settled"'
        ),
        Mutant(BenesControlBits._build, "walked = final_turn &", "walked = ~walks.head.valid &"),
        Mutant(RetryController._build, "judging & ~failed", "judging & ~failed & ~next_flawed"),
        # A ciphertext's ones, and the roots.
        Mutant(Sieve._build, "(moved >= _PRIMING)", "(moved >= _PRIMING) & flags.any()"),
    ),
    random=bytes(32) + bytes([1, 0, 2, 0, 0, 0, 0, 0]),
    assumptions=("one choice of randomness, since retries have no bound",),
)
ADDITIONS_TOY = replace(
    MCELIECE_TOY,
    scheme="mceliece/additions",
    description=f"{MCELIECE_TOY.description}, `peer_key` and `batch`",
    build=partial(_BUILD_MCELIECE, peer_key=True, batch=True),
    leaks=(
        # Where a position lies, and whether the pending seed's first attempt will fail.
        Mutant(StoredKey._build, "& ~(final_index & due)", "& ~(listed.read.data[0] & due)"),
        Mutant(RetryController._build, "preparing | attempting", "preparing | next_flawed"),
    ),
    residue=Mutant(StoredKey._sum, "closing = Signal(init=1)", "closing = Signal()"),
)


def _small(toy: Toy, build: Callable[[], KEM], description: str, wipe_cycles: int) -> Toy:
    return replace(
        toy,
        scheme=f"{toy.scheme}/small",
        description=description,
        build=build,
        wipe_cycles=wipe_cycles,
        residue=Mutant(SerialSponge._build, "clear_on(m, self.wipe, block)", "pass"),
    )


SMALL_HQC_TOY = _small(
    HQC_TOY,
    partial(HQC, _HQC, profile=HQCConfig(keccak_slices=8, lanes=2, rm_points=4, rs_digit_bits=1)),
    "n = 1283, with the serial sponge",
    wipe_cycles=110,
)
TINY_HQC_TOY = replace(
    HQC_TOY,
    description="n = 1283, profile `tiny`",
    build=partial(HQC, _HQC, profile="tiny"),
    leaks=(EARLY_EXIT, ONE_CYCLE, SHORT_SEARCH),
)
SMALL_MCELIECE_TOY = _small(
    MCELIECE_TOY,
    partial(McEliece, _MCELIECE, profile=replace(PROFILES["small"], block=8), width=32),
    f"{MCELIECE_TOY.description}, profile `small` with block 8",
    wipe_cycles=200,
)


# For each scheme: its toy, and the one with the serial sponge.
_TOYS = {HQC_SCHEME: (HQC_TOY, SMALL_HQC_TOY), MCELIECE_SCHEME: (MCELIECE_TOY, SMALL_MCELIECE_TOY)}


def at_toy_size(core: CoreChoice) -> CoreChoice:
    """An HQC core of v5.1 with the same arguments."""
    return replace(core, params=_HQC)


def toy_of(core: CoreChoice) -> Toy:
    if core.scheme == HQC_SCHEME and cast(HQCConfig, core.config).serial_sampler:
        return TINY_HQC_TOY
    if core.additions:
        return ADDITIONS_TOY
    if core.params.revision == ROUND_4:
        return ROUND_4_TOY
    return _TOYS[core.scheme][cast(HashConfig, core.config).keccak_slices != 64]
