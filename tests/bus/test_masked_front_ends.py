"""The masked core behind the serial link and on a bus."""

import os
from random import Random

import pytest
from board import SimulatedPort, board_bench
from mc_hw.boards import BoardTop

from mc_hw.bus import APB, AXI4Lite, Wishbone
from mc_hw.bus.mmio.register_map import COMMAND, CONTROL, FEATURES, STATUS
from mc_hw.flow import companion_files
from mc_hw.host import CommandError, Driver, LinkError, SerialDevice
from mc_hw.kem import HQC, Op, Status

from c_driver import CDriver, Piece
from support import TOY, exchange, raise_alarm

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 1)


def masked(**options):
    core = HQC(TOY, profile="masked", **options)
    core._MustUse__silence = True
    return core


@pytest.mark.parametrize(
    "carry",
    [
        *(AXI4Lite, Wishbone, APB),
        lambda core: BoardTop(core, clock_hz=1e8),
        lambda core: companion_files(core, "kem.v", bus="apb"),
    ],
)
def test_shares_never_take_turns_on_one_wire(carry):
    with pytest.raises(ValueError, match="secret_shares=2 needs the core's own streams"):
        carry(masked(secret_shares=2))


@pytest.fixture(scope="module")
def top():
    return board_bench(masked(width=128), depth=16)


@pytest.fixture
def board(top):
    with SerialDevice(SimulatedPort(top), TOY) as device:
        yield Driver(device)


@pytest.mark.exhaustive
def test_the_host_gives_a_board_its_masks(board):
    assert board.device.masked
    with pytest.raises(CommandError, match="no key is loaded"):
        board.decap(CT)
    assert board.device.execute(Op.NONE).status is Status.UNSUPPORTED
    assert board.keygen(SEED) == (PK, SK)
    assert board.encap(PK, COINS) == (CT, SS)
    board.zeroize()
    board.load_key(SK)
    assert board.device.execute(Op.DECAP, frame=CT[:5]).status is Status.BAD_LENGTH
    assert board.decap(CT) == SS


@pytest.mark.exhaustive
@pytest.mark.parametrize(("op", "frame"), [(Op.KEYGEN, b""), (Op.ENCAP, PK), (Op.DECAP, CT)])
def test_a_board_reports_a_fault_and_stays_in_step(board, monkeypatch, op, frame):
    board.load_key(SK)
    with monkeypatch.context() as patch:
        patch.setattr(os, "urandom", bytes)
        assert board.device.execute(op, random=SEED, frame=frame).status is Status.FAULT
    assert board.device.execute(Op.DECAP, frame=CT).status is Status.NO_KEY
    assert board.encap(PK, COINS) == (CT, SS)


@pytest.mark.exhaustive
@pytest.mark.parametrize("request_", range(2, 7))
def test_a_fault_between_any_two_requests(board, top, monkeypatch, request_):
    line, count = board.device._line, iter(range(1, 100))
    ask = line.ask

    def ask_after_a_fault(**fields):
        if next(count) == request_:
            raise_alarm(top)
        return ask(**fields)

    with monkeypatch.context() as patch:
        patch.setattr(line, "ask", ask_after_a_fault)
        with pytest.raises(CommandError, match="FAULT"):
            board.encap(PK, COINS)
            board.zeroize()  # which reports a fault that came too late
    assert board.keygen(SEED) == (PK, SK)


@pytest.mark.exhaustive
def test_a_host_that_knows_no_masks_is_told_so(top, monkeypatch):
    monkeypatch.setattr("mc_hw.host.serial.MASKED_VERSION", None)
    with pytest.raises(LinkError, match="version 2 of the link, not 1"):
        SerialDevice(SimulatedPort(top), TOY)


@pytest.fixture(scope="module")
def peripheral(tmp_path_factory):
    return CDriver(masked(), tmp_path_factory.mktemp("driver"))


def offer_masks(driver, words=None):
    rng = Random(1)
    driver.bench.cancel("masks")
    driver.bench.send("masks", words or [rng.getrandbits(64) for _ in range(100)])


@pytest.mark.exhaustive
def test_the_c_driver_runs_a_masked_core(peripheral):
    offer_masks(peripheral)
    assert peripheral.get(FEATURES.offset) & 1 << 4
    assert peripheral.call("self_test") == "OK"


@pytest.mark.exhaustive
@pytest.mark.parametrize("call", ["keypair", "enc", "load_key", "dec_loaded"])
def test_the_c_driver_reports_a_fault(peripheral, call):
    pk, sk, ct, ss = peripheral.buffers("public_key", "secret_key", "ciphertext", "shared_secret")
    arguments = {"keypair": (pk, sk), "enc": (ct, ss, PK), "load_key": (SK,)}.get(call, (ss, CT))
    peripheral.draw = Random(2).randbytes
    offer_masks(peripheral)
    assert peripheral.call("load_key", SK) == "OK"
    offer_masks(peripheral, [5] * 4)
    assert peripheral.call(call, *arguments) == "FAULT"
    offer_masks(peripheral)
    assert peripheral.call("dec_loaded", ss, CT) == "NO_KEY" and not any(ss.raw)
    peripheral.draw = lambda size: SEED
    assert peripheral.call("keypair", pk, sk) == "OK"
    assert (pk.raw, sk.raw) == (PK, SK)


@pytest.mark.exhaustive
def test_a_fault_while_the_c_driver_reads_a_frame(peripheral):
    def take(_argument, offset, _address, _size):
        if offset == 0:
            raise_alarm(peripheral.bench)
        return 0

    offer_masks(peripheral)
    peripheral.draw = Random(2).randbytes
    assert peripheral.call("keypair_stream", Piece(take), None, None) == "FAULT"
    assert peripheral.call("self_test") == "OK"


@pytest.mark.exhaustive
def test_an_abort_does_not_hide_a_fault(peripheral):
    offer_masks(peripheral, [5] * 3)
    peripheral.put(COMMAND.offset, Op.ENCAP.value)
    peripheral.put(CONTROL.offset, CONTROL["ABORT"].mask)
    offer_masks(peripheral)
    peripheral.bench.run(2000)
    assert peripheral.get(STATUS.offset) & ~STATUS["ERROR"].mask == STATUS.pack(
        DONE=1, RESULT=Status.FAULT.value
    )
