import random

import pytest
from mc_hw.formal import check_shares

from mc_hw.gates.masked.multiplier import MaskedMultiplier
from mc_hw.gates.masked.multiplier_plan import TILE_BITS, MultiplierPlan
from mc_hw.host import Bench
from mc_hw.spec.hqc.ring import multiply

from support import TOY, cases, differing_state, pairs

ONES = (1 << 128) - 1


class Driver:
    """Keeps to the timetable with no cycle to spare, and fills what does not matter with noise."""

    def __init__(self, length, seed=0, tile_bits=128):
        self.multiplier = MaskedMultiplier(length=length, tile_bits=tile_bits)
        self.rng = random.Random(seed)
        self.plan, self.bench = self.multiplier.plan, Bench(self.multiplier)

    def pulse(self, values):
        for port, value in values.items():
            self.bench.poke(port, value)
        self.bench.run(1)
        assert not self.bench.peek("alarm")
        for port in values:
            self.bench.poke(port, 0)

    def write(self, port, address, word):
        self.pulse({f"{port}.addr": address, f"{port}.data": word, f"{port}.en": 1})

    def write_secret(self, slot):
        """Returns a new secret, as the positions of its ones. The first word is written last."""
        n, words = self.plan.length, self.plan.words
        positions = [0, n - 1, *self.rng.sample(range(1, n - 1), n // 2)]
        secret = sum(1 << position for position in positions)
        for word in reversed(range(words)):
            mask = self.rng.getrandbits(128)
            shares = secret >> 128 * word & ONES ^ mask | mask << 128
            self.write("secret", slot * words + word, shares)
        return positions

    def write_public(self, slot):
        n, words = self.plan.length, self.plan.words
        public, lowest = self.rng.getrandbits(n), 128 * words - n + 1
        noise = self.rng.getrandbits(256 * words) & ~((1 << 2 * n - 1) - 1 << lowest)
        diagonals = noise | (public >> 1 | public << n - 1) << lowest
        for word in range(2 * words):
            self.write("public", 2 * slot * words + word, diagonals >> 128 * word & ONES)
        return public

    def start(self, secret_slot, public_slot):
        self.pulse({"start": 1, "secret_slot": secret_slot, "public_slot": public_slot})
        return self.bench.cycle - 1 + self.plan.cycles

    def run_until(self, cycle):
        assert self.bench.cycle <= cycle
        while self.bench.cycle < cycle:
            self.pulse({})
            assert self.bench.peek("read.data") == 0

    def read(self, first, *, product):
        """The bits 0 to n - 1. The last word, which is written last, is read first."""
        value = 0
        for word in reversed(range(self.plan.words)):
            self.pulse({"read.addr": first + word, "read.product": product, "read.en": 1})
            self.pulse({})
            second, share = divmod(self.bench.peek("read.data"), 1 << 128)
            value = value << 128 | share ^ second
        return value & (1 << self.plan.length) - 1


# From one outer level to four. 1536 bits leave no padding.
LENGTHS = [TOY.n, 1536, 5003, 17669, 35851, 57637]
SIZES = [*pairs(LENGTHS, [128], quick=[(TOY.n, 128)]), *pairs([TOY.n, 17669], [256], quick=[])]


@pytest.mark.parametrize(("length", "tile_bits"), SIZES)
def test_products_while_other_slots_are_written(length, tile_bits):
    driver = Driver(length, tile_bits=tile_bits)
    public, positions = driver.write_public(0), driver.write_secret(0)
    for turn in range(6):
        expected, secret = multiply(length, public, positions), multiply(length, 1, positions)
        end = driver.start(turn % 2, turn % 3)
        public, positions = driver.write_public((turn + 1) % 3), driver.write_secret(1 - turn % 2)
        driver.run_until(end)
        assert driver.read(0, product=1) == expected
        assert driver.read(turn % 2 * driver.plan.words, product=0) == secret


def test_a_product_may_follow_the_last_write_and_the_last_product_at_once():
    driver = Driver(TOY.n)
    public, _ = driver.write_public(2), driver.write_secret(0)
    end = driver.start(0, 2)
    driver.run_until(end - driver.plan.words)
    positions = driver.write_secret(1)
    driver.run_until(driver.start(1, 2))
    assert driver.read(0, product=1) == multiply(TOY.n, public, positions)


def test_a_wipe_at_any_moment_leaves_no_trace():
    drivers = [Driver(TOY.n, seed) for seed in (1, 2)]
    benches, plan = [driver.bench for driver in drivers], drivers[0].plan
    for moment in range(1, plan.cycles + 9, 7):
        for slot, driver in enumerate(drivers):
            driver.write_public(slot), driver.write_secret(slot)
            driver.write("secret", plan.secret_depth - 1, driver.rng.getrandbits(256))
            driver.start(slot, slot)
            driver.bench.run(moment + slot)
        assert differing_state(*benches)
        for driver in drivers:
            driver.bench.poke("wipe", 1)
            driver.bench.run(driver.multiplier.wipe_cycles)
            driver.bench.poke("wipe", 0)
        assert differing_state(*benches) == []
    driver = drivers[0]
    public, positions = driver.write_public(0), driver.write_secret(0)
    driver.run_until(driver.start(0, 0))
    assert driver.read(0, product=1) == multiply(TOY.n, public, positions)


@pytest.mark.parametrize("synthesized", cases([False, True], quick=[]))
def test_the_shares_keep_the_rules(synthesized):
    outcome = check_shares(MaskedMultiplier(length=17669), synthesized=synthesized)
    assert outcome.result == "pass", outcome.detail


@pytest.mark.parametrize("tile_bits", TILE_BITS)
@pytest.mark.parametrize("length", [1, *LENGTHS])
def test_a_plan_holds_its_operands(length, tile_bits):
    plan = MultiplierPlan(length, tile_bits)
    assert 128 * plan.words >= length
    assert plan.secret_depth >= 2 * plan.words + 16
    assert plan.public_depth >= 6 * plan.words


def test_sizes_that_are_refused():
    with pytest.raises(ValueError, match="length must be"):
        MultiplierPlan(0)
    with pytest.raises(ValueError, match="tile_bits must be one of 128, 256, not 192"):
        MultiplierPlan(17669, 192)
