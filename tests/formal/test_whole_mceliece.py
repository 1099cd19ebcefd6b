"""The proof of a whole Classic McEliece core must pass, and be able to fail."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mc_hw.formal.claims.toys import MCELIECE_TOY
from mc_hw.formal.kem.ledger import check_markers, check_premises
from mc_hw.formal.kem.mceliece.decoder import _OF_EXCHANGE as OF_EXCHANGE
from mc_hw.formal.kem.mceliece.equivalence import _check_one_decoding
from mc_hw.formal.kem.mceliece.fixed_weight import FixedWeight
from mc_hw.formal.kem.mceliece.sorter import Sorter
from mc_hw.formal.kem.mceliece.whole import WholeMcEliece
from mc_hw.formal.kem.verdicts import Counterexample, Refuted
from mc_hw.formal.logic.machine import Machine

from mc_hw.kem import McEliece, Op
from mc_hw.spec import Field

TOY = MCELIECE_TOY.build.args[0]
# Its draws may be out of range, and its rows and C0 have padding.
PADDED = replace(TOY, field=Field(0x83), n=120, t=5)


def without_keygen(params=TOY, ops=(Op.ENCAP, Op.DECAP), **options):
    return WholeMcEliece(McEliece(params, ops=ops, width=32, **options), math.inf)


@pytest.fixture(scope="module")
def whole():
    return without_keygen()


def test_the_core_is_composed_and_its_own_parts_are_proven(whole):
    monitors = whole.compose()
    for name in ("fixed_weight", "benes", "berlekamp_massey", "decoder", "encoder"):
        part = whole.part(name)
        whole.induct(part, monitors[part], [whole.wiped("reset")])
    assert whole.stages[-1].name == "encoder"
    del monitors[whole.part("fixed_weight")]
    with pytest.raises(Refuted, match=r"not proven: .*FixedWeight round"):
        check_markers(whole.core, monitors.values())


@pytest.mark.exhaustive
def test_a_declassified_bit_that_says_more_is_caught():
    [mutant] = (mutant for mutant in FixedWeight.mutants if "word ==" in mutant.new)
    with mutant.planted():
        whole = without_keygen(PADDED, [Op.ENCAP])
    with pytest.raises(Counterexample, match="The declassified bit says just"):
        whole.hunt(whole.part("fixed_weight"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", range(len(Sorter.mutants) + 1))
def test_a_bug_that_only_a_compact_key_meets_is_caught(number):
    mutant, part = [*((each, "sorter") for each in Sorter.mutants), (OF_EXCHANGE, "decoder")][
        number
    ]
    with mutant.planted():
        whole = without_keygen(ops=[Op.DECAP], profile="small", key_format="compact")
    with pytest.raises(Counterexample, match=part):
        whole.hunt(whole.part(part))


def test_a_program_that_decodes_twice_is_refuted(whole):
    steps = whole.design.programs[Op.DECAP]
    with pytest.raises(Refuted, match="does not decode once"):
        _check_one_decoding(SimpleNamespace(op=Op.DECAP, program=[*steps, *steps]))


def test_only_the_sequencer_may_assume_a_requirement(whole):
    claims, assumes = Machine(), Machine()
    claims.require("in its own cycle", 1)
    assumes.assume("in its own cycle", 1)
    for machine in (claims, assumes):
        machine.settles(quiet=1, owed=0, cycles=0)
    check_premises({whole.part("decoder"): claims, whole.sequencer: assumes})
    with pytest.raises(Refuted, match="decoder assumes what nothing shows"):
        check_premises({whole.part("decoder"): assumes, whole.sequencer: claims})


def test_a_memory_without_a_word_for_each_address_has_no_model(whole):
    trimmed = replace(whole.core, trimmed={"engine.scatter.bitmap.copy0": 1})
    with pytest.raises(Refuted, match="a word for each address"):
        whole.monitor(whole.part("scatter"), trimmed)


@pytest.mark.parametrize(
    ("options", "has_function"),
    [
        ("", False),
        ("--ops encap,decap", True),
        ("--ops decap --key-format compact", True),
        ("--ops encap --peer-key", False),
    ],
)
def test_a_set_has_its_wipes_and_claims_no_more_than_is_proven(run, options, has_function):
    listed = json.loads(run(f"prove --list --json --set mceliece460896 {options}").stdout)
    names = [row["name"].removesuffix("/additions") for row in listed]
    assert ("kem/mceliece460896/no-keygen" in names) == has_function
    [at_rest] = listed[names.index("wipe/zeroize/mceliece460896")]["assumptions"]
    assert ("no proof shows" in at_rest) != has_function


@pytest.mark.exhaustive
@pytest.mark.parametrize("profile", ["fast", "small"])
@pytest.mark.parametrize(("params", "key_format"), [(TOY, "compact"), (PADDED, "standard")])
def test_a_set_of_the_users_own_is_proven(params, key_format, profile):
    whole = without_keygen(params, profile=profile, key_format=key_format)
    whole.prove()
    assert whole.stages[-1].name == "witness"


@pytest.mark.exhaustive
def test_a_core_with_further_commands_is_not_called_proven():
    with pytest.raises(Refuted, match="no contract has the unit"):
        WholeMcEliece(MCELIECE_TOY.build(), math.inf).prove()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    [
        "--set mceliece348864f --ops decap --key-format compact --timeout 1800",
        "--set mceliece6960119 --ops encap --width 512",
        "--set mceliece348864pc --ops decap --profile folds=2,switches=8,bm_digit_bits=4",
    ],
)
def test_other_knobs_are_proven(run, options):
    (row,) = json.loads(run(f"prove kem --json {options}").stdout)
    assert row["result"] == "pass"
