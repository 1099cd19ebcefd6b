import hashlib
import random

import pytest
from mc_hw.formal import check_shares

from mc_hw.gates.masked.keccak import (
    BLOCK_FREE,
    DIGEST_KEPT,
    DIGEST_READY,
    NEXT_START,
    MaskedKeccak,
)
from mc_hw.host import Bench

from support import differing_state

RATE = 136


class Driver:
    """Gives new masks in each cycle, and keeps to the timetable with no cycle to spare."""

    def __init__(self, seed):
        self.keccak, self.rng = MaskedKeccak(), random.Random(seed)
        self.bench = Bench(self.keccak)

    def run(self, cycles, **pulses):
        for port, value in pulses.items():
            self.bench.poke(port.replace("_", "."), value)
        for _ in range(cycles):
            self.bench.poke("fresh", self.rng.getrandbits(400))
            self.bench.run(1)
            assert not self.bench.peek("alarm")
        for port in pulses:
            self.bench.poke(port.replace("_", "."), 0)

    def write(self, block):
        block += self.rng.randbytes(8)
        for n in range(9):
            word, mask = int.from_bytes(block[16 * n :][:16], "little"), self.rng.getrandbits(128)
            self.run(1, write_addr=n, write_data=word ^ mask | mask << 128, write_en=1)

    def read(self):
        digest = b""
        for n in range(9):
            self.run(1, read_addr=n)
            second, first = divmod(self.bench.peek("read.data"), 1 << 128)
            digest += (first ^ second).to_bytes(16, "little")
        assert digest[RATE:] == bytes(8)
        return digest[:RATE]

    def shake(self, message, blocks):
        padded = bytearray(message + b"\x1f" + bytes(-(len(message) + 1) % RATE))
        padded[-1] |= 0x80
        first, *others = (bytes(padded[n : n + RATE]) for n in range(0, len(padded), RATE))
        self.write(first)
        self.run(1, start=1, clear=1, absorb=1)
        for block in others:
            self.run(BLOCK_FREE - 1)
            self.write(block)
            self.run(NEXT_START - BLOCK_FREE - 9)
            self.run(1, start=1, absorb=1)
        self.run(NEXT_START - 1)
        output = b""
        for _ in range(blocks - 1):
            self.run(1, start=1)
            self.run(DIGEST_KEPT - 9)
            output += self.read()
            self.run(NEXT_START - DIGEST_KEPT - 1)
        self.run(DIGEST_READY - NEXT_START)
        return output + self.read()


def test_the_shares_add_up_to_shake256():
    driver = Driver(0)
    for length, blocks in ((0, 1), (135, 3), (136, 1), (300, 2)):
        message = driver.rng.randbytes(length)
        assert driver.shake(message, blocks) == hashlib.shake_256(message).digest(RATE * blocks)
        driver.run(length)


def test_a_wipe_at_any_moment_leaves_no_trace():
    drivers = [Driver(1), Driver(2)]
    benches = [driver.bench for driver in drivers]
    for moment in (*range(12), 100, *range(217, 230, 3)):
        for driver in drivers:
            driver.write(driver.rng.randbytes(RATE))
            driver.run(1, start=1, clear=1, absorb=1)
            driver.run(moment)
        assert differing_state(*benches)
        for driver in drivers:
            driver.bench.poke("write.data", driver.rng.getrandbits(256))
            driver.bench.poke("fresh", 0)
            driver.bench.poke("wipe", 1)
            driver.bench.run(driver.keccak.wipe_cycles)
            driver.bench.poke("wipe", 0)
        assert differing_state(*benches) == []
    assert drivers[0].shake(b"", 1) == hashlib.shake_256().digest(RATE)


@pytest.mark.exhaustive
@pytest.mark.parametrize("synthesized", [False, True])
def test_the_shares_keep_the_rules(synthesized):
    outcome = check_shares(MaskedKeccak(), random=["fresh"], synthesized=synthesized)
    assert outcome.result == "pass", outcome.detail
