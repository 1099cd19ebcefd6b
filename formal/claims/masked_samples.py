"""Sampled probes on the masked core's two parts with gadgets, at their real size."""

from collections.abc import Callable, Iterator
from functools import partial

from amaranth.lib import wiring

from mc_hw.gates import masked_product
from mc_hw.gates.masked.alu import MaskedALU
from mc_hw.gates.masked.keccak import MaskedKeccak
from mc_hw.gates.masked.keccak_control import WORDS
from mc_hw.mutants import Mutant
from mc_hw.spec import hqc

from ..masking.checks import NEW_SHARES, sample_probes
from ..proof import Proof
from .methods import directly

_SAMPLES = 20_000
_NO_R = Mutant(masked_product, "fresh[: len(b[0])], ", "fresh[: len(b[0])] & 0, ")
# χ multiplies bits with independent shares, which hide each other without r.
_NO_T = Mutant(masked_product, "own[i] ^ t", "own[i]")


def _sampled(
    name: str,
    config: str,
    make: Callable[[], wiring.Component],
    cycles: int,
    hold: dict[str, int | list[int]],
    mutants: tuple[Mutant, ...],
) -> Proof:
    check = partial(sample_probes, random=["fresh"], hold=hold, cycles=cycles, samples=_SAMPLES)
    assumptions = (f"{_SAMPLES:,} sampled runs of the first {cycles} cycles", NEW_SHARES)
    return Proof(
        name=f"masking/samples/{name}",
        kind="masking",
        claim="A G-test, which is no proof, finds no probe that tells of a secret",
        config=config,
        method=directly(check, make, assumptions),
        assumptions=assumptions,
        mutants=mutants,
    )


def proofs() -> Iterator[Proof]:
    alu = partial(MaskedALU, hqc.HQC_1.rs.field)
    yield _sampled("alu", "the ALU, with random operations", alu, 60, {}, (_NO_R,))
    block: dict[str, int | list[int]] = {
        "write.addr": list(range(WORDS)),
        "write.en": [1] * WORDS + [0],
        "start": [0] * WORDS + [1, 0],
        "clear": 1,
        "absorb": 1,
    }
    config = "Keccak, from a block through three rounds"
    yield _sampled("keccak", config, MaskedKeccak, 50, block, (_NO_T,))
