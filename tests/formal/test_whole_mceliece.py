"""The proof of a whole Classic McEliece core must pass, and be able to fail."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mc_hw.formal.claims.toys import MCELIECE_TOY
from mc_hw.formal.kem.ledger import check_markers, check_premises
from mc_hw.formal.kem.mceliece.decoder_mutants import _OF_EXCHANGE as OF_EXCHANGE
from mc_hw.formal.kem.mceliece.equivalence import Equivalence, _check_g_first, _check_one_decoding
from mc_hw.formal.kem.mceliece.fixed_weight import FixedWeight
from mc_hw.formal.kem.mceliece.keygen.asked import COME
from mc_hw.formal.kem.mceliece.keygen.retries import _OF_LOOKING_AHEAD as OF_LOOKING_AHEAD
from mc_hw.formal.kem.mceliece.sorter import Sorter
from mc_hw.formal.kem.mceliece.whole import WholeMcEliece
from mc_hw.formal.kem.verdicts import Counterexample, Refuted
from mc_hw.formal.logic.induction import answers
from mc_hw.formal.logic.machine import Machine

from mc_hw.kem import McEliece, McElieceConfig, Op
from mc_hw.kem.mceliece.program import ATTEMPT, Programs
from mc_hw.mutants import Mutant
from mc_hw.spec import Field

TOY = MCELIECE_TOY.build.args[0]
# Its draws may be out of range, and its rows and C0 have padding.
PADDED = replace(TOY, field=Field(0x83), n=120, t=5)


NARROW = McElieceConfig(block=8, mergers=1)


def without_keygen(params=TOY, ops=(Op.ENCAP, Op.DECAP), **options):
    return WholeMcEliece(McEliece(params, ops=ops, width=32, **options), math.inf)


def with_everything(params=TOY, **options):
    options = {"profile": NARROW, "peer_key": True, "batch": True} | options
    return WholeMcEliece(McEliece(params, width=32, **options), math.inf)


@pytest.fixture(scope="module")
def whole():
    return with_everything()


def test_the_core_is_composed_and_its_own_parts_are_proven(whole):
    monitors, wiped = whole.compose(), [whole.wiped("reset")]
    for part in (part for part in whole.parts if part.part not in ("sponge", "sorter", "text")):
        whole.induct(part, monitors[part], wiped)
    assert whole.stages[-1].name == "secret_joiner"
    for name, label in (("sequencer", "keygen attempt"), ("fixed_weight", "FixedWeight round")):
        del monitors[whole.part(name)]
        with pytest.raises(Refuted, match=f"not proven: .*{label}"):
            check_markers(whole.core, monitors.values())


def test_the_matrix_may_wait_only_for_columns_that_are_shown_to_come(whole):
    gives, waits = Machine(), Machine()
    waits.awaits(COME)
    for machine in (gives, waits):
        machine.settles(quiet=1, owed=0, cycles=0)
    machines = {whole.part("decoder"): gives, whole.part("matrix"): waits}
    with pytest.raises(Refuted, match="matrix assumes what nothing shows"):
        check_premises(machines)
    gives.settles(quiet=1, owed=0, cycles=0, label=COME)
    check_premises(machines)


@pytest.mark.exhaustive
def test_a_declassified_bit_that_shows_the_next_attempt_is_caught():
    with OF_LOOKING_AHEAD.planted():
        whole = with_everything()
    with pytest.raises(Counterexample, match="says just that this keygen attempt failed"):
        whole.hunt(whole.sequencer)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("mutant", "message"),
    [
        (Mutant(Programs._finish, "yield from self._exchange()", "pass"), "with its exchanges"),
        (Mutant(Programs._attempt, "move(self.next_s, self.s)", "move(self.s, self.s)"), "is read"),
        (Mutant(Programs._attempt, "operands=(_CURRENT,)", "operands=()"), "may overlap"),
        (Mutant(Programs._keygen_ahead, "self.newer_seed", "self.digest"), "for the next attempt"),
    ],
)
def test_a_wrong_program_of_keygen_is_refuted(mutant, message):
    with mutant.planted():
        whole = with_everything()
    with pytest.raises(Refuted, match=message):
        whole.part("sequencer")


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
        _check_one_decoding(SimpleNamespace(name="DECAP", program=[*steps, *steps]))


def test_a_program_that_weighs_only_some_of_g_is_refuted(whole):
    run = Equivalence(whole.design, whole.network).executions[ATTEMPT]
    final = len(run.program) - 1
    run.touches = [
        (step, replace(touch, cells=touch.cells[: -1 if step == final else None]))
        for step, touch in run.touches
    ]
    with pytest.raises(Refuted, match="does not weigh all of g"):
        _check_g_first(run)


def test_only_the_sequencer_may_assume_a_requirement(whole):
    claims, assumes = Machine(), Machine()
    claims.require("in its own cycle", 1)
    assumes.assume("in its own cycle", 1)
    for machine in (claims, assumes):
        machine.settles(quiet=1, owed=0, cycles=0)
    check_premises({whole.part("decoder"): claims, whole.sequencer: assumes})
    with pytest.raises(Refuted, match="decoder assumes what nothing shows"):
        check_premises({whole.part("decoder"): assumes, whole.sequencer: claims})


def test_a_memory_has_nothing_known_where_it_has_no_words(whole):
    trimmed = replace(whole.core, trimmed={"engine.scatter.bitmap.copy0": 0})
    part = whole.part("scatter")
    p = whole.monitor(part, trimmed)
    failed = {answer.label for answer in answers(p, [], math.inf) if answer.trace}
    assert "A memory is written only where it has words" in failed


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("", "kem/mceliece460896"),
        ("--ops keygen --no-export-key --profile small", "kem/mceliece460896/small"),
        ("--ops encap --peer-key", "kem/mceliece460896/additions"),
    ],
)
def test_a_set_is_proven_whole_and_names_its_axioms(run, options, name):
    [row] = json.loads(run(f"prove kem --list --json --set mceliece460896 {options}").stdout)
    assert row["name"] == name
    for route in ("polynomial_route", "matrix_route"):
        assert any(route in each for each in row["assumptions"]) == ("encap" not in options)


@pytest.mark.exhaustive
@pytest.mark.parametrize("profile", ["fast", "small"])
@pytest.mark.parametrize(("params", "key_format"), [(TOY, "compact"), (PADDED, "standard")])
def test_a_set_of_the_users_own_is_proven(params, key_format, profile):
    whole = without_keygen(params, profile=profile, key_format=key_format)
    whole.prove()
    assert whole.stages[-1].name == "witness"


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("params", "options"),
    [
        (TOY, {}),
        (TOY, {"profile": replace(NARROW, folds=8), "export_key": False}),
        (PADDED, {"profile": "small", "key_format": "compact"}),
        (PADDED, {"profile": "fast", "ops": [Op.KEYGEN], "peer_key": False}),
        (TOY, {"ops": [Op.KEYGEN, Op.ENCAP]}),
        (TOY, {"ops": [Op.KEYGEN, Op.DECAP], "peer_key": False}),
    ],
)
def test_a_core_with_keygen_is_proven(params, options):
    whole = with_everything(params, **options)
    whole.prove()
    assert whole.stages[-1].name == "witness"


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "options",
    [
        "--set mceliece348864f --ops decap --key-format compact",
        "--set mceliece6960119 --ops encap --width 512",
        "--set mceliece348864pc --ops decap --profile folds=2,switches=8,bm_digit_bits=4",
    ],
)
def test_other_knobs_are_proven(run, options):
    (row,) = json.loads(run(f"prove kem --json {options}").stdout)
    assert row["result"] == "pass"
