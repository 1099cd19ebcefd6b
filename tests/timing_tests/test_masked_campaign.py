"""The campaign of the masked core: its classes, its state, and the leaks that it must find."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from mc_hw.timing_tests.core import campaign_for
from mc_hw.timing_tests.masked.campaign import MaskedCampaign, unit_of
from mc_hw.timing_tests.masked.classes import cases
from mc_hw.timing_tests.masked.controls import CONTROLS, PLANTED, Control, add_register
from mc_hw.timing_tests.masked.lanes import Lanes
from mc_hw.timing_tests.masked.planting import quotients
from mc_hw.timing_tests.masked.tally import GroupTally
from mc_hw.timing_tests.state import State

from mc_hw.cli import main
from mc_hw.kem import HQC, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.sim.sliced import HALF, Group
from mc_hw.spec import hqc
from mc_hw.spec.hqc import ring, v5
from mc_hw.spec.hqc.codes import rm_decode, rs_encode

from support import TOY, TOY_CONFIG

CROSSING = "dut.engine.alu.product_crossing"


@cache
def toy(shares=1):
    core = HQC(TOY, profile="masked", secret_shares=shares)
    core._MustUse__used = True
    return CoreChoice.of(core)


def run(campaign, progress=lambda *_: None, **options):
    with ThreadPoolExecutor(1) as thread:
        return campaign.run(progress, executor=thread, **options)


def leaking_parts(result):
    return [part for part, t in result.parts.items() if t > result.threshold]


def times(u, element):
    return ring.multiply(TOY.n, u, [at for at in range(TOY.n) if element >> at & 1])


@pytest.mark.parametrize("parity", [0, 1])
def test_a_quotient_times_u_is_the_word(parity):
    rng, low = Random(parity), (1 << TOY.n - 1) - 1
    u = rng.getrandbits(TOY.n)
    u ^= u.bit_count() % 2 ^ parity
    words = [0, 1, 3, rng.getrandbits(TOY.n - 1)]
    assert [times(u, each) & low for each in quotients(TOY.n, words, u)] == words


def test_each_class_decrypts_as_its_name_says():
    by_name, rng = {case.name: case for case in cases(TOY, Random(0))}, Random(1)

    def word(case, damaged):
        u, v = (int.from_bytes(x, "little") for x in (case.frame[:203], case.frame[203:-16]))
        (change,) = quotients(TOY.n, [case.damage(rng) * damaged], u)
        return v ^ ring.multiply(TOY.n, u, v5.expand(TOY, case.secret)[1]) ^ times(u, change)

    def messages(name):
        return [hqc.decode(TOY, word(by_name[name], damaged)) for damaged in (0, 1, 1)]

    sent, *others = messages("decap/message")
    assert len({sent, *others}) == 3
    first, second, third = messages("decap/verdict")
    assert sent == first != second == third
    assert messages("decap/errors") == [sent] * 3
    for damaged in (0, 1):
        received = word(by_name["decap/errors"], damaged)
        symbols = (rm_decode(TOY.rm, received >> 128 * at & 2**128 - 1) for at in range(12))
        wrong = sum(a != b for a, b in zip(symbols, rs_encode(TOY.rs, sent), strict=True))
        assert wrong == damaged * TOY.rs.errors
    assert by_name["decap/message"].outputs != by_name["decap/verdict"].outputs


def test_only_the_toggles_of_a_masked_core_get_this_campaign(tmp_path):
    campaign = campaign_for(toy(), power=True)
    assert type(campaign) is MaskedCampaign
    assert type(campaign_for(toy(), power=False)) is not MaskedCampaign
    plain = CoreChoice(params=TOY, config=TOY_CONFIG)
    assert type(campaign_for(plain, power=True)) is not MaskedCampaign
    only = replace(campaign, core=replace(toy(), ops=frozenset({Op.ENCAP})))
    assert only.names == ["encap/fixed", "encap/reset"]
    with pytest.raises(ValueError, match="has no traces"):
        campaign.run(traces_out=tmp_path / "traces.npz")


def test_a_tally_survives_the_disk(tmp_path):
    sums = np.random.default_rng(0).integers(900, size=(5, 2, 2, 1), dtype=np.uint32) * [1, 99]
    groups = [Group("a", ("x", "y")), Group("b", ("z",))]
    tally = GroupTally("decap/key", ("a", "b"), groups, ("held",), ("a reason",), sums, 30)
    tally.checkpoint()
    State(tmp_path, {"netlist": "1"}).save(tally, now=True)
    again = State(tmp_path, {"netlist": "1"}).load("decap/key", GroupTally)
    assert (again.result().summary(), again.history) == (tally.result().summary(), tally.history)
    with pytest.raises(ValueError, match="another netlist"):
        State(tmp_path, {"netlist": "2"}).load("decap/key", GroupTally)


@pytest.mark.exhaustive
@pytest.mark.parametrize("shares", [1, 2])
def test_no_test_finds_a_leak(shares):
    results = run(MaskedCampaign(core=toy(shares), samples=500))
    assert len(results) == 10
    assert {result.result for result in results} == {"none-found"}
    assert results[0].left_out == ("held0",) * (shares == 1)
    assert len(results[0].unmasked) == 3 - shares


@pytest.mark.exhaustive
def test_a_planted_key_changes_the_verdict_in_the_hardware():
    """With two shares, no ``unmask`` hides the other lanes' shared secrets."""
    campaign = MaskedCampaign(core=toy(2))
    for name, accepts in (("decap/verdict", False), ("decap/errors", True)):
        case = campaign._case(name)
        lanes = Lanes(campaign.core, campaign.model.circuit, case, Random(0))
        for _ in range(2):
            lanes.start()
            lanes.bench.wait("status")
            words = lanes.bench.collect("shared_out")
            first, second = (lanes._frame("shared_out", words, n) for n in (HALF - 1, HALF))
            assert first == case.outputs["shared_out"]
            assert (first == second) == accepts


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "shares"), [*((name, 1) for name in CONTROLS), ("zero-masks", 2)])
def test_a_control_is_flagged_for_what_was_planted(name, shares):
    plant, order, samples = CONTROLS[name]
    control = Control(core=toy(shares), plant=plant, order=order, samples=samples)
    (result,) = run(control)
    assert result.result == "leak"
    if name == "unmasked-bit":
        assert leaking_parts(result) == [PLANTED]
    sound = replace(control, order=1) if order > 1 else replace(control, plant=lambda _: unit_of)
    assert run(sound)[0].result == "none-found"


@dataclass(frozen=True, kw_only=True)
class Spied(MaskedCampaign):
    """With a flip-flop for the XOR of the shares of each of the low bits of the ALU's operand."""

    def _netlist(self):
        netlist = super()._netlist()
        add_register(netlist, *(netlist.nets[f"{CROSSING}{share}"][:64] for share in (0, 1)))
        return netlist


@pytest.mark.exhaustive
def test_each_test_finds_a_leak_in_the_alu():
    for result in run(Spied(core=toy(), samples=256)):
        assert leaking_parts(result) == [PLANTED]


@pytest.mark.exhaustive
def test_a_state_is_resumed_on_the_same_netlist_only(tmp_path, monkeypatch):
    campaign = MaskedCampaign(core=toy(), samples=8500, pattern="load_key/fixed")
    run(replace(campaign, samples=8192), state=tmp_path)
    monkeypatch.setattr("mc_hw.timing_tests.campaign.own_digest", lambda: "edited")
    done = []
    (resumed,) = run(campaign, lambda _, runs: done.append(runs), state=tmp_path)
    (whole,) = campaign.run(jobs=2)
    assert done == [8500]
    assert (resumed.summary(), resumed.t_by_samples) == (whole.summary(), whole.t_by_samples)
    with pytest.raises(ValueError, match="another netlist"):
        run(Spied(core=toy(), samples=8500, pattern="load_key/fixed"), state=tmp_path)


@pytest.mark.exhaustive
def test_the_command():
    options = "hqc-1 --profile masked --power --controls --tests decap/message --samples 256 --json"
    outcome = CliRunner().invoke(main, ["leakage", *options.split()])
    assert outcome.exit_code == 0, outcome.output
    report = json.loads(outcome.stdout)
    assert (report["verdict"], report["tests"][0]["left_out"]) == ("none-found", ["held0"])
    assert [control["result"] for control in report["controls"]] == ["leak"] * 3
