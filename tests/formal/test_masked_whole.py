"""The stages of the masked core's proof that are about its programs, at toy size."""

from contextlib import nullcontext

import pytest
from mc_hw.formal.claims.masked_whole import ALL_OPS_MUTANTS, MUTANTS
from mc_hw.formal.kem.verdicts import Refuted
from mc_hw.formal.masked.equivalence import MaskedEquivalence
from mc_hw.formal.masked.hazards import check_hazards
from mc_hw.formal.masked.translation import check_translation, in_rom

from mc_hw.gates.masked.multiplier_plan import MultiplierPlan
from mc_hw.kem import Op
from mc_hw.kem.masked.firmware import firmware_for

from support import TOY

PLAN, ALL = MultiplierPlan(TOY.n), [Op.KEYGEN, Op.ENCAP, Op.LOAD_KEY, Op.DECAP]
PLANTED = [mutant for mutant, stage in (MUTANTS | ALL_OPS_MUTANTS).items() if stage != "machine"]
REASONS = [
    "too early for the digest",
    "rows that were not set",
    "than its source|what was left",
    "is not the specification's",
    "unmasks a bit that is not public|is not the specification's",
    "diagonals do not repeat",
    *["DECAP's shared_out is not the specification's"] * 3,
    "ENCAP overwrites a part of the loaded key",
    "DECAP unmasks a bit that is not public",
]


def check(commands, mutant=None, export_key=True):
    with mutant.planted() if mutant else nullcontext():
        firmware = firmware_for(TOY, PLAN, commands, export_key=export_key)
    for op in commands:
        check_translation(TOY.rs.field, firmware, PLAN, op)
        check_hazards(in_rom(firmware, op), PLAN, op)
    MaskedEquivalence(TOY, firmware, PLAN, commands, export_key=export_key)
    return set(firmware.image.ranges)


def test_the_programs_are_the_specification():
    assert check(ALL) == set(ALL)


@pytest.mark.exhaustive
@pytest.mark.parametrize("commands", [ALL[:1], ALL[1:2], ALL[2:], ALL[:2], ALL])
def test_so_are_those_of_fewer_commands_without_an_exported_key(commands):
    assert check(commands, export_key=False) == set(commands)


@pytest.mark.parametrize(
    ("mutant", "reason"),
    [
        pytest.param(*case, id=str(n), marks=[pytest.mark.exhaustive] * (n > 0))
        for n, case in enumerate(zip(PLANTED, REASONS, strict=True))
    ],
)
def test_a_planted_bug_is_refuted_for_its_reason(mutant, reason):
    with pytest.raises(Refuted, match=reason):
        check(ALL, mutant)
