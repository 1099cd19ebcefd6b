"""The commands with ``--device``, on a simulated board behind a pseudo-terminal."""

import json
from functools import cache, partial
from pathlib import Path

import pytest
from board import Board, SimulatedPort, board_bench

from mc_hw.host import SerialDevice, format_rsp, known_answers
from mc_hw.kem import HQC, McEliece, McElieceConfig, Op
from mc_hw.spec import hqc, parameter_set

from public_interface import checked_json
from support import MCELIECE_TOY, TOY, cases, toy_core

CORES = {
    "toy": toy_core,
    "sealed": lambda: McEliece(
        MCELIECE_TOY,
        profile=McElieceConfig(block=8),
        ops={Op.KEYGEN},
        key_format="compact",
        export_key=False,
    ),
    "hqc-1": lambda: HQC("hqc-1"),
}
ON_A_DEVICE = [
    "keygen toy --pk pk --sk sk",
    "encap toy --pk pk --ct ct --ss ss",
    "decap toy --sk sk --ct ct --ss ss2",
    "kat toy kat.rsp",
    "leakage toy --tests '*/fixed' --samples 3",
]


@cache
def bench(name):
    return board_bench(CORES[name]())


@pytest.fixture(autouse=True)
def toy_names_and_patience(monkeypatch):
    toys = {"toy": TOY, "sealed": MCELIECE_TOY}
    monkeypatch.setattr("mc_hw.cli.common.parameter_set", lambda n: parameter_set(toys.get(n, n)))
    monkeypatch.setattr("mc_hw.cli.device.SerialDevice", partial(SerialDevice, timeout=120))


@pytest.mark.parametrize("name", cases(["toy", "hqc-1"], quick=["toy"]))
def test_every_command(run, name):
    params = TOY if name == "toy" else parameter_set(name)
    with Board(bench(name)) as board:
        core = f"{name} --device {board.port}"
        assert f"on {board.port}, width 64" in run(f"keygen {core} --pk pk --sk sk").stderr
        printed = run(f"encap {core} --width 32 --pk pk --ct ct --ss ss --json").stdout
        report = checked_json("encap --device", printed)
        assert (report["width"], report["profile"], report["device"]) == (64, None, board.port)
        run(f"decap {core} --sk sk --ct ct --ss ss2")
        sk, ct, ss, ss2 = (Path(file).read_bytes() for file in ("sk", "ct", "ss", "ss2"))
        assert ss == ss2 == hqc.decap(params, sk, ct)

        Path("kat.rsp").write_text(format_rsp(params, known_answers(params, 2)))
        assert "2 of 2 known answers match" in run(f"kat {core} kat.rsp").stdout

        sent = board.to_board.count
        report = json.loads(run(f"leakage {core} --tests '*/fixed' --samples 3 --json").stdout)
        assert [test["result"] for test in report["tests"]] == ["identical"] * 4
        assert board.to_board.count - sent > 6 * len(ct)


@pytest.mark.parametrize("wire", ["to_board", "to_host"])
def test_a_corrupt_byte_leaves_no_file(run, wire, monkeypatch):
    # A repeated restart would move the damage out of the command.
    monkeypatch.setattr("mc_hw.host.system_port._USB_SECONDS", 120)
    with Board(bench("toy")) as board:
        getattr(board, wire).damage(30 if wire == "to_board" else 200, lambda byte: [byte ^ 1])
        assert (
            "corrupt packet" in run(f"keygen toy --device {board.port} --pk pk --sk sk", 2).output
        )
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("keygen hqc-1 --pk pk --sk sk", "a bitstream of toy (round 4), not of hqc-1 (v5.1)"),
        ("keygen sealed --pk pk --sk sk", "built with --key-format compact, not standard"),
        ("keygen sealed --key-format compact --pk pk --sk sk", "built with --no-export-key"),
        ("leakage sealed", "has no encap or decap: it was built with --ops keygen"),
        ("leakage sealed --power", "--power needs the simulator"),
    ],
)
def test_a_board_that_does_not_suit(run, line, message):
    with Board(bench("sealed")) as board:
        assert message in run(f"{line} --device {board.port}", 2).output
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("baud", "option"), [(115_200, ""), (3_125_000, "--baud 3125000")])
def test_every_command_at_another_rate(run, monkeypatch, baud, option):
    monkeypatch.setattr("mc_hw.host.serial.open_port", lambda *_: SimulatedPort(bench("toy"), baud))
    Path("kat.rsp").write_text(format_rsp(TOY, known_answers(TOY, 1)))
    for line in ON_A_DEVICE:
        assert json.loads(run(f"{line} --device port {option} --json").stdout)["baud"] == baud


@pytest.mark.parametrize("line", ON_A_DEVICE)
def test_the_simulator_has_no_rate(run, line):
    assert "--baud needs --device PORT" in run(f"{line} --baud 4000000", 2).output
    assert "0 is not in the range" in run(f"{line} --device port --baud 0", 2).output


def test_no_serial_port(run):
    Path("file").write_text("precious")
    assert "absent: No such file" in run("keygen hqc-1 --device absent --pk p --sk s", 2).output
    assert (
        "cannot open the serial port" in run("keygen hqc-1 --device file --pk p --sk s", 2).output
    )
    assert Path("file").read_text() == "precious"
