"""The commands on a core with levels, and on a board that has them."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from board import SimulatedPort, board_bench
from mc_hw.timing_tests import measure_core
from toy_levels import SETS, level_core, toy_levels

from mc_hw.cli import kat
from mc_hw.host import format_rsp, known_answers
from mc_hw.kem import HQC, Op
from mc_hw.kem.choice import CoreChoice
from mc_hw.spec import hqc, parameter_set

from public_interface import checked_json
from support import TOY_CONFIG

KNOBS = ",".join(f"{knob}={value}" for knob, value in vars(TOY_CONFIG).items())
CORE = f"toy-5 --levels 5,3,1 --width 64 --profile {KNOBS}"
REAL = "hqc-5 --levels 1,3,5"


@cache
def bench():
    return board_bench(level_core())


@pytest.fixture
def toys(monkeypatch):
    """Toy sets by name, and a board with their levels on any port."""
    sets = {params.name: params for params in SETS.values()}
    monkeypatch.setattr("mc_hw.cli.common.parameter_set", lambda n: parameter_set(sets.get(n, n)))
    monkeypatch.setattr(kat, "_official", lambda params, count: list(known_answers(params, 2)))
    monkeypatch.setattr("mc_hw.host.serial.open_port", lambda *_: SimulatedPort(bench()))
    monkeypatch.setattr("mc_hw.report.published._SAME_LEVEL", {"toy-5": "hqc-5"})
    with toy_levels():
        yield


def test_demo(run, toys):
    output = run(f"demo {CORE}").stdout
    assert "toy-5 (v5.1), levels 1,3,5, profile custom" in output
    assert "At level 3, as toy-3" in output and output.count("agrees") == 15
    report = checked_json("demo --levels", run(f"demo {CORE} --json").stdout)
    assert report["levels"] == [each["level"] for each in report["by_level"]] == [1, 3, 5]
    assert report["results"] == report["by_level"][-1]["results"]


def test_a_wrong_answer_at_a_lower_level_fails_the_demo(run, toys, monkeypatch):
    monkeypatch.setattr(
        "mc_hw.spec.model.decap", lambda p, *frames: b"" if p == SETS[1] else hqc.decap(p, *frames)
    )
    assert run(f"demo {CORE}", 1).stdout.count("DIFFERS") == 1


def test_report(run, toys):
    assert "toy-3" in run(f"report {CORE} --no-area").stdout
    report = checked_json("report --levels", run(f"report {CORE} --no-area --json").stdout)
    low, middle, high = (each["cycles"]["decap"] for each in report["by_level"])
    assert low < middle < high == report["cycles"]["decap"]


def test_known_answers_at_each_level(run, toys):
    lines = run(f"kat {CORE}").stdout.splitlines()
    assert [line.partition(", as ")[2] for line in lines] == [
        f"toy-{level}: 2 of 2 known answers match" for level in SETS
    ]
    assert json.loads(run(f"kat {CORE} --count 1 --json").stdout)["passed"] == 3


def test_a_file_runs_at_the_level_of_its_set(run, toys):
    good, bad = known_answers(SETS[3], 2)
    Path("k.rsp").write_text(
        format_rsp(SETS[3], [good, bad]).replace(bad.ss.hex().upper(), "0" * 64)
    )
    report = checked_json("kat --levels", run(f"kat {CORE} k.rsp --json", 1).stdout)
    (found,) = report["by_level"]
    assert (found["set"], found["passed"], found["failures"]) == ("toy-3", 1, report["failures"])


@pytest.mark.parametrize(
    ("core", "level"), [(CORE, 5), (f"{CORE} --at-level 1", 1), ("toy-3 --device levels", 3)]
)
def test_files(run, toys, core, level):
    report = json.loads(run(f"keygen {core} --pk pk --sk sk --json").stdout)
    assert (report["level"], report["levels"]) == (level, [1, 3, 5])
    assert f"encap at level {level} took" in run(f"encap {core} --pk pk --ct ct --ss ss").stderr
    run(f"decap {core} --sk sk --ct ct --ss ss2")
    sk, ct, ss, ss2 = (Path(file).read_bytes() for file in ("sk", "ct", "ss", "ss2"))
    assert ss == ss2 == hqc.decap(SETS[level], sk, ct)


def test_known_answers_on_a_board(run, toys):
    assert "toy-1 (v5.1) on levels" in run("kat toy-1 --device levels --count 1").stdout
    assert run("kat toy-3 --levels 1,3 --device levels --count 1").stdout.count("1 of 1") == 2


def test_leakage_is_tested_at_each_level(run, toys):
    line = f"leakage {CORE} --device levels --tests load_key/fixed --samples 2 --json"
    names = [test["name"] for test in json.loads(run(line).stdout)["tests"]]
    assert names == [f"load_key/fixed/level-{level}" for level in SETS]
    with ThreadPoolExecutor(1) as thread:
        results = measure_core(level_core(), "decap/validity", samples=2, executor=thread)
    assert [result.result for result in results] == ["identical"] * 3
    (low,), (middle,), (high,) = (result.histograms[0] for result in results)
    assert low < middle < high


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("demo hqc-1 --levels 1,3,5", "the set names the highest level, so it must be hqc-5"),
        ("demo hqc-5 --levels 1,3", "so it must be hqc-3, not hqc-5"),
        ("demo hqc-5 --levels 2,5", "--levels takes some of 1,3,5, not '2,5'"),
        ("demo hqc-5 --levels ''", "--levels takes some of 1,3,5, not ''"),
        ("demo hqc-256 --levels 1,5", "levels are for hqc-1, hqc-3 and hqc-5, not for hqc-256"),
        ("demo mceliece348864 --levels 1", "not for mceliece348864"),
        ("prove --levels 1,3,5", "--levels needs --set"),
        ("keygen hqc-5 --at-level 1 --pk pk --sk sk", "--at-level needs --levels"),
        ("keygen hqc-5 --levels 1,5 --at-level 3 --pk pk --sk sk", "one of --levels 1,5, not 3"),
    ],
)
def test_bad_usage(run, line, cause):
    assert cause in run(line, 2).output


def test_a_board_without_the_levels_is_refused(run, toys, monkeypatch):
    monkeypatch.setattr("mc_hw.host.SerialDevice.levels", (3, 5))
    output = run(f"kat {CORE} --device levels", 2).output
    assert "has no level 1: it was built with --levels 3,5" in output


@pytest.mark.parametrize("options", [{"levels": (1, 3, 5)}, {"ops": {Op.ENCAP}}])
@pytest.mark.parametrize("profile", ["fast", "small", "tiny"])
def test_a_profile_means_the_same_as_in_python(run, monkeypatch, profile, options):
    name = "hqc-5" if "levels" in options else "hqc-1"
    expected = CoreChoice.of(HQC(name, profile=profile, width=128, **options))
    flags = "--levels 1,3,5" if "levels" in options else "--ops encap"
    chosen = []
    monkeypatch.setattr(
        "mc_hw.cli.demo.simulate", lambda choice: chosen.append(choice) or sys.exit()
    )
    run(f"demo {name} --profile {profile} {flags}")
    run(f"demo {name} {expected.options.partition(') ')[2]}")
    assert chosen == [expected, expected] and expected.profile == profile


@pytest.mark.exhaustive
@pytest.mark.parametrize("profile", ["fast", "small", "tiny"])
def test_the_real_core(run, profile):
    core = f"{REAL} --profile {profile}"
    assert run(f"kat {core} --count 3").stdout.count("3 of 3 known answers match") == 3
    tests = json.loads(run(f"leakage {core} --tests '*/fixed' --samples 3 --json").stdout)["tests"]
    assert [test["result"] for test in tests] == ["identical"] * 12
