"""The real McEliece sets, on the simulated core."""

from hashlib import sha256
from io import BytesIO
from random import Random

import pytest

from mc_hw.host import Driver, KnownAnswer, Simulator, format_rsp
from mc_hw.host.digests import is_official
from mc_hw.host.drbg import NistDrbg
from mc_hw.kem import McEliece, Op, Status
from mc_hw.spec import mceliece, parameter_set

from support import (
    both_profiles,
    cases,
    differing_state,
    flip,
    mceliece_sets,
    mceliece_vectors,
    patched,
)

WIDTHS = {"fast": 128, "small": 32}
# With the compact key: KEYGEN in one attempt, each further attempt, LOAD_KEY, ENCAP and DECAP.
CYCLES = {
    ("mceliece348864f", "fast"): (79867, 13722, 10613, 16649, 2413),
    ("mceliece348864f", "small"): (971983, 274168, 73956, 65886, 25435),
}
# Seeds of mceliece348864f, as numbers, and the attempts that each takes.
ATTEMPTS = {0: 1, 135: 2}


def build(name, key_format="standard", profile="fast", **options):
    options = {"width": WIDTHS[profile], **options}
    return Simulator(McEliece(name, key_format=key_format, profile=profile, **options))


def check_encap(simulator, pk, case):
    response = simulator.execute(Op.ENCAP, random=case["encap_random"], frame=patched(pk, case))
    if case.get("result") == "padding_error":
        assert (response.status, response.public) == (Status.BAD_PADDING, None)
    else:
        assert (response.public, response.shared) == (case["ct"], case["ss"])
        round_words = -(-simulator.params.tau // 4)
        assert response.random_taken == 8 * round_words * case["encap_attempts"]


def check_decaps(simulator, vectors, secret_keys):
    driver, cycles = Driver(simulator), set()
    for index, (sk, case) in enumerate(zip(secret_keys, vectors["cases"], strict=True)):
        driver.load_key(sk[: simulator.sizes.secret_key])
        for edge in [case, *(edge for edge in vectors["edge_decap"] if edge["case"] == index)]:
            response = simulator.execute(Op.DECAP, frame=edge["ct"])
            assert response.status is (Status.OK if edge["ss"] else Status.BAD_PADDING)
            assert response.shared == edge["ss"], edge.get("name")
            cycles.add(response.cycles if edge["ss"] else None)
    assert len(cycles - {None}) == 1


@both_profiles
@pytest.mark.parametrize("name", mceliece_sets(quick=[]))
def test_vectors(name, profile):
    """All keys come from the hardware; the model takes no part."""
    vectors, simulator, secret_keys = mceliece_vectors(name), build(name, profile=profile), []
    driver, cycles = Driver(simulator), {}
    for index, case in enumerate(vectors["cases"]):
        pk, sk = driver.keygen(case["seed"])
        assert (sha256(pk).digest(), sha256(sk).digest()) == (case["pk_sha256"], case["sk_sha256"])
        assert cycles.setdefault(case["keygen_attempts"], driver.cycles) == driver.cycles
        assert driver.decap(case["ct"]) == case["ss"]
        for encap in [case, *vectors["edge_encap"] * (index == 0)]:
            check_encap(simulator, pk, encap)
        secret_keys.append(sk)
    check_decaps(simulator, vectors, secret_keys)


@pytest.mark.parametrize("name", mceliece_sets(quick=["mceliece6960119f"]))
def test_nist_known_answer(name):
    driver = Driver(build(name))
    seed = NistDrbg(bytes(range(48)))(48)
    random = NistDrbg(seed)
    pk, sk = driver.keygen(random)
    ct, ss = driver.encap(pk, random)
    assert driver.decap(ct) == ss
    answer = KnownAnswer(count=0, seed=seed, pk=pk, sk=sk, ct=ct, ss=ss)
    assert is_official(parameter_set(name), format_rsp(name, [answer]))


@pytest.mark.parametrize("name", mceliece_sets(quick=[]))
def test_vectors_with_the_compact_key(name):
    params, vectors = parameter_set(name), mceliece_vectors(name)
    keys = [mceliece.keygen(params, case["final_seed"])[1] for case in vectors["cases"]]
    check_decaps(build(name, "compact", ops={Op.DECAP}), vectors, keys)


@pytest.mark.exhaustive
@pytest.mark.parametrize("width", [32, 64, 256, 512])
@pytest.mark.parametrize("name", ["mceliece348864", "mceliece6960119pc", "mceliece8192128"])
def test_encap_at_every_width(name, width):
    params, vectors = parameter_set(name), mceliece_vectors(name)
    pk, _ = mceliece.keygen(params, vectors["cases"][0]["final_seed"])
    simulator = build(name, ops={Op.ENCAP}, width=width)
    simulator.execute(Op.ZEROIZE)
    first_round = vectors["cases"][1]["encap_random"][-2 * params.tau :]
    cycles = simulator.execute(Op.ENCAP, random=first_round, frame=pk).cycles
    assert cycles <= -(-8 * len(pk) // width) + (900 if params.m == 12 else 1500)
    simulator.bench.set_stall(0.05)
    for case in [vectors["cases"][0], *vectors["edge_encap"]]:
        check_encap(simulator, pk, case)


def test_the_small_encapsulator_keeps_up_with_its_port():
    name = "mceliece8192128"
    params, simulator = parameter_set(name), build(name, profile="small", ops={Op.ENCAP})
    driver, pk = Driver(simulator), Random(0).randbytes(params.sizes.public_key)
    one_round = b"".join(position.to_bytes(2, "little") for position in range(0, 8192, 64))
    assert driver.encap(pk, one_round) == mceliece.encap(params, pk, one_round)
    assert driver.cycles <= len(pk) // 4 + 5000


@both_profiles
def test_cycles_and_the_wipe(profile):
    name = "mceliece348864f"
    simulators = [build(name, "compact", profile), build(name, "compact", profile)]
    params = parameter_set(name)
    for simulator, (number, attempts) in zip(simulators, ATTEMPTS.items(), strict=True):
        driver, (first, further, *others) = Driver(simulator), CYCLES[name, profile]
        seed = number.to_bytes(32, "little")
        pk, sk = driver.keygen(seed)
        expected_pk, expected_sk = mceliece.keygen(params, seed)
        assert (pk, sk) == (expected_pk, expected_sk[: simulator.sizes.secret_key])
        assert driver.cycles == first + further * (attempts - 1)
        driver.load_key(sk)
        cycles = [driver.cycles]
        positions = Random(number).sample(range(params.n), params.tau)
        one_round = b"".join(position.to_bytes(2, "little") for position in positions)
        ct, ss = driver.encap(pk, one_round)
        cycles.append(driver.cycles)
        assert (ct, ss) == mceliece.encap(params, pk, one_round)
        assert driver.decap(ct) == ss
        assert [*cycles, driver.cycles] == others
        driver.decap(flip(ct, ss[0]))
    benches = [simulator.bench for simulator in simulators]
    assert len(differing_state(*benches)) > 100
    for simulator in simulators:
        assert simulator.execute(Op.ZEROIZE).status is Status.OK
    assert differing_state(*benches) == []


@pytest.mark.exhaustive
def test_cycles_with_the_standard_key_and_in_a_batch():
    name, seeds = "mceliece348864f", [number.to_bytes(32, "little") for number in (0, 135, 1, 2)]
    driver, times = Driver(build(name, batch=True)), []
    assert (driver.keygen(seeds[0]), driver.cycles) == (mceliece.keygen(name, seeds[0]), 82484)
    source = BytesIO(b"".join(seeds)).read
    for seed in seeds[:-1]:
        assert driver.keygen_ahead(source) == mceliece.keygen(name, seed)
        times.append(driver.cycles)
    assert times[1] - times[2] == CYCLES[name, "fast"][1]
    assert times[2] < 70_000


@pytest.mark.parametrize(
    "name",
    cases(["mceliece348864", "mceliece6960119pc", "mceliece8192128"], quick=["mceliece348864"]),
)
def test_vectors_with_a_stored_key(name):
    vectors, simulator = mceliece_vectors(name), build(name, ops={Op.ENCAP}, peer_key=True)
    driver, first = Driver(simulator), vectors["cases"][0]
    pk, _ = mceliece.keygen(name, first["final_seed"])
    for case in [first, *vectors["edge_encap"]]:
        status = simulator.execute(Op.LOAD_PEER, frame=patched(pk, case)).status
        response = simulator.execute(Op.ENCAP_PEER, random=case["encap_random"])
        if case.get("result") == "padding_error":
            assert (status, response.status) == (Status.BAD_PADDING, Status.NO_KEY)
        else:
            assert (response.public, response.shared) == (case["ct"], case["ss"])
    driver.load_peer(pk)
    driver.encap_peer(first["encap_random"][-2 * simulator.params.tau :])
    assert driver.cycles == 411 or name != "mceliece348864"


def test_keys_and_ciphertexts_work_with_an_outside_library():
    from pqcrypto.kem import mceliece_6960119f as theirs

    ours = Driver(build("mceliece6960119f"))
    pk, sk = ours.keygen()
    ct, ss = theirs.encaps(pk)
    assert ours.decap(ct) == ss == theirs.decaps(sk, ct)
    pk, sk = theirs.keygen()
    ct, ss = ours.encap(pk)
    ours.load_key(sk)
    assert theirs.decaps(sk, ct) == ss == ours.decap(ct)
