"""The builds of the manual: verified, on time, and right at their pins. They take two hours."""

import json
from pathlib import Path

import pytest

from benchmarks import front_ends
from mc_hw.host import known_answers
from mc_hw.kem import frame_sizes
from mc_hw.spec import parameter_set

from designs import need_artix7_tools

pytestmark = pytest.mark.exhaustive

MCELIECE = "mceliece348864f --key-format compact"
TINY, SMALL, FAST = "--profile tiny --width 32", "--profile small --width 32", "--width 128"


@pytest.fixture(autouse=True)
def tools():
    need_artix7_tools()


def build(run, line):
    result = json.loads(run(f"build {line} -o top.bit --json").stdout)
    assert result["verified"]
    assert result["fmax_mhz"] >= 100


@pytest.mark.parametrize(
    ("board", "core", "options"),
    [
        ("arty-a7-35", "hqc-1", TINY),
        ("arty-a7-35", "hqc-1", SMALL),
        ("arty-a7-100", "hqc-1", FAST),
        ("arty-a7-100", "hqc-5 --levels 1,3,5", FAST),
        ("arty-a7-35", MCELIECE, SMALL),
    ],
)
def test_a_known_answer(run, board, core, options):
    build(run, f"{board} {core} {options}")
    assert "1 of 1 known answers match" in run(f"kat {core} --count 1 --device top.bit").stdout


@pytest.mark.parametrize(
    "line", [f"arty-a7-100 mceliece348864f {FAST}", f"nitefury-ii mceliece8192128f {SMALL}"]
)
def test_mceliece_with_the_standard_key(run, line):
    build(run, line)


def test_the_fast_mceliece_core_decapsulates(run):
    build(run, f"arty-a7-100 {MCELIECE} {FAST}")
    params = parameter_set("mceliece348864f")
    (answer,) = known_answers(params, 1)
    Path("sk").write_bytes(answer.sk[: frame_sizes(params, "compact").secret_key])
    Path("ct").write_bytes(answer.ct)
    run(f"decap {MCELIECE} --sk sk --ct ct --ss ss --device top.bit")
    assert Path("ss").read_bytes() == answer.ss


@pytest.mark.parametrize("front_end", ["AXI4Lite", "Wishbone"])
def test_hqc_1_behind_a_bus(front_end):
    result = front_ends.measure(front_end)
    assert result["verified"]
    assert result["fmax_mhz"] >= 100
