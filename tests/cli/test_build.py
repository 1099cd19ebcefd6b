import json
from dataclasses import replace
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from mc_hw.boards import _catalog

from mc_hw.cli import _build
from mc_hw.flow import _build as flow_build
from mc_hw.flow import _program
from mc_hw.flow._synthesis import Synthesized
from mc_hw.kem._choice import PROFILES, CoreChoice

from designs import need_artix7_tools


class Echo(wiring.Component):
    """Takes the place of the core and its link, which would take a quarter of an hour."""

    def __init__(self, core, *, clock_hz):
        assert clock_hz == 100_000_000
        super().__init__({"rx": In(1), "tx": Out(1, init=1), "leds": Out(4)})

    def elaborate(self, platform):
        m = Module()
        m.d.sync += [self.tx.eq(self.rx), self.leds.eq(self.leds + self.tx)]
        return m


@pytest.fixture(autouse=True)
def echo(monkeypatch):
    monkeypatch.setattr(_catalog, "BoardTop", Echo)
    monkeypatch.setattr(CoreChoice, "build", lambda choice: None)


def pretend_cells(monkeypatch, **cells):
    netlist = Synthesized(folder=Path(), cells=cells)
    monkeypatch.setattr(flow_build, "run_synthesis", lambda *_: netlist)


def fake_programmer(monkeypatch, name, status=0):
    """A program that only copies the file that it is given."""
    program = Path(name).absolute()
    program.write_text(
        f'#!/bin/sh\n[ -z "$3" ] || /bin/cp "$3" "{program.parent}/loaded"; exit {status}'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    monkeypatch.delenv("XC3SPROG", raising=False)
    # A real programmer on this machine must never be reached.
    if name != "openFPGALoader":
        missing = replace(_program.loader(), command=None)
        monkeypatch.setattr(_program, "loader", lambda: missing)


def test_list_shows_the_boards(run):
    assert "xc7a35tcsg324-1" in run("list").stdout
    boards = json.loads(run("list --json").stdout)["boards"]
    assert [board["name"] for board in boards] == ["arty-a7-35", "arty-a7-100", "nexys4-ddr"]


@pytest.mark.parametrize(
    "board", ["nexys4-ddr", pytest.param("arty-a7-100", marks=pytest.mark.exhaustive)]
)
def test_build(run, board):
    need_artix7_tools()
    printed = run(f"build {board} hqc-1 --json")
    result = json.loads(printed.stdout)
    assert "Synthesizing" in printed.stderr
    assert result["bitstream"] == f"hqc-1-{board}.bit"
    assert Path(result["bitstream"]).stat().st_size > 3_800_000
    assert result["fmax_mhz"] > 100
    early = json.loads(run(f"build {board} hqc-1 --until synth --json").stdout)
    assert early == {"bitstream": None, "lut": result["lut"], "ff": 13, "bram": 0, "fmax_mhz": None}


@pytest.mark.parametrize(
    ("programmer", "status"), [("openFPGALoader", 0), ("xc3sprog", 0), ("xc3sprog", 1)]
)
def test_program(run, monkeypatch, programmer, status):
    need_artix7_tools()
    fake_programmer(monkeypatch, programmer, status)
    result = run("build arty-a7-35 hqc-1 -o top.bit --program", 2 * status)
    assert Path("loaded").read_bytes() == Path("top.bit").read_bytes()
    assert ("top.bit is kept" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("cells", "needs", "room"),
    [
        ({"LUT6": 20_801}, "20,801 LUTs of 20,800", "would fit arty-a7-100 or nexys4-ddr"),
        ({"RAM32M": 1601}, "6,404 LUTs as RAM of 6,400", "would fit arty-a7-100"),
        ({"FDRE": 41_601}, "41,601 flip-flops of 41,600", "would fit arty-a7-100"),
        ({"RAMB18E1": 301}, "150.5 block RAMs of 50", "none of the boards, but an xc7a200t"),
    ],
)
def test_a_design_that_does_not_fit_is_refused(run, monkeypatch, cells, needs, room):
    pretend_cells(monkeypatch, **cells)
    message = run("build arty-a7-35 hqc-1 --until synth", 1).stderr
    assert needs in message
    assert room in message
    assert ("--profile small" in message) == ("small" in PROFILES["hqc"])


def test_a_failed_build_keeps_an_older_file_and_says_so(run, monkeypatch):
    need_artix7_tools()
    pretend_cells(monkeypatch, LUT6=30_000)
    Path("old.bit").write_bytes(b"old")
    assert "from an earlier build" in run("build arty-a7-35 hqc-1 -o old.bit", 1).stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("build basys3 hqc-1", "one of arty-a7-35, arty-a7-100, nexys4-ddr, not 'basys3'"),
        ("build arty-a7-35 hqc-1 --until synth --program", "no bitstream for --program"),
        ("build arty-a7-35 hqc-1 -o none/top.bit", "there is no folder"),
        ("build arty-a7-35 hqc-1 --seed 0", "--seed"),
        ("report hqc-1 --route --part xc7k325tffg900-2", "a part is one of xc7a35t"),
    ],
)
def test_bad_usage(run, line, cause):
    assert cause in run(line, 2).stderr


def test_a_missing_programmer_is_named_before_the_build(run, monkeypatch):
    monkeypatch.setattr(_build, "check_tools", lambda part: None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("XC3SPROG", raising=False)
    assert "openFPGALoader is missing" in run("build arty-a7-35 hqc-1 --program", 2).stderr
