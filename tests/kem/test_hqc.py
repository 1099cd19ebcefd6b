"""The real parameter sets, on the simulated core."""

from dataclasses import replace

import pytest

from benchmarks import runs
from mc_hw.host import CommandError, Driver, Simulator, format_rsp, known_answers
from mc_hw.host.digests import is_official
from mc_hw.host.drbg import generator
from mc_hw.kem import HQC, HQCConfig, Op, Status
from mc_hw.spec import hqc, parameter_set

from support import (
    CORE_SETS,
    SETS,
    differing_state,
    exchange,
    flip,
    pairs,
    real_simulator,
    vectors,
)

# KEYGEN, ENCAP, LOAD_KEY, DECAP at width 128, as the manual gives them.
CYCLES = {
    "hqc-1": (1152, 1828, 1142, 2031),
    "hqc-3": (3851, 6150, 3851, 7604),
    "hqc-5": (6842, 11421, 6842, 14681),
    "hqc-128": (1625, 2573, 310, 3493),
    "hqc-192": (3646, 6457, 595, 8505),
    "hqc-256": (6629, 11892, 936, 16106),
}
LEAN = pairs(SETS, ["small", "tiny"], quick=[("hqc-1", "small"), ("hqc-128", "tiny")])


def cycles_of_all_official_answers(name, driver):
    answers, cycles = [], set()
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
    assert load_key <= keygen
    return cycles


@pytest.mark.parametrize("name", CORE_SETS)
def test_all_official_known_answers_come_out_of_the_core(name):
    assert cycles_of_all_official_answers(name, Driver(real_simulator(name))) == {CYCLES[name]}


def masked_simulator(name, **options):
    return Simulator(HQC(name, profile="masked", width=128), **options)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", runs.MASKED)
def test_all_official_known_answers_come_out_of_the_masked_core(name):
    """Each command has other masks."""
    recorded = runs.record(runs.MASKED[name])["cycles"]
    expected = tuple(recorded[op] for op in ("keygen", "encap", "load_key", "decap"))
    assert cycles_of_all_official_answers(name, Driver(masked_simulator(name))) == {expected}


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


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", runs.MASKED)
def test_vectors_in_the_masked_core(name):
    run_vectors(name, masked_simulator(name, stall=0.2, seed=1))


def lean_simulator(name, profile, **options):
    return Simulator(HQC(name, profile=profile, width=32), **options)


@pytest.mark.parametrize(("name", "profile"), LEAN)
def test_vectors_in_the_lean_profiles(name, profile):
    run_vectors(name, lean_simulator(name, profile, stall=0.1))


def cycles_of_a_known_answer(driver):
    params = driver.device.params
    (answer,) = known_answers(params, 1)
    random = generator(params, answer.seed)
    assert driver.keygen(random) == (answer.pk, answer.sk)
    cycles = [driver.cycles]
    assert driver.encap(answer.pk, random) == (answer.ct, answer.ss)
    cycles.append(driver.cycles)
    assert driver.decap(answer.ct) == answer.ss
    return [*cycles, driver.cycles]


def in_the_manual(name, profile, level=None):
    plain = (run for run in runs.HQC if "--key-slots" not in run)
    reports = (runs.record(run) for run in plain if ("--levels" in run) == bool(level))
    (report,) = (r for r in reports if (r["set"], r["profile"]) == (name, profile))
    if level:
        (report,) = (each for each in report["by_level"] if each["level"] == level)
    return [report["cycles"][op] for op in ("keygen", "encap", "decap")]


@pytest.mark.parametrize(("name", "profile"), LEAN)
def test_a_known_answer_and_cycles_in_the_lean_profiles(name, profile):
    cycles = cycles_of_a_known_answer(Driver(lean_simulator(name, profile)))
    assert cycles == in_the_manual(name, profile)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("profile", "width"), [("fast", 128), ("small", 32), ("tiny", 32)])
def test_a_known_answer_and_cycles_at_each_level(profile, width):
    driver = Driver(Simulator(HQC("hqc-5", profile=profile, width=width, levels=(1, 3, 5))))
    for level in (1, 5, 3):
        driver.set_level(level)
        assert cycles_of_a_known_answer(driver) == in_the_manual("hqc-5", profile, level)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("config", "width", "cycles"),
    [
        (HQCConfig(), 128, [1795, 2368, 3019]),
        (
            HQCConfig(keccak_slices=8, lanes=2, rm_points=4, rs_digit_bits=1),
            32,
            [13370, 16425, 18891],
        ),
    ],
    ids=["fast", "small"],
)
def test_knobs_give_the_presets_of_earlier_releases(config, width, cycles):
    simulator = Simulator(HQC("hqc-1", profile=config, width=width))
    assert cycles_of_a_known_answer(Driver(simulator)) == cycles


def cycles_of_rejections(name, driver):
    params, cycles = parameter_set(name), set()
    _, _, _, sk, ct, ss = exchange(params, 1)
    driver.load_key(sk)
    v, salt = 8 * params.ring_bytes, 8 * (len(ct) - 16)
    padding = range(params.n, v)
    for bit in (0, v // 2, params.n - 1, *padding, v, (v + salt) // 2, salt - 1, salt, salt + 127):
        forged = flip(ct, bit)
        assert ss != driver.decap(forged) == hqc.decap(params, sk, forged)
        cycles.add(driver.cycles)
    assert driver.decap(ct) == ss
    return cycles


@pytest.mark.parametrize("name", CORE_SETS)
def test_any_corrupt_word_gives_the_exact_rejection_key(name):
    assert cycles_of_rejections(name, Driver(real_simulator(name))) == {CYCLES[name][3]}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", runs.MASKED)
def test_any_corrupt_word_gives_the_exact_rejection_key_in_the_masked_core(name):
    driver = Driver(masked_simulator(name, seed=2))
    assert cycles_of_rejections(name, driver) == {driver.cycles}


def check_wipe(simulators):
    for secret, simulator in enumerate(simulators):
        seed, coins, pk, _, ct, _ = exchange(simulator.params, secret)
        simulator.execute(Op.KEYGEN, random=seed)
        simulator.execute(Op.ENCAP, random=coins, frame=pk)
        simulator.execute(Op.DECAP, frame=flip(ct, 9) if secret else ct)
    benches = [simulator.bench for simulator in simulators]
    assert len(differing_state(*benches)) > 90
    for simulator in simulators:
        assert simulator.execute(Op.ZEROIZE).status is Status.OK
    assert differing_state(*benches) == []


@pytest.mark.parametrize("name", CORE_SETS)
def test_zeroize_leaves_no_trace_in_any_register_or_memory(name):
    check_wipe([real_simulator(name), real_simulator(name)])


@pytest.mark.parametrize(("name", "profile"), LEAN)
def test_zeroize_leaves_no_trace_in_the_lean_profiles(name, profile):
    check_wipe([lean_simulator(name, profile), lean_simulator(name, profile)])
