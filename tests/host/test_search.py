"""Finding a board that is in reset, slow, or at another rate. The port has simulated time."""

import termios
from functools import cache
from random import Random

import pytest
import serial
from board import Board, SimulatedPort, board_bench

from mc_hw.bus.serial.wire import BAUD_RATES, DEFAULT_BAUD
from mc_hw.host import Driver, LinkError, SerialDevice
from mc_hw.kem import Op, Status

from support import TOY, exchange, toy_core

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 1)


@cache
def top():
    return board_bench(toy_core())


def found_at(port, **options):
    """The rate of a device that works, and whose greeting was the last thing on the line."""
    with SerialDevice(port, TOY, **options) as device:
        assert port.read(1) == b""
        assert Driver(device).keygen(SEED) == (PK, SK)
    assert port.closed
    return device.baud


def failure(port, **options):
    with pytest.raises(LinkError) as error:
        SerialDevice(port, TOY, **options)
    assert port.closed
    return str(error.value)


@pytest.mark.parametrize("baud", [DEFAULT_BAUD, 9600, 3_125_000])
def test_a_board_at_the_given_rate_gets_one_restart(baud):
    port = SimulatedPort(top(), baud, latency=0.03)
    with SerialDevice(port, TOY, baud=baud) as device:
        assert (device.baud, port.writes) == (baud, [baud])


@pytest.mark.parametrize("baud", BAUD_RATES)
def test_every_usual_rate_is_found(baud):
    assert found_at(SimulatedPort(top(), baud)) == baud


@pytest.mark.parametrize("baud", [DEFAULT_BAUD, 115_200])
@pytest.mark.parametrize("seconds", [0.001, 0.1, 1.2])
def test_a_board_held_in_reset_while_the_first_restarts_arrive(baud, seconds):
    port = SimulatedPort(top(), baud, latency=0.03)
    port.reset_until = seconds
    assert found_at(port) == baud


@pytest.mark.parametrize("place", [1, 20, 54])
def test_a_reset_in_the_middle_of_the_greeting(place):
    port = SimulatedPort(top())
    port.reset_after_byte = place
    assert found_at(port) == DEFAULT_BAUD
    assert port.resets == 1


def test_the_restart_after_an_error_is_repeated_at_the_same_rate():
    port = SimulatedPort(top(), 2_000_000)
    with SerialDevice(port, TOY, timeout=1) as device:
        port.writes.clear()
        port.reset_until = port.now() + 1.5
        with pytest.raises(LinkError, match="timed out"):
            Driver(device).keygen(SEED)
        assert Driver(device).keygen(SEED) == (PK, SK)
    assert set(port.writes) == {2_000_000}


@pytest.mark.parametrize("only_rate", [False, True])
def test_restarts_leave_a_slow_board_time_to_wipe(only_rate):
    """This one hears every rate, and needs many times the first wait."""
    port = SimulatedPort(top(), None, refuses=lambda baud: only_rate and baud != DEFAULT_BAUD)
    port.clock_hz = 10_000
    found_at(port, timeout=60)
    assert port.writes.count(DEFAULT_BAUD) > 3


@pytest.mark.parametrize("baud", [DEFAULT_BAUD, 2_000_000])
@pytest.mark.parametrize("delay", [0.003, 0.02, 0.5])
def test_a_late_greeting_counts_for_the_rate_of_its_tag(baud, delay):
    port = SimulatedPort(top(), baud)
    port.delay = delay
    assert found_at(port) == baud


def test_a_greeting_is_no_reply():
    port = SimulatedPort(top())
    with SerialDevice(port, TOY) as device, pytest.raises(LinkError, match="another request"):
        device._line.ask(restart=1)


def test_a_reply_has_time_for_a_full_block_at_a_slow_rate():
    port = SimulatedPort(top(), 9600, latency=0.1)
    with SerialDevice(port, TOY, baud=9600, timeout=0.5) as device:
        start = port.now()
        assert device.execute(Op.LOAD_KEY, frame=b"\x7e" * 4096).status is Status.BAD_LENGTH
        assert port.now() - start > 8
        assert Driver(device).keygen(SEED) == (PK, SK)


def test_refused_rates_are_skipped():
    port = SimulatedPort(top(), 921_600, refuses=lambda baud: baud > 3_000_000)
    assert found_at(port) == 921_600


def test_the_advice_for_a_driver_that_refuses_the_default():
    message = failure(SimulatedPort(top(), refuses=lambda baud: baud > 3_000_000))
    assert "Tried 3,000,000 / 2,000,000 /" in message
    assert "refused 4,000,000 / 5,000,000 /" in message
    assert "build with `--baud 3000000`" in message


def test_a_port_that_refuses_every_rate():
    message = failure(SimulatedPort(top(), refuses=lambda baud: True))
    assert "refused 9,600 /" in message and "Tried" not in message


@pytest.mark.parametrize("timeout", [0.001, 5])
def test_the_search_ends_at_the_time_out_but_tries_each_rate(timeout):
    port = SimulatedPort(top(), 3_125_000)
    message = failure(port, timeout=timeout)
    assert "needs `--baud`" in message and "build with" not in message
    assert set(port.writes) == set(BAUD_RATES)
    assert port.now() == pytest.approx(max(timeout, 0.2), abs=0.05)


def test_a_port_of_the_wrong_kind():
    with pytest.raises(TypeError, match="port must be a path or a Port"):
        SerialDevice(3, TOY)


@pytest.mark.parametrize("refusal", [ValueError, OSError, termios.error])
def test_pyserial_with_a_driver_that_stops_at_3_mbaud(refusal, monkeypatch):
    class Limited(serial.Serial):
        def _reconfigure_port(self, **options):
            if self.baudrate > 3_000_000:
                raise refusal(22, "Invalid argument")
            super()._reconfigure_port(**options)

        def write(self, data):
            heard = self.baudrate == 2_000_000
            return super().write(data if heard else Random(0).randbytes(len(data)))

    monkeypatch.setattr(serial, "Serial", Limited)
    with Board(top()) as board, SerialDevice(board.port, TOY, timeout=60) as device:
        assert device.baud == 2_000_000
        assert Driver(device).keygen(SEED) == (PK, SK)
