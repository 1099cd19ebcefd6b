"""The rules of the ports, on the toy set."""

from random import Random

import pytest

from mc_hw.host import Driver, Simulator, pack_frame, pack_words
from mc_hw.kem import HQC, HQCConfig, Op, Status
from mc_hw.spec import hqc

from expectation import ALL_OPS, STATUSES, SUBSETS, run_mixed_commands
from support import (
    ROUND_4_TOY,
    SETS,
    TOY,
    both_revisions,
    cases,
    differing_state,
    exchange,
    flip,
    pairs,
    reset_during,
    toy_simulator,
)

SEED, COINS, PK, SK, CT, SS = exchange(TOY, 0)


@pytest.mark.parametrize("width", cases([32, 64, 128, 256, 512], quick=[32, 64]))
def test_mixed_commands_at_every_width(width):
    assert run_mixed_commands(toy_simulator(width=width), 300) == STATUSES


@pytest.mark.parametrize(
    "ops", cases(SUBSETS[:-1], quick=SUBSETS[2:3]), ids=lambda ops: "+".join(op.name for op in ops)
)
def test_mixed_commands_on_every_subset_of_ops(ops):
    assert {Status.OK, Status.UNSUPPORTED} <= run_mixed_commands(toy_simulator(ops=ops))


@pytest.mark.exhaustive
@pytest.mark.parametrize("ops", SUBSETS, ids=lambda ops: "+".join(op.name for op in ops))
@pytest.mark.parametrize("name", SETS)
def test_mixed_commands_at_real_size(name, ops):
    assert Status.OK in run_mixed_commands(Simulator(HQC(name, ops=ops)), 40)


def test_mixed_commands_with_other_knobs_and_a_key_that_stays_inside():
    config = HQCConfig(lanes=7, keccak_rounds_per_cycle=2, rm_points=32, rs_digit_bits=1)
    assert run_mixed_commands(toy_simulator(profile=config, export_key=False)) == STATUSES


@pytest.mark.parametrize(
    ("params", "profile"),
    pairs([TOY, ROUND_4_TOY], ["small", "tiny"], quick=[(TOY, "tiny")]),
    ids=lambda value: getattr(value, "revision", value),
)
def test_mixed_commands_in_the_lean_profiles(params, profile):
    simulator = toy_simulator(params=params, profile=profile, width=32)
    assert run_mixed_commands(simulator) == STATUSES


@pytest.mark.exhaustive
@pytest.mark.parametrize("ops", SUBSETS[:-1], ids=lambda ops: "+".join(op.name for op in ops))
@pytest.mark.parametrize("params", [TOY, ROUND_4_TOY], ids=lambda params: params.revision)
def test_mixed_commands_on_every_subset_of_ops_in_tiny(params, ops):
    assert Status.OK in run_mixed_commands(toy_simulator(params=params, profile="tiny", ops=ops))


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(24))
def test_mixed_commands_with_any_knobs(seed):
    choice = Random(seed).choice
    config = HQCConfig(
        keccak_slices=choice([8, 64]),
        lanes=choice([1, 2, 3, 5]),
        rm_points=choice([1, 2, 16]),
        rs_digit_bits=choice([0, 1, 4]),
        datapath_bits=choice([8, 128]),
        serial_sampler=choice([False, True]),
        store_readers=choice([1, 2]),
        queue_draws=choice([False, True]),
        keep_h=choice([False, True]),
    )
    options = {"params": choice([TOY, TOY, ROUND_4_TOY]), "width": choice([32, 64, 256])}
    assert Status.OK in run_mixed_commands(toy_simulator(profile=config, **options), 60)


def test_unneeded_logic_is_not_built():
    def parts(*ops):
        return {
            name.split(".")[2] for name in toy_simulator(ops=ops).bench.state() if "engine" in name
        }

    assert parts(*ALL_OPS) - parts(Op.ENCAP) == {"rejection", "rm_decoder", "rs_decoder", "verdict"}
    assert not {"constant_weight", "rs_encoder", "rm_encoder", "rs_decoder"} & parts(Op.KEYGEN)
    assert "random" not in parts(Op.DECAP)


def test_a_corrupt_bit_in_any_word_is_rejected():
    driver = Driver(toy_simulator())
    driver.load_key(SK)
    for bit in range(0, 8 * len(CT), 31):
        assert SS != driver.decap(flip(CT, bit)) == hqc.decap(TOY, SK, flip(CT, bit))


def test_the_rejection_key_depends_on_the_secret_key():
    driver, keys = Driver(toy_simulator()), set()
    for bit in (0, 100, 255):
        driver.load_key(flip(SK, bit))
        keys.add(rejection := driver.decap(CT))
        assert rejection == hqc.decap(TOY, flip(SK, bit), CT)
    assert len(keys) == 3


def test_an_abandoned_load_leaves_no_key():
    simulator = toy_simulator()
    simulator.execute(Op.LOAD_KEY, frame=SK)
    assert simulator.execute(Op.LOAD_KEY, frame=SK[:16]).status is Status.BAD_LENGTH
    assert simulator.execute(Op.DECAP, frame=CT).status is Status.NO_KEY


def payloads(bench, stream):
    return [transfer.payload for transfer in bench.collect(stream)]


def test_queued_frames_stay_in_step_and_no_spare_randomness_is_taken():
    bench = toy_simulator(stall=0.2).bench
    ops = [Op.DECAP, Op.ENCAP, Op.KEYGEN, Op.DECAP, Op.DECAP, Op.ZEROIZE]
    bench.send("cmd", [op.value for op in ops])
    bench.send("random", [*pack_words(COINS + SEED, 64), 7, 7])
    for frame in (CT, PK + b"?", CT[:9], CT):
        bench.send("public_in", pack_frame(frame, 64))
    statuses = [Status(t.payload).name for t in bench.wait("status", len(ops))]
    assert statuses == ["NO_KEY", "BAD_LENGTH", "OK", "BAD_LENGTH", "OK", "OK"]
    assert payloads(bench, "shared_out") == pack_frame(SS, 64)
    assert bench.cancel("random") == 2


@both_revisions
@pytest.mark.parametrize("op", [Op.KEYGEN, Op.ENCAP])
def test_streams_come_in_order_and_none_waits_for_a_later_one(op, params):
    bench = toy_simulator(params=params).bench
    seed, coins, pk, sk, ct, ss = exchange(params, 0)
    streams = {
        Op.KEYGEN: {"random": seed, "public_out": pk, "secret_out": sk},
        Op.ENCAP: {"random": coins, "public_in": pk, "public_out": ct, "shared_out": ss},
    }[op]
    streams = {stream: len(pack_words(data, 64)) for stream, data in streams.items()}
    bench.set_stall(1)
    bench.send("cmd", [op.value])
    bench.send("random", pack_words(seed, 64))
    bench.send("public_in", pack_frame(pk, 64))
    for stream, words in {"cmd": 1, **streams, "status": 1}.items():
        bench.run(3000)
        offered = [s for s in streams if s.endswith("out") and bench.peek(f"{s}.valid")]
        assert offered == [stream] * stream.endswith("out")
        bench.set_stall(0, stream)
        assert len(bench.wait(stream, words, limit=3000)) == words
    assert bench.peek("cmd.ready")


def test_keep_counts_and_bytes_not_kept_do_not():
    bench = toy_simulator().bench
    words = pack_frame(PK, 64)
    noisy_tail = [*words[:-1], words[-1] | 0xFFFF << 48]
    hole = [words[0] ^ 1 << 64, *words[1:]]
    for frame, status in ((noisy_tail, Status.OK), (hole, Status.BAD_LENGTH)):
        bench.send("cmd", [Op.ENCAP.value])
        bench.send("random", pack_words(COINS, 64))
        bench.send("public_in", frame)
        assert bench.wait("status")[0].payload == status.value
    assert payloads(bench, "public_out") == pack_frame(CT, 64)


@both_revisions
@pytest.mark.parametrize("op", [Op.KEYGEN, Op.ENCAP, Op.LOAD_KEY, Op.DECAP, Op.ZEROIZE])
def test_reset_at_any_moment_wipes_and_recovers(op, params):
    simulators = [toy_simulator(params=params), toy_simulator(params=params)]
    benches = [simulator.bench for simulator in simulators]
    for moment in range(1, 1100, 13):
        for secret, simulator in enumerate(simulators):
            seed, coins, pk, sk, ct, ss = exchange(params, 2 * moment + secret)
            simulator.execute(Op.LOAD_KEY, frame=sk)
            assert simulator.execute(Op.DECAP, frame=ct).shared == ss
            random, public = seed if op is Op.KEYGEN else coins, pk if op is Op.ENCAP else ct
            reset_during(simulator, op, moment, random=random, secret=sk, public=public)
        assert differing_state(*benches) == []
        for simulator in simulators:
            assert simulator.execute(Op.DECAP, frame=CT).status is Status.NO_KEY
