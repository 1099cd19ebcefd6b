"""The real parameter sets, on the simulated core."""

from dataclasses import replace

import pytest

from mc_hw.host import CommandError, Driver, Simulator, format_rsp, known_answers
from mc_hw.host.digests import is_official
from mc_hw.host.drbg import generator
from mc_hw.kem import HQC, Op, Status
from mc_hw.spec import hqc, parameter_set

from support import CORE_SETS, SETS, cases, differing_state, exchange, flip, real_simulator, vectors

# KEYGEN, ENCAP, LOAD_KEY, DECAP at width 128, as the manual gives them.
CYCLES = {
    "hqc-1": (1795, 2368, 1795, 3019),
    "hqc-3": (3851, 6150, 3851, 7604),
    "hqc-5": (6842, 11421, 6842, 14681),
    "hqc-128": (1625, 2573, 310, 3493),
    "hqc-192": (3646, 6457, 595, 8505),
    "hqc-256": (6629, 11892, 936, 16106),
}
# KEYGEN, ENCAP, DECAP in the profile `small`, at width 32.
SMALL_CYCLES = {
    "hqc-1": (13370, 16425, 18891),
    "hqc-3": (29715, 42654, 51230),
    "hqc-5": (52998, 83597, 104377),
    "hqc-128": (9909, 19942, 22277),
    "hqc-192": (23694, 47175, 57775),
    "hqc-256": (44504, 90795, 115265),
}


@pytest.mark.parametrize(("round_4", "v5"), list(zip(SETS[3:], SETS[:3], strict=True)))
def test_round_4_takes_at_most_a_quarter_longer(round_4, v5):
    for cycles in (CYCLES, SMALL_CYCLES):
        assert all(a <= 1.25 * b for a, b in zip(cycles[round_4], cycles[v5], strict=True))


@pytest.mark.parametrize("name", CORE_SETS)
def test_all_official_known_answers_come_out_of_the_core(name):
    driver, answers, cycles = Driver(real_simulator(name)), [], set()
    for official in known_answers(name):
        random = generator(parameter_set(name), official.seed)
        pk, sk = driver.keygen(random)
        keygen = driver.cycles
        ct, ss = driver.encap(pk, random)
        encap = driver.cycles
        driver.zeroize()
        driver.load_key(sk)
        load_key = driver.cycles
        assert driver.decap(ct) == ss
        cycles.add((keygen, encap, load_key, driver.cycles))
        answers.append(replace(official, pk=pk, sk=sk, ct=ct, ss=ss))
    assert is_official(parameter_set(name), format_rsp(name, answers))
    assert cycles == {CYCLES[name]}
    assert load_key <= keygen


def run_vectors(name, simulator):
    driver, keys = Driver(simulator), {}
    for case in vectors(name, "kem"):
        assert driver.keygen(case["keygen_random"]) == (case["pk"], case["sk"])
        assert driver.encap(case["pk"], case["m"] + case["salt"]) == (case["ct"], case["ss"])
        assert driver.decap(case["ct"]) == case["ss"]
        keys[case["id"]] = case["sk"]
    for case in vectors(name, "decaps"):
        driver.load_key(keys[case["key"]])
        assert driver.decap(case["ct"]) == case["ss"]
    for case in vectors(name, "encaps"):
        with pytest.raises(CommandError) as failure:
            driver.encap(case["pk"], case["m"] + case["salt"])
        assert failure.value.status is Status.BAD_PADDING
        driver.load_key(keys[case["key"]])
        assert driver.decap(case["ct"]) == case["owner_ss"]


@pytest.mark.parametrize("name", CORE_SETS)
def test_vectors_under_stalls(name):
    run_vectors(name, real_simulator(name, stall=0.2))


@pytest.mark.exhaustive
@pytest.mark.parametrize("width", [32, 64, 256, 512])
@pytest.mark.parametrize("name", CORE_SETS)
def test_vectors_at_every_width(name, width):
    run_vectors(name, Simulator(HQC(name, width=width), stall=0.1))


def small_simulator(name, **options):
    return Simulator(HQC(name, profile="small", width=32), **options)


@pytest.mark.parametrize("name", cases(SETS, quick=SETS[:1]))
def test_vectors_in_the_profile_small(name):
    run_vectors(name, small_simulator(name, stall=0.1))


@pytest.mark.parametrize("name", cases(SETS, quick=SETS[:1]))
def test_a_known_answer_and_cycles_in_the_profile_small(name):
    driver, answer = Driver(small_simulator(name)), next(iter(known_answers(name)))
    random = generator(parameter_set(name), answer.seed)
    assert driver.keygen(random) == (answer.pk, answer.sk)
    cycles = [driver.cycles]
    assert driver.encap(answer.pk, random) == (answer.ct, answer.ss)
    cycles.append(driver.cycles)
    assert driver.decap(answer.ct) == answer.ss
    assert (*cycles, driver.cycles) == SMALL_CYCLES[name]


@pytest.mark.parametrize("name", CORE_SETS)
def test_any_corrupt_word_gives_the_exact_rejection_key(name):
    params, driver = parameter_set(name), Driver(real_simulator(name))
    _, _, _, sk, ct, ss = exchange(params, 1)
    driver.load_key(sk)
    v, salt = 8 * params.ring_bytes, 8 * (len(ct) - 16)
    padding = range(params.n, v)
    for bit in (0, v // 2, params.n - 1, *padding, v, (v + salt) // 2, salt - 1, salt, salt + 127):
        forged = flip(ct, bit)
        assert ss != driver.decap(forged) == hqc.decap(params, sk, forged)
        assert driver.cycles == CYCLES[name][3]
    assert driver.decap(ct) == ss


def check_wipe(simulators):
    for secret, simulator in enumerate(simulators):
        seed, coins, pk, _, ct, _ = exchange(simulator.params, secret)
        simulator.execute(Op.KEYGEN, random=seed)
        simulator.execute(Op.ENCAP, random=coins, frame=pk)
        simulator.execute(Op.DECAP, frame=flip(ct, 9) if secret else ct)
    benches = [simulator.bench for simulator in simulators]
    assert len(differing_state(*benches)) > 100
    for simulator in simulators:
        assert simulator.execute(Op.ZEROIZE).status is Status.OK
    assert differing_state(*benches) == []


@pytest.mark.parametrize("name", CORE_SETS)
def test_zeroize_leaves_no_trace_in_any_register_or_memory(name):
    check_wipe([real_simulator(name), real_simulator(name)])


@pytest.mark.parametrize("name", cases(SETS, quick=SETS[:1]))
def test_zeroize_leaves_no_trace_in_the_profile_small(name):
    check_wipe([small_simulator(name), small_simulator(name)])
