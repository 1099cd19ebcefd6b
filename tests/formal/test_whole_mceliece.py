"""The proof of a whole Classic McEliece core must pass, and be able to fail."""

import json
import math
import struct
from dataclasses import replace
from itertools import product

import pytest
from mc_hw.formal.claims.toys import MCELIECE_TOY
from mc_hw.formal.kem.ledger import check_markers
from mc_hw.formal.kem.mceliece.fixed_weight import FixedWeight, Round
from mc_hw.formal.kem.mceliece.whole import WholeMcEliece
from mc_hw.formal.kem.verdicts import Counterexample, Refuted

from mc_hw.kem import McEliece, Op
from mc_hw.spec import Field, mceliece

TOY = MCELIECE_TOY.build.args[0]
# Its draws may be out of range, and its rows and C0 have padding.
PADDED = replace(TOY, field=Field(0x83), n=120, t=5)


def sender(params=PADDED):
    return WholeMcEliece(McEliece(params, ops={Op.ENCAP}, width=32), math.inf)


@pytest.fixture(scope="module")
def whole():
    return sender()


def test_a_round_by_draws_is_the_specifications():
    params, outcomes = replace(TOY, field=Field(0x25), n=24, t=3), set()
    for draws in product((0, 1, 23, 24), repeat=params.tau):
        so_far = Round([0] * (params.t - 1), 0, False)
        kept = []
        for draw in draws:
            kept += [draw] * so_far.keeps(params, draw)
            so_far = so_far.after(params, draw)
        expected = mceliece.fixed_weight(params, struct.pack("<6H", *draws))
        assert (None if so_far.fails(params) else kept) == expected
        outcomes.add((so_far.repeats, so_far.kept == params.t))
    assert len(outcomes) == 4


def test_encap_is_composed_and_its_own_parts_are_proven(whole):
    monitors = whole.compose()
    for name in ("shell", "fixed_weight", "encoder"):
        part = whole.part(name)
        whole.induct(part, monitors[part], [whole.wiped("reset")])
    assert whole.stages[-1].name == "encoder"
    del monitors[whole.part("fixed_weight")]
    with pytest.raises(Refuted, match=r"not proven: .*FixedWeight round"):
        check_markers(whole.core, monitors.values())


def test_a_declassified_bit_that_says_more_is_caught():
    [mutant] = (mutant for mutant in FixedWeight.mutants if "word ==" in mutant.new)
    with mutant.planted():
        whole = sender()
    with pytest.raises(Counterexample, match="The declassified bit says just"):
        whole.hunt(whole.part("fixed_weight"))


def test_a_memory_without_a_word_for_each_address_has_no_model(whole):
    trimmed = replace(whole.core, trimmed={"engine.scatter.bitmap.copy0": 1})
    with pytest.raises(Refuted, match="a word for each address"):
        whole.monitor(whole.part("scatter"), trimmed)


@pytest.mark.parametrize(
    ("options", "has_function"),
    [("", False), ("--ops encap", True), ("--ops encap --peer-key", False)],
)
def test_a_set_has_its_wipes_and_claims_no_more_than_is_proven(run, options, has_function):
    listed = json.loads(run(f"prove --list --json --set mceliece460896 {options}").stdout)
    names = [row["name"].removesuffix("/additions") for row in listed]
    assert ("kem/mceliece460896/encap" in names) == has_function
    [at_rest] = listed[names.index("wipe/zeroize/mceliece460896")]["assumptions"]
    assert ("no proof shows" in at_rest) != has_function


@pytest.mark.exhaustive
@pytest.mark.parametrize("params", [TOY, PADDED], ids=["plain", "padded"])
def test_a_set_of_the_users_own_is_proven(params):
    whole = sender(params)
    whole.prove()
    assert whole.stages[-1].name == "witness"


@pytest.mark.exhaustive
def test_a_core_with_further_commands_is_not_called_proven():
    with pytest.raises(Refuted, match="no contract has the unit"):
        WholeMcEliece(MCELIECE_TOY.build(), math.inf).prove()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    ["--set mceliece6960119 --width 512", "--set mceliece348864pc --width 32 --profile small"],
)
def test_other_widths_are_proven(run, options):
    (row,) = json.loads(run(f"prove kem --json --ops encap {options}").stdout)
    assert row["result"] == "pass"
