import json
import re
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from mc_hw.boards import catalog

from mc_hw.cli import build
from mc_hw.cli.simulated_board import simulated_port
from mc_hw.flow import build_bitstream
from mc_hw.flow.xc7 import artix7
from mc_hw.flow.xc7 import build as flow_build
from mc_hw.flow.xc7 import program as programming
from mc_hw.flow.xc7.bitstream import read_frames
from mc_hw.flow.xc7.fasm import Fabric, fasm_lines
from mc_hw.flow.xc7.parts import Part
from mc_hw.flow.xc7.synthesis import Synthesized
from mc_hw.kem.choice import CoreChoice

from designs import need_artix7_tools
from public_interface import checked_json


class Echo(wiring.Component):
    """Takes the place of the core and its link, which would take a quarter of an hour."""

    def __init__(self, core, *, clock_hz, baud):
        assert (clock_hz, baud) in ((100_000_000, 4_000_000), (100_000_000, 3_125_000))
        super().__init__({"rx": In(1), "tx": Out(1, init=1), "leds": Out(4)})

    def elaborate(self, platform):
        m = Module()
        m.d.sync += [self.tx.eq(self.rx), self.leds.eq(self.leds + self.tx)]
        return m


@pytest.fixture(autouse=True)
def echo(monkeypatch):
    monkeypatch.setattr(catalog, "BoardTop", Echo)
    monkeypatch.setattr(CoreChoice, "build", lambda choice: None)


@pytest.fixture(scope="module")
def echo_bitstream():
    need_artix7_tools()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalog, "BoardTop", Echo)
        return build_bitstream(catalog.OnBoard(None), catalog.BOARDS["arty-a7-35"]()).data


def pretend_cells(monkeypatch, *later, **cells):
    """The first synthesis gives ``cells``, and the next ones those of ``later`` in turn."""
    netlists = (
        Synthesized(folder=Path(), cells=each) for each in chain([cells], later, repeat(cells))
    )
    monkeypatch.setattr(flow_build, "run_synthesis", lambda *_: next(netlists))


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
        missing = replace(programming.loader(), command=None)
        monkeypatch.setattr(programming, "loader", lambda: missing)


def test_list_shows_the_boards(run):
    assert "xc7a35tcsg324-1" in run("list").stdout
    boards = json.loads(run("list --json").stdout)["boards"]
    names = ["arty-a7-35", "arty-a7-100", "nexys4-ddr", "nitefury-ii"]
    assert [board["name"] for board in boards] == names


@pytest.mark.parametrize(
    ("board", "size"),
    [
        ("arty-a7-35", 2_100_000),
        pytest.param("nexys4-ddr", 3_800_000, marks=pytest.mark.exhaustive),
        pytest.param("arty-a7-100", 3_800_000, marks=pytest.mark.exhaustive),
    ],
)
def test_build(run, board, size):
    need_artix7_tools()
    printed = run(f"build {board} hqc-1 --json")
    result = checked_json("build", printed.stdout)
    assert result["verified"]
    assert "Synthesizing" in printed.stderr
    assert result["bitstream"] == f"hqc-1-{board}.bit"
    assert Path(result["bitstream"]).stat().st_size > size
    assert result["fmax_mhz"] > 100
    printed = run(f"build {board} hqc-1 --until synth --json")
    early = checked_json("build --until synth", printed.stdout)
    area = {"lut": result["lut"], "ff": 13, "bram": 0}
    assert early == {"bitstream": None, **area, "fmax_mhz": None, "verified": False}


@pytest.mark.exhaustive
def test_a_board_with_a_differential_clock_of_twice_the_rate(run):
    need_artix7_tools()
    result = json.loads(run("build nitefury-ii hqc-1 -o top.bit --json").stdout)
    assert result["verified"]
    port = simulated_port(Path("top.bit"))
    port.set_baud(4_000_000)
    port.write(b"\x5a")
    assert port.read(1e-4) == b"\x5a"


def test_keep_leaves_the_files_also_from_the_cache(run):
    need_artix7_tools()
    for folder in ("first", "deep/second"):
        printed = run(f"build arty-a7-35 hqc-1 -o top.bit --keep {folder} --baud 3125000")
        assert Path(folder, "top.bit").read_bytes() == Path("top.bit").read_bytes()
        assert "cells" in json.loads(Path(folder, "top.json").read_text())["modules"]["top"]
        fasm, part = Path(folder, "top.fasm").read_text(), Part.parse("xc7a35tcsg324-1")
        assert "# routing for net" in fasm
        frames = read_frames(part, Path("top.bit").read_bytes())
        assert Fabric(part).assemble(fasm_lines(fasm)) == frames
    assert "outing" not in printed.stderr
    assert "need --baud 3125000" in printed.stderr
    assert "Verified" in printed.stdout


def test_a_bitstream_that_is_not_the_design_ends_the_build(run, monkeypatch):
    need_artix7_tools()
    assemble = Fabric.assemble
    monkeypatch.setattr(
        Fabric,
        "assemble",
        lambda self, lines: assemble(self, (n for n in lines if "ZINI" not in n)),
    )
    monkeypatch.setattr("mc_hw.flow.xc7.router.reroute", lambda fasm, *_: fasm)
    message = run("build arty-a7-35 hqc-1", 1).stderr
    assert re.search(r"FDRE \S+, which drives \S+: its first value at CLB\S+ differs", message)
    assert not list(Path().iterdir())


def test_another_nextpnr_is_warned_of(run, monkeypatch):
    need_artix7_tools()
    monkeypatch.setattr(artix7, "CHECKED_NEXTPNR", "0.11")
    assert (
        "Warning: the flow was checked with nextpnr 0.11," in run("build arty-a7-35 hqc-1").stderr
    )


def test_the_pins_of_a_simulated_board_carry_bytes(run):
    need_artix7_tools()
    run("build arty-a7-35 hqc-1 -o echo.bit")
    port, heard = simulated_port(Path("echo.bit")), b""
    for baud in (115_200, 25_000_000):
        port.set_baud(baud)
        port.write(bytes(range(256)))
        while more := port.read(0.001):
            heard += more
    assert heard == bytes(range(256)) * 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "does not start as a .bit file"),
        (lambda data: data[113:], "does not start as a .bit file"),
        (lambda data: data[:-400], "bytes after its header, which announces"),
        (lambda data: data.replace(b"\n", b"\r\n") + b"\r\n", "cannot simulate"),
        (lambda data: data * 8, "too long, at over 16 MiB"),
        (lambda data: data.replace(b"xc7a35t", b"xc7k70t"), "a part is one of"),
        (lambda data: data.replace(b"csg324", b"cpg236"), "cannot simulate"),
        (lambda data: data[:99_999] + b"\xff" * 9 + data[100_008:], "it is damaged"),
    ],
)
def test_a_file_that_is_no_sound_bitstream(run, echo_bitstream, change, cause):
    Path("top.bit").write_bytes(change(echo_bitstream))
    assert cause in run("keygen hqc-1 --pk pk --sk sk --device top.bit", 2).stderr
    assert [path.name for path in Path().iterdir()] == ["top.bit"]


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
        ({"LUT6": 20_801}, "20,801 LUTs of 20,800", "fit arty-a7-100 or nexys4-ddr or nitefury"),
        ({"RAM32M": 1601}, "6,404 LUTs as RAM of 6,400", "would fit arty-a7-100"),
        ({"FDRE": 41_601}, "41,601 flip-flops of 41,600", "would fit arty-a7-100"),
        ({"RAMB18E1": 301}, "150.5 block RAMs of 50", "would fit nitefury-ii"),
        ({"RAMB18E1": 731}, "365.5 block RAMs of 50", "fits none of the boards"),
    ],
)
def test_a_design_that_does_not_fit_is_refused(run, monkeypatch, cells, needs, room):
    pretend_cells(monkeypatch, **cells)
    message = run("build arty-a7-35 hqc-1 --until synth", 1).stderr
    assert needs in message
    assert room in message
    assert message.endswith("No smaller core that was tried fits this board.\n")


@pytest.mark.parametrize(
    ("core", "misses", "options"),
    [
        ("hqc-5", 0, "--profile small"),
        ("hqc-5 --profile small", 0, "--width 32"),
        ("mceliece348864f", 1, "--profile small --width 32 --key-format compact"),
        ("hqc-5 --profile small", 1, "--profile tiny --width 32"),
        ("hqc-5 --profile tiny --width 32", 0, "--ops encap,decap"),
        ("hqc-5 --width 32", 2, "--profile tiny --ops encap,decap"),
        ("hqc-5 --width 32 --ops keygen,encap", 2, "--profile tiny --ops encap"),
    ],
)
def test_only_options_that_fit_are_advised(run, monkeypatch, core, misses, options):
    pretend_cells(monkeypatch, *[{"LUT6": 25_000}] * misses, {"LUT6": 9_000}, LUT6=30_000)
    message = run(f"build arty-a7-35 {core} --until synth", 1).stderr
    assert message.endswith(f"With {options} it fits this board.\n")


def test_a_failed_build_keeps_an_older_file_and_says_so(run, monkeypatch):
    need_artix7_tools()
    pretend_cells(monkeypatch, LUT6=30_000)
    Path("old.bit").write_bytes(b"old")
    assert "from an earlier build" in run("build arty-a7-35 hqc-1 -o old.bit", 1).stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("build basys3 hqc-1", "one of arty-a7-35, arty-a7-100, nexys4-ddr, nitefury-ii, not"),
        ("build nitefury-ii hqc-1 --program", "nitefury-ii has no programmer of its own"),
        ("build arty-a7-35 hqc-1 --until synth --program", "no bitstream for --program"),
        ("build arty-a7-35 hqc-1 -o none/top.bit", "there is no folder"),
        ("build arty-a7-35 hqc-1 --until synth --keep here", "no bitstream for --keep"),
        ("build arty-a7-35 hqc-1 --keep /dev/null/here", "cannot keep files in /dev/null/here"),
        ("build arty-a7-35 hqc-1 --baud 12000000", "the nearest to 12,000,000 is 12,500,000"),
        ("kat hqc-1 --count 1 --device absent.bit", "cannot read absent.bit"),
        ("build arty-a7-35 hqc-1 --seed 0", "--seed"),
        ("report hqc-1 --route --part xc7k325tffg900-2", "a part is one of xc7a35t"),
    ],
)
def test_bad_usage(run, line, cause):
    assert cause in run(line, 2).stderr


def test_a_missing_programmer_is_named_before_the_build(run, monkeypatch):
    monkeypatch.setattr(build, "check_tools", lambda part: None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("XC3SPROG", raising=False)
    assert "openFPGALoader is missing" in run("build arty-a7-35 hqc-1 --program", 2).stderr
