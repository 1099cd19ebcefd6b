"""An HQC core that keeps several keys."""

from dataclasses import replace

import pytest
from toy_levels import EXCHANGES, level_core, toy_levels

from mc_hw.host import CommandError, Driver, Simulator
from mc_hw.kem import HQC, Op, Status
from mc_hw.kem.shell.ports import SLOT_OPS
from mc_hw.spec import hqc

from support import ROUND_4_TOY, TOY, TOY_CONFIG, cases, exchange, flip, toy_core, toy_simulator

KEEPS_H = replace(TOY_CONFIG, keep_h=True, queue_draws=True)
OTHERS = [
    *((ROUND_4_TOY, TOY_CONFIG, 3), (hqc.HQC_128, "tiny", 8)),
    *((hqc.HQC_1, "fast", 8), (hqc.HQC_1, "small", 8)),
]


def has_no_key(driver):
    ciphertext = bytes(driver.device.sizes.ciphertext)
    return driver.device.execute(Op.DECAP, frame=ciphertext).status is Status.NO_KEY


@pytest.mark.parametrize(
    ("params", "profile", "slots"),
    [(TOY, KEEPS_H, 3), *(pytest.param(*core, marks=pytest.mark.exhaustive) for core in OTHERS)],
)
def test_each_slot_keeps_its_key(params, profile, slots):
    driver = Driver(Simulator(HQC(params, profile=profile, key_slots=slots), stall=0.1))
    exchanges = [exchange(params, slot) for slot in range(slots)]
    for slot, (seed, coins, pk, sk, ct, ss) in enumerate(exchanges):
        driver.set_slot(slot)
        assert has_no_key(driver)
        if slot % 2:
            driver.load_key(sk)
        else:
            assert driver.keygen(seed) == (pk, sk)
        assert driver.encap(pk, coins) == (ct, ss)
    for slot, (*_, sk, ct, ss) in enumerate(exchanges):
        driver.set_slot(slot)
        assert driver.decap(ct) == ss
        assert driver.decap(flip(ct, 9)) == hqc.decap(params, sk, flip(ct, 9))

    driver.set_slot(1)
    assert driver.device.execute(Op.LOAD_KEY, frame=b"short").status is Status.BAD_LENGTH
    assert has_no_key(driver)
    driver.set_slot(2)
    assert driver.decap(exchanges[2][-2]) == exchanges[2][-1]

    driver.zeroize()
    driver.load_key(exchanges[1][3])
    driver.set_slot(2)
    assert has_no_key(driver)
    driver.set_slot(0)
    assert driver.decap(exchanges[1][-2]) == exchanges[1][-1]


@pytest.mark.parametrize("slots", cases([None, 1], quick=[None]))
def test_other_slots_are_unsupported(slots):
    simulator = toy_simulator(key_slots=slots)
    statuses = [simulator.execute(op).status for op in SLOT_OPS]
    assert statuses == [Status.OK] * (slots or 0) + [Status.UNSUPPORTED] * (8 - (slots or 0))
    with pytest.raises(CommandError, match="without this key slot"):
        Driver(simulator).set_slot(1)


@pytest.mark.exhaustive
def test_a_level_empties_the_slots_and_keeps_the_choice():
    with toy_levels():
        driver = Driver(Simulator(level_core((1, 5), key_slots=2)))
    driver.keygen()
    driver.set_slot(1)
    driver.set_level(1)
    *_, sk, ct, ss = EXCHANGES[1]
    driver.load_key(sk)
    driver.set_slot(0)
    assert has_no_key(driver)
    driver.set_slot(1)
    assert driver.decap(ct) == ss


def test_an_interrupted_command_keeps_the_choice():
    driver = Driver(Simulator(HQC(TOY, profile=KEEPS_H, key_slots=3)))
    *_, sk, ct, ss = exchange(TOY, 0)
    driver.set_slot(2)
    driver.device._in_step = False
    driver.load_key(sk)
    driver.set_slot(2)
    assert driver.decap(ct) == ss


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_slots": 0}, "key_slots must be from 1 to 8, not 0"),
        ({"key_slots": 9}, "key_slots must be from 1 to 8, not 9"),
        ({"key_slots": 2, "ops": {Op.ENCAP}}, "key_slots needs Op.DECAP"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        toy_core(**options)
