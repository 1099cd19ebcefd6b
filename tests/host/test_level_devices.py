"""The simulator and a board with levels: the host and the core always agree on the level."""

from functools import cache

import pytest
from board import SimulatedPort, board_bench
from toy_levels import EXCHANGES, SETS, check_level, level_core, toy_levels

from mc_hw.host import CommandError, Driver, LinkError, SerialDevice, Simulator
from mc_hw.kem import Status

from support import TOY, toy_core, toy_simulator


@cache
def board():
    return board_bench(level_core())


@cache
def simulated_core():
    return level_core()


def open_board(params):
    with toy_levels():
        return SerialDevice(SimulatedPort(board()), params)


@pytest.fixture(params=["simulator", "serial"])
def driver(request):
    is_serial = request.param == "serial"
    with open_board(SETS[5]) if is_serial else Simulator(simulated_core()) as device:
        yield Driver(device)


def test_all_follows_the_level(driver):
    assert driver.device.levels == (1, 3, 5)
    check_level(driver, 5)
    for level in (1, 3):
        driver.set_level(level)
        with pytest.raises(CommandError, match="NO_KEY"):
            driver.decap(EXCHANGES[level][4])
        check_level(driver, level)
    with pytest.raises(ValueError, match="a public key of toy-3 must have 355 bytes, not 514"):
        driver.encap(EXCHANGES[5][2])
    driver.zeroize()
    check_level(driver, 5)


def test_raw_commands_choose_the_level_too(driver):
    assert driver.device.execute(17).status is Status.OK
    assert driver.device.execute(18).status is Status.UNSUPPORTED
    check_level(driver, 1)


def test_an_interrupted_command_keeps_the_level(driver, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    driver.set_level(1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mc_hw.host.levels.ChosenLevel.follow", interrupt)
        driver.set_level(3)
    check_level(driver, 1)


def test_a_reset_of_the_bench_chooses_the_highest_level():
    driver = Driver(simulator := Simulator(simulated_core()))
    driver.set_level(1)
    simulator.bench.reset()
    check_level(driver, 5)


def test_a_level_that_was_not_built_changes_nothing():
    driver = Driver(toy_simulator())
    pk, _ = driver.keygen()
    with pytest.raises(CommandError, match="UNSUPPORTED: the core was built without this level"):
        driver.set_level(1)
    with pytest.raises(ValueError, match="level must be one of 1, 3, 5, not 2"):
        driver.set_level(2)
    assert (driver.device.level, driver.device.levels, driver.device.params) == (None, (), TOY)
    ct, ss = driver.encap(pk)
    assert driver.decap(ct) == ss


def test_a_board_serves_the_set_of_a_lower_level():
    with open_board(SETS[1]) as device:
        check_level(driver := Driver(device), 1)
        driver.set_level(5)
        driver.zeroize()
        check_level(driver, 1)
        board().reset()  # its button
        board().run(1000)
        check_level(driver, 1)


def test_a_change_of_level_wipes_the_links_buffer():
    def holds_key():
        return any(key[:8] in contents for contents in board().state().values())

    key = EXCHANGES[5][3]
    with open_board(SETS[5]) as device:
        Driver(device).load_key(key)
        assert holds_key()
        Driver(device).set_level(3)
        assert not holds_key()


def test_a_board_names_its_sets():
    with pytest.raises(LinkError, match=r"of toy-1 and toy-3 and toy-5 \(v5.1\), not of hqc-1"):
        open_board("hqc-1")
    with SerialDevice(SimulatedPort(board_bench(toy_core())), TOY) as device:
        assert (device.level, device.levels) == (None, ())
