"""What goes wrong between a host and a board: each case gives a clear error, and then recovers."""

from functools import cache
from random import Random

import pytest
import serial
from board import Board, board_bench

from mc_hw.bus.serial.wire import ESCAPE, FLAG
from mc_hw.host import CommandError, Driver, LinkError, SerialDevice
from mc_hw.host.line import encode_request
from mc_hw.kem import Op

from support import TOY, exchange, toy_core

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 1)
CHANGES = {
    "flipped": lambda byte: [byte ^ 4],
    "lost": lambda byte: [],
    "doubled": lambda byte: [byte, byte],
    "flag": lambda byte: [FLAG],
}


@cache
def top():
    return board_bench(toy_core())


@pytest.fixture
def board():
    with Board(top()) as board:
        yield board


@pytest.fixture
def driver(board):
    with SerialDevice(board.port, TOY, timeout=60) as device:
        device._line._tag = 0  # it is random, and decides which bytes of a CRC are escaped
        yield Driver(device)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("place", [1, 20, 37, 39])
def test_a_corrupt_request_never_reaches_the_core(board, driver, change, place):
    driver.load_key(SK)
    board.to_board.damage(place, CHANGES[change])
    with pytest.raises(LinkError, match="received a corrupt packet"):
        driver.keygen(bytes(32))
    with board.at_rest() as bench:
        assert bench.peek("fault")
        # Carry on without the restart, to see that KEYGEN has not replaced the key.
        line = driver.device._line
        line._port._serial.reset_input_buffer()
        line._unread.clear()
        driver.device._in_step = True
    assert driver.decap(CT) == SS
    assert driver.keygen(SEED) == (PK, SK)
    with board.at_rest() as bench:
        assert not bench.peek("fault")


def test_a_doubled_escape_changes_no_byte(board, driver):
    seed, hit = bytes([FLAG]) + SEED[1:], []
    keys = driver.keygen(seed)
    board.to_board.damage(1, lambda byte: hit.append(byte) or [byte, byte])
    assert driver.keygen(seed) == keys
    assert hit == [ESCAPE]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("place", [1, 100, 260, 283])
def test_a_corrupt_reply_gives_no_key(board, driver, change, place):
    board.to_host.damage(place, CHANGES[change])
    with pytest.raises(LinkError, match="corrupt packet came from"):
        driver.keygen(SEED)
    with pytest.raises(CommandError, match="no key is loaded"):
        driver.decap(CT)
    assert driver.encap(PK, COINS) == (CT, SS)


@pytest.mark.parametrize("wire", ["to_board", "to_host"])
def test_a_cut_line_times_out(board, driver, wire, monkeypatch):
    getattr(board, wire).cut = True
    with monkeypatch.context() as patch:
        patch.setattr(driver.device._line, "_timeout", 0.2)
        patch.setattr(driver.device._line._port, "latency", 0.01)
        with pytest.raises(LinkError, match="timed out"):
            driver.keygen(SEED)
        with pytest.raises(LinkError, match=f"did not answer .* {driver.device.baud:,} baud"):
            driver.keygen(SEED)
    with board.at_rest():
        getattr(board, wire).cut = False
    assert driver.keygen(SEED) == (PK, SK)


@pytest.mark.parametrize(
    "leftovers",
    [
        encode_request(SEED, start=1, op=Op.KEYGEN.value, target=1),
        encode_request(SEED, start=1, op=Op.KEYGEN.value, target=1)[:21],
        encode_request(CT[:64], start=1, op=Op.DECAP.value, target=2, keep=255),
        encode_request(bytes(64), target=4),
        Random(0).randbytes(5000) + b"\x7d",
    ],
    ids=["reply unread", "half a packet", "half a frame", "words nobody takes", "garbage"],
)
def test_a_new_host_takes_over_from_any_state(board, leftovers):
    with board.at_rest(), serial.Serial(board.port) as port:
        port.write(leftovers[:2000])
    with serial.Serial(board.port) as port:
        port.write(leftovers[2000:])
    with SerialDevice(board.port, TOY, timeout=60) as device:
        assert Driver(device).encap(PK, COINS) == (CT, SS)


def test_a_packet_too_long_for_the_buffer_is_refused(driver):
    with pytest.raises(LinkError, match="received a corrupt packet"):
        driver.device._line.ask(bytes(4096 + 8), start=1, op=Op.LOAD_KEY.value, target=4)
    assert driver.keygen(SEED) == (PK, SK)


def test_an_interrupted_command_is_abandoned(driver, monkeypatch):
    ask = driver.device._line.ask

    def interrupted(*words, **fields):
        ask(*words, **fields)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(driver.device._line, "ask", interrupted)
        driver.encap(PK, COINS)
    assert driver.encap(PK, COINS) == (CT, SS)


def test_an_unplugged_board(board, driver):
    board.unplug()
    with pytest.raises(LinkError, match=f"cannot write to {board.port}"):
        driver.keygen(SEED)


def test_a_port_has_one_user_and_can_be_closed(board, driver):
    with pytest.raises(LinkError, match="another program is using it"):
        SerialDevice(board.port, TOY)
    driver.device.close()
    with pytest.raises(ValueError, match="closed"):
        driver.zeroize()


def test_another_version_of_the_link(board, monkeypatch):
    monkeypatch.setattr("mc_hw.host.serial.VERSION", 2)
    with pytest.raises(LinkError, match="version 1 of the link, not 2"):
        SerialDevice(board.port, TOY, timeout=60)
