"""A stored public key and batches of keys, over the serial link and on the command line."""

import json
from random import Random

import pytest
from board import SimulatedPort, board_bench

from mc_hw.host import CommandError, Driver, SerialDevice
from mc_hw.kem import McEliece, McElieceConfig, Op, Status
from mc_hw.spec import mceliece

from support import MCELIECE_TOY as TOY
from support import TOY as HQC_TOY
from support import toy_core


@pytest.mark.exhaustive
def test_a_board_runs_the_added_commands():
    core = McEliece(TOY, profile=McElieceConfig(block=8), peer_key=True, batch=True)
    with SerialDevice(SimulatedPort(board_bench(core, depth=8)), TOY) as board:
        driver, draw, seeds = Driver(board), Random(1).randbytes, Random(1).randbytes
        assert (board.peer_key, board.batch) == (True, True)
        for _ in range(3):
            pk, sk = driver.keygen_ahead(draw)
            assert (pk, sk) == mceliece.keygen(TOY, seeds(32))
        response = board.execute(Op.ENCAP_PEER, random=draw)
        assert (response.status, response.random_taken) == (Status.NO_KEY, 0)
        driver.load_peer(pk)
        for seed in range(4):
            ct, ss = driver.encap_peer(Random(seed).randbytes)
            assert (ct, ss) == mceliece.encap(TOY, pk, Random(seed).randbytes)
        assert driver.decap(ct) == ss


def test_another_board_refuses_them_and_stays_in_step():
    with SerialDevice(SimulatedPort(board_bench(toy_core())), HQC_TOY) as board:
        driver = Driver(board)
        pk, _ = driver.keygen()
        for call in (lambda: driver.load_peer(pk), driver.encap_peer, driver.keygen_ahead):
            with pytest.raises(CommandError, match=r"built without (peer_key|batch)"):
                call()
        ct, ss = driver.encap(pk)
        assert driver.decap(ct) == ss


@pytest.mark.exhaustive
def test_report_counts_their_cycles(run):
    line = "report mceliece348864 --ops encap --peer-key --no-area --json"
    result = json.loads(run(line).stdout)
    assert (result["peer_key"], result["batch"]) == (True, False)
    assert result["cycles"] == {"encap": 16649, "load_peer": 65291, "encap_peer": 411}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("hqc-1 --batch", "--batch is for Classic McEliece, not for hqc-1"),
        ("mceliece348864 --peer-key --ops decap", "--peer-key needs encap among --ops"),
        ("mceliece348864 --batch --ops encap", "--batch needs keygen among --ops"),
    ],
)
def test_a_flag_that_does_not_apply_is_refused(run, options, message):
    assert message in run(f"verilog {options} -o -", 2).output
