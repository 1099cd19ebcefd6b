"""What is particular to HQC's revision 2023-04-30, on the toy set."""

from dataclasses import replace

import pytest

from mc_hw.host import Driver
from mc_hw.kem import HQCConfig, Op, Status
from mc_hw.spec import hqc

from expectation import STATUSES, SUBSETS, run_mixed_commands
from support import ROUND_4_TOY, cases, exchange, flip, toy_simulator

SEED, COINS, PK, SK, CT, SS = exchange(ROUND_4_TOY, 0)


def simulator(**options):
    return toy_simulator(**{"params": ROUND_4_TOY, **options})


@pytest.mark.parametrize("width", cases([32, 64, 128, 256, 512], quick=[64]))
def test_mixed_commands_at_every_width(width):
    assert run_mixed_commands(simulator(width=width), 300) == STATUSES


@pytest.mark.exhaustive
@pytest.mark.parametrize("ops", SUBSETS[:-1], ids=lambda ops: "+".join(op.name for op in ops))
def test_mixed_commands_on_every_subset_of_ops(ops):
    assert {Status.OK, Status.UNSUPPORTED} <= run_mixed_commands(simulator(ops=ops))


@pytest.mark.exhaustive
def test_mixed_commands_with_other_knobs_and_weights_and_a_key_that_stays_inside():
    params = replace(ROUND_4_TOY, w=6, wr=4, draws=12)
    config = HQCConfig(lanes=7, keccak_rounds_per_cycle=2, rm_points=32, rs_digit_bits=1)
    device = simulator(params=params, profile=config, width=32, export_key=False)
    assert run_mixed_commands(device) == STATUSES


def test_a_corrupt_bit_in_any_word_is_rejected():
    driver = Driver(simulator())
    driver.load_key(SK)
    for forged in (flip(CT, bit) for bit in range(0, 8 * len(CT), 31)):
        assert SS != driver.decap(forged) == hqc.decap(ROUND_4_TOY, SK, forged)


def test_the_rejection_key_depends_on_every_byte_of_sigma():
    driver, forged, keys = Driver(simulator()), flip(CT, 0), set()
    for key in (flip(SK, 8 * (40 + byte)) for byte in range(ROUND_4_TOY.k)):
        driver.load_key(key)
        keys.add(rejection := driver.decap(forged))
        assert rejection == hqc.decap(ROUND_4_TOY, key, forged)
        assert driver.decap(CT) == SS
    assert len(keys) == ROUND_4_TOY.k


def test_only_the_randomness_asked_for_is_taken():
    device = simulator()
    assert device.execute(Op.KEYGEN, random=SEED).random_taken == 40 + ROUND_4_TOY.k + 40
    assert device.execute(Op.ENCAP, random=COINS, frame=PK).random_taken == ROUND_4_TOY.k + 16
