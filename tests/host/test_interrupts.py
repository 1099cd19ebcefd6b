"""Ctrl-C at each line of each host path. What comes next is right, or an error."""

import sys
from collections import Counter
from contextlib import suppress
from functools import cache, partial
from itertools import count
from linecache import getline
from pathlib import Path

import pytest
from board import SimulatedPort, board_bench

import mc_hw
from mc_hw.cli.files import Output, write_outputs
from mc_hw.host import CommandError, Driver, SerialDevice
from mc_hw.tools.cache import cached

from support import TOY, cases, exchange, toy_core, toy_simulator

A, B = exchange(TOY, 1), exchange(TOY, 2)
PACKAGE = Path(mc_hw.__file__).parent
CALLS = {
    "keygen": lambda driver: driver.keygen(A[0]),
    "encap": lambda driver: driver.encap(A[2], A[1]),
    "load_key": lambda driver: driver.load_key(A[3]),
    "decap": lambda driver: driver.decap(A[4]),
    "zeroize": lambda driver: driver.zeroize(),
}


def traced(action, folders, at_line):
    watched = tuple(str(PACKAGE / folder) for folder in folders)

    def trace(frame, event, _argument):
        if not frame.f_code.co_filename.startswith(watched):
            return None
        line = frame.f_code.co_filename, frame.f_lineno or 0
        # A generator that is being closed drops exceptions, and no signal arrives at a `try:`.
        possible = frame.f_code.co_name != "<genexpr>" and getline(*line).strip() != "try:"
        if event == "line" and possible:
            at_line(line)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)


def interruptions(prepare, action, *folders):
    """Yields after each interrupted ``action``: at the first and the middle visit of each line."""
    visits = Counter()
    traced(partial(action, prepare()), folders, lambda line: visits.update([line]))
    targets = sorted({(line, turn) for line, n in visits.items() for turn in (0, n // 2)})
    hits = 0
    for target in targets:
        subject, seen = prepare(), Counter()

        def interrupt(line, target=target, seen=seen):
            if (line, seen[line]) == target:
                raise KeyboardInterrupt
            seen[line] += 1

        try:
            traced(partial(action, subject), folders, interrupt)
        except KeyboardInterrupt:
            hits += 1
        yield subject
    assert hits > 0.9 * len(targets)  # a line's tags, and so its escapes, are random


@cache
def board():
    return board_bench(toy_core())


def holds_secret(bench):
    return any(A[0][:4] in contents for contents in bench.state().values())


@pytest.mark.parametrize("call", cases(CALLS, quick=["load_key"]))
@pytest.mark.parametrize("device", ["simulator", "serial"])
def test_the_next_command_is_its_own(device, call):
    if device == "serial":
        driver, bench = Driver(SerialDevice(SimulatedPort(board()), TOY)), board()
    else:
        driver = Driver(simulator := toy_simulator())
        bench = simulator.bench

    def prepare():
        driver.keygen(A[0])
        return driver

    prepare()
    assert holds_secret(bench)
    followers = count()
    for _ in interruptions(prepare, CALLS[call], "host", *["sim"] * (device == "simulator")):
        turn = next(followers) % 3
        if turn == 0:
            assert driver.keygen(B[0]) == B[2:4]
        elif turn == 1:
            driver.zeroize()
            assert not holds_secret(bench)
        else:
            with suppress(CommandError):
                assert driver.decap(A[4]) == A[5]


def test_a_board_is_wiped_if_a_command_or_the_wait_in_close_is_interrupted():
    def prepare():
        port = SimulatedPort(board())
        (driver := Driver(SerialDevice(port, TOY))).keygen(A[0])
        return port, driver

    def use(subject):
        with subject[1].device:
            subject[1].load_key(A[3])

    for port, driver in interruptions(prepare, use, "host/serial.py"):
        if not port.closed:  # the interrupt came before the `with`, or just as it ended
            driver.device.close()
        while port.read(0.1):
            pass
        assert not holds_secret(board())


def test_an_interrupted_reset_is_not_held():
    simulator = toy_simulator()
    for _ in interruptions(lambda: simulator.bench, lambda bench: bench.reset(2), "sim"):
        assert Driver(simulator).keygen(B[0]) == B[2:4]


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_files_are_all_old_or_all_new(tmp_path):
    outputs = [Output(tmp_path / "sk", secret=True), Output(tmp_path / "pk")]

    def prepare():
        write_outputs(outputs, [b"old"] * 2, force=True)

    for _ in interruptions(
        prepare, lambda _: write_outputs(outputs, [b"new"] * 2, force=True), "cli"
    ):
        assert [path.read_bytes() for path in tmp_path.iterdir()] in ([b"old"] * 2, [b"new"] * 2)


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_the_cache_has_no_half_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("MC_HW_CACHE", str(tmp_path))

    def entry(key):
        return cached("entry", [key], lambda folder: (folder / "entry").write_text("whole"))

    for key in interruptions(count(100).__next__, entry, "tools"):
        assert entry(key).read_text() == "whole"
