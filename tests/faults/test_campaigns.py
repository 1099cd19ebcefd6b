"""Campaigns on cores that are not hardened, and the command."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from mc_hw.faults import Flip, inject_core_faults, trials
from mc_hw.faults.campaign import Campaign
from mc_hw.faults.cores import CoreTarget
from mc_hw.faults.exchanges import ACCEPTED
from mc_hw.faults.golden import Golden
from mc_hw.faults.player import Player
from mc_hw.host import unpack_frame
from mc_hw.kem import McEliece, McElieceConfig, Op
from mc_hw.kem.choice import CoreChoice

from public_interface import checked_json
from support import MCELIECE_TOY, ROUND_4_TOY, TOY, cases, toy_core

CORES = {
    "v5.1": toy_core,
    "round 4": lambda: toy_core(ROUND_4_TOY),
    "encap only": lambda: toy_core(ops={Op.ENCAP}),
    "mceliece": lambda: McEliece(MCELIECE_TOY, profile=McElieceConfig(block=8, mergers=1)),
}
TOY_OPTIONS = "toy --profile lanes=2,rm_points=4,rs_digit_bits=4"


@cache
def small_campaign():
    return inject_core_faults(toy_core(), "idle", count=120, seed=1, jobs=1)


@pytest.mark.parametrize("name", cases(["v5.1", "round 4", "mceliece"], quick=["v5.1"]))
def test_without_a_flip_a_forgery_is_rejected_and_an_honest_ciphertext_is_not(name):
    target = CoreTarget(CoreChoice.of(CORES[name]()), seed=0)
    player, secrets = Player(target.component, target.sites), {}
    for scenario in ("keygen", "encap", "decap/honest", "decap/forged"):
        golden = Golden(target, player, target.scenarios[scenario])
        frames = (reply.words["shared_out"] for reply in golden.replies)
        secrets[scenario] = [unpack_frame(frame, 64) for frame in frames if frame]
    known = target.scenarios["decap/forged"].secrets
    assert secrets["keygen"] == [known["the later K"]]
    assert secrets["encap"] == secrets["decap/honest"] == [known["K"], known["the later K"]]
    assert secrets["decap/forged"][0] not in known.values()


@pytest.mark.parametrize("name", cases(["v5.1", "round 4", "mceliece"], quick=["v5.1"]))
def test_a_flip_of_the_verdict_makes_a_plain_core_accept_a_forgery(name):
    (cycles,) = inject_core_faults(CORES[name](), "decap/forged", count=1, jobs=1).cycles.values()
    late = range(cycles - 20, cycles)
    flips = [Flip("decap/forged", cycle, "engine.verdict.rejected", 0) for cycle in late]
    result = inject_core_faults(CORES[name](), flips=flips, jobs=1)
    assert {run.detail for run in result.findings} == {f"{ACCEPTED} on shared_out"}


def test_a_plain_core_detects_nothing():
    result = small_campaign()
    assert result.counts()["detected"] == 0
    assert {"hang", "other words on shared_out"} <= {run.detail for run in result.runs}
    assert {"shell", "sponge", "multiplier"} <= {run.unit for run in result.runs}
    assert "engine.schedule.active" in result.unguarded


@pytest.mark.parametrize("name", cases(CORES, quick=["v5.1"]))
def test_no_shortcut_changes_a_verdict(name, monkeypatch):
    def runs():
        return inject_core_faults(CORES[name](), "*cap", count=200, jobs=1).runs

    monkeypatch.setattr(trials, "FEWEST_FOR_LANES", 1)
    quick = runs()
    monkeypatch.setattr(CoreTarget, "quiet", False)
    monkeypatch.setattr(Player, "has_rejoined", lambda *_: False)
    assert runs() == quick
    assert {"harmless", "wrong"} <= {run.outcome for run in quick if run.kind != "control"}


def test_a_finding_can_be_run_again():
    findings = small_campaign().findings
    again = inject_core_faults(toy_core(), flips=[run.flip for run in findings], seed=1, jobs=1)
    assert again.runs == findings != []


@pytest.mark.parametrize("where", cases(["threads", "processes"], quick=["threads"]))
def test_workers_change_no_run(where):
    with ThreadPoolExecutor(2) as threads:
        options = {"executor": threads} if where == "threads" else {"jobs": 2}
        result = inject_core_faults(toy_core(), "idle", count=120, seed=1, **options)
    assert result == small_campaign()


def test_a_campaign_goes_on_from_its_state(tmp_path, monkeypatch):
    def run(count, seed=1):
        options = {"count": count, "seed": seed, "jobs": 1, "state": tmp_path}
        return inject_core_faults(toy_core(), "idle", **options)

    run(80)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-10])  # as if killed in the second chunk
    done, run_chunk = [], Campaign.run_chunk
    monkeypatch.setattr(Campaign, "run_chunk", lambda *a: done.extend(a[1]) or run_chunk(*a))
    assert run(120) == run(120) == small_campaign()
    assert 40 < len(done) < 120
    with pytest.raises(ValueError, match="of a campaign with another seed"):
        run(120, seed=2)
    path.write_text("[\n")
    with pytest.raises(ValueError, match="is damaged"):
        run(120)


@pytest.fixture
def toy_set(monkeypatch):
    monkeypatch.setattr("mc_hw.cli.common.parameter_set", lambda _: TOY)


@pytest.mark.usefixtures("toy_set")
def test_the_command_reports_by_kind_and_unit_and_fails_on_a_finding(run):
    line = f"faults {TOY_OPTIONS} --count 120 --seed 1 --scenarios 'idle/*' --jobs 1"
    report = checked_json("faults", run(f"{line} --json", 1).stdout)
    assert report["outcomes"] == small_campaign().counts()
    assert sum(row["wrong"] for row in report["units"]) == report["outcomes"]["wrong"]
    text = run(line, 1).stdout
    assert f"Verdict: {report['verdict']}" in text
    assert report["findings"][0]["name"] in text
    assert "Verdict: none-found" in run(f"{line} --kinds memory").stdout


@pytest.mark.usefixtures("toy_set")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--count 0", "--count"),
        ("--scenarios sign", "there are keygen, encap, load-key, decap/honest"),
        ("--kinds control,rom", "not 'rom'"),
        ("--state file", "cannot use file"),
    ],
)
def test_the_command_refuses_bad_options(run, tmp_path, options, message):
    (tmp_path / "file").touch()
    assert message in run(f"faults {TOY_OPTIONS} {options}", 2).stderr
