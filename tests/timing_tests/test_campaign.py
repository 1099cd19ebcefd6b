import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from mc_hw.timing_tests import controls, measure_core, measure_files, measure_power
from mc_hw.timing_tests.campaign import Campaign
from mc_hw.timing_tests.classes import hqc as hqc_classes

from mc_hw.gates import ReedSolomonEncoder
from mc_hw.kem import McEliece, McElieceConfig
from mc_hw.kem.choice import CoreChoice, profiles_of
from mc_hw.spec import hqc

from public_interface import checked_json, recorded
from support import MCELIECE_TOY, SETS, TOY, TOY_CONFIG, cases, toy_core


@pytest.mark.parametrize(
    "profile",
    cases(
        ["fast --width 128", "small --width 32", "tiny --width 32"],
        quick=["fast --width 128"],
    ),
)
@pytest.mark.parametrize("name", cases(SETS, quick=["hqc-1"]))
def test_every_timing_test_of_hqc_is_identical(run, name, profile):
    line = f"leakage {name} --profile {profile} --samples 6 --json --plot t.png"
    report = json.loads(run(line).stdout)
    assert report["verdict"] == "none-found"
    assert {test["result"] for test in report["tests"]} == {"identical"}
    ops = {test["name"].partition("/")[0] for test in report["tests"]}
    assert ops == {"keygen", "encap", "load_key", "decap"}
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_power_leaks_in_the_data_and_not_in_the_control(run):
    line = "leakage hqc-1 --width 128 --power --tests decap/key --samples 40 --json --plot p.svg"
    report = checked_json("leakage", run(line, 1).stdout)
    (test,) = report["tests"]
    assert (report["verdict"], test["result"]) == ("leak", "leak")
    assert test["parts"]["multiplier"] > test["threshold"] > 6
    assert test["parts"]["schedule"] == 0
    prefix = "leakage part of HQC v5.1: "
    assert {prefix + part for part in test["parts"]} == recorded(prefix)
    assert "multiplier" in Path("p.svg").read_text()
    snr = {each["part"]: each["snr"] for each in test["snr_by_part"]}
    assert snr["multiplier"] > 1 > snr["schedule"] == 0


def test_saved_traces_give_the_campaigns_curves_at_each_order(tmp_path):
    path = tmp_path / "t.npz"
    for order in (1, 2, 3):
        options = {"samples": 30, "power": True, "order": order, "traces_out": path}
        with ThreadPoolExecutor(2) as threads:
            (result,) = measure_core(toy_core(), "decap/key", executor=threads, **options)
        again = measure_files(path, order=order)
        assert (again.classes, again.samples, again.order) == (result.classes, (30, 30), order)
        assert again.t_by_point == pytest.approx(result.t_by_point, rel=1e-4, abs=1e-4)
        assert again.snr_by_point == pytest.approx(result.snr_by_point)
        assert result.snr_by_part["multiplier"].shape == result.snr_by_point.shape


def test_saved_traces_have_one_number_of_attempts(tmp_path):
    core = McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8), width=32)
    with ThreadPoolExecutor(1) as thread:
        measure_core(core, "encap/fixed", executor=thread, traces_out=tmp_path / "t.csv")
    result = measure_files(tmp_path / "t.csv")
    assert result.result == "identical" and min(result.samples) < 40


def test_a_campaign_depends_on_its_seed_alone():
    core = CoreChoice(params=TOY, config=TOY_CONFIG)
    campaign = Campaign(core=core, samples=50, pattern="decap/validity", stall=0.3, seed=5)
    (alone,), (shared,) = campaign.run(jobs=1), campaign.run(jobs=2)
    assert (alone.summary(), alone.histograms) == (shared.summary(), shared.histograms)
    assert (alone.result, alone.samples) == ("none-found", (50, 50))
    assert replace(campaign, seed=6).run()[0].histograms != alone.histograms


@pytest.mark.parametrize("profile", cases(["fast", "small"], quick=["fast"]))
def test_mceliece_with_its_retries(profile):
    config = replace(profiles_of(MCELIECE_TOY)[profile], block=8)
    core = CoreChoice(params=MCELIECE_TOY, config=config, width=32)
    results = {result.name: result for result in Campaign(core=core, samples=40).run()}
    assert {result.result for result in results.values()} == {"identical"}
    assert len(results) == 16
    for name in ("keygen/retries", "encap/fixed"):
        assert len(results[name].histograms[0]) > 1
        assert results[name].attempts_p > 0.001


@pytest.mark.parametrize(
    "control",
    cases(controls.CONTROLS, quick=[c for c in controls.CONTROLS if c.samples < 1000]),
    ids=lambda control: control.name,
)
def test_a_control_is_flagged_only_with_its_leak(control):
    assert control.run(0).result == "leak"
    assert control.run(0, planted=False).result != "leak"


def test_a_missed_control_fails_the_run(run, monkeypatch):
    harmless = controls.CONTROLS[0]
    monkeypatch.setattr(controls, "run_controls", lambda seed: [harmless.run(seed, planted=False)])
    line = "leakage hqc-1 --width 128 --tests load_key/fixed --samples 2 --controls --json"
    printed = run(line, 1)
    assert "not flagged: control/early-exit" in printed.stderr
    assert checked_json("leakage --controls", printed.stdout)["verdict"] == "none-found"


@pytest.mark.parametrize("params", [hqc.HQC_1, hqc.HQC_128], ids=lambda params: params.name)
def test_rare_classes_are_what_they_say(params):
    rng = Random(1)
    contrasts = {contrast.name: contrast for contrast in hqc_classes.contrasts(params, rng)}

    def draw(name, label):
        return contrasts[name].classes[label](rng)

    def y(seed):
        if params is hqc.HQC_128:
            return hqc.round4.sample_vectors(seed[:40], params.n, params.w, 2)[1]
        return hqc.v5.expand(params, seed)[1]

    def decrypted(ciphertext):
        u = int.from_bytes(ciphertext[: params.ring_bytes], "little")
        v = int.from_bytes(ciphertext[params.ring_bytes : -16], "little")
        return hqc.decode(params, v ^ hqc.multiply(params.n, u, y(contrasts["decap/message"].key)))

    assert {0, params.n - 1} & set(y(draw("keygen/ends", "position 0 or n-1").random))
    valid = contrasts["decap/validity"].classes["valid"](Random(2)).frame
    kept, changed = (make(Random(2)).frame for make in contrasts["decap/message"].classes.values())
    assert kept != valid
    assert decrypted(kept) == decrypted(valid) != decrypted(changed)


def test_power_of_a_component():
    code = hqc.HQC_1.rs
    classes = {
        "fixed": lambda rng: {"i": [0] * code.dimension},
        "random": lambda rng: {"i": rng.randbytes(code.dimension)},
    }
    result = measure_power(
        ReedSolomonEncoder(code), classes, outputs={"o": code.length}, samples=50
    )
    assert result.result == "leak"
    assert result.means[0].sum() < result.means[1].sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tests nothing", "no test matches 'nothing'"),
        ("--plot t.txt", "must end in .png"),
        ("--plot missing/t.png", "there is no folder"),
        ("--power --stall 0.1", "exclude each other"),
        ("--samples 1", "x>=2"),
        ("--order 2", "needs --power or --measurements"),
        ("--power --order 2 --samples 10", "order 2 needs 16 samples or more"),
        ("--no-crop", "--no-crop needs --measurements"),
        ("--traces-out t.npz", "the traces of one test; pick one of keygen/fixed"),
        ("--tests decap/key --traces-out t.txt", "must end in .npy"),
        ("--tests decap/key --traces-out t.npy --state s", "cannot be resumed"),
        ("--scheduler nonsense://", "cannot reach a Dask scheduler"),
    ],
)
def test_bad_usage(run, options, message):
    assert message in run(f"leakage hqc-1 {options}", 2).output


def test_the_commands_of_a_batch_and_of_a_stored_key():
    config = McElieceConfig(block=8)
    core = CoreChoice(params=MCELIECE_TOY, config=config, width=32, peer_key=True, batch=True)
    results = Campaign(core=core, samples=8, pattern="*_[ap]*/*").run(jobs=1)
    names = {"keygen_ahead/pending", *(f"encap_peer/{t}" for t in ("fixed", "ends", "surplus"))}
    assert {result.name: result.result for result in results} == dict.fromkeys(names, "identical")
