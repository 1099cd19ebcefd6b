import random

import pytest
from mc_hw.formal import check_constant_time

from mc_hw.gates.hqc.segment_multiplier import SegmentMultiplier
from mc_hw.host import Bench
from mc_hw.spec.hqc import multiply


def load(bench, stream, payloads):
    bench.send(stream, payloads)
    return bench.wait(stream, len(payloads))


def load_dense(bench, length, rng, slot=0):
    """With padding bits, which the vector that is returned does not have."""
    data = rng.randbytes(-(-length // 8))
    load(bench, "dense", [byte | slot << 8 for byte in data])
    return int.from_bytes(data, "little") % 2**length


def product(bench, length):
    words = [t.payload for t in bench.wait("o", -(-length // 8))]
    assert [word >> 8 for word in words] == [0] * (len(words) - 1) + [1]
    return int.from_bytes(bytes(word & 0xFF for word in words), "little")


# Final segments of one byte and of full length; idle lanes; more lanes than rows.
@pytest.mark.parametrize(
    ("length", "weights", "lanes"),
    [
        (1283, (3, 5), 1),
        (1619, (7, 2), 3),
        pytest.param(257, (1, 4), 1, marks=pytest.mark.exhaustive),
        pytest.param(1024, (4, 5), 2, marks=pytest.mark.exhaustive),
        pytest.param(4099, (30, 9), 13, marks=pytest.mark.exhaustive),
        pytest.param(17669, (67, 76), 3, marks=pytest.mark.exhaustive),
    ],
)
def test_queued_products_of_all_slots_under_stalls(length, weights, lanes):
    dut = SegmentMultiplier(length=length, weights=weights, lanes=lanes, dense_slots=2)
    bench, rng = Bench(dut, stall=0.3, seed=1), random.Random(length)
    for _ in range(5):
        dense = [load_dense(bench, length, rng, slot) for slot in range(2)]
        sparse = [rng.sample(range(length), weight) for weight in weights]
        for slot, positions in enumerate(sparse):
            load(bench, "sparse", [p | slot << len(dut.sparse.p.position) for p in positions])
        bench.send("cmd", range(4))
        expected = [multiply(length, d, s) for s in sparse for d in dense]
        assert [product(bench, length) for _ in expected] == expected


@pytest.mark.parametrize("lanes", [1, pytest.param(9, marks=pytest.mark.exhaustive)])
def test_every_rotation_takes_the_stated_time(lanes):
    length, rows = 1027, 8
    bench = Bench(SegmentMultiplier(length=length, weights=[1], lanes=lanes))
    dense = load_dense(bench, length, random.Random(1))
    for position in range(length):
        load(bench, "sparse", [position])
        start = bench.cycle
        bench.send("cmd", [0])
        words = bench.wait("o", 129)
        assert words[0].cycle - start == rows + 1 + lanes + 10 + (lanes > 8)
        value = int.from_bytes(bytes(word.payload & 0xFF for word in words), "little")
        assert value == multiply(length, dense, [position])


@pytest.mark.exhaustive
@pytest.mark.parametrize("lanes", [1, 3])
def test_no_operand_reaches_a_handshake(lanes, tmp_path):
    dut = SegmentMultiplier(length=1283, weights=(3, 5), lanes=lanes, dense_slots=2)
    secret = ["dense.payload.data", "sparse.payload.position"]
    outcome = check_constant_time(dut, secret=secret, watch=["o.payload.last"], workdir=tmp_path)
    assert outcome.result == "pass"
