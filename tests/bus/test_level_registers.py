"""The register map and the C driver of a core with levels."""

import ctypes
from io import BytesIO

import pytest
from mc_hw.formal.claims.buses import StandIn
from toy_levels import EXCHANGES, SETS, level_core

from mc_hw.bus.identity import Identity
from mc_hw.bus.mmio.ports import SidePorts
from mc_hw.bus.mmio.register_map import (
    COMMAND,
    CONTROL,
    FEATURES,
    OPS,
    RESULTS,
    SET,
    SIZES,
    STATUS,
    VERSION,
    identity_words,
)
from mc_hw.flow import companion_files
from mc_hw.host import known_answers
from mc_hw.host.drbg import generator
from mc_hw.kem import HQC, Op
from mc_hw.kem.shell.ports import LEVEL_OPS

from c_driver import CDriver
from support import toy_core


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return CDriver(level_core(), tmp_path_factory.mktemp("driver"))


@pytest.fixture
def driver(shared):
    shared.context.level = 0
    assert shared.call("zeroize") == "OK"
    return shared


def unbuilt(core):
    core._MustUse__silence = True
    return core


def settle(driver, register, value):
    """STATUS after a write, once BUSY has fallen."""
    driver.put(register.offset, value)
    while (status := driver.get(STATUS.offset)) & STATUS["BUSY"].mask:
        driver.bench.run(50)
    return status


def core_level(driver):
    level = ctypes.c_uint32()
    assert driver.call("current_level", ctypes.byref(level)) == "OK"
    return level.value


def check_exchange(driver, draw, expected):
    """The buffers have exactly the sizes of what is expected."""
    driver.draw = draw
    pk, sk, ct, ss = frames = [ctypes.create_string_buffer(len(each)) for each in expected]
    assert driver.call("keypair", pk, sk) == driver.call("enc", ct, ss, pk) == "OK"
    assert tuple(frame.raw for frame in frames) == expected
    (recovered,) = driver.buffers("shared_secret")
    assert driver.call("dec", recovered, ct, sk) == "OK" and recovered.raw == ss.raw


def check_toy_exchange(driver, level):
    seed, coins, *expected = EXCHANGES[level]
    check_exchange(driver, BytesIO(seed + coins).read, tuple(expected))


def test_the_identity_follows_the_level(driver):
    assert driver.get(VERSION.offset) == VERSION.pack(MAJOR=1, MINOR=3)
    assert driver.get(OPS.offset) >> 16 == 0b101010
    for level, params in SETS.items():
        assert settle(driver, COMMAND, LEVEL_OPS[level].value) == STATUS["DONE"].mask
        assert driver.get(FEATURES.offset) == FEATURES.pack(EXPORT_KEY=1, LEVEL=level, WIDTH=64)
        assert driver.get(SET.offset + 4) == ord(str(level))
        for kind, register in SIZES.items():
            assert driver.get(register.offset) == getattr(params.sizes, kind)


@pytest.mark.parametrize("wipe", [(CONTROL, CONTROL["WIPE"].mask), (COMMAND, Op.ZEROIZE.value)])
def test_only_a_wipe_or_another_level_ends_a_level(driver, wipe):
    settle(driver, COMMAND, Op.LEVEL_1.value)
    assert settle(driver, COMMAND, 18) == STATUS.pack(DONE=1, RESULT=RESULTS["UNSUPPORTED"])
    driver.put(COMMAND.offset, Op.DECAP.value)
    assert driver.call("abort") == "OK" and core_level(driver) == 1
    settle(driver, *wipe)
    assert core_level(driver) == 5


def test_the_context_sets_the_level(driver):
    for level in (1, 5, 3, 0):
        driver.context.level = level
        check_toy_exchange(driver, level or 5)
        assert core_level(driver) == (level or 5)


def test_the_level_outlasts_a_call_that_ends_in_a_wipe(driver):
    driver.context.level, driver.draw = 1, lambda size: b""
    assert driver.call("keypair", *driver.buffers("public_key", "secret_key")) == "RANDOM"
    assert core_level(driver) == 5
    check_toy_exchange(driver, 1)


def test_a_key_of_another_level_is_neither_used_nor_lost(driver):
    (ss,) = driver.buffers("shared_secret")
    assert driver.call("load_key", EXCHANGES[5][3]) == "OK"
    for level, outcome in ((1, "NO_KEY"), (2, "UNSUPPORTED"), (5, "OK")):
        driver.context.level = level
        assert driver.call("dec_loaded", ss, EXCHANGES[5][4]) == outcome
    assert ss.raw == EXCHANGES[5][5]


def test_a_driver_without_levels_runs_the_highest_or_refuses(driver, tmp_path):
    plain = CDriver(unbuilt(toy_core(SETS[5])), tmp_path, bench=driver.bench)
    check_toy_exchange(plain, 5)
    settle(driver, COMMAND, Op.LEVEL_3.value)
    assert plain.call("check") == "WRONG_CORE"
    plain.context.level = 3
    assert plain.call("check") == "UNSUPPORTED"


def test_a_driver_with_fewer_levels_runs_its_own(driver, tmp_path):
    check_toy_exchange(CDriver(unbuilt(level_core((1, 3))), tmp_path, bench=driver.bench), 3)


def test_the_header_has_each_levels_sizes():
    core = unbuilt(HQC("hqc-5", levels=(1, 5)))
    header = companion_files(core, "kem.v", name="kem", bus="wishbone")["kem.h"]
    for line in ("LEVELS 0x22u", "CIPHERTEXT_BYTES 14421u", "LEVEL_1_CIPHERTEXT_BYTES 4433u"):
        assert f"#define KEM_{line}\n" in header
    assert "KEM_LEVEL_3_SET" not in header


def test_levels_only_add_to_what_a_core_tells():
    plain, level = (unbuilt(HQC("hqc-5", levels=levels)) for levels in ((), (1, 3, 5)))
    words = zip(*(identity_words(core, SidePorts()) for core in (plain, level)), strict=True)
    assert [b - a for a, b in words] == [0, 0, 0b101010 << 16, 5 << 8, *[0] * 16]
    greeting = Identity.of(plain).pack()
    assert Identity.of(level).pack() == greeting[:-3] + bytes([0b101010, 0, 0])
    assert greeting[-3:] == bytes(3)


@pytest.mark.exhaustive
@pytest.mark.parametrize("levels", [(3,), (1, 5)])
def test_some_of_the_levels(levels, tmp_path):
    driver = CDriver(StandIn(width=32, levels=levels), tmp_path)
    driver.bench.run(100)
    now = max(levels)
    for level, op in LEVEL_OPS.items():
        now, result = (level, "OK") if level in levels else (now, "UNSUPPORTED")
        assert settle(driver, COMMAND, op.value) == STATUS.pack(DONE=1, RESULT=RESULTS[result])
        assert core_level(driver) == now


@pytest.mark.exhaustive
def test_official_known_answers_at_each_level(tmp_path):
    driver = CDriver(HQC("hqc-5", levels=(1, 3, 5)), tmp_path)
    for level in (1, 3, 5):
        (answer,) = known_answers(f"hqc-{level}", 1)
        driver.context.level = level
        draw = generator(driver.core.params, answer.seed)
        check_exchange(driver, draw, (answer.pk, answer.sk, answer.ct, answer.ss))
