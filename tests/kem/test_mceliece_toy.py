"""The McEliece core on toy sets: the rules of the ports, and cases that real keys never meet."""

from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import combinations, count
from random import Random

import pytest
from amaranth.hdl import Fragment

from mc_hw.host import CommandError, Driver, Simulator, pack_frame
from mc_hw.kem import McEliece, McElieceConfig, Op, Status, frame_sizes
from mc_hw.kem.mceliece.config import PROFILES
from mc_hw.spec import Field, McElieceParameters, mceliece
from mc_hw.spec.mceliece import kem, key_generation

from expectation import STATUSES, SUBSETS, run_mixed_commands
from support import MCELIECE_TOY as TOY
from support import differing_state, flip, reset_during

# With t = 2, one β in 128 lies in the base field.
TINY = McElieceParameters(name="tiny", field=Field(0x83), n=128, t=2, extension=((1, 1), (0, 1)))
CONFIG = McElieceConfig(block=8)
OTHER_CONFIG = McElieceConfig(
    block=16, mergers=2, switches=1, bm_digit_bits=1, keccak_rounds_per_cycle=2, paired_fill=False
)
SMALL = replace(PROFILES["small"], block=8)


def toy(**options):
    return Simulator(McEliece(TOY, **{"profile": CONFIG, "width": 32, **options}))


def toy_with_additions(**options):
    return toy(peer_key=True, batch=True, **options)


def tiny():
    return Simulator(McEliece(TINY, profile=OTHER_CONFIG, key_format="compact"))


@cache
def seed_that(params, outcome):
    """The first seed whose first attempt fails in this step, or with ``None`` succeeds."""
    for number in count():
        prepared = key_generation.prepare(params, seed := Random(number).randbytes(32))
        if (prepared if isinstance(prepared, str) else None) == outcome:
            return seed


def test_mixed_commands():
    assert run_mixed_commands(toy(), 300) == STATUSES


def test_mixed_commands_in_the_profile_small():
    assert run_mixed_commands(toy(profile=SMALL), 300) == STATUSES


def test_mixed_commands_with_a_stored_key_and_batches():
    assert run_mixed_commands(toy_with_additions(), 400) == STATUSES


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "profile",
    [
        SMALL,
        replace(CONFIG, folds=2),
        replace(CONFIG, half_syndrome=False),
        replace(CONFIG, wide_search=False, look_ahead=False),
    ],
)
def test_mixed_commands_with_the_additions_and_other_knobs(profile):
    assert run_mixed_commands(toy_with_additions(profile=profile), 300) == STATUSES


@pytest.mark.exhaustive
def test_mixed_commands_with_other_knobs_and_the_compact_key():
    assert run_mixed_commands(tiny(), 200) == STATUSES


@pytest.mark.exhaustive
@pytest.mark.parametrize("ops", SUBSETS, ids=lambda ops: "+".join(op.name for op in ops))
def test_mixed_commands_on_every_subset_of_ops(ops):
    simulator = toy(ops=ops, key_format="compact", export_key=len(ops) != 2)
    assert Status.OK in run_mixed_commands(simulator)


@pytest.mark.exhaustive
@pytest.mark.parametrize("block", [32, 64])
def test_mixed_commands_with_a_block_near_the_size_of_the_matrix(block):
    assert run_mixed_commands(toy(profile=McElieceConfig(block=block), width=64)) == STATUSES


@pytest.mark.parametrize(
    ("make", "step"), [(tiny, "polynomial"), (tiny, "matrix"), (toy, "matrix")]
)
def test_a_failed_attempt_leads_to_the_next_seed(make, step):
    driver = Driver(make())
    params = driver.device.params
    seed = seed_that(params, step)
    pk, sk = mceliece.keygen(params, seed)
    assert sk[:32] != seed
    assert driver.keygen(seed) == (pk, sk[: driver.device.sizes.secret_key])


@pytest.mark.parametrize("make", [toy, tiny])
def test_keygen_takes_a_time_that_depends_on_the_number_of_attempts_alone(make):
    driver, times, pivots = Driver(make()), {}, set()
    params = driver.device.params
    for number in range(150):
        seed = Random(number).randbytes(32)
        pk, sk = mceliece.keygen(params, seed)
        assert driver.keygen(seed) == (pk, sk[: driver.device.sizes.secret_key])
        times.setdefault(key_generation.attempts_until(params, seed, sk[:32]), set()).add(
            driver.cycles
        )
        pivots.add(sk[32:40])
    assert len(times) > 2
    assert {len(cycles) for cycles in times.values()} == {1}
    assert len(pivots) > 10 or not params.semi_systematic


def test_every_pattern_of_up_to_t_errors_near_the_zero_element():
    """Only weight t is accepted. Zero is in the support, and σ has a false root there at t - 1."""
    driver, (pk, sk) = Driver(tiny()), mceliece.keygen(TINY, bytes(32))
    driver.load_key(sk[:44])
    zero = kem.open_key(TINY, sk)[1].index(0)
    places = {zero, 0, 1, 13, 14, 127}
    for errors in (errors for weight in range(4) for errors in combinations(places, weight)):
        e = sum(1 << place for place in errors)
        ciphertext = kem.ciphertext_of(TINY, pk, e)
        accepted = kem._hash(1, e.to_bytes(16, "little"), ciphertext)
        assert driver.decap(ciphertext) == mceliece.decap(TINY, sk, ciphertext)
        assert (driver.decap(ciphertext) == accepted) == (len(errors) == 2)


def test_a_ciphertext_of_any_weight_decodes_in_the_same_time():
    """Errors within the first mt positions make C0 light. Any other weight has to be searched."""
    driver, (pk, sk) = Driver(toy()), mceliece.keygen(TOY, bytes(32))
    driver.load_key(sk)
    rng, by_weight, times = Random(1), {}, set()
    for reach in [TOY.rows, *[TOY.n] * 3000]:
        ct = kem.ciphertext_of(
            TOY, pk, sum(1 << place for place in rng.sample(range(reach), TOY.t))
        )
        by_weight[int.from_bytes(ct[: TOY.syndrome_bytes], "little").bit_count()] = ct
    assert {TOY.t, TOY.rows // 2, TOY.rows // 2 + 1, TOY.rows * 3 // 4} <= by_weight.keys()
    ones = ((1 << TOY.rows) - 1).to_bytes(TOY.syndrome_bytes, "little") + bytes(32)
    for ct in [*by_weight.values(), ones, bytes(len(ones))]:
        assert driver.decap(ct) == mceliece.decap(TOY, sk, ct)
        times.add(driver.cycles)
    assert len(times) == 1


def test_a_batch_gives_the_keys_of_its_seeds_in_a_time_that_tells_nothing_of_the_next():
    driver, times = Driver(toy_with_additions()), {}
    seeds = [Random(number).randbytes(32) for number in range(60)]
    source = BytesIO(b"".join(seeds))
    for index, seed in enumerate(seeds[:-1]):
        keys = driver.keygen_ahead(source.read)
        assert (keys, source.tell()) == (mceliece.keygen(TOY, seed), 32 * (index + 2))
        attempts = key_generation.attempts_until(TOY, seed, keys[1][:32])
        times.setdefault((index == 0, attempts), set()).add(driver.cycles)
    assert len(times) > 2
    assert {len(cycles) for cycles in times.values()} == {1}


def test_the_flaw_of_a_pending_seed_counts_in_its_turn():
    driver = Driver(Simulator(McEliece(TINY, profile=CONFIG, ops={Op.KEYGEN}, batch=True)))
    good, flawed = seed_that(TINY, None), seed_that(TINY, "polynomial")
    assert driver.keygen_ahead(good + flawed) == mceliece.keygen(TINY, good)
    assert driver.keygen_ahead(good) == mceliece.keygen(TINY, flawed)
    assert driver.keygen_ahead(good) == mceliece.keygen(TINY, good)


def test_a_batch_needs_the_right_number_of_seeds():
    driver = Driver(toy_with_additions())
    with pytest.raises(ValueError, match="one or two seeds of 32 bytes, not 33"):
        driver.keygen_ahead(bytes(33))
    with pytest.raises(ValueError, match="KEYGEN_AHEAD needs 64 random bytes, not 32"):
        driver.keygen_ahead(bytes(32))
    # Neither that failure nor a batch that was left may put a seed in front of the caller's.
    seeds = [bytes([number]) * 32 for number in range(4)]
    assert driver.keygen_ahead(BytesIO(seeds[0] + seeds[1]).read) == mceliece.keygen(TOY, seeds[0])
    assert driver.keygen_ahead(seeds[2] + seeds[3]) == mceliece.keygen(TOY, seeds[2])


def test_without_their_arguments_the_added_commands_take_nothing():
    simulator = toy()
    for op in (Op.LOAD_PEER, Op.ENCAP_PEER, Op.KEYGEN_AHEAD):
        simulator.bench.send("public_in", pack_frame(bytes(8), 32))
        simulator.bench.send("random", [0])
        simulator.bench.send("cmd", [op.value])
        assert simulator.bench.wait("status")[0].payload == Status.UNSUPPORTED.value
        assert (simulator.bench.cancel("public_in"), simulator.bench.cancel("random")) == (2, 1)
    with pytest.raises(CommandError, match="built without batch"):
        Driver(toy()).keygen_ahead()


def test_zeroize_leaves_nothing_of_a_pending_seed_or_a_stored_key():
    drivers = [Driver(toy_with_additions()) for _ in range(2)]
    for number, driver in enumerate(drivers):
        draw = Random(number).randbytes
        driver.load_peer(mceliece.keygen(TOY, draw(32))[0])
        driver.encap_peer(draw)
        driver.keygen_ahead(draw)
        driver.zeroize()
    assert differing_state(*(driver.device.bench for driver in drivers)) == []
    with pytest.raises(CommandError, match="no public key is stored"):
        drivers[0].encap_peer()


def test_a_flip_of_any_bit_of_c0_or_c1_gives_the_rejection_key():
    driver, (pk, sk) = Driver(toy()), mceliece.keygen(TOY, bytes(32))
    ct, ss = mceliece.encap(TOY, pk, Random(0).randbytes)
    driver.load_key(sk)
    for bit in (*range(TOY.rows), *range(8 * TOY.syndrome_bytes, 8 * len(ct))):
        assert ss != driver.decap(flip(ct, bit)) == mceliece.decap(TOY, sk, flip(ct, bit))
    rejections = {driver.decap(flip(ct, 0))}
    for bit in (-1, -TOY.n):
        driver.load_key(flip(sk, bit % (8 * len(sk))))
        rejections.add(driver.decap(flip(ct, 0)))
        assert driver.decap(ct) == ss
    assert len(rejections) == 3


def test_each_padding_bit_is_refused():
    simulator, (pk, sk) = toy(), mceliece.keygen(TOY, bytes(32))
    ct, _ = mceliece.encap(TOY, pk, Random(0).randbytes)
    simulator.execute(Op.LOAD_KEY, frame=sk)
    for op, frame, bits in (
        (Op.ENCAP, pk, [b for b in range(8 * len(pk)) if b % (8 * TOY.row_bytes) >= TOY.columns]),
        (Op.DECAP, ct, range(TOY.rows, 8 * TOY.syndrome_bytes)),
    ):
        for bit in bits:
            response = simulator.execute(op, frame=flip(frame, bit), random=Random(0).randbytes)
            assert (response.status, response.shared) == (Status.BAD_PADDING, None)


def test_a_malformed_key_takes_the_usual_time():
    for driver in (Driver(toy()), Driver(tiny())):
        sizes, times = driver.device.sizes, set()
        for key in (
            bytes(sizes.secret_key),
            b"\xff" * sizes.secret_key,
            Random(0).randbytes(sizes.secret_key),
        ):
            driver.load_key(key)
            load = driver.cycles
            driver.decap(bytes(sizes.ciphertext))
            times.add((load, driver.cycles))
        assert len(times) == 1


def test_randomness_is_drawn_a_round_at_a_time_and_may_run_out():
    driver, (pk, sk) = Driver(toy()), mceliece.keygen(TOY, bytes(32))
    driver.load_key(sk)
    bad, good = bytes(20), b"".join(bytes([place, 0]) for place in range(10))
    rounds = iter([bad, bad, good])
    ct, ss = driver.encap(pk, lambda size: next(rounds))
    assert (ct, ss) == mceliece.encap(TOY, pk, good) == driver.encap(pk, bad + good)
    with pytest.raises(ValueError, match="ENCAP needs 40 random bytes, not 20"):
        driver.encap(pk, bad)
    with pytest.raises(ValueError, match="rounds of 20 bytes, not 21"):
        driver.encap(pk, good + b"?")
    assert driver.decap(ct) == ss


@pytest.mark.parametrize("op", [Op.KEYGEN, Op.ENCAP, Op.LOAD_KEY, Op.DECAP])
def test_reset_at_any_moment_wipes_and_recovers(op):
    simulators = [toy(), toy()]
    benches = [simulator.bench for simulator in simulators]
    pairs = [mceliece.keygen(TOY, bytes([secret]) * 32) for secret in range(2)]
    for moment in range(1, 5200, 61) if op is Op.KEYGEN else range(1, 450, 7):
        for simulator, (pk, sk) in zip(simulators, pairs, strict=True):
            rng = Random(sk + bytes(moment))
            ct, ss = mceliece.encap(TOY, pk, rng.randbytes)
            simulator.execute(Op.LOAD_KEY, frame=sk)
            assert simulator.execute(Op.DECAP, frame=ct).shared == ss
            public = pk if op is Op.ENCAP else ct
            reset_during(simulator, op, moment, random=rng.randbytes(240), secret=sk, public=public)
        assert differing_state(*benches) == []
        for simulator in simulators:
            assert simulator.execute(Op.DECAP, frame=ct).status is Status.NO_KEY


def test_names_and_sizes():
    core = McEliece("Classic-McEliece-348864f", key_format="compact", ops={Op.ENCAP})
    Fragment.get(core, None)
    assert (core.params.name, core.sizes.secret_key) == ("mceliece348864f", 168)
    assert core.sizes == frame_sizes("mceliece348864f", "compact")
    assert frame_sizes("mceliece 6960119 PC").ciphertext == 226


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params": "hqc-1"}, "one of mceliece.*not 'hqc-1'"),
        ({"params": "mceliece348864fpc"}, "not 'mceliece348864fpc'"),
        ({"key_format": "short"}, "'standard', 'compact', not 'short'"),
        ({"profile": "tiny"}, "'fast'.*McElieceConfig, not 'tiny'"),
        ({"peer_key": True, "ops": {Op.DECAP}}, "peer_key needs Op.ENCAP"),
        ({"batch": True, "ops": {Op.ENCAP}}, "batch needs Op.KEYGEN"),
        ({"batch": "no"}, "batch must be .*not 'no'"),
        ({"params": TOY, "width": 128}, "width must be below k = 85, not 128"),
    ],
)
def test_wrong_arguments_name_the_value_and_the_rule(arguments, message):
    with pytest.raises(ValueError, match=message):
        McEliece(**{"params": "mceliece348864", **arguments})
