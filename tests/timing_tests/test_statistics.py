import json
import tracemalloc

import numpy as np
import pytest
from mc_hw.timing_tests import threshold, welch_test
from mc_hw.timing_tests.statistics import FALSE_ALARM
from mc_hw.timing_tests.tally import Tally
from scipy import stats


@pytest.mark.parametrize("sizes", [(2, 3), (57, 1001), (4000, 4000)])
def test_t_equals_scipys(sizes):
    rng = np.random.default_rng(1)
    a, b = rng.normal(1e6, 1, (sizes[0], 9)), rng.normal(1e6 + 0.1, 3, (sizes[1], 9))
    result = welch_test({"a": a, "b": b})
    expected = stats.ttest_ind(a, b, equal_var=False).statistic
    assert result.t_by_point == pytest.approx(expected, rel=1e-6)
    assert (result.point, result.samples) == (np.abs(expected).argmax(), sizes)


def test_constants_never_give_nan():
    same = welch_test({"a": [0.1] * 333, "b": [0.1] * 77})
    assert (same.result, same.t) == ("identical", 0)
    apart = welch_test({"a": [[7, 1]] * 5, "b": [[7, 2]] * 5})
    assert (apart.result, apart.t, apart.point) == ("leak", float("inf"), 1)
    assert json.loads(json.dumps(apart.summary(), allow_nan=False))["t"] is None


def test_threshold_is_tvlas_at_one_point_and_grows():
    assert threshold(1, 10**7) == pytest.approx(4.5, abs=1e-3)
    assert threshold(1, 20) > threshold(1, 1000) < 6.4 < threshold(10**5, 1000)


def test_false_alarms_on_noise():
    rng = np.random.default_rng(2)
    results = [
        welch_test({label: rng.normal(size=(60, 100_000)).astype("f4") for label in "ab"})
        for _ in range(4)
    ]
    assert [result.result for result in results] == ["none-found"] * 4
    assert max(result.t for result in results) > 4.5  # a fixed threshold would have raised one

    # The alarm is too rare to count, so count at the level that one point in a thousand passes.
    t = np.abs(np.concatenate([result.t_by_point for result in results]))
    assert (t > stats.t.isf(5e-4, 118)).mean() == pytest.approx(1e-3, rel=0.2)
    assert 2 * stats.t.sf(results[0].threshold, 118) * 100_000 < FALSE_ALARM


def retries(odds, *, extra=0):
    rng, tally = np.random.default_rng(3), Tally("retries", ["a", "b"])
    for side in [0, 1] * 1000:
        attempts = int(rng.geometric(odds[side]))
        tally.add(side, np.array([[100.0 * attempts + extra * side]]), attempts=attempts)
    return tally.result()


def test_retries_are_compared_like_with_like():
    assert retries((0.5, 0.5)).result == "identical"
    assert retries((0.5, 0.5), extra=1).result == "leak"


def test_attempts_that_depend_on_the_class_are_a_leak():
    result = retries((0.5, 0.35))
    assert (result.result, result.t) == ("leak", 0)
    assert result.attempts_p < FALSE_ALARM


def test_small_strata_under_stalls_raise_no_false_alarm():
    rng = np.random.default_rng(5)
    for _ in range(100):
        tally = Tally("stalled", ["a", "b"])
        for side in [0, 1] * 40:
            times = np.cumsum(rng.geometric(0.9, (1, 8)), axis=1).astype(float)
            tally.add(side, times, attempts=int(rng.geometric(0.36)))
        assert tally.result().result == "none-found"


def test_nothing_to_compare_is_said_so():
    tally = Tally("few", ["a", "b"])
    for attempts in range(4):
        tally.add(attempts % 2, np.ones((1, 1)), attempts=attempts)
    assert tally.result().summary()["result"] == "too-few"


def test_memory_does_not_grow_with_the_traces():
    def held(traces):
        rng, tally = np.random.default_rng(4), Tally("power", ["a", "b"])
        tracemalloc.start()
        for turn in range(traces):
            tally.add(turn % 2, rng.normal(size=(1, 5000)))
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size

    assert held(1000) < 1.1 * held(10)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": [1, 2], "b": []}, "class 'b' is empty"),
        ({"a": [1], "b": [1, 2]}, "class 'a' has only one sample"),
        ({"a": [1, 2]}, "two classes, not 1"),
        ({"a": [1, 2], "b": [1, 2, np.nan]}, "class 'b', row 3: a value is not a finite number"),
        ({"a": [[1, 2], [3, 4], [5]], "b": [1, 2]}, "class 'a', row 3: 1 points, but row 1 has 2"),
        ({"a": [[1, 2], [3, 4]], "b": [1, 2]}, "has 1 points, but an earlier one had 2"),
        ({"a": ["x", "y"], "b": [1, 2]}, "must be a list of numbers"),
    ],
)
def test_bad_classes_are_named(classes, message):
    with pytest.raises(ValueError, match=message):
        welch_test(classes)
